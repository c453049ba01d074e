"""A neural model of one axis, which predicts the increment of its rate.

The state (the last increment) and the control go to separate groups of Gaussian units; a second Gaussian layer joins
them, and the output is linear. The control reaches its group through a model of the actuator: a first-order lag
behind a delay of a learnt mixture of periods.
"""

import numpy as np

from neurosat_ros.arrays import Array, Floats
from neurosat_ros.control.laws.layers import Weights, dense, new_dense
from neurosat_ros.control.methods.axis_law import DEPTH


def new_plant(rng: np.random.Generator) -> dict[str, Floats]:
    weights = new_dense(rng, "plant.state", 1, 2, 0.4) | new_dense(rng, "plant.control", 1, 3, 0.4)
    weights |= new_dense(rng, "plant.joint", 5, 4, 0.7) | new_dense(rng, "plant.output", 4, 1, 0.3)
    # A Gaussian is flat at its top, so each unit starts on one of its flanks.
    flanks = {
        key: 0.7 * (-1.0) ** np.arange(x.size) for key, x in weights.items() if key.endswith("bias") and x.size > 1
    }
    return weights | flanks | {"plant.delays": np.full(DEPTH - 1, 0.3), "plant.lag": np.array([0.3])}


def _gaussian(weights: Weights, name: str, inputs: Array) -> Array:
    return np.exp(-(dense(weights, name, inputs) ** 2)) - 0.6


def actuator(weights: Weights, commands: Array) -> Array:
    """The motor's torque in the coming period, from that period's command and the DEPTH before it."""
    motor = 0 * commands[..., 0]
    for age in reversed(range(3)):
        arriving = commands[..., age : age + DEPTH - 1] @ weights["plant.delays"]
        motor = arriving + (weights["plant.lag"][0] * (motor - arriving) if age < 2 else 0)
    return motor


def increment(weights: Weights, change: Array, commands: Array) -> Array:
    """`change` is the last increment, and `commands` (DEPTH + 1,) begin with the one that is about to be sent."""
    groups = [
        _gaussian(weights, "plant.state", change[..., None]),
        _gaussian(weights, "plant.control", actuator(weights, commands)[..., None]),
    ]
    joint = _gaussian(weights, "plant.joint", np.concatenate(groups, axis=-1))
    return dense(weights, "plant.output", joint)[..., 0]
