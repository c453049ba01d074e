"""What a satellite's sensors measured, brought onto one clock."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from neurosat_ros.arrays import Floats
from neurosat_ros.errors import UserError
from neurosat_ros.spec.tables.channels import QUATERNIONS, RATES, SETPOINTS, Channels, Series, usual_step

GAP = 4.5  # usual steps; nothing is interpolated or integrated across a longer one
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


def _tidy(series: Series, name: str, notes: list[str]) -> Series:
    """In order of time, without missing readings, and with the first of any that share a stamp."""
    times, values = (part[np.isfinite(series.times) & np.isfinite(series.values)] for part in series)
    if len(times) and np.median(times) > 1e8 and (unset := times <= 0).any():
        notes.append(f"left out {unset.sum():,} rows whose time is zero")
        times, values = times[~unset], values[~unset]
    if (np.diff(times) > 0).all():
        return Series(times, values)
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
    series = {key: _tidy(each, channels.name, notes) for key, each in channels.series.items()}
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
        quaternions=table(QUATERNIONS, _held),
        accelerations=table(channels.family("acceleration"), _commanded),
        name=channels.name,
        wheel_names=tuple(channels.labels.get(key, key) for key in wheels),
        notes=tuple(dict.fromkeys(notes)),
    )
