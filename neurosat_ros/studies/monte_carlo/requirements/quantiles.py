"""A quantile over many episodes, with its confidence bounds, in memory that grows with neither their number nor length.

For each of a fine ladder of levels, each episode gives the share of its instants that lie above. The mean of the shares
gives the quantile. The instants of one episode are not independent, so the bounds are those of a mean of one number
from 0 to 1 for each episode.

That is Gaffke's bound: the mean under Dirichlet weights, with one more episode that fails throughout (or, for the lower
bound, never). A beta distribution with the same two moments stands in for it. So it allows for a rare kind of episode
that has not been drawn yet; and where episodes pass or fail as a whole, it is Clopper and Pearson's exact bound.
"""

import math
from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Floats

PER_DECADE = 500  # levels; a quantile is within 0.5%
BELOW, ABOVE = 10 * PER_DECADE, 8 * PER_DECADE  # levels on each side of the limit, which is one of them
LEVELS = BELOW + ABOVE + 1
CONFIDENCE = 0.95  # of each bound


def _size_at(place: Floats | float) -> Floats:
    return np.power(10.0, (place - BELOW) / PER_DECADE)


class Histograms:
    """For each episode, how many of its sizes lie between each two levels. The limit is 1."""

    def __init__(self, episodes: int) -> None:
        self._counts = np.zeros((episodes, LEVELS + 1), np.int64)  # by the level next above
        self._offsets = (LEVELS + 1) * np.arange(episodes)[:, None]

    def add(self, sizes: Floats) -> None:
        """(episodes, values)"""
        with np.errstate(divide="ignore"):
            places = np.ceil(np.log10(sizes) * PER_DECADE).clip(-BELOW, LEVELS - BELOW).astype(np.int64)
        np.add.at(self._counts.ravel(), (places + (self._offsets + BELOW)).ravel(), 1)

    def _shares_above(self) -> tuple[int, Floats]:
        """The first level that is not below all sizes; and each episode's shares from there, until all are zero."""
        used = np.flatnonzero(self._counts.any(axis=0))
        within = self._counts[:, used[0] : used[-1] + 1].cumsum(axis=1)
        return int(used[0]), (within[:, -1:] - within) / within[:, -1:]

    def exceedances(self) -> Floats:
        """(2, LEVELS): the sums over episodes of the share above each level, and of its square."""
        first, shares = self._shares_above()
        sums = np.zeros((2, LEVELS + 1))
        sums[:, :first] = len(shares)
        sums[:, first : first + shares.shape[1]] = shares.sum(axis=0), (shares**2).sum(axis=0)
        return sums[:, :LEVELS]

    def quantiles(self, probability: float) -> Floats:
        """Each episode's own."""
        first, shares = self._shares_above()
        return np.array([_least_level(own, 1 - probability, first) for own in shares])


def _least_level(shares: Floats, allowed: float, first: int = 0) -> float:
    """The least size that no more than that share exceeds. `shares` are of the levels from `first` on."""
    step = int(np.searchsorted(-shares, -allowed - 1e-12))
    if first + step in (0, LEVELS):
        return math.inf if first + step else 0.0
    before = shares[step - 1] if step else 1.0
    back = min(max((allowed - shares[step]) / (before - shares[step]), 0), 1 - 1e-9)
    return float(_size_at(first + step - back))


def episodes_needed(probability: float) -> int:
    """So many must all pass to show that probability with `CONFIDENCE`."""
    return math.ceil(math.log(1 - CONFIDENCE) / math.log(probability))


class Quantile(NamedTuple):
    """Over the limit."""

    value: float
    low: float
    high: float


def _chance_within(sums: Floats, episodes: int, unseen: float, allowed: float) -> Floats:
    """For each level, the chance that its mean share is within `allowed`, with one more episode of that share."""
    from scipy.special import betainc

    mean, square = (sums + unseen) / (episodes + 1)
    variance = np.maximum(square - mean**2, 1e-15) / (episodes + 2)
    weight = mean * (1 - mean) / variance - 1
    with np.errstate(invalid="ignore"):
        return np.where(weight > 0, betainc(mean * weight, (1 - mean) * weight, allowed), mean <= allowed)


def quantile(sums: Floats, episodes: int, probability: float) -> Quantile:
    """From the sum of `Histograms.exceedances` over so many episodes."""
    allowed = 1 - probability
    not_shown_above = np.flatnonzero(_chance_within(sums, episodes, 1.0, allowed) < CONFIDENCE)
    shown_below = np.flatnonzero(_chance_within(sums, episodes, 0.0, allowed) <= 1 - CONFIDENCE)
    highest = not_shown_above.max(initial=-1) + 1
    lowest = shown_below.max(initial=-1)
    return Quantile(
        value=_least_level(sums[0] / episodes, allowed),
        low=0.0 if lowest < 0 else float(_size_at(lowest)) if lowest < LEVELS - 1 else math.inf,
        high=float(_size_at(highest)) if highest < LEVELS else math.inf,
    )
