"""Local inverse models: several linear controllers, each learnt in one region, and a selector that picks one.

A region is the neighbourhood of a centre in the plane of the wanted turn and the last command. The selector takes
the nearest centre, and that region's inverse model gives the command.
"""

import numpy as np

from neurosat_ros.arrays import Array, Floats, dot
from neurosat_ros.control.methods.axis_law import INTEGRAL, AxisLaw, Signals
from neurosat_ros.control.methods.linear_models import INVERSE_INPUTS, inverse_inputs, wanted_turn

REGIONS = 5


def select(centres: Array, inputs: Array) -> Array:
    """The number of the region, from an inverse model's inputs."""
    return np.argmin(((inputs[..., None, :2] - centres) ** 2).sum(-1), axis=-1)


class LocalModels(AxisLaw):
    name = "local-models"

    @classmethod
    def new_weights(cls, rng: np.random.Generator, wheels: int = 3) -> dict[str, Floats]:
        return {"centres": rng.normal(size=(REGIONS, 2)), "inverses": rng.normal(0, 0.02, (REGIONS, INVERSE_INPUTS))}

    def act(self, signals: Signals, memory: Array) -> tuple[Array, Array]:
        inputs = inverse_inputs(signals, wanted_turn(signals))
        chosen = select(self.weights["centres"], inputs)[..., None] == np.arange(REGIONS)
        inverse = (chosen * 1.0) @ self.weights["inverses"]
        return dot(inverse, inputs) + INTEGRAL * signals.total, memory
