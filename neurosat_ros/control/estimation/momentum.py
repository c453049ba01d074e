"""The momentum of body and wheels together, smoothed. Only outside torques change it, so it can be filtered hard."""

import numpy as np

from neurosat_ros.arrays import Array, cross, times
from neurosat_ros.physics.quaternions import length

SMOOTHING = 0.2  # of the gap to the measured momentum that a period closes


def filter_momentum(last: Array, measured: Array, turn: Array, impulse: Array, free: Array, started: Array) -> Array:
    """In the body frame, N m s. In the period the body has made the `turn`, rad, and taken the known `impulse`."""
    swing = cross(turn, last) / (1 + length(turn) ** 2)  # so that no spin is too fast for the filter
    expected = last + times(free, impulse - swing)
    return np.where(started, expected + SMOOTHING * (measured - expected), measured)
