"""From an attitude error to a reference rate and its acceleration: the outer loop around the rate controller.

The body closes on its target about the eigenaxis, at the rate from which it can just stop there:

    closing rate = min(sqrt(2 a angle + knee^2) - knee, top),        knee = a / gain

Here a is a share of the acceleration that the wheels can give about that axis, and top is what their momentum and
`max_rate` allow. Near the target this is gain * angle. The reference moves towards that rate no faster than the
wheels can follow, and with a limited jerk, as a quick rate loop answers each corner with full torque.
As the slew is planned afresh from each estimate, a wrong inertia or a lost wheel cannot strand it.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, clip, cross, dot, times
from neurosat_ros.control.actuation.envelope import Envelope, Faces, load, room
from neurosat_ros.control.contract import Request
from neurosat_ros.physics.quaternions import inverse, length, product, rotation_vector, to_inertial

CRUISE_MOMENTUM = 0.93  # of the envelope; the rest is left for control
CRUISE_RATE = 0.9  # of `max_rate`; the rest is left for overshoot
SMOOTHING = 0.15  # a step, of the acceleration that is fed forward; the laws difference it, so more only adds chatter
COASTING = 3.0  # steps for which an acceleration goes on after it is withdrawn; it must not pass `max_rate`
FAINT = 0.4  # of the wheels' torque: a slower change of the reference is mostly noise, and is hardly fed forward
SURE_BRAKING = 0.7  # of the braking that a slew counts on: what is left with a body that is much heavier than stated
EMERGENCY_PUSH = 0.9  # of the wheels' torque, for stopping short of a keep-out cone
LEAST_CRUISE = 0.03  # of the momentum envelope: asked for even of full wheels, so that the error still has a say


class Gains(NamedTuple):
    """Each is (1,). A step is the time in which the rate loop acts: its period, or longer on slow or noisy hardware."""

    step: Array  # s
    gain: Array  # 1/step, of the closing rate near the target
    lead: Array  # steps by which the error is predicted, for the rate loop's delay
    brake: Array  # share of the wheels' torque that a slew counts on for stopping
    push: Array  # and for starting
    approach: Array  # of the gap from the reference to the closing rate that is closed in a step
    jerk: Array  # share of the wheels' torque by which the reference's slope may change in a step


class Limits(NamedTuple):
    envelope: Envelope
    inertia: Array  # (3, 3) kg m^2
    free: Array  # (3, 3) projects on the axes that the body can turn about
    max_rate: Array  # (1,) rad/s
    period: Array  # (1,) s
    shaping: Array  # (1,) s, see `Structure`
    gyro_latency: Array  # (1,) s


class Relative(NamedTuple):
    """A target as the body sees it, in the body frame."""

    turn: Array  # (3,) rad, the rotation vector that leads to it
    rate: Array  # (3,) rad/s, its own
    acceleration: Array  # (3,) rad/s^2, of that


class Slew(NamedTuple):
    goal: Array  # (3,) rad/s: the target's rate and the closing rate
    rate: Array  # (3,) rad/s, the reference, which moves towards that
    ramp: Array  # (3,) rad/s^2, its slope beyond the target's own acceleration
    acceleration: Array  # (3,) rad/s^2, what is fed forward of that slope
    turn: Array  # (3,) rad, to the target as predicted, and smoothed over a step


def start_slew(rate: Array) -> Slew:
    return Slew(rate, rate, 0 * rate, 0 * rate, 0 * rate)


def seen_from(attitude: Array, rate: Array, target: Request) -> Relative:
    """`target` has an attitude and an acceleration."""
    relative = product(inverse(attitude), target.attitude)
    moving = to_inertial(relative, target.rate)
    return Relative(rotation_vector(relative), moving, to_inertial(relative, target.acceleration) - cross(rate, moving))


def _effort(limits: Limits, faces: Faces, acceleration: Array) -> Array:
    """(1,): the share of the wheels' torque that it takes."""
    return load(limits.envelope, faces.torque, times(limits.inertia, acceleration))


def _cruise(limits: Limits, distances: Array, stored: Array, moving: Array, axis: Array) -> Array:
    """The fastest closing rate. `stored` is what the wheels hold when the body moves as the target does."""
    envelope = limits.envelope
    moment = times(limits.inertia, axis)
    least = LEAST_CRUISE / load(envelope, distances, moment)
    along, most = dot(moving, axis)[..., None], CRUISE_RATE * limits.max_rate
    allowed = np.sqrt(np.maximum(along**2 + most**2 - dot(moving, moving)[..., None], 0.0)) - along
    return np.minimum(np.maximum(room(envelope, CRUISE_MOMENTUM * distances, stored, -moment), least), np.abs(allowed))


class Braking(NamedTuple):
    """How a slew can stop the body."""

    turn: Array  # (3,) rad, in which it brings the present rate to rest: the closing rate's inverse
    later_turn: Array  # (3,) rad, likewise for the rate that it is heading for, which may be about another axis
    share: Array  # (1,) told of this share of an angle, it is sure to stop within the whole
    response: Array  # (1,) s by which the body is behind a target whose motion is not fed forward

    @classmethod
    def of(cls, limits: Limits, k: Gains, faces: Faces, rate: Array, ramp: Array) -> "Braking":
        """`ramp` is the reference's slope.

        Gains that are tuned for time may count on more braking than the reference is given, and overshoot.
        """
        response = k.step / k.gain + np.maximum(k.step - limits.period, 0.0)  # a slowed loop smooths the error too
        later = rate + response * ramp
        later = later * np.minimum(length(rate) / length(later), 1.0)  # only its axis is news: a slew minds its speed
        turn, later_turn = (each * (_effort(limits, faces, each) / (2 * k.brake) + response) for each in (rate, later))
        return cls(turn, later_turn, SURE_BRAKING * np.minimum(k.push / k.brake, 1.0), response)


def for_emergency(k: Gains) -> Gains:
    """With the torque that is otherwise left for feedback."""
    return k._replace(push=np.maximum(k.push, EMERGENCY_PUSH), jerk=2 * k.jerk, approach=2 * k.approach)


def plan_slew(
    limits: Limits,
    k: Gains,
    last: Slew,
    faces: Faces,
    seen: Relative,
    rate: Array,
    stored: Array,
) -> tuple[Slew, Array]:
    """The next reference, and its whole acceleration."""
    period = limits.period
    error, moving, feed = (times(limits.free, part) for part in seen)
    slip = times(limits.free, moving - rate)
    ahead = error + k.lead * k.step * slip
    expected = last.turn + period * times(limits.free, moving - last.rate)
    ahead = expected + clip(period / k.step, 0.0, 1.0) * (ahead - expected)
    angle = length(ahead)
    axis = ahead / angle + 1e-9 * np.ones(3)
    strength = 1 / _effort(limits, faces, axis)  # rad/s^2
    brake, knee = k.brake * strength, k.brake * strength * k.step / k.gain
    curve = 2 * brake * angle / (np.sqrt(2 * brake * angle + knee**2) + knee)  # in a form that does not cancel
    closing = np.minimum(curve, _cruise(limits, faces.momentum, stored, moving, axis))

    goal, steps = moving + axis * closing, period / k.step
    gap = last.goal - last.rate
    wanted = (goal - last.goal + clip(k.approach * steps, 0.0, 1.0) * gap) / period - feed
    wanted = wanted * np.minimum(k.push / _effort(limits, faces, wanted), 1.0)
    jerk = wanted - last.ramp
    wanted = last.ramp + jerk * np.minimum(k.jerk * steps / _effort(limits, faces, jerk), 1.0)
    share = _effort(limits, faces, wanted)
    clear = 1 - 1 / (1 + np.minimum(share / FAINT, 1e3) ** 2)
    smoothing = clip(SMOOTHING * steps, 0.0, 1.0)
    acceleration = last.acceleration + smoothing * (clear * wanted - last.acceleration)
    reference = last.rate + period * (wanted + feed)
    speed = length(reference)
    gathered = COASTING * k.step * dot(acceleration, reference)[..., None] / speed
    spare = np.maximum(CRUISE_RATE * limits.max_rate - speed, 1e-6 * limits.max_rate)
    acceleration = acceleration * spare / np.maximum(gathered, spare)
    return Slew(goal, reference, wanted, acceleration, ahead), feed + acceleration
