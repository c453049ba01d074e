"""Hold the wheels' speed limits and the body's rate limit, whatever is commanded.

Each limit is approached ever more slowly, counting the commands that may still be on their way.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, clip, dot, largest, norm, repeat, times, when

SPEED_APPROACH = 0.7  # of the gap to a wheel's limit that one period may close
RATE_APPROACH = 0.4  # and of that to the rate limit
RATE_MARGIN = 0.99  # of the limit
BEYOND_LIMIT = 1.05  # times the present rate: the bound for a body that is already too fast, so that it can be slowed
TELLING = 0.2  # normalised torque that is allowed if need be, as a wheel that is asked for less is never found dead
NEAR_LIMIT, ASTRAY, RETREAT = 0.85, 0.25, 0.7  # of the rate limit: a rate, an error, and the limit that then holds
GENTLE_CUT = 0.2  # normalised torque: a larger cut rests on torques that cancel, and a wheel may just have died
PROJECTIONS = 4  # each takes out the part of the command that carries the rate outwards too fast


class Bounds(NamedTuple):
    """Of each wheel's normalised torque."""

    low: Array
    high: Array


class Outlook(NamedTuple):
    """Where the rate is going, in rad/s."""

    rate: Array  # (3,) now, without the swing of a mode
    mean_rate: Array  # (3,) of the whole satellite, in which no mode shows
    ahead: Array  # (spans, 3) once the commands on their way have acted, for each latency that is possible
    effect: Array  # (3, wheels) of a normalised torque in a period
    inverse: Array  # (wheels, 3) the least torque that changes the rate by so much, if all wheels are sound
    drift: Array  # (3,) in a period, beside that effect: friction, and gyroscopic and outside torques
    holding: Array  # (wheels,) the command that cancels the drift
    under_way: Array  # (wheels,) the most that may be on its way beyond that command


def speed_bounds(top: Array, speeds: Array, pending: Array, braked: Array) -> Bounds:
    """From speeds in ticks. See `Rules` for `braked`."""
    room_below = -top - speeds - (pending + braked).min(axis=-2)
    room_above = top - speeds - (pending - braked).max(axis=-2)
    return Bounds(clip(SPEED_APPROACH * room_below, -1.0, 0.0), clip(SPEED_APPROACH * room_above, 0.0, 1.0))


def hold_rate(command: Array, bounds: Bounds, outlook: Outlook, limit: Array) -> Array:
    """The command, cut back where it would really speed the body up too much.

    Beyond the limit it brakes, but only for the mean rate: to brake each swing of the hub would drive a mode.
    """
    sizes = norm(outlook.ahead)[..., 0]
    room = RATE_MARGIN * limit - sizes
    mean_room = RATE_MARGIN * limit - norm(outlook.ahead + (outlook.mean_rate - outlook.rate)[..., None, :])[..., 0]
    allowed = sizes + RATE_APPROACH * np.maximum(room, np.minimum(mean_room, 0))

    def outcome(command: Array) -> tuple[Array, Array]:
        after = outlook.ahead + (times(outlook.effect, command) + outlook.drift)[..., None, :]
        return after, norm(after)[..., 0] - allowed

    def overshoot(command: Array) -> tuple[Array, Array]:
        """By how much the command carries the rate too far, and which way."""
        after, excess = outcome(command)
        worst = (after * (excess == largest(excess))[..., None]).sum(axis=-2)
        return np.maximum(largest(excess), 0), worst / (norm(worst) + 1e-30)

    def feasible(command: Array) -> Array:
        return clip(command / np.maximum(largest(np.abs(command)), 1), bounds.low, bounds.high)

    def project(command: Array) -> Array:
        excess, way = overshoot(command)
        outwards = times(outlook.effect.swapaxes(-1, -2), way)
        return feasible(command - excess / (dot(outwards, outwards)[..., None] + 1e-30) * outwards)

    def cut_back(command: Array) -> Array:
        # First along the rate itself. The least change of torque would kick a slender body about its light axis.
        excess, way = overshoot(command)
        cut = excess * times(outlook.inverse, way)
        gentle = largest(np.abs(cut)) < GENTLE_CUT
        return repeat(0 * limit + PROJECTIONS, project, feasible(command - gentle * cut))

    return when(largest(outcome(command)[1]) > 0, cut_back, command)


def allow_for_failure(
    command: Array, spare: Array, error: Array, outlook: Outlook, limit: Array
) -> tuple[Array, Array]:
    """The command, shortened so that the rate limit would hold even if any one `spare` wheel had just died.

    On a slender body the wheels' torques about the light axis are large and cancel, so one that is missing spins the
    body up before any law can notice. On a compact body this seldom acts. What only holds the rate is never shortened.

    Also gives the limit for `hold_rate`. That is lower where the body is near it, far from its setpoint, and has no
    safe command left that would show a dead wheel. It then retreats, and can try again.
    """
    moving = command - outlook.holding
    speed = norm(outlook.rate)
    missing = outlook.effect.swapaxes(-1, -2) * spare[..., None]  # (wheels, 3)

    # For each wheel that may have died: the share s of the command for which |start + s way| reaches the bound.
    start = outlook.rate[..., None, :] - missing * outlook.under_way[..., None]
    way = (times(outlook.effect, moving)[..., None, :] - missing * moving[..., None]) / RATE_APPROACH
    bound = np.where(speed > limit, BEYOND_LIMIT * speed, RATE_MARGIN * limit)
    along = dot(start, way)
    square = dot(way, way) + 1e-30
    room = np.maximum(bound**2 - dot(start, start), 0)
    shares = (np.sqrt(along**2 + square * room) - along) / square

    safe = -largest(-np.where(spare > 0, shares, 1))
    telling = TELLING / (largest(np.abs(moving)) + 1e-30)
    cornered = (safe < np.minimum(telling, 1)) & (speed > NEAR_LIMIT * limit) & (norm(error) > ASTRAY * limit)
    gently_braking = (telling > 1) & (dot(times(outlook.effect, moving), outlook.rate)[..., None] < 0)
    cornered = cornered & ~gently_braking
    share = np.where(cornered, safe, np.maximum(safe, telling))
    shortened = np.where(share < 1, outlook.holding + share * moving, command)
    return shortened, np.where(cornered, RETREAT, 1) * limit
