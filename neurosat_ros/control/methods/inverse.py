"""The paper's generalised inverse model: a network that has learnt which torques make which change of rate.

    command = V sigmoid(W wanted change + b) + c

It has three inputs, 15 sigmoid units and an output for each wheel. In its other form the inputs are the wheel speeds
at t and at t + dt. The paper asks it for the whole error in one period. With any delay that oscillates, so by default
it is asked for a part of the error, with the setpoint's slope, the gyroscopic torque and an integral.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats, clip, sigmoid, times
from neurosat_ros.control.actuation.allocation import APPROACH, speed_bounds
from neurosat_ros.control.contract import Law
from neurosat_ros.control.laws.layers import Weights, dense
from neurosat_ros.control.methods.axis_law import LATE
from neurosat_ros.control.model import Model, Reading, gyroscopic
from neurosat_ros.errors import UserError

HIDDEN_UNITS = 15
DEMAND = np.array([0.28, 1.0, 0.025])  # of the error, of the feed-forward, and of the error into the integral
PAPER_DEMAND = np.array([1.0, 0.0, 0.0])
BAND, LARGEST_INTEGRAL = 0.2, 0.5  # reaches of error that the integral takes in, and reaches a period
TRIAL = 0.15  # reaches, asked about each axis to check a model; no other axis may turn by as much


class State(NamedTuple):
    integral: Array  # (3,)


def speed_inputs(model: Model, now: Array, later: Array) -> Array:
    """The second speed enters as its difference from the first, which gradient descent could not otherwise resolve."""
    return np.concatenate([now / model.top, later - now], axis=-1)


def invert(weights: Weights, inputs: Array) -> Array:
    return dense(weights, "output", sigmoid(dense(weights, "hidden", inputs)))


class Inverse(Law):
    name = "inverse"
    latency = 1.7

    @classmethod
    def new_weights(cls, rng: np.random.Generator, wheels: int = 3, inputs: int = 3) -> dict[str, Floats]:
        shapes = {"hidden.weight": (inputs, HIDDEN_UNITS), "hidden.bias": (HIDDEN_UNITS,)}
        shapes |= {"output.weight": (HIDDEN_UNITS, wheels), "output.bias": (wheels,)}
        return {key: rng.normal(0, 0.01, shape) for key, shape in shapes.items()} | {"demand": DEMAND}

    @classmethod
    def shapes(cls, weights: Mapping[str, Floats], wheels: int) -> dict[str, tuple[int, ...]]:
        inputs = 2 * wheels if np.shape(weights.get("hidden.weight", 0))[:1] == (2 * wheels,) else 3
        return {key: array.shape for key, array in cls.new_weights(np.random.default_rng(0), wheels, inputs).items()}

    def check(self, model: Model) -> None:
        if len(self.weights["hidden.weight"]) == 3:
            # Its inputs are about the principal axes, whose order and signs another inertia may change.
            asked = TRIAL * np.eye(3)
            turns = (invert(self.weights, asked) - invert(self.weights, -asked)) @ model.effect.T
            if np.abs(turns - np.diag(np.diag(turns).clip(0))).max() > TRIAL:
                raise UserError(
                    "this inverse model was trained for other principal axes; "
                    "make one with `neurosat train inverse --satellite FILE --out MODEL`"
                )

    def start(self, model: Model, reading: Reading) -> State:
        return State(0 * reading.rate)

    def advance(self, model: Model, state: State, reading: Reading) -> tuple[Array, State]:
        part, feed, integrate = self.weights["demand"]
        reference, error = reading.reference, reading.goal - reading.rate
        turning = times(gyroscopic(model, reading.rate, reading.speeds), reading.rate)
        wanted = (
            part * error
            + feed * (reference.acceleration + LATE * reference.jerk - turning)
            + state.integral
            - reading.known
        )
        # The network has seen only changes that the wheels can make.
        excess = clip(np.max(np.abs(times(model.inverse, wanted)), axis=-1, keepdims=True), 1.0, 1e30)
        inputs = wanted / excess
        if len(self.weights["hidden.weight"]) != 3:
            inputs = speed_inputs(model, reading.speeds, reading.speeds + times(model.inverse, inputs))
        command = clip(invert(self.weights, inputs), *speed_bounds(model, reading.speeds, APPROACH)) * reading.valid
        integral = clip(
            state.integral + integrate * clip(error, -BAND, BAND) * (excess == 1), -LARGEST_INTEGRAL, LARGEST_INTEGRAL
        )
        return command, State(integral)
