"""Forward and inverse models of one axis that are single linear neurons, for the methods that need several."""

import numpy as np

from neurosat_ros.arrays import Array, clip
from neurosat_ros.control.methods.axis_law import DEPTH, Signals

HORIZON = 4  # periods in which an inverse model is asked to remove the error
WIDEST_ERROR = 12.0  # reaches; beyond it any inverse model asks for full torque
INVERSE_INPUTS = DEPTH + 1


def forward_inputs(signals: Signals) -> Array:
    """(DEPTH,): from these a forward model gives the change of rate that has just been measured."""
    return signals.commands


def inverse_inputs(signals: Signals, turn: Array) -> Array:
    """(INVERSE_INPUTS,): from these an inverse model gives the command which, held, turns that far in HORIZON."""
    return np.concatenate([turn[..., None], signals.commands], axis=-1)


def wanted_turn(signals: Signals) -> Array:
    """The change of rate that ends on the setpoint."""
    return (
        clip(signals.error, -WIDEST_ERROR, WIDEST_ERROR)
        + HORIZON * signals.slope
        + np.arange(HORIZON + 1).sum() / 2 * signals.curvature
    )
