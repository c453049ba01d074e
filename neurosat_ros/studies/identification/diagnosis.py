"""The usual slips in a log: in its attitude, and those that would mend a model that does not fit."""

import shlex
from collections.abc import Iterator, Sequence
from itertools import combinations, permutations, product

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.spatial.transform import Rotation

from neurosat_ros.arrays import Floats
from neurosat_ros.errors import UserError
from neurosat_ros.physics.quaternions import inverse
from neurosat_ros.studies.identification.momentum import MOST_UNEXPLAINED, Body, unexplained
from neurosat_ros.studies.identification.parameters import rough_body
from neurosat_ros.studies.identification.windows import Windows
from neurosat_ros.tables.channels import QUATERNIONS, usual_step
from neurosat_ros.telemetry.measured import Telemetry

MOST_WINDOWS = 12  # the liveliest are tried
MOST_SWAPS = 15
CLEARLY = 0.4  # of what the log leaves unexplained as it is
TURN_COMPARED = 0.1  # rad: well above an attitude's noise, and small enough to add up as a vector
AGREES = 0.25  # of the gyro's turns, by which the attitude's may differ
FEWEST_TURNS = 12  # that are compared
RATE_UNITS = {
    f"the rates are in {unit}; give --unit rates={unit}": size
    for unit, size in (("deg/s", np.pi / 180), ("rad/s", 180 / np.pi))
}


def _gyro_in_words(turn: Floats) -> str:
    sources = np.abs(turn).argmax(axis=1)
    if (sources == np.arange(3)).all():
        axes = [name for name, sign in zip("xyz", np.diag(turn), strict=True) if sign < 0]
        return f"the gyro's {', '.join(axes)} {'axes have' if axes[1:] else 'axis has'} the wrong sign (mirrored)"
    parts = ("-" * int(turn[n, source] < 0) + "xyz"[source] for n, source in enumerate(sources))
    return f"the gyro's axes are swapped: the body's x, y, z are its {', '.join(parts)}"


def _slips(windows: Windows, names: list[str]) -> Iterator[tuple[str, Windows]]:
    """Each with the windows as they would be without it. The simpler come first."""
    turns = [np.eye(3)[list(order)] * signs for order in permutations(range(3)) for signs in product((1, -1), repeat=3)]
    for turn in sorted(turns, key=lambda turn: np.abs(turn - np.eye(3)).sum())[1:]:
        yield _gyro_in_words(turn), windows._replace(rates=windows.rates @ turn.T)
    for first, second in list(combinations(range(len(names)), 2))[:MOST_SWAPS]:
        order = np.arange(len(names))
        order[[first, second]] = second, first
        swapped = windows._replace(speeds=windows.speeds[..., order], slopes=windows.slopes[..., order])
        yield f"the speeds of {names[first]} and {names[second]} are swapped", swapped
    for slip, size in RATE_UNITS.items():
        yield slip, windows._replace(rates=windows.rates * size)
    for unit, size in (("ms", 1e-3), ("s", 1e3)):
        yield f"the times are in {unit}; give --unit time={unit}", windows._replace(times=windows.times * size)


def likely_slip(nominal: Body, windows: Windows, names: list[str], left: float) -> str | None:
    """`left` is the share of the motion that the fit does not explain."""
    windows, found = windows.pick(np.argsort(-windows.liveliness)[:MOST_WINDOWS]), []
    for slip, mended in _slips(windows, names):
        body = rough_body(nominal, mended)
        if (share := unexplained(body, mended)) < min(CLEARLY * left, MOST_UNEXPLAINED):
            reversed_wheels = int(((body.axes * nominal.axes).sum(axis=0) < 0).sum())
            found.append((share, reversed_wheels, slip))
    best = min((share for share, _, _ in found), default=0)
    equal = [(wheels, slip) for share, wheels, slip in found if share < 1.5 * best + 0.01]
    return min(equal, key=lambda each: each[0])[1] if equal else None


def _disagreement(times: Floats, rates: Floats, quaternions: Floats) -> float:
    """Between the turns that the attitude shows and those of the gyro, as a share of the latter."""
    turn_in_a_step = np.percentile(np.linalg.norm(rates, axis=1), 90) * usual_step(times)
    apart = int(np.clip(TURN_COMPARED / (turn_in_a_step + 1e-12), 1, len(times) // FEWEST_TURNS))
    by_gyro = np.diff(cumulative_trapezoid(rates, times, axis=0, initial=0)[::apart], axis=0)
    attitudes = Rotation.from_quat(quaternions[::apart])
    by_attitude = (attitudes[:-1].inv() * attitudes[1:]).as_rotvec()
    error, turn = np.percentile(np.linalg.norm([by_attitude - by_gyro, by_gyro], axis=-1), 75, axis=1)
    return float(error / turn) if turn else np.inf


def _other_conventions(quaternions: Floats, names: Sequence[str]) -> Iterator[tuple[str, Floats]]:
    for shift in (1, -1):
        moved = np.roll(names, shift)
        pairs = (f"{key}={name}" for key, name in zip(QUATERNIONS, moved, strict=True))
        options = " ".join(f"--column {shlex.quote(pair)}" for pair in pairs)
        slip = f"its scalar is '{moved[-1]}', so its columns are in another order than their names say; give {options}"
        yield slip, np.roll(quaternions, shift, axis=1)
    yield "it takes inertial vectors to the body's; change the sign of its x, y and z", inverse(quaternions)


def check_attitude(record: Telemetry) -> None:
    """Refuse a quaternion that follows the gyro only in another convention, or with the rates in another unit."""
    if record.quaternions is None:
        return
    whole = np.isfinite(record.rates).all(axis=1) & (np.linalg.norm(record.quaternions, axis=1) > 0.5)
    times, rates, quaternions = record.times[whole], record.rates[whole], record.quaternions[whole]
    if len(times) < FEWEST_TURNS or (as_read := _disagreement(times, rates, quaternions)) < AGREES:
        return
    conventions = [("", quaternions), *_other_conventions(quaternions, record.quaternion_names or QUATERNIONS)]
    trials = {
        ", and ".join(filter(None, [unit, convention])): _disagreement(times, rates * size, mended)
        for unit, size in {"": 1.0, **RATE_UNITS}.items()
        for convention, mended in conventions
    }
    slip = min(trials, key=trials.__getitem__)
    if trials[slip] < AGREES * min(as_read, 1):
        raise UserError(f"{record.name}: the quaternion follows the gyro only if {slip}")
