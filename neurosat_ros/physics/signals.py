"""Setpoints and disturbances as functions of time, for a batch of scenarios at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neurosat_ros.arrays import Array, Floats
from neurosat_ros.spec.scenario import Disturbance, Setpoint

Nanos = NDArray[np.int64]  # times are whole nanoseconds, so that 0.1 * 3 and 0.3 are the same instant
NEVER = 2**50  # ns, beyond the longest run
ENTRY = 22  # numbers that describe an entry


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


def value_of(entry: Array, time: Array, waves: bool = True, pulses: bool = True) -> Array:
    """A signal, (3,), from the row of its entry in force, (ENTRY,), and the time, (1,) ns."""
    before, level, amplitude, period, phase, height = (entry[..., n : n + 3] for n in range(0, 18, 3))
    width, every, ramp, start = (entry[..., n : n + 1] for n in range(18, ENTRY))
    since = time - start
    value = level + (before - level) * (np.maximum(ramp - since, 0) / np.maximum(ramp, 1))
    if waves:
        value = value + amplitude * np.sin(2e-9 * np.pi * since / period + phase)
    return value + height * (since % every < width) if pulses else value


class Signal:
    """One list of entries for each member of the batch. It is zero before its first entry."""

    def __init__(self, schedules: Sequence[Sequence[Setpoint | Disturbance]]) -> None:
        rows, owners, rest = [], [], Setpoint.model_construct(time=0.0)
        for owner, entries in enumerate(schedules):
            before: Sequence[float] = rest.rate
            for entry in (rest, *entries):
                rows.append(_row(entry, before))
                owners.append(owner)
                before = rows[-1][3:6]
        self._rows = np.array(rows, float)
        self._rows[:, 18:] = nanos(self._rows[:, 18:])
        self._parts = bool(self._rows[:, 6:9].any()), bool(self._rows[:, 15:18].any())
        self._offsets = np.arange(len(schedules))[:, None] * NEVER
        self._keys = np.array(owners) * NEVER + self._rows[:, -1].astype(np.int64)

    def entries(self, times: Nanos) -> Floats:
        """(times,) or (batch, times) to (batch, times, ENTRY)."""
        return self._rows.take(np.searchsorted(self._keys, self._offsets + times, "right") - 1, axis=0)

    def at(self, times: Nanos) -> Floats:
        """(times,) or (batch, times) to (batch, times, 3)."""
        return np.asarray(value_of(self.entries(times), times[..., None], *self._parts))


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
