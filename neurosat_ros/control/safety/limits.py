"""Hold the wheels' speed limits and the body's rate limit, whatever is commanded.

Each limit is approached ever more slowly, counting the commands that may still be on their way.
"""

import numpy as np

from neurosat_ros.arrays import Array, clip, dot, largest, norm, repeat, times, when

SPEED_APPROACH = 0.7  # of the gap to a wheel's limit that one period may close
RATE_APPROACH = 0.4  # and of that to the rate limit
RATE_MARGIN = 0.99  # of the limit
BEYOND_LIMIT = 1.05  # times the present rate: the bound for a body that is already too fast, so that it can be slowed
TELLING = 0.2  # normalised torque that is allowed if need be, as a wheel that is asked for less is never found dead
NEAR_LIMIT, ASTRAY, RETREAT = 0.85, 0.25, 0.7  # of the rate limit: a rate, an error, and the limit that then holds
PROJECTIONS = 4  # each takes out the part of the command that carries the rate outwards too fast


def speed_bounds(top: Array, speeds: Array, pending: Array, braked: Array) -> tuple[Array, Array]:
    """The least and most normalised torque of each wheel, from speeds in ticks. See `Rules` for `braked`."""
    low = clip(SPEED_APPROACH * (-top - speeds - (pending + braked).min(axis=-2)), -1.0, 0.0)
    return low, clip(SPEED_APPROACH * (top - speeds - (pending - braked).max(axis=-2)), 0.0, 1.0)


def hold_rate(
    command: Array, bounds: tuple[Array, Array], effect: Array, rate: Array, pending: Array, limit: Array
) -> Array:
    """The command, cut back where it must be; beyond the limit it brakes. `effect` is in rad/s for a tick."""
    ahead = rate[..., None, :] + pending @ effect.swapaxes(-1, -2)
    sizes = norm(ahead)[..., 0]
    allowed = sizes + RATE_APPROACH * (RATE_MARGIN * limit - sizes)

    def outcome(command: Array) -> tuple[Array, Array]:
        after = ahead + times(effect, command)[..., None, :]
        return after, norm(after)[..., 0] - allowed

    def project(command: Array) -> Array:
        after, excess = outcome(command)
        worst = (after * (excess == largest(excess))[..., None]).sum(axis=-2)
        outwards = times(effect.swapaxes(-1, -2), worst / (norm(worst) + 1e-30))
        command = command - np.maximum(largest(excess), 0) / (dot(outwards, outwards)[..., None] + 1e-30) * outwards
        return clip(command / np.maximum(largest(np.abs(command)), 1), *bounds)

    return when(largest(outcome(command)[1]) > 0, lambda x: repeat(0 * limit + PROJECTIONS, project, x), command)


def allow_for_failure(
    command: Array, spare: Array, error: Array, effect: Array, rate: Array, pending: Array, limit: Array
) -> tuple[Array, Array]:
    """The command, shortened so that the rate limit would hold even if any one `spare` wheel had just died.

    On a slender body the wheels' torques about the light axis are large and cancel, so one that is missing spins the
    body up before any law can notice. On a compact body this seldom acts.

    Also gives the limit for `hold_rate`. That is lower where the body is near it, far from its setpoint, and has no
    safe command left that would show a dead wheel. It then retreats, and can try again.
    """
    each = effect.swapaxes(-1, -2) * spare[..., None]
    start = rate[..., None, :] - each * pending[..., -1, :, None]
    way = (times(effect, command)[..., None, :] - each * command[..., None]) / RATE_APPROACH
    bound = np.where(norm(rate) > limit, BEYOND_LIMIT * norm(rate), RATE_MARGIN * limit)
    along, square, room = dot(start, way), dot(way, way) + 1e-30, np.maximum(bound**2 - dot(start, start), 0)
    allowed = (np.sqrt(along**2 + square * room) - along) / square
    allowed, least = -largest(-np.where(spare > 0, allowed, 1)), TELLING / (largest(np.abs(command)) + 1e-30)
    cornered = (allowed < np.minimum(least, 1)) & (norm(rate) > NEAR_LIMIT * limit) & (norm(error) > ASTRAY * limit)
    share = np.minimum(np.where(cornered, allowed, np.maximum(allowed, least)), 1)
    return command * share, np.where(cornered, RETREAT, 1) * limit
