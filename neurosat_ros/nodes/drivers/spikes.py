"""Keep a false reading out of a period's mean."""

import numpy as np

from neurosat_ros.arrays import Floats

SCATTER = 9.0  # median deviations, which for normal noise is six standard ones


def without_spikes(readings: list[Floats], largest_change: float) -> list[Floats]:
    """Those no further from the median than their scatter and the period's `largest_change` explain."""
    if len(readings) < 3:
        return readings
    offsets = np.abs(readings - np.median(readings, axis=0))
    sound = (offsets <= SCATTER * np.median(offsets, axis=0) + largest_change).all(axis=1)
    return [reading for reading, kept in zip(readings, sound, strict=True) if kept]
