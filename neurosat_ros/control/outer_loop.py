"""All of pointing that comes before the rate loop, in one pure function: attitude filter, slew and unloading."""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, choose, cross, times, tree_map, when
from neurosat_ros.control.actuation.envelope import Envelope, Faces, faces, load
from neurosat_ros.control.actuation.unloading import (
    Burn,
    Coils,
    Thrusters,
    bias_speeds,
    drive_coils,
    fire_thrusters,
    integrate_excess,
)
from neurosat_ros.control.contract import Measurement, Reference, readable
from neurosat_ros.control.estimation import attitude as mekf
from neurosat_ros.control.guidance.reference import Differences, differentiate, start_differences
from neurosat_ros.control.guidance.slew import Gains, Limits, Slew, Target, plan_slew, seen_from, start_slew
from neurosat_ros.control.model import Scales
from neurosat_ros.control.safety.readings import UNREAD, Readings, Screen, screen
from neurosat_ros.physics.effects.bearing import Pivot, pivot_torque
from neurosat_ros.physics.quaternions import length, to_body, to_inertial
from neurosat_ros.spec.satellite import Satellite

NO_RATE_LIMIT = 1e3  # rad/s; finite, as it is squared
TRACKER_GUESS = 0.05  # of the turn that a reach makes in a period: the noise assumed at first if none is stated
MOMENTUM_SMOOTHING = 0.2  # of the gap to the measured momentum that a period closes
TUMBLING, RECOVERED = (
    0.97,
    0.9,
)  # of the momentum envelope, at the target: from the one until the other the rate is only damped


class OuterParameters(NamedTuple):
    screen: Screen
    sensors: mekf.Sensors
    limits: Limits
    rotors: Array  # (3, wheels) N m s for a rad/s of each wheel
    bias: Array  # (3,) N m s, of the wheels at their bias speeds
    coils: Coils | None
    thrusters: Thrusters | None
    pivot: Pivot | None

    @classmethod
    def of(cls, satellite: Satellite, period: float, coils: bool = True, thrusters: bool = True) -> "OuterParameters":
        """The flags say which of its actuators may unload. Thrusters are used only where coils are not."""
        free, rotors = satellite.free_axes, satellite.axes * satellite.per_wheel("inertia")
        most, rods = np.array([min(satellite.rate_limit, NO_RATE_LIMIT)]), Coils.of(satellite) if coils else None
        return cls(
            Screen.of(satellite),
            mekf.Sensors.of(satellite, period, TRACKER_GUESS * Scales.of(satellite, period).reach * period),
            Limits(Envelope.of(satellite), np.array(satellite.inertia), free @ free.T, most, np.array([period])),
            rotors,
            rotors @ bias_speeds(satellite),
            rods,
            Thrusters.of(satellite) if thrusters and rods is None else None,
            Pivot.of(satellite),
        )


class OuterState(NamedTuple):
    estimate: mekf.Estimate
    slew: Slew
    differences: Differences  # of the target's rate
    burn: Burn | None
    integral: Array  # (3,) N m s, see `integrate_excess`
    gyro: Array  # (3,) see `screen`
    speeds: Array  # (wheels,) rad/s, the last good reading of each
    momentum: Array  # (3,) N m s, of body and wheels, smoothed
    torque: Array  # (3,) N m, the last known one
    tumbling: Array  # (1,) the flag that the wheels could not hold that momentum at the target
    started: Array  # (1,) the flag that the sensors have been read
    steering: Array  # (1,) the flag that the last reference came from `slew`


class Demand(NamedTuple):
    """What the outer loop gives the rate loop, the coils and the thrusters."""

    rate: Array  # (3,) rad/s: the gyro's reading; while pointing, less the bias that was learnt
    reference: Reference
    coils: Array | None  # (coils,) shares of each one's dipole
    thrusters: Array | None  # (thrusters,) shares of each one's force


def start_outer(parameters: OuterParameters, batch: int) -> OuterState:
    """The parameters may have the batch as their first axis."""
    zero, unset = np.zeros((batch, 3)), np.zeros((batch, 1), bool)
    estimate = mekf.start_estimate(tree_map(lambda each: each + 0 * unset, parameters.sensors))
    burn = parameters.thrusters and Burn(unset, np.zeros((batch, parameters.thrusters.torques.shape[-1])))
    speeds = np.zeros((batch, parameters.rotors.shape[-1]))
    numbers = zero, zero + UNREAD, speeds, zero, zero
    return OuterState(estimate, start_slew(zero), start_differences(zero), burn, *numbers, *[unset] * 3)


def _attitude(quaternion: Array, valid: Array) -> tuple[Array, Array]:
    """A unit quaternion, and whether it was one to begin with. Drivers send zeros for an orientation that they lack."""
    size = length(np.where(valid, quaternion, 0))
    return np.where(size > 0.5, quaternion / size, np.eye(4)[3]), size > 0.5


def _observe(ours: OuterParameters, last: OuterState, measurement: Measurement, readings: Readings) -> OuterState:
    sensors, limits, good = ours.sensors, ours.limits, readings.enough
    estimate = last.estimate._replace(gyro=np.where(last.started, last.estimate.gyro, readings.rate))
    estimate = mekf.predict(sensors, estimate, readings.rate, good)
    estimate = estimate._replace(lost=estimate.lost | readings.clipped | ~last.started)
    if measurement.attitude is not None:
        attitude, sighted = _attitude(measurement.attitude, measurement.attitude_valid)
        estimate = when(sighted, lambda before: mekf.correct(sensors, before, attitude), estimate)

    rate = estimate.gyro - estimate.bias
    measured = times(limits.free, times(limits.inertia, rate) + times(ours.rotors, readings.speeds))
    turn = limits.period * rate
    swing = cross(turn, last.momentum) / (1 + length(turn) ** 2)  # so that no spin is too fast for the filter
    expected = last.momentum + times(limits.free, limits.period * last.torque - swing)
    momentum = np.where(last.started, expected + MOMENTUM_SMOOTHING * (measured - expected), measured)
    last = last._replace(gyro=readings.gyro, speeds=readings.speeds)
    return last._replace(estimate=estimate, momentum=momentum, started=last.started | good)


def _unload(
    ours: OuterParameters, state: OuterState, measurement: Measurement, bounds: Faces, moving: Array, on: Array
) -> tuple[OuterState, Array | None]:
    """The state with its burn and known torque, and the coils' shares. `moving` is the rate to end up at."""
    limits, coils, burn, integral, torque = ours.limits, None, state.burn, state.integral, 0 * moving
    excess = state.momentum - times(limits.free, times(limits.inertia, moving) + ours.bias)
    if ours.coils:
        field = torque if measurement.field is None else choose(measurement.field_valid, measurement.field, torque)
        integral = (on & ~state.tumbling) * integrate_excess(integral, excess, ours.bias, limits.period)
        coils = on * drive_coils(ours.coils, excess + integral, field)
        torque = cross(times(ours.coils.dipoles, coils), field)
    if ours.thrusters and burn:
        burn = fire_thrusters(ours.thrusters, burn, limits.envelope, bounds, excess, ours.bias, limits.period)
        burn = burn._replace(throttles=on * burn.throttles)
        torque = times(ours.thrusters.torques, burn.throttles)
    return state._replace(burn=burn, integral=integral, torque=torque), coils


def steer(
    ours: OuterParameters,
    gains: Gains,
    last: OuterState,
    measurement: Measurement,
    target: Target,
    working: Array,
    active: Array,
) -> tuple[OuterState, Demand]:
    """`working` is from 0 to 1 for each wheel. Unless the rate loop is `active`, coils and thrusters are off.

    Until the first reading of the attitude, and in a tumble beyond the wheels, an attitude's rate reference is zero.
    """
    limits, readings = ours.limits, screen(ours.screen, measurement, last.gyro, last.speeds)
    state, working = _observe(ours, last, measurement, readings), working * readings.usable
    estimate, (attitude, pointing) = state.estimate, _attitude(target.attitude, readable(target.attitude))
    rate, located, wanted = estimate.gyro - estimate.bias, estimate.readings > 0.5, readable(target.rate)
    asked = np.where(wanted, target.rate, 0)
    stated = asked + np.nan if target.acceleration is None else target.acceleration
    trend, differences = differentiate(state.differences, asked)
    turning = np.where(readable(stated), stated, trend.acceleration / limits.period)
    seen = seen_from(estimate.attitude, rate, Target(attitude, asked, turning))

    bounds, whole = faces(limits.envelope, working), faces(limits.envelope, 1 + 0 * working)
    arrived = to_body(attitude, to_inertial(estimate.attitude, state.momentum))
    fullness = load(limits.envelope, whole.momentum, np.where(pointing & located, arrived, state.momentum))
    tumbling = fullness > np.where(state.tumbling, RECOVERED, TUMBLING)
    steering = pointing & wanted & located & readings.enough & ~tumbling
    moving = np.where(pointing, steering * seen[1], asked)
    stored = state.momentum - times(limits.inertia, moving) - times(ours.rotors, (1 - working) * state.speeds)
    before = choose(last.steering & active, last.slew, start_slew(rate))
    slew, acceleration = plan_slew(limits, gains, before, bounds, seen, rate, times(limits.free, stored))

    on = active & wanted & readings.enough & (True if target.spin_down is None else ~target.spin_down)
    state = state._replace(slew=slew, differences=differences, tumbling=tumbling, steering=steering)
    state, coils = _unload(ours, state, measurement, bounds, moving, on)
    if ours.pivot:
        state = state._replace(torque=state.torque + located * pivot_torque(ours.pivot, estimate.attitude, rate))
    reference = Reference(
        np.where(pointing & wanted, np.where(steering, slew.rate, 0), target.rate),
        np.where(pointing, np.where(steering, acceleration, 0), stated),
        state.torque,
        target.spin_down,
    )
    unbiased = measurement.rate - (pointing & ~readings.clipped) * estimate.bias
    return state, Demand(unbiased, reference, coils, state.burn and state.burn.throttles)
