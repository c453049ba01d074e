"""Setpoints and disturbances as functions of time, for a batch of scenarios at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neurosat_ros.arrays import Floats
from neurosat_ros.spec.scenario import Disturbance, Setpoint

Nanos = NDArray[np.int64]  # times are whole nanoseconds, so that 0.1 * 3 and 0.3 are the same instant
NEVER = 2**50  # ns, beyond the longest run


def nanos(seconds: Any) -> Any:
    return np.rint(np.multiply(seconds, 1e9)).astype(np.int64)


def _row(entry: Setpoint | Disturbance, before: Sequence[float]) -> list[float]:
    level, pulse = (entry.rate, entry.pulse) if isinstance(entry, Setpoint) else (entry.torque, None)
    sine = entry.sine
    return [
        *before,
        *level,
        *((*sine.amplitude, *sine.period, *sine.phase) if sine else (0, 0, 0, 1, 1, 1, 0, 0, 0)),
        *((*pulse.amplitude, pulse.width, pulse.period or NEVER / 1e9) if pulse else (0, 0, 0, 0, 1)),
        entry.ramp,
        entry.time,
    ]


class Signal:
    """One list of entries for each member of the batch. It is zero before its first entry."""

    def __init__(self, schedules: Sequence[Sequence[Setpoint | Disturbance]]) -> None:
        rows, owners, rest = [], [], Setpoint(time=0)
        for owner, entries in enumerate(schedules):
            before: Sequence[float] = rest.rate
            for entry in (rest, *entries):
                rows.append(_row(entry, before))
                owners.append(owner)
                before = rows[-1][3:6]
        table = np.array(rows, float)
        self._vectors = [table[:, n : n + 3].copy() for n in range(0, 18, 3)]
        self._spans = nanos(table[:, 18:21]).T[..., None].copy()
        self._ramps, self._waves, self._pulses = (table[:, part].any() for part in (20, slice(6, 9), slice(15, 18)))
        self._offsets = np.arange(len(schedules))[:, None] * NEVER
        self._keys = np.array(owners) * NEVER + nanos(table[:, -1])

    def at(self, times: Nanos) -> Floats:
        """(times,) or (batch, times) to (batch, times, 3)."""
        keys = self._offsets + times
        found = np.searchsorted(self._keys, keys, "right") - 1
        since = (keys - self._keys[found])[..., None]
        (before, level, amplitude, period, phase, height), (width, every, ramp) = self._vectors, self._spans

        def pick(column: Any) -> Any:
            return column.take(found, axis=0)

        value: Floats = pick(level)
        if self._ramps:
            value += (pick(before) - value) * (np.maximum(pick(ramp) - since, 0) / np.maximum(pick(ramp), 1))
        if self._waves:
            value += pick(amplitude) * np.sin(2e-9 * np.pi * since / pick(period) + pick(phase))
        if self._pulses:
            value += pick(height) * (since % pick(every) < pick(width))
        return value


def corners(entries: Sequence[Setpoint | Disturbance], until: float) -> list[float]:
    """The times at which the signal or its slope may jump, s."""
    times = []
    for entry, end in zip(entries, [*(entry.time for entry in entries[1:]), until], strict=False):
        own = [entry.time, entry.time + entry.ramp]
        if isinstance(entry, Setpoint) and entry.pulse:
            starts = np.arange(entry.time, end, entry.pulse.period or NEVER)
            own += [*starts, *(starts + entry.pulse.width)]
        times += [time for time in own if time < end]
    return sorted(set(times))
