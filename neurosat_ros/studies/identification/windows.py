"""Records cut into windows: stretches so short that outside torques add little to the momentum."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neurosat_ros.arrays import Array, Floats
from neurosat_ros.studies.identification.cleaning import Cleaned
from neurosat_ros.telemetry.measured import GAP, Telemetry, usual_step

LONGEST = 8.0  # s
SHORTEST, USUAL, FULLEST = 4, 8, 400  # points in a window
PLENTY = 100  # points in a window, down to which a faster record is averaged
WIDEST = 0.05  # rad that the body may turn among the samples that are averaged
PIECES = 12  # into which a short record is cut, to leave some out
MOST_POINTS = 8000  # the liveliest windows are kept


class Windows(NamedTuple):
    """A short window is padded with its last point."""

    times: Floats  # (windows, points) s
    rates: Floats  # (windows, points, 3) rad/s
    speeds: Floats  # (windows, points, wheels) rad/s
    slopes: Floats  # (windows, points, wheels) rad/s^2, of the speeds
    down: Floats  # (windows, points, 3) gravity's direction in the body frame; zero without an attitude
    real: NDArray[np.bool_]  # (windows, points) false of the padding
    noise: Floats  # (windows, 3 + wheels) rad/s, of one point
    record: NDArray[np.int64]  # (windows,) the one that it was cut from
    bridged: Floats  # (windows,) s of gaps in the readings that it goes on across

    def pick(self, which: Array) -> "Windows":
        return Windows._make(part[which] for part in self)

    @property
    def liveliness(self) -> Floats:
        """(windows,) rad/s: how far the rate moves."""
        return np.asarray(np.linalg.norm(self.rates.std(axis=1), axis=-1))


def _down(record: Telemetry) -> Floats:
    if record.quaternions is None:
        return np.zeros((len(record.times), 3))
    x, y, z, w = record.quaternions.T
    squares = np.where((squares := x * x + y * y + z * z + w * w) > 0, squares, np.nan)
    return (
        -np.column_stack([2 * (x * z - w * y), 2 * (y * z + w * x), w * w + z * z - x * x - y * y]) / squares[:, None]
    )


class _Stretch(NamedTuple):
    rows: Floats  # of time, rates, gravity's direction and speeds
    noise: Floats  # of one row
    bridged: float


def _stretches(cleaned: Cleaned, pieces: int, horizon: float | None) -> Iterator[_Stretch]:
    record = cleaned.record
    rows = np.column_stack([record.times, record.rates, _down(record), record.wheel_speeds])
    rows = rows[np.isfinite(rows).all(axis=1)]
    if len(rows) < SHORTEST:
        return
    step, fast = usual_step(rows[:, 0]), np.percentile(np.linalg.norm(rows[:, 1:4], axis=1), 90)
    samples = max(min(LONGEST / step, len(rows) / pieces), USUAL)
    block = int(max(min(np.ceil(samples / PLENTY), WIDEST / (fast * step + 1e-12)), 1))
    points = np.clip(horizon / step / block, SHORTEST, MOST_POINTS) if horizon else min(samples / block, FULLEST)
    steps = np.diff(rows[:, 0])
    for run in np.split(rows, np.flatnonzero(steps > max(horizon or 0, GAP * step)) + 1):
        if (count := len(run) // block) >= SHORTEST:
            means = run[: count * block].reshape(count, block, -1).mean(axis=1)
            for part in np.array_split(means, max(round(count / points), 1)):
                within = np.diff(run[(part[0, 0] <= run[:, 0]) & (run[:, 0] <= part[-1, 0]), 0])
                if len(part) >= SHORTEST:
                    yield _Stretch(part, cleaned.noise / block**0.5, float(within[within > GAP * step].sum()))


def cut(records: Sequence[Cleaned], pieces: int = 1, horizon: float | None = None) -> Windows | None:
    """At least `pieces` windows to a record, or windows of `horizon` seconds. None if no stretch is long enough."""
    found = [(*part, number) for number, each in enumerate(records) for part in _stretches(each, pieces, horizon)]
    if not found:
        return None
    lively = np.argsort([-np.linalg.norm(rows[:, 1:4].std(axis=0)) for rows, *_ in found], kind="stable")
    kept = lively[: np.searchsorted(np.cumsum([len(found[n][0]) for n in lively]), MOST_POINTS) + 1]
    parts, noise, bridged, numbers = zip(*(found[n] for n in sorted(kept)), strict=True)
    lengths, places = np.array([len(rows) for rows in parts]), np.arange(max(map(len, parts)))
    whole = [np.hstack([rows, np.gradient(rows[:, 7:], rows[:, 0], axis=0)]) for rows in parts]
    table = np.array([rows[np.minimum(places, len(rows) - 1)] for rows in whole])
    speeds, slopes = np.split(table[..., 7:], 2, axis=-1)
    real = places < lengths[:, None]
    return Windows(
        times=table[..., 0],
        rates=table[..., 1:4],
        speeds=speeds,
        slopes=slopes,
        down=table[..., 4:7],
        real=real,
        noise=np.array(noise),
        record=np.array(numbers),
        bridged=np.array(bridged),
    )


def hold_out(records: Sequence[Cleaned]) -> tuple[list[Cleaned], Windows | None]:
    """The records with holes, and what was in them: every fourth piece in order of liveliness."""
    pieces = cut(records, PIECES)
    if pieces is None or len(pieces.times) < 3:
        return list(records), None
    held, rest = pieces.pick(np.sort(np.argsort(-pieces.liveliness)[2::4])), []
    for number, each in enumerate(records):
        times, rates = each.record.times, each.record.rates.copy()
        for own in held.times[held.record == number]:
            margin = (own[1] - own[0]) / 2  # a point is the mean of the samples around it
            rates[(own[0] - margin < times) & (times < own[-1] + margin)] = np.nan
        rest.append(each._replace(record=replace(each.record, rates=rates)))
    return rest, held
