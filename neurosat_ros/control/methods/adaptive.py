"""The paper's adaptive control: feedback linearisation, and a network that learns the model's error in flight.

    change of rate = kp (error, less what is under way) + feed-forward - gyroscopic torque - network

Each period the network's last output is compared with the change of rate that the model failed to predict, and both
layers take a step of back-propagation. Each weight is then clipped to a bound, so none can grow without limit.
"""

from collections.abc import Mapping
from typing import ClassVar, NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats, clip, dot, times
from neurosat_ros.control.actuation.allocation import Plan, allocate, start_plan, update_plan
from neurosat_ros.control.contract import Law, gains
from neurosat_ros.control.model import Model, Reading, gyroscopic

HIDDEN_UNITS = 12
BOUND = 1.5  # on every weight
LEAST_ACTIVITY = 0.1  # of the hidden layer, squared, by which a step of learning is divided
_FIRST_LAYER = np.random.default_rng(0).uniform(-0.6, 0.6, (HIDDEN_UNITS, 10))


class State(NamedTuple):
    plan: Plan
    rate: Array  # (3,)
    earlier: Array  # (wheels,) the command before the last
    motor: Array  # (wheels,) the commands through a model of the lag
    first: Array  # (HIDDEN_UNITS, 10) weights
    second: Array  # (3, HIDDEN_UNITS) weights


def _inputs(model: Model, push: Array, turning: Array, speeds: Array) -> Array:
    """What a model's error depends on: torque, gyroscopic torque, the wheels' directions (friction), and 1."""
    return np.concatenate(
        [push, turning, 0.5 * times(model.effect, np.tanh(3 * speeds)), 1 + 0 * push[..., :1]], axis=-1
    )


class Adaptive(Law):
    name = "adaptive"
    latency = 1.7
    online_gain = "learn"
    # `learn` and `deep` are the rates of the output and the hidden layer; the rest are as in feedback linearisation.
    start_gains: ClassVar[Mapping[str, Floats]] = gains(
        kp=0.45, feed=0.97, lead=2.3, ahead=0.75, lagging=0.85, prompt=0.15, brisk=0.8, learn=0.1, deep=0.1, band=0.08
    )

    def start(self, model: Model, reading: Reading) -> State:
        idle, zero = 0 * reading.speeds, 0 * reading.rate[..., None]
        weights = _FIRST_LAYER + zero[..., :1, :], zero * _FIRST_LAYER[:, 0]
        return State(start_plan(reading.speeds), reading.rate, idle, idle, *weights)

    def _learn(self, state: State, inputs: Array, unexplained: Array) -> tuple[Array, Array]:
        k, hidden = self.weights, np.tanh(times(state.first, inputs))
        miss = clip(unexplained - times(state.second, hidden), -k["band"], k["band"])
        step = k["learn"] * miss / (LEAST_ACTIVITY + dot(hidden, hidden))[..., None]
        back = k["deep"] * times(state.second.swapaxes(-1, -2), step) * (1 - hidden**2)
        first, second = (
            state.first + back[..., None] * inputs[..., None, :],
            state.second + step[..., None] * hidden[..., None, :],
        )
        return clip(first, -BOUND, BOUND), clip(second, -BOUND, BOUND)

    def advance(self, model: Model, state: State, reading: Reading) -> tuple[Array, State]:
        k = self.weights
        effect = model.effect * model.gain[..., None, :]
        arriving = state.earlier + clip(k["prompt"], 0.0, 1.0) * (reading.applied - state.earlier)
        motor = state.motor + clip(k["brisk"], 0.0, 1.0) * (arriving - state.motor)
        push, turning = times(effect, motor), times(gyroscopic(model, reading.rate, reading.speeds), reading.rate)
        unexplained = reading.rate - state.rate - push - turning - reading.known
        first, second = self._learn(state, _inputs(model, push, turning, reading.speeds), unexplained)

        reference = reading.reference
        feed = k["feed"] * reference.acceleration + k["lead"] * reference.jerk
        drift = (
            reading.known
            + turning
            + times(second, np.tanh(times(first, _inputs(model, feed - turning, turning, reading.speeds))))
        )
        under_way = times(effect, k["ahead"] * reading.applied + k["lagging"] * motor)
        error = reading.goal - reading.rate - under_way - (k["ahead"] + k["lagging"]) * (drift - reference.acceleration)
        plan = update_plan(model, state.plan, reading, error, reading.speeds)
        shares = allocate(model, plan, feed - drift, k["kp"] * error, reading.speeds, reading.valid)
        return shares, State(plan, reading.rate, reading.applied, motor, first, second)
