"""Pairs of forward and inverse models, each pair learnt on another plant, and mixed by how well they now predict.

    responsibility = softmax(-recent squared error of the forward model)
    command        = sum of responsibility * inverse model

The pairs are for a light body, the file's, and a heavy one.
"""

import numpy as np

from neurosat_ros.arrays import Array, Floats, dot
from neurosat_ros.control.methods.axis_law import DEPTH, INTEGRAL, AxisLaw, Signals
from neurosat_ros.control.methods.linear_models import INVERSE_INPUTS, forward_inputs, inverse_inputs, wanted_turn

INERTIAS = (0.55, 1.0, 1.8)  # over the file's
MEMORY = 0.97  # of the errors, a period
FAITH = 3.0  # in the file: how much less likely a body is, for the squared logarithm of its inertia
SPREAD = 0.15  # reaches: a prediction this far off is e times less likely


def responsibilities(errors: Array) -> Array:
    score = -errors / SPREAD**2 - np.log(INERTIAS) ** 2 * FAITH  # with no evidence, the file is believed
    likelihood = np.exp(score - np.max(score, axis=-1, keepdims=True))
    return likelihood / likelihood.sum(-1)[..., None]


class PairedModels(AxisLaw):
    name = "paired-models"

    @classmethod
    def new_weights(cls, rng: np.random.Generator, wheels: int = 3) -> dict[str, Floats]:
        pairs = len(INERTIAS)
        return {
            "forwards": rng.normal(0, 0.02, (pairs, DEPTH)),
            "inverses": rng.normal(0, 0.02, (pairs, INVERSE_INPUTS)),
        }

    def first_memory(self, zero: Array) -> Array:
        return zero[..., None] * np.zeros(len(INERTIAS))

    def act(self, signals: Signals, errors: Array) -> tuple[Array, Array]:
        misses = signals.changes[..., :1] - forward_inputs(signals) @ self.weights["forwards"].T
        errors = MEMORY * errors + misses**2
        commands = inverse_inputs(signals, wanted_turn(signals)) @ self.weights["inverses"].T
        return dot(responsibilities(errors), commands) + INTEGRAL * signals.total, errors
