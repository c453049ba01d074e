"""Fuzzy control: five sets for the error and five for its change, 25 rules, and a centroid defuzzifier.

A rule reads "if the error is medium positive and its change is small, the command is medium positive". It fires as
strongly as the weaker of its two conditions. Training sets the width of the sets and the size of the commands.
"""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from neurosat_ros.arrays import Array, Floats, clip, dot
from neurosat_ros.control.contract import gains
from neurosat_ros.control.methods.axis_law import AxisLaw, Signals

SETS = np.arange(-2.0, 3.0)  # large negative, medium negative, small, medium positive, large positive
RULES = np.clip(SETS[:, None] + SETS, -2, 2)  # the command's set, by the error's and its change's
_CONCLUDES = RULES.reshape(-1, 1) == SETS


def fuzzify(value: Array) -> Array:
    """Triangles that overlap by half, so the five memberships sum to one. The outer ones are shoulders."""
    return clip(1 - np.abs(clip(value, -2.0, 2.0)[..., None] - SETS), 0.0, 1.0)


def infer(error: Array, change: Array) -> Array:
    """How strongly the rules conclude each of the command's sets."""
    fired = np.minimum(error[..., :, None], change[..., None, :])
    return fired.reshape(*error.shape[:-1], -1) @ _CONCLUDES


class Fuzzy(AxisLaw):
    name = "fuzzy"
    # Untrained, it is the textbook's: sets one reach apart, and commands of a half and the whole of full torque.
    start_gains: ClassVar[Mapping[str, Floats]] = gains(error=1.0, change=1.0, medium=0.5, large=1.0, integral=0.01)

    def act(self, signals: Signals, memory: Array) -> tuple[Array, Array]:
        k = self.weights
        concluded = infer(fuzzify(k["error"] * signals.error), fuzzify(k["change"] * signals.error_change))
        centres = np.stack([-k["large"], -k["medium"], 0 * k["large"], k["medium"], k["large"]], axis=-1)
        return signals.feed + dot(concluded, centres) / concluded.sum(-1) + k["integral"] * signals.total, memory
