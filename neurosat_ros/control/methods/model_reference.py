"""Model-reference control: a network that makes the plant behave as a chosen linear model does.

It is trained by back-propagation through a frozen neural model of the plant (`plant_model`). The error is the
plant's distance from the reference model, not from the setpoint, so it asks only for what can be done.
"""

import numpy as np

from neurosat_ros.arrays import Array, Floats, clip
from neurosat_ros.control.laws.layers import Weights
from neurosat_ros.control.methods.axis_law import AxisLaw, Signals
from neurosat_ros.control.methods.plant_model import new_plant

FEATURES = 9
HIDDEN_UNITS = 16


def features(signals: Signals) -> Array:
    scalars = [clip(signals.error, -5.0, 5.0) / 2, signals.slope, 3 * signals.curvature, signals.total / 5]
    return np.concatenate([np.stack(scalars, axis=-1), signals.changes, signals.commands[..., :3]], axis=-1)


def new_actor(rng: np.random.Generator) -> dict[str, Floats]:
    return {"hidden": rng.normal(0, 0.3, (FEATURES, HIDDEN_UNITS)), "output": rng.normal(0, 0.02, HIDDEN_UNITS)}


def actor(weights: Weights, signals: Signals) -> Array:
    """It has no biases, so at rest it gives no torque."""
    return np.tanh(np.tanh(features(signals) @ weights["hidden"]) @ weights["output"])


class ModelReference(AxisLaw):
    name = "model-reference"

    @classmethod
    def new_weights(cls, rng: np.random.Generator, wheels: int = 3) -> dict[str, Floats]:
        return new_plant(rng) | new_actor(rng)

    def act(self, signals: Signals, memory: Array) -> tuple[Array, Array]:
        return actor(self.weights, signals), memory
