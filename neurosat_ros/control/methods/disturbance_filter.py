"""Disturbance cancelling with a forward and an inverse model.

    disturbance = low-pass(measured change - forward model)
    command     = inverse model(wanted turn - the turn that the disturbance will make)

Whatever the forward model does not explain is taken for a disturbance, and the inverse model gives the command that
undoes it. It has no integral.
"""

import numpy as np

from neurosat_ros.arrays import Array, Floats, clip
from neurosat_ros.control.methods.axis_law import DEPTH, AxisLaw, Signals
from neurosat_ros.control.methods.linear_models import (
    HORIZON,
    INVERSE_INPUTS,
    forward_inputs,
    inverse_inputs,
    wanted_turn,
)

FILTER = 0.15  # of the gap to the newest estimate, a period
WIDEST = 0.05  # reaches a period; a larger gap is more likely an error of the model's delay


class DisturbanceFilter(AxisLaw):
    name = "disturbance-filter"

    @classmethod
    def new_weights(cls, rng: np.random.Generator, wheels: int = 3) -> dict[str, Floats]:
        return {"forward": rng.normal(0, 0.02, DEPTH), "inverse": rng.normal(0, 0.02, INVERSE_INPUTS)}

    def act(self, signals: Signals, disturbance: Array) -> tuple[Array, Array]:
        unexplained = signals.changes[..., 0] - forward_inputs(signals) @ self.weights["forward"]
        disturbance = disturbance + FILTER * clip(unexplained - disturbance, -WIDEST, WIDEST)
        return inverse_inputs(signals, wanted_turn(signals) - HORIZON * disturbance) @ self.weights[
            "inverse"
        ], disturbance
