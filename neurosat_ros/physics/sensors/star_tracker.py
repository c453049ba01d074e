"""The star tracker: the attitude, turned by its noise, once in each of its own periods."""

from collections.abc import Sequence

import numpy as np

from neurosat_ros.arrays import Array, Floats
from neurosat_ros.physics.faults import Faults
from neurosat_ros.physics.quaternions import turned
from neurosat_ros.physics.signals import Nanos, nanos
from neurosat_ros.spec.scenario import MAX_DURATION, Scenario


class TrackerErrors:
    def __init__(self, scenarios: Sequence[Scenario], faults: Faults) -> None:
        trackers = [scenario.truth.tracker for scenario in scenarios]
        self._faults = faults
        self._noise = np.array([[tracker.noises] for tracker in trackers])
        self._periods = nanos([[scenario.period] for scenario in scenarios])
        self._spacing = np.maximum(nanos([[min(tracker.period or 0, MAX_DURATION)] for tracker in trackers]), 1)

    def draw(self, times: Nanos, normal: Floats) -> Floats:
        """(batch, times, 3) rad: a rotation vector, which is NaN where the tracker has no reading."""
        between_readings = (times % self._spacing >= self._periods)[..., None]
        return np.where(between_readings | self._faults.dropout(times, "tracker"), np.nan, self._noise * normal)


def read_tracker(attitude: Array, error: Array) -> Array:
    reading = turned(attitude, error)
    return np.where(reading[..., 3:] < 0, -reading, reading)  # as trackers do, so its sign can flip
