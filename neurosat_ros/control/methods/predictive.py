"""Predictive control: each period, choose the coming commands that the neural plant model says are best.

    minimise   sum of error^2 over the horizon  +  ROUGHNESS sum of (change of command)^2

One Gauss-Newton step is taken from the last period's plan, and only the first command is sent. What the model has
lately failed to predict is taken to go on, which removes a steady error.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats, clip, times
from neurosat_ros.control.methods.axis_law import AxisLaw, Signals, pushed
from neurosat_ros.control.methods.plant_model import increment, new_plant

HORIZON = 7
MOVES = 4  # commands that are chosen; the last is held
ROUGHNESS = 4.0
NUDGE = 0.01  # of a command, for the model's derivatives
OFFSET_FILTER = 0.12  # a period
WIDEST_MISS = 0.04  # reaches a period; a larger one is more likely an error of the model's delay
_STEPS = np.arange(1.0, HORIZON + 1)
_DIFFERENCES = np.eye(MOVES) - np.eye(MOVES, k=-1)
_TRIALS = np.vstack([np.zeros(MOVES), NUDGE * np.eye(MOVES)])


class Memory(NamedTuple):
    plan: Array  # (3, MOVES)
    offset: Array  # (3,) of the model's increments
    oldest: Array  # (3,) the command before those that the signals hold


class Predictive(AxisLaw):
    name = "predictive"

    @classmethod
    def new_weights(cls, rng: np.random.Generator, wheels: int = 3) -> dict[str, Floats]:
        return new_plant(rng) | {"roughness": np.array([ROUGHNESS])}

    def first_memory(self, zero: Array) -> Memory:
        return Memory(zero[..., None] * np.zeros(MOVES), zero, zero)

    def predict(self, signals: Signals, plans: Array, offset: Array) -> Array:
        """The errors over the horizon, (3, trials, HORIZON), of several plans (3, trials, MOVES)."""
        zero = 0 * plans[..., 0]
        commands = (
            np.concatenate([signals.commands, signals.commands[..., :1]], axis=-1)[..., None, :] + zero[..., None]
        )
        change, turned = signals.changes[..., :1] + zero, [zero]
        for n in range(HORIZON):
            commands = pushed(commands, plans[..., min(n, MOVES - 1)])
            change = increment(self.weights, change, commands) + offset[..., None]
            turned.append(turned[-1] + change)
        ahead = signals.slope[..., None] * _STEPS + signals.curvature[..., None] * _STEPS * (_STEPS + 1) / 2
        return (signals.error[..., None] + ahead)[..., None, :] - np.stack(turned[1:], axis=-1)

    def act(self, signals: Signals, memory: Memory) -> tuple[Array, Memory]:
        plan = memory.plan
        rough = self.weights["roughness"]
        expected = increment(
            self.weights, signals.changes[..., 1], np.concatenate([signals.commands, memory.oldest[..., None]], axis=-1)
        )
        offset = memory.offset + OFFSET_FILTER * clip(
            signals.changes[..., 0] - expected - memory.offset, -WIDEST_MISS, WIDEST_MISS
        )

        errors = self.predict(signals, plan[..., None, :] + _TRIALS, offset)
        gains = (errors[..., :1, :] - errors[..., 1:, :]) / NUDGE  # (3, MOVES, HORIZON)
        # A change of command that the setpoint's curvature calls for is not roughness.
        jumps = plan @ _DIFFERENCES.T - signals.commands[..., :1] * _DIFFERENCES[0] - signals.curvature[..., None]
        normal = gains @ gains.swapaxes(-1, -2) + rough * _DIFFERENCES.T @ _DIFFERENCES + 1e-3 * np.eye(MOVES)
        downhill = times(gains, errors[..., 0, :]) - rough * jumps @ _DIFFERENCES
        plan = clip(plan + np.linalg.solve(normal, downhill[..., None])[..., 0], -1.0, 1.0)
        later = np.concatenate([plan[..., 1:], plan[..., -1:]], axis=-1)
        return plan[..., 0], Memory(later, offset, signals.commands[..., -1])
