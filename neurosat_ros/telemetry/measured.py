"""What a satellite's sensors measured, brought onto one clock."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neurosat_ros.arrays import Floats
from neurosat_ros.errors import UserError
from neurosat_ros.tables.channels import QUATERNIONS, RATES, SETPOINTS, Channels, Series, usual_step

GAP = 4.5  # usual steps; nothing is interpolated or integrated across a longer one
MOST_STRAYS = 0.05  # of the rows; with more, they are just in no order
MOST_REPEATS = 0.15  # of the rows; a sensor that repeats more is slower than its log
SHORTEST_RUN = 10  # samples; fewer that lie out of order are stragglers, and not a second run


@dataclass(frozen=True)
class Telemetry:
    """One record, in SI units and the body frame. NaN is a missing reading."""

    times: Floats  # (samples,) s, increasing
    rates: Floats  # (samples, 3) rad/s
    wheel_speeds: Floats  # (samples, wheels) rad/s, relative to the body
    torques: Floats | None = None  # (samples, wheels) N m, as commanded from each sample to the next
    setpoints: Floats | None = None  # (samples, 3) rad/s
    quaternions: Floats | None = None  # (samples, 4) x, y, z, w
    accelerations: Floats | None = None  # (samples, wheels) rad/s^2, of wheels that are commanded so
    name: str = "telemetry"
    wheel_names: tuple[str, ...] = ()  # as the source has them
    notes: tuple[str, ...] = ()  # what the reader chose or left out
    momenta: Floats | None = None  # (samples, wheels) N m s, if the source has no speeds and no satellite is known
    quaternion_names: tuple[str, ...] = ()  # as the source has them
    readings: dict[str, Series] = field(default_factory=dict)  # every one, each signal at its own times, to draw

    def between(self, start: float, end: float) -> "Telemetry":
        if (start, end) == (0, np.inf):
            return self
        kept = (self.times >= start - 1e-6) & (self.times <= end + 1e-6)
        if not kept.any():
            raise UserError(f"{self.name}: lasts {self.times[-1]:g} s; --from and --to count from its first sample")
        arrays = {key: value for key, value in vars(self).items() if isinstance(value, np.ndarray)}
        changes: dict[str, Any] = {key: value[kept] for key, value in arrays.items()}
        readings = {}
        for key, (times, values) in self.readings.items():
            inside = (times >= start - 1e-6) & (times <= end + 1e-6)
            readings[key] = Series(times[inside], values[inside])
        return replace(self, readings=readings, **changes)


def _check_one_run(times: Floats, name: str) -> None:
    """Sorting two runs whose clocks overlap would shuffle them into one that never happened."""
    back = np.flatnonzero(np.diff(times) < 0) + 1
    if len(back) * SHORTEST_RUN > len(times):  # newest first, or in no order
        return
    runs = [run for run in np.split(times, back) if len(run) >= SHORTEST_RUN]
    runs.sort(key=lambda run: run[0])
    for earlier, later in pairwise(runs):
        if min((earlier > later[0]).sum(), (later < earlier[-1]).sum()) >= SHORTEST_RUN - 1:
            raise UserError(
                f"{name}: time goes back from {earlier[-1]:.12g} s to {later[0]:.12g} s, so it holds several runs; "
                "give each run a file of its own, or a folder if it has a file for each signal"
            )


def _strays(times: Floats) -> NDArray[np.bool_]:
    """Single rows whose time has lost or gained a digit."""
    far, across = SHORTEST_RUN * usual_step(times), times[2:] - times[:-2]
    return np.pad((across > 0) & (across < far) & (np.abs(times[1:-1] - times[:-2]) > 2 * far), 1)[: len(times)]


def _tidy(series: Series, name: str, notes: list[str]) -> Series:
    """In order of time, without missing readings, and with the first of any that share a stamp."""
    times, values = (part[np.isfinite(series.times) & np.isfinite(series.values)] for part in series)
    if len(times) and np.median(times) > 1e8 and (unset := times <= 0).any():
        notes.append(f"left out {unset.sum():,} rows whose time is zero")
        times, values = times[~unset], values[~unset]
    if (np.diff(times) > 0).all():
        return Series(times, values)
    if 0 < (stray := _strays(times)).mean() < MOST_STRAYS:
        notes.append(f"left out {stray.sum():,} rows whose time is far from that of the rows around them")
        times, values = times[~stray], values[~stray]
    stamps, first, place = np.unique(times, return_index=True, return_inverse=True)
    differing = values != values[first][place]
    distinct = differing.copy()
    distinct[first] = True
    _check_one_run(times[distinct], name)
    if differing.mean() > 0.5:
        raise UserError(f"{name}: most rows share their time with another; export the time with more digits")
    if len(stamps) < len(times):
        notes.append("left out rows that repeat a time")
    return Series(stamps, values[first])


def _every_reading(series: Series, tidy: Series, start: float) -> Series:
    """Those of `tidy`, and the others that share a stamp with one. Times count from `start`."""
    times, values = series
    if len(times) == len(tidy.times):
        return Series(tidy.times - start, tidy.values)
    kept = np.flatnonzero(np.isin(times, tidy.times) & np.isfinite(values))
    kept = kept[np.argsort(times[kept], kind="stable")]
    return Series(times[kept] - start, values[kept])


def _fresh(series: Series) -> Series:
    """Without the rows that only repeat a slower sensor's last reading.

    A coarse sensor repeats itself too, but then changes by its least step. A reading that stands for much longer than
    usual is a true one, such as a stopped wheel's.
    """
    changes = np.flatnonzero(np.diff(series.values)) + 1
    if len(changes) < SHORTEST_RUN or len(changes) > (1 - MOST_REPEATS) * len(series.values):
        return series
    steps, lengths = np.abs(np.diff(series.values)[changes - 1]), np.diff(changes)
    usual = int(np.percentile(lengths, 75))
    if np.median(steps) < 2.5 * steps.min() or (usual < 2 and np.mean(lengths == 2) < MOST_REPEATS):
        return series
    rows = np.arange(len(series.values))
    bounds = np.concatenate([[0], changes, [len(rows)]])
    run = np.searchsorted(changes, rows, "right")
    age, lasting = rows - bounds[run], np.diff(bounds)[run] > 2 * usual + 1
    kept = (age == 0) | (lasting & (age % usual == 0))
    kept[0] = changes[0] >= usual  # or else it was read before the log began
    return Series(series.times[kept], series.values[kept])


def _sampled(series: Series, times: Floats) -> Floats:
    stamps, values = series
    if np.array_equal(stamps, times):
        return values
    if not len(stamps):
        return np.full(len(times), np.nan)
    before = np.append(stamps, -np.inf)[np.searchsorted(stamps, times, "right") - 1]
    after = np.append(stamps, np.inf)[np.searchsorted(stamps, times, "left")]
    return np.where(after - before <= GAP * usual_step(stamps), np.interp(times, stamps, values), np.nan)


def _held(series: Series, times: Floats) -> Floats:
    return np.append(series.values, np.nan)[np.searchsorted(series.times, times, "right") - 1]


def _attitudes(parts: list[Series], times: Floats) -> Floats:
    """A quaternion may change its sign from one reading to the next."""
    stamps = parts[0].times
    values = np.column_stack([_held(part, stamps) for part in parts])
    if np.array_equal(stamps, times):
        return values
    values[1:] *= np.cumprod(np.where((values[1:] * values[:-1]).sum(axis=1) < 0, -1, 1))[:, None]
    return np.column_stack([_sampled(Series(stamps, column), times) for column in values.T])


def _commanded(series: Series, times: Floats) -> Floats:
    """The mean from each sample to the next, which keeps the impulse of commands that come between samples."""
    held = _held(series, times)
    if len(series.times) and not np.array_equal(series.times, times):
        moments = np.union1d(series.times, times)
        impulse = np.append(0, np.cumsum(np.nan_to_num(_held(series, moments))[:-1] * np.diff(moments)))
        held[:-1] = np.where(np.isnan(held[:-1]), np.nan, np.diff(np.interp(times, moments, impulse)) / np.diff(times))
    return held


def align(channels: Channels) -> Telemetry:
    """On the gyro's clock, or on the wheels' if that is much slower, as interpolation would invent readings."""
    notes, wheels = list(channels.notes), channels.family("wheel")
    tidy = {key: _tidy(each, channels.name, notes) for key, each in channels.series.items()}
    series = dict(tidy)
    for key in filter(series.__contains__, RATES + wheels):
        fresh = _fresh(series[key])
        if len(fresh.times) < len(series[key].times):
            notes.append(
                f"the {'rates' if key in RATES else 'wheel speeds'} are held over rows, so only new ones count"
            )
        series[key] = fresh
    if sum(key in series for key in RATES) == 1:  # a table's
        series = dict.fromkeys(RATES, Series(np.empty(0), np.empty(0))) | series
    for keys in (RATES, SETPOINTS, QUATERNIONS):
        if (lacking := [key for key in keys if key not in series]) and len(lacking) < len(keys):
            raise UserError(f"{channels.name}: found no {lacking[0]}; name its column with --column {lacking[0]}=NAME")
    gyro, speeds, anything = (
        max((series[key].times for key in keys if key in series), key=len, default=np.empty(0))
        for keys in (RATES, wheels, series)
    )
    if not len(anything):
        raise UserError(f"{channels.name}: holds no samples")
    times = next(clock for clock in (gyro, speeds, anything) if len(clock))
    if len(gyro) and len(speeds):
        if gyro[0] > speeds[-1] or speeds[0] > gyro[-1]:
            raise UserError(
                f"{channels.name}: the rates ({gyro[0]:.12g} to {gyro[-1]:.12g} s) and the wheel speeds "
                f"({speeds[0]:.12g} to {speeds[-1]:.12g} s) share no time; are they on the same clock?"
            )
        times = speeds if usual_step(speeds) > 1.5 * usual_step(gyro) else gyro

    def table(keys: list[str], how: Callable[[Series, Floats], Floats]) -> Floats | None:
        return np.column_stack([how(series[key], times) for key in keys]) if keys and keys[0] in series else None

    rates, wheel_speeds = table(RATES, _sampled), table(wheels, _sampled)
    return Telemetry(
        times=times - times[0],
        rates=np.full((len(times), 3), np.nan) if rates is None else rates,
        wheel_speeds=np.empty((len(times), 0)) if wheel_speeds is None else wheel_speeds,
        torques=table(channels.family("torque"), _commanded),
        setpoints=table(SETPOINTS, _held),
        quaternions=_attitudes([series[key] for key in QUATERNIONS], times) if "qw" in series else None,
        accelerations=table(channels.family("acceleration"), _commanded),
        name=channels.name,
        wheel_names=tuple(channels.labels.get(key, key) for key in wheels),
        notes=tuple(dict.fromkeys(notes)),
        momenta=table(channels.family("momentum"), _sampled),
        quaternion_names=tuple(channels.labels.get(key, key) for key in QUATERNIONS),
        readings={key: _every_reading(channels.series[key], each, times[0]) for key, each in tidy.items()},
    )
