"""Share a wanted change of rate among the wheels, within their torque and speed limits.

In a tumble the wish is set aside, and each wheel opposes the rate along its own axis, which can only take energy from
the body. This holds for every law, as they all allocate here.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, clip, dot, ramp, solve, times
from neurosat_ros.control.actuation.friction import stated_friction
from neurosat_ros.control.estimation.response import UNSTATED_LATENCY
from neurosat_ros.control.model import Model, Reading, gyroscopic

IDLE_SPEED = 0.3  # of the limit: where spare wheels are steered to, unless the file says
IDLE_TORQUE = 0.08  # normalised: the most that steers them
IDLE_SLEW = 0.02  # of the speed limit, a period: the most, where the wheels fill quickly
IDLE_SMOOTHING = 0.1  # a period, so that the steering has no steps
SPEED_LIMIT = 0.99  # of the stated one
APPROACH = 0.2  # of the gap to that limit, a period, for a law that does not look past the delay
SURE_FRICTION = 0.7  # of the stated
LONG_SLEW = (30.0, 40.0)  # periods of full torque, beyond which a slew keeps its direction rather than hurry
OVERDRIVE = 3.0  # a short slew asks for up to this many times full torque, which fills the envelope's corners
LEAST_ROOM = 0.1  # of full torque: feedback always gets this, and a wheel with less left is at its limit
EXACT, CAUTIOUS = 1e-5, 0.01  # damping of a pseudo-inverse: of all wheels, and of those that are not at a limit
# A tumble is a body with several times the energy that its reference has, and one of the three signs that follow.
TUMBLE_ENERGY = (2.0, 4.0)  # times the reference's
TUMBLE_ERROR = (4.0, 8.0)  # periods of full torque, that no step of the reference has caused
TUMBLE_TURNING = (0.4, 0.8)  # of full torque, to cancel the gyroscopic torque
TUMBLE_FULL = (0.9, 0.95)  # of a wheel's speed limit, with an error of
FULL_ERROR = (0.005, 0.01)  # of what the wheels hold
DAMPING = 0.8  # of a tumble's rate, a period, with no latency
PROBE_EVERY, PROBE_LENGTH = 40, 4  # periods: a failed wheel is tried this often and this long,
PROBE_TORQUE = 0.06  # with this normalised torque, or its breakaway


class Plan(NamedTuple):
    """What allocation remembers."""

    idle: Array  # (wheels,) normalised torque that pushes each wheel towards its idle speed
    commanded: Array  # (1,) 1 while the error is that of a step of the reference
    straight: Array  # (1,) 1 during a long slew
    tumbling: Array  # (1,) 1 in a tumble
    damping: Array  # (wheels,) normalised torque for a tumble
    clock: Array  # (1,) periods since the last probe began


def start_plan(speeds: Array) -> Plan:
    one = 0 * speeds[..., :1]
    return Plan(0 * speeds, one, one, one, 0 * speeds, one)


def _largest(values: Array) -> Array:
    return np.max(np.abs(values), axis=-1, keepdims=True)


def _idle_push(model: Model, speeds: Array) -> Array:
    load = speeds / model.top
    nearer_side = IDLE_SPEED * np.sign(load + 0.01 * model.idle_side)
    target = np.where(model.idle_speed == 0, nearer_side, model.idle_speed / model.top)
    return clip((target - load) / IDLE_SPEED, -3.0, 3.0) * clip(IDLE_SLEW * model.top, 0.0, IDLE_TORQUE)


def _damping(model: Model, error: Array) -> Array:
    """Each wheel's torque along the error's part on its axis, as strong as removes it in a period with no overshoot."""
    along = model.effect.swapaxes(-1, -2) * model.energy[..., None, :]
    return times(along, error) / (np.abs(along @ model.effect).sum(-1) + 1e-12)


def update_plan(
    model: Model,
    plan: Plan,
    reading: Reading,
    error: Array,
    speeds: Array,
    damping: Array | None = None,
    time_scale: Array = 1.0,
) -> Plan:
    """`error` and `speeds` are the law's best. A law that looks past the delay can ask for more `damping` a period.

    A law that is slowed by its latency counts a slew in periods that are longer by its `time_scale`.
    """
    to_go = _largest(times(model.inverse, error)) / time_scale
    unfinished = clip(to_go - 1, 0.0, 1.0)
    stepped = np.where(2 * _largest(times(model.inverse, reading.reference.step)) > to_go * time_scale, 1.0, 0.0)
    commanded = np.maximum(stepped, plan.commanded) * unfinished

    has, asked = (dot(rate**2, model.energy)[..., None] for rate in (reading.rate, reading.goal))
    slowing = ramp(has / (asked + 1e-12), TUMBLE_ENERGY)
    straight = np.maximum(ramp(to_go, LONG_SLEW) * np.maximum(1 - slowing, commanded), plan.straight * unfinished)
    turning = _largest(times(model.inverse, times(gyroscopic(model, reading.rate, speeds), reading.rate)))
    full = ramp(_largest(speeds / model.top), TUMBLE_FULL) * ramp(
        _largest(times(model.inverse, error) / model.top), FULL_ERROR
    )
    signs = np.concatenate(
        [ramp(to_go, TUMBLE_ERROR) * (1 - commanded), ramp(turning, TUMBLE_TURNING), full * (1 - commanded)], axis=-1
    )
    if damping is None:
        damping = DAMPING / (1 + 2 * np.where(model.latency > 0, model.latency, UNSTATED_LATENCY))
    return Plan(
        idle=plan.idle + IDLE_SMOOTHING * (_idle_push(model, speeds) - plan.idle),
        commanded=commanded,
        straight=straight,
        tumbling=slowing * _largest(signs),
        damping=damping * _damping(model, error),
        clock=np.where(plan.clock < PROBE_EVERY - 1, plan.clock + 1, 0.0),
    )


def probe(plan: Plan, breakaway: Array) -> Array:
    """What to send a failed wheel, so that it is noticed when it works again: a small torque, now and then."""
    way = np.where(plan.idle < 0, -1.0, 1.0)
    return np.where(plan.clock < PROBE_LENGTH, way * clip(1.2 * breakaway, PROBE_TORQUE, 1.0), 0.0)


def speed_bounds(model: Model, speeds: Array, approach: Array, losses: Array = 0.0) -> tuple[Array, Array]:
    """The least and most torque with which a wheel closes only `approach` of the gap to its speed limit a period."""
    low = clip(approach * (-SPEED_LIMIT * model.top - speeds) + losses, -1.0, 1.0)
    return low, clip(approach * (SPEED_LIMIT * model.top - speeds) + losses, -1.0, 1.0)


def _inverse(effect: Array, weights: Array, damping: float) -> Array:
    """(wheels, 3): the weighted, damped pseudo-inverse."""
    weighted = effect * weights[..., None, :]
    return solve(weighted @ effect.swapaxes(-1, -2) + damping * np.eye(3), weighted).swapaxes(-1, -2)


def _shortened(holding: Array, moving: Array, limit: Array) -> Array:
    room = clip(limit - np.sign(moving) * holding, LEAST_ROOM, 1e30)
    return holding + moving / clip(_largest(moving / room), 1.0, 1e30)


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
    losses: Array | None = None,
    approach: Array = APPROACH,
) -> Array:
    """Normalised torques that change the rate by `hold` + `move`. If they cannot, `move` is shortened.

    `effect` is the model's unless a better one is known. Of the torques that do it, those nearest to `preferred` are
    taken, and a wheel of small weight stays near it. A wheel that is not `valid` gets none. `losses` is the torque
    that friction surely takes, which a wheel at its speed limit is still given.
    """
    effect = model.effect * model.gain[..., None, :] if effect is None else effect
    weights = np.ones_like(speeds) if weights is None else weights
    losses = SURE_FRICTION * stated_friction(model, speeds) if losses is None else losses
    preferred = plan.idle + stated_friction(model, speeds) if preferred is None else preferred
    effect, preferred = effect * valid[..., None, :], preferred * valid
    inverse = _inverse(effect, weights, EXACT)
    holding, moving = preferred + times(inverse, hold - times(effect, preferred)), times(inverse, move)
    low, high = (bound * valid for bound in speed_bounds(model, speeds, approach, losses))
    real = effect * model.stretch[..., None]  # what cannot be given is made least in rad/s, not in reaches

    asked = _shortened(holding, moving, OVERDRIVE + (1 - OVERDRIVE) * plan.straight)
    given = clip(asked, low, high)
    free = clip(np.minimum(high - given, given - low) / LEAST_ROOM, 0.0, 1.0)  # these make up for wheels at a limit
    hasty = clip(given + times(_inverse(real, weights * free, CAUTIOUS), times(real, asked - given)), low, high)

    # Clipping can throw a light axis far off, so go from the straight way towards the hasty one only while that helps.
    straight = clip(_shortened(holding, moving, 1.0), low, high)
    wanted = holding + moving + plan.straight * (asked - holding - moving)
    gain, lack = times(real, hasty - straight), times(real, wanted - straight)
    best = straight + clip(dot(gain, lack) / (dot(gain, gain) + 1e-4), 0.0, 1.0)[..., None] * (hasty - straight)
    alive = np.sign(np.abs(effect).sum(-2))
    return best + plan.tumbling * (clip(alive * plan.damping, low, high) - best)
