"""Difference a bare stream of rate setpoints, for feed-forward. A step or a corner is no trend, and gives none."""

from typing import NamedTuple

from neurosat_ros.arrays import Array, clip, namespace
from neurosat_ros.control.model import Derivatives


class Differences(NamedTuple):
    """The last setpoint, and its raw backward differences."""

    rate: Array
    first: Array
    second: Array
    third: Array


def minmod(one: Array, other: Array) -> Array:
    """The smaller of two values of one sign, and otherwise zero."""
    xp, zero = namespace(one), 0 * one
    return clip(one, xp.minimum(other, zero), xp.maximum(other, zero))


def start_differences(rate: Array) -> Differences:
    return Differences(rate, 0 * rate, 0 * rate, 0 * rate)


def differentiate(last: Differences, rate: Array) -> tuple[Derivatives, Differences]:
    """The derivatives that two samples in a row agree on, and what to pass as `last` with the next setpoint."""
    first = rate - last.rate
    second = first - last.first
    third = second - last.second
    snap = minmod(third, last.third)
    jerk = minmod(second, last.second + snap)
    acceleration = minmod(first, last.first + jerk)
    return Derivatives(acceleration, jerk, snap, first - acceleration), Differences(rate, first, second, third)
