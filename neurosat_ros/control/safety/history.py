"""The commands that may still be on their way to the motors.

The true latency is not known. So the limits are checked for each that is possible, from none to `horizon`.
"""

import math
from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, choose, tree_map

UNSTATED_LATENCY = 3.0  # periods that are allowed for beyond the file's
MOST_SPANS = 9  # a longer history is kept in spans of several periods, so that a fast loop costs no more


class Sent(NamedTuple):
    """What a period sets under way. The sum of several periods is one too."""

    torque: Array  # (wheels,) normalised
    push: Array | None = None  # (3,) rad/s by which it changes the rate, if there is a rate limit; see `drift`
    periods: Array | None = None  # (1,) likewise


class History(NamedTuple):
    """Each array but `filled` has an axis of spans before its own, newest first."""

    sums: Sent
    least: Array  # normalised torque
    most: Array
    filled: Array  # (1,) periods in the newest span


def horizon(latency: float) -> int:
    """The most periods that a command is taken to be on its way."""
    return math.ceil(latency + UNSTATED_LATENCY)


def span_for(periods: int) -> int:
    return max(1, math.ceil((periods - 1) / (MOST_SPANS - 2)))


def _spans(periods: int) -> int:
    return min(periods + 1, MOST_SPANS)


def unstated(latency: float) -> Array:
    """(spans, 1): the periods that each row of `pending` surely covers beyond the stated latency."""
    periods = horizon(latency)
    covered = (np.arange(_spans(periods)) - 1) * span_for(periods) + 1
    return np.maximum(covered - math.ceil(latency), 0.0)[:, None]


def start_history(periods: int, batch: int, wheels: int, with_pushes: bool = False) -> History:
    torque, push, count = (np.zeros((batch, _spans(periods), width)) for width in (wheels, 3, 1))
    sums = Sent(torque, push, count) if with_pushes else Sent(torque)
    return History(sums, least=torque, most=torque, filled=np.zeros((batch, 1)))


def remember(last: History, sent: Sent, span: Array) -> History:
    full = last.filled >= span

    def added(combine: np.ufunc, rows: Array, value: Array) -> Array:
        newest = value[..., None, :]
        in_a_new_span = np.concatenate([newest, rows[..., :-1, :]], axis=-2)
        in_the_last = np.concatenate([combine(rows[..., :1, :], newest), rows[..., 1:, :]], axis=-2)
        return choose(full, in_a_new_span, in_the_last)

    return History(
        sums=tree_map(lambda rows, value: added(np.add, rows, value), last.sums, sent),
        least=added(np.minimum, last.least, sent.torque),
        most=added(np.maximum, last.most, sent.torque),
        filled=np.where(full, 0, last.filled) + 1,
    )


def pending(history: History) -> Sent:
    """Row n of each array is what is still to come if the last n spans have not yet arrived."""

    def accumulated(sums: Array) -> Array:
        return np.concatenate([0 * sums[..., :1, :], sums[..., :-1, :].cumsum(axis=-2)], axis=-2)

    return tree_map(accumulated, history.sums)


def steady(history: History, friction: float) -> Array:
    """What all recent commands of a wheel have in common, beyond its friction. No delay can mislead about this."""
    return np.maximum(history.least.min(axis=-2) - friction, 0) + np.minimum(history.most.max(axis=-2) + friction, 0)
