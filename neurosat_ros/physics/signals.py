"""Setpoints and disturbances as functions of time, for a batch of scenarios at once."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neurosat_ros.arrays import Floats
from neurosat_ros.spec.base import ZERO
from neurosat_ros.spec.scenario import Disturbance, Setpoint

Nanos = NDArray[np.int64]  # times are whole nanoseconds, so that 0.1 * 3 and 0.3 are the same instant
NEVER = 2**50  # ns, beyond the longest run
_AT_REST = Setpoint.model_construct(time=0.0)


def nanos(seconds: Any) -> Any:
    return np.rint(np.multiply(seconds, 1e9)).astype(np.int64)


class Entry(NamedTuple):
    """Of a list of setpoints or disturbances, with any leading axes."""

    start: Floats  # (1,) ns
    before: Floats  # (3,) the level of the entry before
    level: Floats  # (3,)
    ramp: Floats  # (1,) ns, from the one to the other
    amplitude: Floats  # (3,) of the sine
    period: Floats  # (3,) s
    phase: Floats  # (3,) rad
    pulse_height: Floats  # (3,)
    pulse_width: Floats  # (1,) ns
    pulse_period: Floats  # (1,) ns

    def level_after(self, since: Floats) -> Floats:
        """`since` is the time from the start, ns."""
        to_go = np.maximum(self.ramp - since, 0) / np.maximum(self.ramp, 1)
        return self.level + (self.before - self.level) * to_go

    def slope_after(self, since: Floats) -> Floats:
        """Of the level, per second."""
        return (self.level - self.before) * (1e9 * (since < self.ramp) / np.maximum(self.ramp, 1))


def _entries(schedule: Sequence[Setpoint | Disturbance]) -> Iterator[tuple[Sequence[float], ...]]:
    """The fields of each `Entry`, after one that is zero."""
    before = ZERO
    for entry in (_AT_REST, *schedule):
        level, pulse = (entry.rate, entry.pulse) if isinstance(entry, Setpoint) else (entry.torque, None)
        sine = (entry.sine.amplitude, entry.sine.period, entry.sine.phase) if entry.sine else (ZERO, (1, 1, 1), ZERO)
        pulses = (pulse.amplitude, [pulse.width], [pulse.period or NEVER / 1e9]) if pulse else (ZERO, [0], [1])
        yield [entry.time], before, level, [entry.ramp], *sine, *pulses
        before = level


class Signal:
    """One list of entries for each member of the batch. It is zero before its first entry."""

    def __init__(self, schedules: Sequence[Sequence[Setpoint | Disturbance]]) -> None:
        rows = [row for schedule in schedules for row in _entries(schedule)]
        self._table = table = Entry(*(np.array(column, float) for column in zip(*rows, strict=True)))
        for seconds in (table.start, table.ramp, table.pulse_width, table.pulse_period):
            seconds[:] = nanos(seconds)
        self._ramps, self._sines, self._pulses = table.ramp.any(), table.amplitude.any(), table.pulse_height.any()
        self._offsets = np.arange(len(schedules))[:, None] * NEVER
        owners = np.repeat(self._offsets, [1 + len(schedule) for schedule in schedules])
        self._keys = owners + table.start[:, 0].astype(np.int64)

    def _places(self, times: Nanos) -> NDArray[np.intp]:
        return np.searchsorted(self._keys, self._offsets + times, "right") - 1

    def entries(self, times: Nanos) -> Entry:
        """Those in force: (times,) or (batch, times) to (batch, times, ...)."""
        places = self._places(times)
        return Entry(*(column.take(places, axis=0) for column in self._table))

    def at(self, times: Nanos) -> Floats:
        """(times,) or (batch, times) to (batch, times, 3)."""
        if not (self._ramps or self._sines or self._pulses):
            return self._table.level.take(self._places(times), axis=0)
        entry = self.entries(times)
        since = times[..., None] - entry.start
        value = entry.level_after(since)
        if self._sines:
            value = value + entry.amplitude * np.sin(2e-9 * np.pi * since / entry.period + entry.phase)
        if self._pulses:
            value = value + entry.pulse_height * (since % entry.pulse_period < entry.pulse_width)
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
