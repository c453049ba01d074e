"""How many steps an interval takes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, any_of, largest, norm, stack_trees
from neurosat_ros.physics.body import momentum
from neurosat_ros.physics.craft import Craft, EffectStates, Interval
from neurosat_ros.physics.effects.modes import Modes
from neurosat_ros.physics.effects.wheels import motor_target
from neurosat_ros.physics.state import State
from neurosat_ros.physics.vehicle import Vehicle
from neurosat_ros.spec.scenario import MAX_DURATION, Scenario

SHORT_STEP = 0.01  # s; of an open loop, and of a closed one while a torque is not smooth
OPEN_LOOP_ANGLE = 0.01  # rad of the fastest motion in a step; it keeps momentum to 1e-10
CLOSED_LOOP_ANGLE = 0.1  # rad; a step is then right to 1e-7 of that motion, far below any sensor's noise
GIVEN_STEP_ANGLE = 0.3  # rad; a scenario's own step is divided beyond this, before it turns unstable
MAX_STEPS_PER_SECOND = 1e6
CHIRP = 0.05  # rad; an unbalanced wheel's acceleration times the step squared, which keeps its jitter right to 1%
GYROSCOPIC_SHARE = 0.02  # a mode that the momentum disturbs by more than this share of its frequency is resolved
RESOLVED = 0.2  # of such a mode's frequency counts as motion; in a closed loop that is 12 steps to its swing


class StepLimits(NamedTuple):
    longest: Array  # (1,) s
    short: Array  # (1,) s; the longest while a torque is not smooth
    widest: Array  # (1,) rad

    @classmethod
    def of(cls, scenarios: Sequence[Scenario]) -> "StepLimits":
        def limits(scenario: Scenario) -> tuple[float, float, float]:
            if scenario.step:
                return scenario.step, scenario.step, GIVEN_STEP_ANGLE
            if scenario.commands is not None:
                return SHORT_STEP, SHORT_STEP, OPEN_LOOP_ANGLE
            return MAX_DURATION, SHORT_STEP, CLOSED_LOOP_ANGLE

        return stack_trees([cls(*np.array(limits(scenario))[:, None]) for scenario in scenarios])


def _effort(vehicle: Vehicle, speeds: Array, motors: Array, interval: Interval) -> Array:
    """(wheels,) N m: a bound on each rotor's torque."""
    effort = np.maximum(np.abs(motor_target(vehicle, interval.command, speeds)), np.abs(motors)) * interval.strength
    if vehicle.servo is not None:
        effort = np.where(vehicle.servo, np.abs(interval.command - speeds) * vehicle.rotor / interval.span, effort)
    return effort + interval.brake + vehicle.coulomb


def _swaying(modes: Modes, held: Array) -> Array:
    """rad/s, of the modes that act back on themselves through the momentum `held`."""
    gyroscopic, frequencies = modes.mobility * held, np.sqrt(modes.system.poles.squared_size())
    return largest(np.where(gyroscopic > GYROSCOPIC_SHARE * frequencies, gyroscopic + RESOLVED * frequencies, 0))


def _fastest_motion(craft: Craft, body: State, effort: Array, interval: Interval) -> Array:
    """A bound, rad/s. It is the gyroscopic motion, which grows with what the torques add during the interval."""
    vehicle, viscous = craft.vehicle, craft.vehicle.viscous
    if vehicle.motors is not None:
        viscous = viscous + vehicle.motors.stall_torque / vehicle.motors.no_load_speed
    damping = largest(np.concatenate([viscous * (1 / vehicle.rotor + vehicle.mobility), 0 * vehicle.mobility], axis=-1))
    outside = np.abs(interval.external) + np.abs(interval.ramp) * interval.span
    if interval.sines:
        outside = outside + np.abs(interval.sines.amplitude)
    torque = np.concatenate([effort, outside], axis=-1).sum(-1, keepdims=True)
    held = norm(momentum(vehicle, body))
    fastest = norm(body.rate) + damping + vehicle.mobility * (held + torque * interval.span)
    if vehicle.pivot is not None:
        swing = np.sqrt(vehicle.mobility * norm(vehicle.pivot.weight))
        fastest = fastest + vehicle.mobility * vehicle.pivot.drag + swing
    return fastest + _swaying(craft.modes, held) if craft.modes else fastest


def _unsmoothness(craft: Craft, speeds: Array, effort: Array, interval: Interval) -> Array:
    """Steps a second that the torques' shapes ask for. It is infinite where a wheel may stop or meet its limit."""
    vehicle = craft.vehicle
    accelerations = effort * (1 / vehicle.rotor)
    change = accelerations * interval.span
    may_stop = (np.abs(speeds) <= change) & (vehicle.breakaway + interval.brake > 0)
    switching = may_stop | (np.abs(speeds) + change >= vehicle.max_speed)
    if vehicle.servo is not None:
        switching = switching | vehicle.servo
    needs = [np.where(any_of(switching) | (vehicle.motors is not None), np.inf, 0)]
    if interval.sines:
        needs.append(np.where(interval.sines.amplitude != 0, interval.sines.frequency, 0))
    if craft.imbalance:
        unbalanced = craft.imbalance.moment.squared_size().sum(axis=-2) > 0
        needs.append(np.sqrt(largest(np.where(unbalanced, accelerations, 0)) / CHIRP))
    return largest(np.concatenate(needs, axis=-1))


def count_steps(craft: Craft, limits: StepLimits, body: State, effects: EffectStates, interval: Interval) -> Array:
    """(1,) at least 1; NaN where the motion is too fast to follow."""
    effort = _effort(craft.vehicle, body.wheel_speeds, effects.motors, interval)
    for_motion = _fastest_motion(craft, body, effort, interval) * (1 / limits.widest)
    for_torques = np.minimum(_unsmoothness(craft, body.wheel_speeds, effort, interval), 1 / limits.short)
    per_second = np.maximum(np.maximum(for_motion, for_torques), 1 / limits.longest)
    steps = np.maximum(np.ceil(interval.span * per_second - 1e-9), 1)
    return np.where(for_motion < MAX_STEPS_PER_SECOND, steps, np.nan)
