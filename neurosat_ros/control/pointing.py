"""The stages of `prepare` that pointing adds: the attitude filter, aiming, the slew, and unloading."""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, choose, cross, times
from neurosat_ros.control.actuation.detumbling import BDot, FieldTrend, detumble, follow_field, start_trend
from neurosat_ros.control.actuation.envelope import Envelope, faces, load
from neurosat_ros.control.actuation.unloading import Unloaders, Unloading, UnloadingParameters, start_unloading, unload
from neurosat_ros.control.contract import Estimate, Measurement, Reference, Request, Status, readable
from neurosat_ros.control.estimation.attitude.filter import (
    FilterParameters,
    FilterState,
    as_attitude,
    filter_attitude,
    start_filter,
)
from neurosat_ros.control.estimation.momentum import filter_momentum
from neurosat_ros.control.guidance.aiming import Aim, AimParameters, AimState, Target, aim, roll_target, start_aim
from neurosat_ros.control.guidance.crowded import open_way
from neurosat_ros.control.guidance.reference import Differences, differentiate, start_differences
from neurosat_ros.control.guidance.slew import (
    Braking,
    Gains,
    Limits,
    Slew,
    for_emergency,
    plan_slew,
    seen_from,
    start_slew,
)
from neurosat_ros.control.guidance.tilt import TiltLimit, limit_tilt, safe_target
from neurosat_ros.control.guidance.tuning import for_structure
from neurosat_ros.control.model import Scales
from neurosat_ros.control.safety.modes import State
from neurosat_ros.control.safety.status import Cause, Commander
from neurosat_ros.control.sensing import health
from neurosat_ros.physics.effects.bearing import Pivot, pivot_torque
from neurosat_ros.physics.quaternions import between, length, to_body, to_inertial, turned, unit
from neurosat_ros.spec.satellite import Satellite

NO_RATE_LIMIT = 1e3  # rad/s; finite, as it is squared
TRACKER_GUESS = 0.05  # of the turn that a reach makes in a period: the noise assumed at first if none is stated
OVERFULL = 0.97  # of the momentum envelope, at the target: beyond it the target is out of reach,
RECOVERED = 0.95  # until the momentum is back below this
INERTIA_TOLERANCE = 0.2  # of the body's own momentum in a slew, which rests on the file's inertia


class GainSchedule(NamedTuple):
    """A slew is planned for the law that is in command."""

    network: Gains
    fallback: Gains | None = None  # None around a bare law


class PointingParameters(NamedTuple):
    filter: FilterParameters
    aim: AimParameters
    limits: Limits
    rotors: Array  # (3, wheels) N m s for a rad/s of each wheel
    unloading: UnloadingParameters
    b_dot: BDot | None
    pivot: Pivot | None
    tilt: TiltLimit | None

    @classmethod
    def of(
        cls, satellite: Satellite, period: float, coils: bool = True, thrusters: bool = True
    ) -> "PointingParameters":
        """The flags say which of its actuators may unload."""
        structure = Scales.of(satellite, period).model.structure
        limits = Limits(
            envelope=Envelope.of(satellite),
            inertia=np.array(satellite.inertia),
            free=satellite.free_axes @ satellite.free_axes.T,
            max_rate=np.array([min(satellite.rate_limit, NO_RATE_LIMIT)]),
            period=np.array([period]),
            shaping=period * structure.shaping,
            gyro_latency=period * structure.gyro_latency,
        )
        tracker_guess = TRACKER_GUESS * Scales.of(satellite, period).reach * period
        return cls(
            filter=FilterParameters.of(satellite, period, tracker_guess),
            aim=AimParameters.of(satellite, period),
            limits=limits,
            rotors=satellite.axes * satellite.per_wheel("inertia"),
            unloading=UnloadingParameters.of(satellite, period, coils, thrusters),
            b_dot=BDot.of(satellite, period) if coils and satellite.magnetorquers else None,
            pivot=Pivot.of(satellite),
            tilt=TiltLimit.of(satellite),
        )


class PointingState(NamedTuple):
    filter: FilterState
    aim: AimState
    momentum: Array  # (3,) N m s, of body and wheels, smoothed
    started: Array  # (1,) a flag: the sensors have been read
    differences: Differences  # of the target's rate
    out_of_reach: Array  # (1,) a flag: the wheels could not hold the momentum at the target
    slew: Slew
    slewing: Array  # (1,) a flag: the last reference came from `slew`
    unloading: Unloading
    field_trend: FieldTrend | None
    known_torque: Array  # (3,) N m, of the period that has begun


def gyro_bias(parameters: PointingParameters, state: PointingState) -> Array:
    """rad/s, as learnt: beyond what the file states."""
    return state.filter.belief.turn_bias / parameters.limits.period


def _rate(parameters: PointingParameters, state: PointingState) -> Array:
    """rad/s: the gyro's last good reading, less that bias."""
    return state.filter.gyro.reading - gyro_bias(parameters, state)


def start_pointing(parameters: PointingParameters, batch: int) -> PointingState:
    """The parameters may have the batch as their first axis."""
    zero = np.zeros((batch, 3))
    unset = np.zeros((batch, 1), bool)
    return PointingState(
        filter=start_filter(parameters.filter, batch),
        aim=start_aim(parameters.aim, batch),
        momentum=zero,
        started=unset,
        differences=start_differences(zero),
        out_of_reach=unset,
        slew=start_slew(zero),
        slewing=unset,
        unloading=start_unloading(parameters.unloading, batch),
        field_trend=parameters.b_dot and start_trend(batch),
        known_torque=zero,
    )


def _with_unit_sun(measurement: Measurement) -> Measurement:
    """The Sun's vector may come at any length. Zeros are none."""
    if (sun := measurement.model_sun) is None:
        return measurement
    return measurement._replace(model_sun=np.where(length(sun) > 1e-6, unit(sun), np.nan))


def _track_momentum(parameters: PointingParameters, state: PointingState, estimate: Estimate) -> PointingState:
    limits, rate = parameters.limits, _rate(parameters, state)
    measured = times(limits.free, times(limits.inertia, rate) + times(parameters.rotors, estimate.wheel_speeds))
    turn = limits.period * rate
    impulse = limits.period * state.known_torque
    momentum = filter_momentum(state.momentum, measured, turn, impulse, limits.free, state.started)
    return state._replace(momentum=momentum, started=state.started | estimate.sufficient)


def _read_request(limits: Limits, state: PointingState, request: Request) -> tuple[PointingState, Target]:
    asked = readable(request.rate)
    rate = np.where(asked, request.rate, 0)
    attitude, pointing = as_attitude(np.zeros(4) * asked if request.attitude is None else request.attitude)
    trend, differences = differentiate(state.differences, rate)
    acceleration = trend.acceleration / limits.period
    if request.acceleration is not None:
        acceleration = np.where(readable(request.acceleration), request.acceleration, acceleration)
    return state._replace(differences=differences), Target(attitude, rate, acceleration, asked, pointing)


def _check_reach(limits: Limits, state: PointingState, target: Target, working: Array, rate: Array) -> PointingState:
    at_target = to_body(target.attitude, to_inertial(state.filter.belief.attitude, state.momentum))
    momentum = np.where(target.pointing & state.filter.found, at_target, state.momentum)
    axes = (limits.free * np.eye(3)).sum(axis=(-1, -2))[..., None]
    too_few = target.pointing & (np.sign(working).sum(axis=-1, keepdims=True) < axes - 0.5)
    counted = np.where(working.sum(axis=-1, keepdims=True) > 3 - 1e-6, working, 1.0)
    distances = faces(limits.envelope, counted).momentum
    tolerance = state.slewing * INERTIA_TOLERANCE * load(limits.envelope, distances, times(limits.inertia, rate))
    fullness = load(limits.envelope, distances, momentum) - tolerance
    return state._replace(out_of_reach=too_few | (fullness > np.where(state.out_of_reach, RECOVERED, OVERFULL)))


def _gains_in_command(gains: GainSchedule, last: Status) -> Gains:
    if gains.fallback is None:
        return gains.network
    return choose(last.commander == int(Commander.NEURAL), gains.network, gains.fallback)


def _with_coils_alone(
    parameters: PointingParameters, state: PointingState, unloaders: Unloaders, field: Array | None, alone: Array
) -> tuple[PointingState, Unloaders]:
    """Where the flag `alone` is set, the coils detumble by the magnetometer."""
    coils = parameters.unloading.coils
    if not (coils and parameters.b_dot and state.field_trend) or field is None:
        return state, unloaders
    trend = follow_field(parameters.b_dot, state.field_trend, np.where(readable(field), field, 0))
    shares = detumble(parameters.b_dot, coils, trend)
    detumbling = Unloaders(cross(times(coils.dipoles, shares), trend.field), coils=shares)
    return state._replace(field_trend=trend), choose(alone, detumbling, unloaders)


def _short_of_the_stop(limit: TiltLimit, aimed: Aim, target: Target, attitude: Array, rate: Array) -> Aim:
    """On a bearing. A target that is replaced stands still."""
    goal = turned(attitude, aimed.relative.turn)
    safe, too_far = safe_target(limit, attitude, goal)
    relative = seen_from(attitude, rate, Request(0 * rate, 0 * rate, safe))
    replaced = length(between(goal, safe)) > 1e-6
    cause = np.where(too_far & target.pointing & aimed.possible, int(Cause.TILT), aimed.cause)
    return aimed._replace(relative=choose(replaced, relative, aimed.relative), cause=cause)


def point(
    parameters: PointingParameters,
    gains: GainSchedule,
    state: PointingState,
    estimate: Estimate,
    request: Request,
    last: Status,
) -> tuple[PointingState, Estimate, Reference]:
    """While the target is out of reach, or there is nothing to aim by, the body is held at rest."""
    limits, measurement = parameters.limits, _with_unit_sun(estimate.measurement)
    working = health.working(estimate.health)
    bounds = faces(limits.envelope, working)
    slew_gains = for_structure(_gains_in_command(gains, last), limits, last.ringing)
    # A bare law has no states, and drives the wheels from its first sample.
    active = (last.state == int(State.CONTROL)) | (gains.fallback is None)
    detumbling = np.zeros(1, bool) if request.detumble is None else request.detumble

    # Estimate.
    known = filter_attitude(
        parameters.filter, state.filter, estimate.rate, estimate.sufficient, estimate.saturated, measurement
    )
    state = _track_momentum(parameters, state._replace(filter=known), estimate)
    rate = _rate(parameters, state)

    # Aim.
    state, target = _read_request(limits, state, request)
    target = target._replace(pointing=target.pointing & ~detumbling)
    aiming, target = roll_target(parameters.aim, state.aim, target, request.free_axis, measurement)
    state = _check_reach(limits, state, target, working, rate)
    able = target.pointing & target.asked & estimate.sufficient & ~state.out_of_reach
    braking = Braking.of(limits, slew_gains, bounds, rate, state.slewing * state.slew.ramp)
    aiming, aimed = aim(parameters.aim, aiming, target, known, rate, measurement, braking, able)
    if parameters.tilt:
        aimed = _short_of_the_stop(parameters.tilt, aimed, target, known.belief.attitude, rate)

    # Slew.
    if aimed.urgent is not None:  # the body must stop as it was planned to, even if the loop has since begun to ring
        as_planned = for_structure(_gains_in_command(gains, last), limits, last.ringing & False)
        slew_gains = choose(aimed.urgent, for_emergency(as_planned), slew_gains)
    slewing = able & aimed.possible
    final_rate = np.where(target.pointing, slewing * aimed.relative.rate, target.rate)
    final_momentum = state.momentum - times(limits.inertia, final_rate)  # of the wheels
    stored = times(limits.free, final_momentum - times(parameters.rotors, (1 - working) * estimate.wheel_speeds))
    slew = choose(state.slewing & active, state.slew, start_slew(rate))
    relative = aimed.relative
    if not parameters.aim.cones:  # whose route is kept, however full the wheels are
        relative = relative._replace(turn=open_way(limits, bounds.momentum, stored, relative.turn))
    slew, acceleration = plan_slew(limits, slew_gains, slew, bounds, relative, rate, stored)

    # Unload, or detumble.
    may_unload = active & target.asked & estimate.sufficient & ~detumbling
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
    blind = ~estimate.sufficient | (last.state == int(State.BLIND))
    coils_alone = target.asked & (detumbling | blind)
    state, unloaders = _with_coils_alone(parameters, state, unloaders, measurement.field, coils_alone)
    known_torque = unloaders.torque
    if parameters.pivot:
        known_torque = known_torque + known.found * pivot_torque(parameters.pivot, known.belief.attitude, rate)
    state = state._replace(aim=aiming, slew=slew, slewing=slewing, unloading=unloading, known_torque=known_torque)

    stated = target.rate + np.nan if request.acceleration is None else request.acceleration
    followed = np.where(detumbling & target.asked, estimate.rate, request.rate)  # so that no law sees an error
    cause = np.where(target.pointing & state.out_of_reach, int(Cause.OUT_OF_REACH), aimed.cause)
    reference = Reference(
        rate=np.where(target.pointing & target.asked, np.where(slewing, slew.rate, 0), followed),
        acceleration=np.where(target.pointing | detumbling, np.where(slewing, acceleration, 0), stated),
        known_torque=known_torque,
        spin_down=request.spin_down,
        coils=unloaders.coils,
        thrusters=unloaders.thrusters,
        cause=np.where(detumbling, int(Cause.DETUMBLE), cause),
        cone=aimed.cone,
        detumble=request.detumble,
    )
    if parameters.aim.roll:
        reference = reference._replace(
            target=np.where(target.pointing, target.attitude, np.nan),
            target_rate=np.where(target.asked, target.rate, np.nan),
        )
    bias = (target.pointing & ~estimate.saturated) * times(limits.free, gyro_bias(parameters, state))
    attitude = np.where(known.found, known.belief.attitude, np.nan)
    estimate = estimate._replace(rate=estimate.rate - bias, attitude=attitude)

    # Keep off the bearing's hard stop.
    if parameters.tilt:
        reference = limit_tilt(parameters.tilt, limits, bounds, slew_gains, state.momentum, estimate, reference)
        state = state._replace(slew=slew._replace(rate=np.where(slewing, reference.rate, slew.rate)))
    return state, estimate, reference
