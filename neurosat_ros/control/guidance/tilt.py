"""Bring a platform on a spherical air bearing to rest short of its hard stop.

A body rate keeps its axis e, so the body's z axis goes round a cone. With u the vertical in the body frame, its tilt
after a turn s is

    cos(tilt) = c + A cos s + B sin s,        c = (u . e)(z . e),   A = u . z - c,   B = u . (e x z)

That gives the turn s that is left before a limit. The reference is slowed to the rate from which the wheels can stop
within it, by the braking curve of `slew`. A turn that stays inside the limit is not slowed at all.

It is also kept slow enough that the gyroscopic torque leaves the wheels most of theirs, and for the rate loop.

The body may not move as its reference says: it was pushed, or the wheels are at their limits. So the horizontal part
of the measured rate is judged likewise, against a limit nearer to the stop. As that uses up its room, the reference
fades to the present yaw about the vertical, so that all torque goes against the tilt.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, clip, cross, dot, times
from neurosat_ros.control.actuation.envelope import Faces, load
from neurosat_ros.control.contract import Estimate, Reference, readable
from neurosat_ros.control.guidance.slew import Gains, Limits
from neurosat_ros.control.safety.status import Cause
from neurosat_ros.physics.quaternions import between, length, to_body, turned, unit
from neurosat_ros.spec.satellite import Satellite

Z = np.array([0.0, 0.0, 1.0])
# Shares of max_tilt.
TARGET = 0.87  # the most that an attitude target is followed to
RESTING = 0.9  # where the platform comes to rest; the rest is left for overshoot and the attitude's error
GRAZING = 0.91  # a turn that goes no further is left alone, so that the platform can yaw where it rests
LAST = 0.96  # where the measured rate must be zero
# Shares of the wheels' torque. They are low, as a bench's inertia is seldom well known, and gravity takes some torque.
PLANNED_BRAKE, LAST_BRAKE = 0.2, 0.45
GYROSCOPIC = 0.25
APPROACH = 0.5  # of the slew's gain, near the limit: a slower approach does not overshoot
FADING = 0.3  # of the measured rate's room, over which the reference fades
LARGEST_TURN = 0.1  # rad in a step of the rate loop; in a faster spin its commands come too late to steer the tilt
STANDSTILL = 1e-9  # rad/s


class TiltLimit(NamedTuple):
    max_tilt: Array  # (1,) rad

    @classmethod
    def of(cls, satellite: Satellite) -> "TiltLimit | None":
        return cls(np.array([satellite.max_tilt])) if satellite.max_tilt else None


def _tilt(up: Array) -> tuple[Array, Array]:
    """The angle, and the axis about which it grows."""
    outwards = cross(up, Z + 0 * up)
    sine = length(outwards)
    return np.arctan2(sine, up[..., 2:]), outwards / sine


def _turn_left(up: Array, axis: Array, limit: Array, grazing: Array) -> tuple[Array, Array]:
    """The turn about `axis` until the tilt grows past `limit`, and the flag that it ever passes `grazing`."""
    centre = dot(up, axis)[..., None] * axis[..., 2:]
    along, across = up[..., 2:] - centre, dot(up, cross(axis, Z + 0 * axis))[..., None]
    swing = np.sqrt(along**2 + across**2 + 1e-18)
    turn = np.arctan2(across, along) + np.arccos(clip((np.cos(limit) - centre) / swing, -1.0, 1.0))
    return np.maximum(turn, 0.0), centre - swing < np.cos(grazing)


def _fastest(limits: Limits, bounds: Faces, gains: Gains, axis: Array, turn: Array, brake: float) -> Array:
    """The rate about `axis` from which a share `brake` of the wheels' torque stops the body within `turn`."""
    deceleration = brake / load(limits.envelope, bounds.torque, times(limits.inertia, axis))
    knee = deceleration * gains.step / (APPROACH * brake / PLANNED_BRAKE * gains.gain)
    return 2 * deceleration * turn / (np.sqrt(2 * deceleration * turn + knee**2) + knee)


def safe_target(limit: TiltLimit, attitude: Array, target: Array) -> tuple[Array, Array]:
    """The attitude to head for, and the flag that the target is tilted too far.

    The shortest turn between two allowed attitudes may pass the limit. A turn to a level one never does.
    """
    tilt, outwards = _tilt(to_body(target, Z))
    excess = np.maximum(tilt - TARGET * limit.max_tilt, 0.0)
    nearest = turned(target, -excess * outwards)
    way, resting = between(attitude, nearest), RESTING * limit.max_tilt
    turn, passes = _turn_left(to_body(attitude, Z), unit(way), resting, resting)
    blocked = passes & (turn < length(way))
    return np.where(blocked, turned(target, -tilt * outwards), nearest), excess > 0


def limit_tilt(
    limit: TiltLimit,
    limits: Limits,
    bounds: Faces,
    gains: Gains,
    momentum: Array,
    estimate: Estimate,
    reference: Reference,
) -> Reference:
    """`momentum` is that of body and wheels. Without an attitude the body is held at rest."""
    assert estimate.attitude is not None and reference.acceleration is not None and reference.cause is not None
    found, asked = readable(estimate.attitude), readable(reference.rate)
    up = np.where(found, to_body(estimate.attitude, Z), Z)
    tilt, outwards = _tilt(up)
    resting, grazing, last = (share * limit.max_tilt for share in (RESTING, GRAZING, LAST))

    def room_used(rate: Array, stop_at: Array, free_within: Array, brake: float) -> Array:
        """The rate over the fastest from which the body can stop in time."""
        turn, passes = _turn_left(up, unit(rate), np.maximum(stop_at, tilt), np.maximum(free_within, tilt))
        return passes * length(rate) / (_fastest(limits, bounds, gains, unit(rate), turn, brake) + STANDSTILL)

    wanted = times(limits.free, np.where(asked, reference.rate, 0))
    gyroscopic = load(limits.envelope, bounds.torque, times(limits.free, cross(wanted, momentum))) / GYROSCOPIC
    too_fast = np.maximum(gyroscopic, length(wanted) * gains.step / LARGEST_TURN)
    share = 1 / np.maximum(np.maximum(room_used(wanted, resting, grazing, PLANNED_BRAKE), too_fast), 1.0)
    yaw = found * dot(estimate.rate, up)[..., None] * up
    fade = found * clip((1 - room_used(estimate.rate - yaw, last, last, LAST_BRAKE)) / FADING, 0.0, 1.0)
    excess = np.maximum(tilt - resting, 0.0)
    back = -_fastest(limits, bounds, gains, outwards, excess, PLANNED_BRAKE) * times(limits.free, outwards)

    # When room is short, the wheels are not left to spin down or to keep their speeds.
    braking = (fade < 1) | (tilt > grazing)
    slowed = asked & (braking | (share < 1))
    return reference._replace(
        rate=np.where(asked, fade * share * wanted + (1 - fade) * times(limits.free, yaw) + back, np.nan),
        acceleration=np.where(slowed, np.nan, reference.acceleration),
        spin_down=None if reference.spin_down is None else reference.spin_down & ~braking,
        detumble=None if reference.detumble is None else reference.detumble & ~braking,
        cause=np.where(slowed, np.where(found, int(Cause.TILT), int(Cause.NO_ATTITUDE)), reference.cause),
    )
