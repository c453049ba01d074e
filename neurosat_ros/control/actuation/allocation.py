"""Share a wanted change of rate among the wheels, within their torque and speed limits."""

from typing import NamedTuple

from neurosat_ros.arrays import Array, clip, dot, namespace, times
from neurosat_ros.control.model import Model

IDLE_SPEED = 0.3  # of the limit: where spare wheels are steered to
IDLE_TORQUE = 0.08  # share that steers them
SPEED_LIMIT = 0.99  # of the stated one
LONG_SLEW = 30.0  # periods of full torque, beyond which a slew keeps its direction rather than hurry
OVERDRIVE = 3.0  # a short slew asks for up to this many times full torque, which fills the envelope's corners


class Plan(NamedTuple):
    """What allocation remembers."""

    idle: Array  # (wheels,) shares that push each wheel towards its idle speed
    straight: Array  # (1,) 1 during a long slew


def start_plan(speeds: Array) -> Plan:
    return Plan(0 * speeds, 0 * speeds[..., :1])


def update_plan(model: Model, plan: Plan, error: Array, speeds: Array) -> Plan:
    xp, load = namespace(speeds), speeds / model.top
    towards = xp.sign(load + 0.01 * model.idle_side) - load / IDLE_SPEED
    push = towards * clip(0.02 * model.top, 0.0, IDLE_TORQUE)
    to_go = xp.max(xp.abs(times(model.inverse, error)), axis=-1, keepdims=True)
    straight = xp.maximum(clip((to_go - LONG_SLEW) / 10, 0.0, 1.0), plan.straight * clip(to_go - 1, 0.0, 1.0))
    return Plan(plan.idle + 0.1 * (push - plan.idle), straight)


def speed_bounds(model: Model, speeds: Array, approach: Array) -> tuple[Array, Array]:
    """The least and most share with which a wheel closes only `approach` of the gap to its speed limit a period."""
    low = clip(approach * (-SPEED_LIMIT * model.top - speeds), -1.0, 1.0)
    return low, clip(approach * (SPEED_LIMIT * model.top - speeds), -1.0, 1.0)


def _inverse(effect: Array, weights: Array, damping: float) -> Array:
    """(wheels, 3): the weighted, damped pseudo-inverse."""
    xp, weighted = namespace(effect), effect * weights[..., None, :]
    gram = weighted @ effect.swapaxes(-1, -2) + damping * xp.eye(3, dtype=effect.dtype)
    return xp.linalg.solve(gram, weighted).swapaxes(-1, -2)


def _shortened(holding: Array, moving: Array, limit: Array) -> Array:
    xp = namespace(holding)
    room = clip(limit - xp.sign(moving) * holding, 0.1, 10.0)
    return holding + moving / clip(xp.max(xp.abs(moving) / room, axis=-1, keepdims=True), 1.0, 1e30)


def allocate(
    model: Model,
    plan: Plan,
    hold: Array,
    move: Array,
    speeds: Array,
    valid: Array,
    *,
    effect: Array | None = None,
    weights: Array | None = None,
    preferred: Array | None = None,
    approach: Array = 0.3,
) -> Array:
    """Shares that change the rate by `hold` + `move`. If they cannot, `move` is shortened along its direction.

    `effect` is the model's unless a better one is known. Of the shares that do it, those nearest to `preferred` are
    taken, and a wheel of small weight stays near it.
    """
    xp = namespace(speeds)
    effect = model.effect * model.gain[..., None, :] if effect is None else effect
    weights = xp.ones_like(speeds) if weights is None else weights
    preferred = plan.idle if preferred is None else preferred
    effect, preferred = effect * valid[..., None, :], preferred * valid
    inverse = _inverse(effect, weights, 1e-5)
    holding, moving = preferred + times(inverse, hold - times(effect, preferred)), times(inverse, move)
    low, high = (bound * valid for bound in speed_bounds(model, speeds, approach))
    real = effect * model.stretch[..., None]  # what cannot be given is made least in rad/s, not in reaches

    asked = _shortened(holding, moving, OVERDRIVE + (1 - OVERDRIVE) * plan.straight)
    given = clip(asked, low, high)
    free = clip(10 * xp.minimum(high - given, given - low), 0.0, 1.0)  # these make up for wheels at a limit
    hasty = clip(given + times(_inverse(real, weights * free, 0.01), times(real, asked - given)), low, high)

    # Clipping can throw a light axis far off, so go from the straight way towards the hasty one only while that helps.
    straight = clip(_shortened(holding, moving, 1.0), low, high)
    wanted = holding + moving + plan.straight * (asked - holding - moving)
    gain, lack = times(real, hasty - straight), times(real, wanted - straight)
    return straight + clip(dot(gain, lack) / (dot(gain, gain) + 1e-4), 0.0, 1.0)[..., None] * (hasty - straight)
