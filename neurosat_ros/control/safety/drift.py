"""What a command really does to the body's rate, for the rate limit. In a period

    change of rate = effect (gain command - friction) + gyroscopic and known torques + drift

So a command that only cancels friction or the gyroscopic torque speeds nothing up. At 1 Hz either can be as large as
the limit itself, and the file never has them exactly. The drift is what is left, and is learnt from the gyro. It is
changed only by what no error of inertia or latency could explain, so no manoeuvre teaches it to allow too much.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, clip, times
from neurosat_ros.control.model import Model

SMOOTHING = 0.2  # a period, on quick and quiet hardware
LEARNING = 0.3  # a period, on top of that; slow, so that the swing of a mode is not fed back as a drift
INERTIA_TOLERANCE = 0.5  # of the body's acceleration


class Drift(NamedTuple):
    """Each is (3,) rad/s a period."""

    change: Array  # of the rate, smoothed
    unexplained: Array  # that, less what the model expected
    learnt: Array


def start_drift(batch: int) -> Drift:
    return Drift(*np.zeros((3, batch, 3)))


def friction(model: Model, speeds: Array, torque: Array) -> Array:
    """The normalised torque that the file says a wheel loses in a period under this one. Friction can only stop it."""
    return clip(speeds + torque, -model.coulomb, model.coulomb) + model.viscous / model.top * speeds


def push(model: Model, effect: Array, speeds: Array, torque: Array) -> Array:
    """The change of rate that the wheels make. `torque` is what their motors deliver."""
    return times(effect, torque - friction(model, speeds, torque))


def learn_drift(last: Drift, change: Array, expected: Array, unsure: Array, time_scale: Array) -> Drift:
    """`expected` is the `change` of rate if there were no latency. `unsure` of the rate may yet come, or go again."""
    smoothing = SMOOTHING / time_scale
    smoothed = last.change + smoothing * (change - last.change)
    unexplained = last.unexplained + smoothing * (change - expected - last.unexplained)
    tolerance = INERTIA_TOLERANCE * np.abs(smoothed) + smoothing * unsure
    possible = clip(last.learnt, unexplained - tolerance, unexplained + tolerance)
    return Drift(smoothed, unexplained, last.learnt + LEARNING * (possible - last.learnt))
