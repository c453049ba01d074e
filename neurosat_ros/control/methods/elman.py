"""The paper's modified Elman network, which imitates the feedback-linearisation controller.

    hidden  = tanh(W [signals, delayed outputs] + U previous hidden + b)
    command = V hidden + c

The previous hidden state is Elman's context. The modification is the delay lines from the output back to the input;
they carry the commands as they were applied. The command is a torque about each axis, which is then shared out.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats, clip, times
from neurosat_ros.control.actuation.allocation import Plan, allocate, start_plan, update_plan
from neurosat_ros.control.contract import Law
from neurosat_ros.control.laws.layers import dense, new_dense
from neurosat_ros.control.model import Model, Reading, gyroscopic

HIDDEN_UNITS = 24
DELAYS = 3
INPUTS = 3 * (5 + DELAYS)
WIDEST_ERROR = 4.0  # reaches; beyond it any controller gives full torque


class Senses(NamedTuple):
    rate: Array  # (3,)
    outputs: Array  # (3 * DELAYS,) newest first


class State(NamedTuple):
    senses: Senses
    plan: Plan
    context: Array  # (HIDDEN_UNITS,)


def start_senses(reading: Reading) -> Senses:
    return Senses(reading.rate, np.concatenate([0 * reading.rate] * DELAYS, axis=-1))


def sense(model: Model, last: Senses, reading: Reading) -> tuple[Array, Senses]:
    """The network's inputs, (INPUTS,)."""
    reference = reading.reference
    error = reading.goal - reading.rate
    outputs = np.concatenate([times(model.effect, reading.applied), last.outputs[..., :-3]], axis=-1)
    error = error / clip(np.max(np.abs(error), axis=-1, keepdims=True) / WIDEST_ERROR, 1.0, 1e30)
    turning = times(gyroscopic(model, reading.rate, reading.speeds), reading.rate) + reading.known
    signals = [error, reference.acceleration, 3 * reference.jerk, clip(reading.rate - last.rate, -3.0, 3.0), turning]
    return np.concatenate([*signals, outputs], axis=-1), Senses(reading.rate, outputs)


class Elman(Law):
    name = "elman"
    latency = 1.7

    @classmethod
    def new_weights(cls, rng: np.random.Generator, wheels: int = 3, units: int = HIDDEN_UNITS) -> dict[str, Floats]:
        context = {"context": rng.uniform(-0.5, 0.5, (units, units)) / np.sqrt(units)}
        return new_dense(rng, "hidden", INPUTS, units, 0.5) | context | new_dense(rng, "output", units, 3)

    def start(self, model: Model, reading: Reading) -> State:
        context = 0 * reading.rate[..., :1] * self.weights["hidden.bias"]
        return State(start_senses(reading), start_plan(reading.speeds), context)

    def advance(self, model: Model, state: State, reading: Reading) -> tuple[Array, State]:
        inputs, senses = sense(model, state.senses, reading)
        hidden = np.tanh(dense(self.weights, "hidden", inputs) + state.context @ self.weights["context"])
        command = dense(self.weights, "output", hidden)
        plan = update_plan(model, state.plan, reading, reading.goal - reading.rate, reading.speeds)
        return allocate(model, plan, 0 * command, command, reading.speeds, reading.valid), State(senses, plan, hidden)
