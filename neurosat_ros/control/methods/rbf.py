"""A Gaussian radial-basis network, whose weights, centres and widths a particle swarm or a genetic algorithm finds.

    feedback = sum of weight * exp(-|inputs - centre|^2 / (2 width^2))

Its fitness is the mean square distance from the commands of the feedback-linearisation controller. Each unit has a
mirror image of the opposite sign, so that the law treats both directions alike.
"""

import numpy as np

from neurosat_ros.arrays import Array, Floats, clip, dot
from neurosat_ros.control.laws.layers import Weights
from neurosat_ros.control.methods.axis_law import INTEGRAL, AxisLaw, Signals

UNITS = 4


def rbf_inputs(signals: Signals) -> Array:
    """The error, and the change of rate that is under way beyond the setpoint's."""
    under_way = signals.commands[..., 0] + signals.commands[..., 1] - 2 * signals.slope
    return np.stack([clip(signals.error, -4.0, 4.0) / 2, under_way / 2], axis=-1)


def feedback(weights: Weights, inputs: Array) -> Array:
    widths = 1.4 + 0.5 * weights["widths"]  # genes within plus or minus two give 0.4 to 2.4

    def units(points: Array) -> Array:
        return np.exp(-((points[..., None, :] - weights["centres"]) ** 2).sum(-1) / (2 * widths**2))

    return dot(units(inputs) - units(-inputs), weights["weights"])


class Rbf(AxisLaw):
    name = "rbf"

    @classmethod
    def new_weights(cls, rng: np.random.Generator, wheels: int = 3) -> dict[str, Floats]:
        return {
            name: rng.uniform(-1, 1, shape)
            for name, shape in (("weights", UNITS), ("centres", (UNITS, 2)), ("widths", UNITS))
        }

    def act(self, signals: Signals, memory: Array) -> tuple[Array, Array]:
        return signals.feed + feedback(self.weights, rbf_inputs(signals)) + INTEGRAL * signals.total, memory
