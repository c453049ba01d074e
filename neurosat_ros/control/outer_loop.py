"""All of pointing that comes before the rate loop: the attitude filter, the slew, and unloading.

It is one pure function. A reading that is missing is NaN, as a star tracker's is between its samples.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, choose, clip, cross, namespace, times, when
from neurosat_ros.control.actuation import unloading
from neurosat_ros.control.actuation.envelope import Envelope, faces, load
from neurosat_ros.control.actuation.unloading import Burn, Unloaders
from neurosat_ros.control.estimation import attitude as mekf
from neurosat_ros.control.guidance.slew import Gains, Limits, Slew, Target, plan_slew, seen_from, start_slew
from neurosat_ros.control.model import Scales
from neurosat_ros.physics.quaternions import length, to_body
from neurosat_ros.spec.satellite import Satellite

LARGEST = 1e6  # beyond it a number is as bad as a NaN
STANDARD_GRAVITY = 9.80665  # m/s^2
TRACKER_GUESS = 0.05  # of the turn that a reach makes in a period: the noise assumed at first if none is stated
MOMENTUM_SMOOTHING = 0.2  # of the gap to the measured momentum that a period closes
TUMBLING, RECOVERED = 0.97, 0.8  # of the momentum envelope: from the one until the other the rate is only damped
FAILED, WORKING = 0.2, 0.5  # a wheel's health below which it holds no more momentum, and above which it holds all


class Parameters(NamedTuple):
    sensors: mekf.Sensors
    limits: Limits
    unloaders: Unloaders
    rotors: Array  # (3, wheels) N m s for a rad/s of each wheel
    weight: Array  # (3,) N m: the weight times the centre of mass's offset from a bearing's pivot

    @classmethod
    def of(cls, satellite: Satellite, period: float) -> "Parameters":
        free, offset = satellite.free_axes, satellite.bearing.offset if satellite.bearing else (0.0, 0.0, 0.0)
        most = np.array([min(satellite.rate_limit, LARGEST)])
        return cls(
            mekf.Sensors.of(satellite, period, TRACKER_GUESS * Scales.of(satellite, period).reach * period),
            Limits(Envelope.of(satellite), np.array(satellite.inertia), free @ free.T, most, np.array([period])),
            Unloaders.of(satellite),
            satellite.axes * satellite.per_wheel("inertia"),
            satellite.mass * STANDARD_GRAVITY * np.array(offset),
        )


class Readings(NamedTuple):
    rate: Array  # (3,) rad/s
    wheel_speeds: Array  # (wheels,) rad/s
    attitude: Array  # (4,) of either sign
    field: Array  # (3,) T


class State(NamedTuple):
    estimate: mekf.Estimate
    slew: Slew
    burn: Burn
    speeds: Array  # (wheels,) rad/s, the last good reading of each
    momentum: Array  # (3,) N m s, of body and wheels, smoothed
    torque: Array  # (3,) N m, the last known one
    tumbling: Array  # (1,) 1 while the wheels could not hold that momentum
    started: Array  # (1,) 1 once the gyro has been read
    steering: Array  # (1,) 1 if the last reference came from an attitude


class Demand(NamedTuple):
    """What the rate loop, the coils and the thrusters are given. All is in the body frame."""

    pointing: Array  # (1,) whether the target is an attitude; if not, the rate loop follows the bare rate
    rate: Array  # (3,) rad/s, the reference
    acceleration: Array  # (3,) rad/s^2
    torque: Array  # (3,) N m, known in advance
    bias: Array  # (3,) rad/s, to take from the gyro's reading
    coils: Array  # (coils,) shares of each one's dipole
    thrusters: Array  # (thrusters,) shares of each one's force


def start(parameters: Parameters) -> State:
    zero, flag = 0 * parameters.weight, 0 * parameters.limits.period
    estimate, burn = mekf.start_estimate(parameters.sensors), unloading.start_burn(parameters.unloaders)
    return State(estimate, start_slew(zero), burn, 0 * parameters.rotors[..., 0, :], zero, zero, flag, flag, flag)


def _checked(vector: Array) -> tuple[Array, Array]:
    """The vector, or zeros if it is missing; and whether it is there."""
    xp = namespace(vector)
    valid = xp.all(xp.abs(vector) < LARGEST, axis=-1, keepdims=True)
    return xp.where(valid, vector, 0.0), valid


def _checked_attitude(quaternion: Array) -> tuple[Array, Array]:
    """Drivers send zeros for an orientation that they do not have."""
    quaternion, _ = _checked(quaternion)
    size = length(quaternion)
    return namespace(size).where(size > 0.5, quaternion / size, np.eye(4)[3]), size > 0.5


def _observe(parameters: Parameters, state: State, readings: Readings) -> tuple[State, Array]:
    """Also returns whether the gyro was read."""
    xp, sensors, limits = namespace(readings.rate), parameters.sensors, parameters.limits
    (gyro, turning), (attitude, sighted) = _checked(readings.rate), _checked_attitude(readings.attitude)
    started = state.started > 0.5
    estimate = state.estimate._replace(gyro=xp.where(started, state.estimate.gyro, gyro))
    estimate = mekf.predict(sensors, estimate, gyro, turning)
    estimate = when(sighted, lambda last: mekf.correct(sensors, last, attitude), estimate)

    rate = estimate.gyro - estimate.bias
    speeds = xp.where(xp.abs(readings.wheel_speeds) < LARGEST, readings.wheel_speeds, state.speeds)
    measured = times(limits.inertia, rate) + times(parameters.rotors, speeds)
    turn = limits.period * rate  # taken implicitly, so that a fast spin cannot blow the filter up
    swing = times(limits.free, limits.period * state.torque - cross(turn, state.momentum) / (1 + length(turn) ** 2))
    expected = state.momentum + swing
    momentum = xp.where(started, expected + MOMENTUM_SMOOTHING * (measured - expected), measured)
    started = xp.where(turning, 1.0, state.started)
    return state._replace(estimate=estimate, speeds=speeds, momentum=momentum, started=started), turning


def advance(
    parameters: Parameters, gains: Gains, state: State, readings: Readings, target: Target, health: Array, active: Array
) -> tuple[State, Demand]:
    """A target whose attitude is NaN is a bare rate. Unless `active`, coils and thrusters are off.

    `health` is each wheel's delivered over commanded torque, as far as the rate loop knows.
    """
    xp, limits, unloaders = namespace(readings.rate), parameters.limits, parameters.unloaders
    state, turning = _observe(parameters, state, readings)
    estimate, envelope = state.estimate, limits.envelope
    rate, located = estimate.gyro - estimate.bias, estimate.readings > 0.5
    (attitude, pointing), (asked, wanted) = _checked_attitude(target.attitude), _checked(target.rate)
    error, moving, feed = seen_from(estimate.attitude, rate, Target(attitude, asked, _checked(target.acceleration)[0]))
    moving = xp.where(pointing, xp.where(located, moving, 0.0), asked)

    stored = times(limits.free, state.momentum - times(limits.inertia, moving))
    fullness = load(envelope, faces(envelope.momentum, 1 + 0 * health), state.momentum)
    tumbling = fullness > xp.where(state.tumbling > 0.5, RECOVERED, TUMBLING)
    working = clip((health - FAILED) / (WORKING - FAILED), 0.0, 1.0)
    bounds = faces(envelope.torque, clip(health, 0.0, 1.0)), faces(envelope.momentum, working)
    usable = stored - times(parameters.rotors, (1 - working) * state.speeds)
    steering = pointing & wanted & located & turning & ~tumbling & active
    last = choose(state.steering > 0.5, state.slew, start_slew(rate))
    slew, acceleration = plan_slew(limits, gains, last, bounds, (error, moving, feed), rate, usable)

    excess, on = xp.where(tumbling, state.momentum, stored) - unloaders.bias, active & turning
    coils = xp.where(on, unloading.drive_coils(unloaders, excess, moving, field := _checked(readings.field)[0]), 0.0)
    burn = unloading.fire_thrusters(unloaders, state.burn, envelope, bounds, excess, limits.period)
    burn = burn._replace(throttles=xp.where(on, burn.throttles, 0.0))
    gravity = xp.where(located, cross(to_body(estimate.attitude, np.eye(3)[2]), parameters.weight), 0.0)
    torque = cross(times(unloaders.dipoles, coils), field) + times(unloaders.torques, burn.throttles) + gravity

    reference = xp.where(pointing & wanted, xp.where(steering, slew.rate, 0.0), target.rate)
    acceleration, bias = xp.where(steering, acceleration, 0.0), xp.where(pointing, estimate.bias, 0.0)
    tumbling, steering = (xp.where(flag, 1.0, 0.0) for flag in (tumbling, steering))
    state = state._replace(slew=slew, burn=burn, torque=torque, tumbling=tumbling, steering=steering)
    return state, Demand(pointing, reference, acceleration, torque, bias, coils, burn.throttles)
