"""Replace a setpoint beyond the wheels' momentum or the rate limit by the nearest one within them.

Momentum is kept, so the rates that can be held are  resting + effect @ load,  with each wheel's load within plus or
minus one. The nearest of them is a bounded least-squares problem, which the active-set method solves.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, any_of, clip, largest, norm, repeat, solve, stop_gradient, times, when
from neurosat_ros.spec.satellite import Satellite

HOLDING_RATE = 0.95  # of the satellite's limit
HOLDING_SPEED = 0.97  # of a wheel's limit; the rest is left for control
DAMPING = 1e-6  # of the effect's square; it keeps the solution finite where the free wheels do not span three axes
WITHIN_REACH = 1e-4  # of the effect's size: a smaller miss is the damping's


class Governor(NamedTuple):
    rate_limit: Array  # (1,) rad/s
    speed_limit: Array  # (wheels,) rad/s
    effect: Array  # (3, wheels) rad/s
    inverse: Array  # (wheels, 3) its pseudo-inverse
    free: Array  # (3, 3) takes out of a rate what a table cannot do

    @classmethod
    def of(cls, satellite: Satellite) -> "Governor":
        limit, free = HOLDING_SPEED * satellite.per_wheel("max_speed"), satellite.free_axes
        held = satellite.axes * satellite.per_wheel("inertia") * limit
        effect = -free @ np.linalg.solve(free.T @ np.array(satellite.inertia) @ free, free.T @ held)
        return cls(np.array([satellite.rate_limit]), limit, effect, np.linalg.pinv(effect, 1e-10), free @ free.T)


def within_rate_limit(setpoint: Array, limit: Array) -> Array:
    return setpoint / np.maximum(norm(setpoint) / (HOLDING_RATE * limit), 1)


def resting_rate(governor: Governor, rate: Array, speeds: Array) -> Array:
    """The rate that the body would have with its wheels stopped."""
    return rate - times(governor.effect, speeds / governor.speed_limit)


def shortfall(effect: Array, wanted: Array, usable: Array) -> Array:
    """From the nearest point that the `usable` wheels' loads give, to `wanted`."""
    transposed, damping = effect.swapaxes(-1, -2), DAMPING * (effect**2).sum(axis=(-1, -2), keepdims=True) * np.eye(3)

    def improve(carried: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        """Move the free loads towards their best, until one meets its bound. If none does, free one that is held."""
        load, free, _ = carried
        gram = (effect * free[..., None, :]) @ transposed + damping
        move = free * times(transposed, solve(gram, (wanted - times(effect, load))[..., None])[..., 0])
        urgency = np.abs(move) / np.maximum(1 - np.sign(move) * load, 1e-12)
        worst = np.maximum(largest(urgency), 1)
        load = clip(load + move / worst, -1, 1)
        inwards = np.where(usable & ~free, -load * times(transposed, wanted - times(effect, load)), 0)
        freed = (worst == 1) & (inwards > 0) & (inwards == largest(inwards))
        unsettled = (worst > 1) | any_of(freed)
        return load, (free & (urgency < worst)) | freed, unsettled

    def turn(carried: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        """It costs nothing once settled. The count stays fixed, as the gradient needs."""
        return when(carried[2], improve, carried)

    turns = 0 * wanted[..., :1] + 2 * effect.shape[-1] + 2
    return wanted - times(effect, repeat(turns, turn, (0.0 * usable, usable, turns > 0))[0])


def govern(governor: Governor, asked: Array, resting: Array, speeds: Array, working: Array) -> tuple[Array, Array]:
    """The rate to follow, and whether it is not the one asked. A wheel that is not `working` keeps its speed.

    Where the nearest rate that can be held is faster than the setpoint, the body is tumbling beyond its wheels. Heading
    for that rate could add energy, so the setpoint is passed on, and the law slows the body as far as it can.
    """
    effect, setpoint = governor.effect, within_rate_limit(times(governor.free, asked), governor.rate_limit)
    axes = (governor.free * np.eye(3)).sum(axis=(-1, -2))[..., None]
    usable = working | (working.sum(axis=-1, keepdims=True) < axes - 0.5)  # then momentum is not what is lacking
    wanted = setpoint - resting - times(effect, np.where(usable, 0, speeds / governor.speed_limit))
    doubtful = (largest(np.abs(times(governor.inverse, wanted))) > 1) | ~usable.all(axis=-1, keepdims=True)
    miss = stop_gradient(when(doubtful, lambda _: shortfall(effect, wanted, usable), 0 * wanted))
    beyond = norm(miss) > WITHIN_REACH * largest(largest(np.abs(effect))[..., 0])
    goal = np.where(beyond & (norm(setpoint - miss) < norm(setpoint)), setpoint - miss, setpoint)
    return goal, beyond | (norm(asked - setpoint) > 1e-6 * norm(asked))
