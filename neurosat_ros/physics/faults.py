"""The faults of a batch of scenarios, as functions of time."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from neurosat_ros.arrays import Floats
from neurosat_ros.physics.signals import NEVER, Nanos, nanos
from neurosat_ros.spec.scenario import Scenario

ALL_SENSORS = -1


class Faults:
    """Times are (times,) or (batch, times); results are (batch, times, wheels)."""

    def __init__(self, scenarios: Sequence[Scenario]) -> None:
        self._batch, self._wheels = len(scenarios), len(scenarios[0].truth.wheels)
        rows = [
            (owner, fault, fault.duration or (scenario.period if fault.kind == "speed_spike" else NEVER / 1e9))
            for owner, scenario in enumerate(scenarios)
            for fault in scenario.real_faults
        ]
        self._owner = np.array([owner for owner, _, _ in rows], int)
        self._kind = np.array([fault.kind for _, fault, _ in rows], str)
        self._wheel = np.array([fault.wheel or 0 for _, fault, _ in rows], int)
        self._sensor = np.array([ALL_SENSORS if fault.sensor is None else fault.sensor for _, fault, _ in rows], int)
        self._value = np.array([fault.factor or fault.size or 0 for _, fault, _ in rows], float)
        self._start = nanos([fault.time for _, fault, _ in rows])
        self._end = self._start + nanos([duration for _, _, duration in rows])

    def _combine(self, kinds: list[str], times: Nanos, how: np.ufunc, count: bool = False, sensor: int = 0) -> Floats:
        result = np.full((self._batch, times.shape[-1], self._wheels or 1), float(how.identity))
        rows = np.flatnonzero((self._start <= times.max()) & (self._end > times.min()))
        if rows.size:
            rows = rows[np.isin(self._kind[rows], kinds) & np.isin(self._sensor[rows], [ALL_SENSORS, sensor])]
            own = np.broadcast_to(times, result.shape[:2])[self._owner[rows]]
            which, when = np.nonzero((self._start[rows, None] <= own) & (own < self._end[rows, None]))
            rows = rows[which]
            how.at(result, (self._owner[rows], when, self._wheel[rows]), 1.0 if count else self._value[rows])
        return result

    def strength(self, times: Nanos) -> Floats:
        """The share of each motor's torque that is left."""
        return self._combine(["dead", "weak", "stalled"], times, np.multiply)[..., : self._wheels]

    def seized(self, times: Nanos) -> NDArray[np.bool_]:
        return self._combine(["stalled"], times, np.add, count=True)[..., : self._wheels] > 0

    def spikes(self, times: Nanos) -> Floats:
        return self._combine(["speed_spike"], times, np.add)[..., : self._wheels]

    def dropout(self, times: Nanos, kind: str = "gyro", sensor: int = 0) -> NDArray[np.bool_]:
        """(batch, times, 1), of the sensor of that kind and number."""
        return self._combine([f"{kind}_dropout"], times, np.add, count=True, sensor=sensor)[..., :1] > 0
