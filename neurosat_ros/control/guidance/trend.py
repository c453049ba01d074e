"""The setpoint's slope, curvature and jerk, for feed-forward. A step or a corner is no trend, and gives none."""

from typing import NamedTuple

from neurosat_ros.arrays import Array, clip, namespace


class Trend(NamedTuple):
    goal: Array
    first: Array  # raw backward differences
    second: Array
    third: Array
    slope: Array  # those that two samples in a row agree on
    curvature: Array
    jerk: Array


def agreed(one: Array, other: Array) -> Array:
    """The smaller of two values of one sign, and otherwise zero."""
    xp, zero = namespace(one), 0 * one
    return clip(one, xp.minimum(other, zero), xp.maximum(other, zero))


def start_trend(goal: Array) -> Trend:
    return Trend(goal, *[0 * goal] * 6)


def follow_trend(last: Trend, goal: Array) -> Trend:
    first = goal - last.goal
    second = first - last.first
    third = second - last.second
    jerk = agreed(third, last.third)
    curvature = agreed(second, last.second + jerk)
    return Trend(goal, first, second, third, agreed(first, last.first + curvature), curvature, jerk)
