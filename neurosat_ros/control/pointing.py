"""The stages of `prepare` that pointing adds: the attitude filter, the slew, and unloading."""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, choose, times, tree_map, when
from neurosat_ros.control.actuation.envelope import Envelope, Faces, faces, load
from neurosat_ros.control.actuation.unloading import Unloading, UnloadingParameters, start_unloading, unload
from neurosat_ros.control.contract import Estimate, Reference, Request, Status, readable
from neurosat_ros.control.estimation import attitude as mekf
from neurosat_ros.control.estimation.momentum import filter_momentum
from neurosat_ros.control.guidance.reference import Differences, differentiate, start_differences
from neurosat_ros.control.guidance.slew import Gains, Limits, Slew, plan_slew, seen_from, start_slew
from neurosat_ros.control.model import Scales
from neurosat_ros.control.safety.modes import State
from neurosat_ros.control.safety.status import Commander
from neurosat_ros.control.sensing import health
from neurosat_ros.physics.effects.bearing import Pivot, pivot_torque
from neurosat_ros.physics.quaternions import length, to_body, to_inertial
from neurosat_ros.spec.satellite import Satellite

NO_RATE_LIMIT = 1e3  # rad/s; finite, as it is squared
TRACKER_GUESS = 0.05  # of the turn that a reach makes in a period: the noise assumed at first if none is stated
OVERFULL = 0.97  # of the momentum envelope, at the target: beyond it the target is out of reach,
RECOVERED = 0.9  # until the momentum is back below this


class GainSchedule(NamedTuple):
    """A slew is planned for the law that is in command."""

    network: Gains
    fallback: Gains | None = None  # None around a bare law


class PointingParameters(NamedTuple):
    sensors: mekf.Sensors
    limits: Limits
    rotors: Array  # (3, wheels) N m s for a rad/s of each wheel
    unloading: UnloadingParameters
    pivot: Pivot | None

    @classmethod
    def of(
        cls, satellite: Satellite, period: float, coils: bool = True, thrusters: bool = True
    ) -> "PointingParameters":
        """The flags say which of its actuators may unload."""
        limits = Limits(
            envelope=Envelope.of(satellite),
            inertia=np.array(satellite.inertia),
            free=satellite.free_axes @ satellite.free_axes.T,
            max_rate=np.array([min(satellite.rate_limit, NO_RATE_LIMIT)]),
            period=np.array([period]),
        )
        return cls(
            sensors=mekf.Sensors.of(satellite, period, TRACKER_GUESS * Scales.of(satellite, period).reach * period),
            limits=limits,
            rotors=satellite.axes * satellite.per_wheel("inertia"),
            unloading=UnloadingParameters.of(satellite, coils, thrusters),
            pivot=Pivot.of(satellite),
        )


class PointingState(NamedTuple):
    filter: mekf.Estimate
    momentum: Array  # (3,) N m s, of body and wheels, smoothed
    started: Array  # (1,) a flag: the sensors have been read
    differences: Differences  # of the target's rate
    out_of_reach: Array  # (1,) a flag: the wheels could not hold the momentum at the target
    slew: Slew
    slewing: Array  # (1,) a flag: the last reference came from `slew`
    unloading: Unloading
    known_torque: Array  # (3,) N m, of the period that has begun

    @property
    def rate(self) -> Array:
        """rad/s: the gyro's last good reading, less the bias as learnt."""
        return self.filter.gyro - self.filter.bias

    @property
    def located(self) -> Array:
        """A flag: the attitude has been found."""
        return self.filter.readings > 0.5


class Target(NamedTuple):
    """A request, with all of it finite."""

    attitude: Array  # (4,)
    rate: Array  # (3,) rad/s, in its own frame
    acceleration: Array  # (3,) rad/s^2, likewise
    asked: Array  # (1,) a flag: there is a request
    pointing: Array  # (1,) a flag: it has an attitude


def start_pointing(parameters: PointingParameters, batch: int) -> PointingState:
    """The parameters may have the batch as their first axis."""
    zero = np.zeros((batch, 3))
    unset = np.zeros((batch, 1), bool)
    return PointingState(
        filter=mekf.start_estimate(tree_map(lambda each: each + 0 * unset, parameters.sensors)),
        momentum=zero,
        started=unset,
        differences=start_differences(zero),
        out_of_reach=unset,
        slew=start_slew(zero),
        slewing=unset,
        unloading=start_unloading(parameters.unloading, batch),
        known_torque=zero,
    )


def _unit_quaternion(quaternion: Array) -> tuple[Array, Array]:
    """And the flag that it is an attitude. Drivers send zeros for an orientation that they lack."""
    size = length(np.where(readable(quaternion), quaternion, 0))
    return np.where(size > 0.5, quaternion / size, np.eye(4)[3]), size > 0.5


def _filter_attitude(sensors: mekf.Sensors, state: PointingState, estimate: Estimate) -> PointingState:
    filtered = state.filter._replace(gyro=np.where(state.started, state.filter.gyro, estimate.rate))
    filtered = mekf.predict(sensors, filtered, estimate.rate, estimate.sufficient)
    filtered = filtered._replace(lost=filtered.lost | estimate.saturated | ~state.started)
    if estimate.measurement.attitude is not None:
        attitude, sighted = _unit_quaternion(estimate.measurement.attitude)
        filtered = when(sighted, lambda before: mekf.correct(sensors, before, attitude), filtered)
    return state._replace(filter=filtered)


def _track_momentum(parameters: PointingParameters, state: PointingState, estimate: Estimate) -> PointingState:
    limits = parameters.limits
    measured = times(limits.free, times(limits.inertia, state.rate) + times(parameters.rotors, estimate.wheel_speeds))
    turn = limits.period * state.rate
    impulse = limits.period * state.known_torque
    momentum = filter_momentum(state.momentum, measured, turn, impulse, limits.free, state.started)
    return state._replace(momentum=momentum, started=state.started | estimate.sufficient)


def _read_request(limits: Limits, state: PointingState, request: Request) -> tuple[PointingState, Target]:
    asked = readable(request.rate)
    rate = np.where(asked, request.rate, 0)
    attitude, pointing = _unit_quaternion(np.zeros(4) * asked if request.attitude is None else request.attitude)
    trend, differences = differentiate(state.differences, rate)
    acceleration = trend.acceleration / limits.period
    if request.acceleration is not None:
        acceleration = np.where(readable(request.acceleration), request.acceleration, acceleration)
    return state._replace(differences=differences), Target(attitude, rate, acceleration, asked, pointing)


def _check_reach(limits: Limits, state: PointingState, target: Target, all_wheels: Faces) -> PointingState:
    at_target = to_body(target.attitude, to_inertial(state.filter.attitude, state.momentum))
    momentum = np.where(target.pointing & state.located, at_target, state.momentum)
    fullness = load(limits.envelope, all_wheels.momentum, momentum)
    return state._replace(out_of_reach=fullness > np.where(state.out_of_reach, RECOVERED, OVERFULL))


def _gains_in_command(gains: GainSchedule, last: Status) -> Gains:
    if gains.fallback is None:
        return gains.network
    return choose(last.commander == int(Commander.NEURAL), gains.network, gains.fallback)


def point(
    parameters: PointingParameters,
    gains: GainSchedule,
    state: PointingState,
    estimate: Estimate,
    request: Request,
    last: Status,
) -> tuple[PointingState, Estimate, Reference]:
    """Until the attitude has been found, and while the target is out of reach, the body is held at rest."""
    limits = parameters.limits
    working = health.working(estimate.health)
    bounds = faces(limits.envelope, working)
    # A bare law has no states, and drives the wheels from its first sample.
    active = (last.state == int(State.CONTROL)) | (gains.fallback is None)

    state = _filter_attitude(parameters.sensors, state, estimate)
    state = _track_momentum(parameters, state, estimate)
    state, target = _read_request(limits, state, request)
    state = _check_reach(limits, state, target, faces(limits.envelope, 1 + 0 * working))

    slewing = target.pointing & target.asked & state.located & estimate.sufficient & ~state.out_of_reach
    seen = seen_from(state.filter.attitude, state.rate, Request(target.rate, target.acceleration, target.attitude))
    final_rate = np.where(target.pointing, slewing * seen.rate, target.rate)
    final_momentum = state.momentum - times(limits.inertia, final_rate)  # of the wheels
    stored = times(limits.free, final_momentum - times(parameters.rotors, (1 - working) * estimate.wheel_speeds))
    slew = choose(state.slewing & active, state.slew, start_slew(state.rate))
    slew, acceleration = plan_slew(limits, _gains_in_command(gains, last), slew, bounds, seen, state.rate, stored)

    may_unload = active & target.asked & estimate.sufficient
    if request.spin_down is not None:
        may_unload = may_unload & ~request.spin_down
    unloading, unloaders = unload(
        parameters.unloading,
        state.unloading,
        limits,
        bounds,
        estimate,
        momentum=times(limits.free, final_momentum),
        allowed=may_unload,
        tumbling=state.out_of_reach,
    )
    known_torque = unloaders.torque
    if parameters.pivot:
        known_torque = known_torque + state.located * pivot_torque(parameters.pivot, state.filter.attitude, state.rate)
    state = state._replace(slew=slew, slewing=slewing, unloading=unloading, known_torque=known_torque)

    stated = target.rate + np.nan if request.acceleration is None else request.acceleration
    reference = Reference(
        rate=np.where(target.pointing & target.asked, np.where(slewing, slew.rate, 0), request.rate),
        acceleration=np.where(target.pointing, np.where(slewing, acceleration, 0), stated),
        known_torque=known_torque,
        spin_down=request.spin_down,
        coils=unloaders.coils,
        thrusters=unloaders.thrusters,
    )
    bias = (target.pointing & ~estimate.saturated) * times(limits.free, state.filter.bias)
    estimate = estimate._replace(
        rate=estimate.rate - bias, attitude=np.where(state.located, state.filter.attitude, np.nan)
    )
    return state, estimate, reference
