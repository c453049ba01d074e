"""A network whose first hidden layer is a proportional, an integrating and a differentiating neuron.

One input, the error, feeds those three. A second hidden layer of three tanh units mixes them, and a linear neuron
gives the command. The weights are found by African vultures optimisation, on the closed loop.
"""

import numpy as np

from neurosat_ros.arrays import Array, Floats
from neurosat_ros.control.methods.axis_law import AxisLaw, Signals, layer

SCALES = np.array([0.4, 0.06, 0.4])  # of the three neurons, so that every weight is searched over the same range


class NeuralPid(AxisLaw):
    name = "neural-pid"

    @classmethod
    def new_weights(cls, rng: np.random.Generator, wheels: int = 3) -> dict[str, Floats]:
        return {
            name: rng.uniform(-1, 1, shape) for name, shape in (("first", (3,)), ("second", (3, 3)), ("output", (1, 3)))
        }

    def first_layer(self, signals: Signals) -> Array:
        terms = np.stack([signals.error, signals.total, signals.error_change], axis=-1)
        return terms * SCALES * self.weights["first"][..., None, :]

    def act(self, signals: Signals, memory: Array) -> tuple[Array, Array]:
        hidden = np.tanh(layer(self.weights["second"], self.first_layer(signals)))
        return signals.feed + layer(self.weights["output"], hidden)[..., 0], memory
