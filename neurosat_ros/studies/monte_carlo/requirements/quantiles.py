"""A quantile over many episodes, with its confidence interval, in memory that does not grow with their number.

For each of a fine ladder of levels, each episode gives the share of its instants that lie above. The mean of the shares
gives the quantile. The instants of one episode are not independent, so the interval comes from how the shares differ
between episodes (Woodruff's method). With one number an episode, that is the usual interval of order statistics.
"""

import math
from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Floats

PER_DECADE = 500  # levels; a quantile is within 0.5%
BELOW, ABOVE = 10 * PER_DECADE, 8 * PER_DECADE  # levels on each side of the limit, which is one of them
LEVELS = BELOW + ABOVE + 1
CONFIDENCE = 0.95


def exceedances(sizes: Floats) -> Floats:
    """(2, LEVELS): the sums over episodes of the share above each level, and of its square. The limit is 1."""
    with np.errstate(divide="ignore"):
        places = np.ceil(np.log10(sizes) * PER_DECADE + BELOW).clip(0, LEVELS).astype(int)  # of the level next above
    least, width = places.min(), np.ptp(places) + 1
    cells = places - least + width * np.arange(len(places))[:, None]
    counts = np.bincount(cells.ravel(), minlength=width * len(places)).reshape(-1, width)
    shares, sums = (sizes.shape[1] - counts.cumsum(axis=1)) / sizes.shape[1], np.zeros((2, LEVELS + 1))
    sums[:, :least], sums[:, least : least + width] = len(places), [shares.sum(axis=0), (shares**2).sum(axis=0)]
    return sums[:, :LEVELS]


def episodes_needed(probability: float) -> float:
    """So many must all pass to show that probability with `CONFIDENCE`."""
    return math.ceil(math.log(1 - CONFIDENCE) / math.log(probability)) if probability < 1 else math.inf


class Quantile(NamedTuple):
    """Over the limit."""

    value: float
    low: float
    high: float


def _level(shares: Floats, above: float) -> tuple[float, int]:
    """The least level that no more than that share exceeds, and its place."""
    place = int(np.searchsorted(-shares, -above - 1e-12))
    if place in (0, LEVELS):
        return (math.inf if place else 0.0), min(place, LEVELS - 1)
    back = np.clip((above - shares[place]) / (shares[place - 1] - shares[place]), 0, 1)
    return float(10 ** ((place - back - BELOW) / PER_DECADE)), place


def quantile(sums: Floats, episodes: int, probability: float, one_each: bool) -> Quantile:
    """`one_each` says that an episode gives one number, and not many instants."""
    from scipy.special import betaincinv

    shares, above, count = sums[0] / episodes, 1 - probability, float(episodes)
    value, place = _level(shares, above)
    mean, square = sums[:, max(place - 1, 0)] / episodes
    if not one_each and episodes > 1 and 0 < mean < 1:  # as many independent samples as would scatter so
        count = max(count, (episodes - 1) * mean * (1 - mean) / max(square - mean**2, 1e-12))
    tail, hits = (1 - CONFIDENCE) / 2, above * count
    most = betaincinv(hits + 1, count - hits, 1 - tail)
    least = betaincinv(hits, count - hits + 1, tail) if hits else 0.0
    bounded = probability**count < 2 * tail  # or else even the largest seen may lie below the quantile
    return Quantile(value, _level(shares, most)[0], _level(shares, least)[0] if bounded else math.inf)
