"""The reference's derivatives, for feed-forward.

A bare stream of rate setpoints is differenced. A step or a corner in it is no trend, and gives none.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, clip
from neurosat_ros.control.model import Derivatives


class Differences(NamedTuple):
    """The last setpoint, and its raw backward differences."""

    rate: Array
    first: Array
    second: Array
    third: Array


def minmod(one: Array, other: Array) -> Array:
    """The smaller of two values of one sign, and otherwise zero."""
    zero = 0 * one
    return clip(one, np.minimum(other, zero), np.maximum(other, zero))


def start_differences(rate: Array) -> Differences:
    return Differences(rate, 0 * rate, 0 * rate, 0 * rate)


def differentiate(
    last: Differences, rate: Array, acceleration: Array = 0.0, given: Array = False
) -> tuple[Derivatives, Differences]:
    """The derivatives that two samples in a row agree on, and what to pass as `last` with the next setpoint.

    Where the `acceleration` at this instant is `given`, the rate is not differenced, as it may be noisy.
    """
    change = rate - last.rate
    first = np.where(given, acceleration, change)
    second = first - last.first
    third = second - last.second
    snap = minmod(third, last.third)
    jerk = minmod(second, last.second + snap)
    mean = np.where(given, first - jerk / 2, minmod(first, last.first + jerk))
    return Derivatives(mean, jerk, snap, change - mean), Differences(rate, first, second, third)
