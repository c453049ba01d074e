"""Cross one interval, over which the commands, the faults and the thrust are constant, by fourth-order Runge-Kutta."""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, clip, largest, norm, repeat
from neurosat_ros.physics.body import momentum, runge_kutta, state_slope
from neurosat_ros.physics.effects.wheels import duty_torque, net_torque, servo_torque
from neurosat_ros.physics.state import State
from neurosat_ros.physics.vehicle import Vehicle

MAX_STEPS_PER_SECOND = 1e6
NEGLIGIBLE = 1e-100  # N m; a torque that decayed further would be a subnormal number, which is slow


class Interval(NamedTuple):
    span: Array  # (1,) s
    command: Array  # (wheels,) N m; rad/s for a servo, and a duty for a PWM motor
    strength: Array  # (wheels,) the share of the motor's torque that is delivered
    brake: Array  # (wheels,) N m, of a seized bearing
    external: Array  # (3,) N m, at its middle
    slope: Array  # (3,) N m/s, of that
    push: Array  # (3,) force over mass


def _motor_target(vehicle: Vehicle, command: Array, speeds: Array) -> Array:
    if vehicle.motors is None:
        return command
    return duty_torque(vehicle.motors, command, speeds)


def fastest_motion(vehicle: Vehicle, state: State, motor: Array, interval: Interval) -> Array:
    """A bound, rad/s. It is the gyroscopic motion, which grows with what the torques add during the interval."""
    rate, speeds, lightness = state.rate, state.wheel_speeds, norm(norm(vehicle.free_inverse)[..., 0])
    effort, viscous = np.abs(_motor_target(vehicle, interval.command, speeds)) + np.abs(motor), vehicle.viscous
    if vehicle.servo is not None:
        effort = np.where(vehicle.servo, np.abs(interval.command - speeds) * vehicle.rotor / interval.span, effort)
    if vehicle.motors is not None:
        viscous = viscous + vehicle.motors.stall_torque / vehicle.motors.no_load_speed
    damping = largest(np.concatenate([viscous * (1 / vehicle.rotor + lightness), 0 * lightness], axis=-1))
    torque = np.concatenate([effort + interval.brake, np.abs(interval.external)], axis=-1).sum(-1, keepdims=True)
    pace = norm(rate) + damping + lightness * (norm(momentum(vehicle, state)) + torque * interval.span)
    if vehicle.pivot is not None:
        pace = pace + lightness * vehicle.pivot.drag + np.sqrt(lightness * norm(vehicle.pivot.weight))
    return pace


def integrate(vehicle: Vehicle, state: State, motor: Array, interval: Interval, steps: Array) -> tuple[State, Array]:
    """The state and the motors' torques after the interval, which is crossed in so many equal steps."""
    step, command = interval.span / steps, interval.command
    settled = -np.expm1(-step / vehicle.lag)  # of the way to its target that a first-order lag goes in a step
    averaged = settled * vehicle.lag / step  # of the gap that is left, on average, during it

    def one(carried: tuple[State, Array, Array]) -> tuple[State, Array, Array]:
        state, motor, since = carried
        speeds = state.wheel_speeds
        target = _motor_target(vehicle, command, speeds)
        gap = np.where(np.abs(motor - target) > NEGLIGIBLE, motor - target, 0)
        drive = target + gap * averaged
        if vehicle.servo is not None:
            drive = np.where(vehicle.servo, servo_torque(vehicle, speeds, (command - speeds) * settled, step), drive)
        torque = net_torque(vehicle, speeds, drive * interval.strength, interval.brake, step)
        external = interval.external + since * interval.slope
        state = runge_kutta(lambda state: state_slope(vehicle, state, torque, external, interval.push), state, step)
        return state, target + gap * (1 - settled), since + step

    state, motor, _ = repeat(steps, one, (state, motor, (step - interval.span) / 2))
    return state._replace(attitude=state.attitude / norm(state.attitude)), motor


def integrate_finely(
    vehicle: Vehicle, state: State, motor: Array, interval: Interval, longest: Array, widest: Array
) -> tuple[State, Array]:
    """In steps of at most `longest` seconds and `widest` radians. The state is NaN once that is too many to take."""
    needed = fastest_motion(vehicle, state, motor, interval) / widest
    possible = needed < MAX_STEPS_PER_SECOND
    steps = np.ceil(interval.span * np.maximum(1 / longest, needed) - 1e-9)
    state = state._replace(rate=np.where(possible, state.rate, np.nan))
    return integrate(vehicle, state, motor, interval, np.where(possible & (steps > 1), steps, 1))


def integrate_roughly(
    vehicle: Vehicle, state: State, motor: Array, interval: Interval, top: Array
) -> tuple[State, Array]:
    """In one step. That cannot follow a flight that is lost and tumbling, so the rate is kept below `top`."""
    state, motor = integrate(vehicle, state, motor, interval, 1)
    return state._replace(rate=clip(state.rate, -top, top)), motor
