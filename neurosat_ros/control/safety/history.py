"""The commands that may still be on their way to the motors."""

import math
from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, choose

UNSTATED_LATENCY = 3.0  # periods that are allowed for beyond the file's
MOST_SPANS = 9  # a longer history is kept in spans of several periods, so that a fast loop costs no more


class History(NamedTuple):
    """Normalised torques, each (spans, wheels), newest first."""

    sums: Array
    least: Array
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


def start_history(periods: int, batch: int, wheels: int) -> History:
    zero = np.zeros((batch, _spans(periods), wheels))
    return History(zero, zero, zero, np.zeros((batch, 1)))


def remember(last: History, applied: Array, span: Array) -> History:
    newest, full = applied[..., None, :], last.filled >= span
    joined = (
        last.sums[..., :1, :] + newest,
        np.minimum(last.least[..., :1, :], newest),
        np.maximum(last.most[..., :1, :], newest),
    )
    shifted = tuple(np.concatenate([newest, rows[..., :-1, :]], axis=-2) for rows in last[:3])
    kept = tuple(np.concatenate([first, rows[..., 1:, :]], axis=-2) for first, rows in zip(joined, last, strict=False))
    sums, least, most = choose(full, shifted, kept)
    return History(sums, least, most, np.where(full, 0, last.filled) + 1)


def pending(history: History) -> Array:
    """(spans, wheels) ticks. Row n is what is still to come if the last n spans have not yet arrived."""
    sums = history.sums
    return np.concatenate([0 * sums[..., :1, :], sums[..., :-1, :].cumsum(axis=-2)], axis=-2)


def steady(history: History, friction: float) -> Array:
    """What all recent commands of a wheel have in common, beyond its friction. No delay can mislead about this."""
    return np.maximum(history.least.min(axis=-2) - friction, 0) + np.minimum(history.most.max(axis=-2) + friction, 0)
