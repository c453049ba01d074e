"""Keep a false reading out of a period's mean."""

import math
from typing import TypeVar

import numpy as np

SCATTER = 9.0  # median deviations, which for normal noise is six standard ones
Reading = TypeVar("Reading", bound=tuple[float, ...])


def without_spikes(readings: list[Reading], largest_change: float) -> list[Reading]:
    """Those no further from the median than their scatter and the period's `largest_change` explain."""
    if len(readings) < 3 or all(math.dist(each, readings[0]) <= largest_change / 2 for each in readings):
        return readings
    values = np.array(readings)
    offsets = np.abs(values - np.median(values, axis=0))
    sound = (offsets <= SCATTER * np.median(offsets, axis=0) + largest_change).all(axis=1)
    return [reading for reading, kept in zip(readings, sound, strict=True) if kept]
