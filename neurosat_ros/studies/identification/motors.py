"""Fit each wheel's gain, friction, delay and lag, from its commands and its own momentum.

    J (W + g . w) grows by the integral of (gain motor - coulomb sign(W) - viscous W) dt

where the motor follows the command after the delay, with the lag as its time constant.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

from neurosat_ros.arrays import Floats
from neurosat_ros.spec.satellite import MAX_DELAY, Wheel
from neurosat_ros.studies.identification.cleaning import Cleaned, repeats, spread
from neurosat_ros.telemetry.measured import GAP, usual_step

KEYS = ("gain", "coulomb_friction", "viscous_friction", "delay", "lag")
SPAN = 0.3  # s over which the momentum's growth is taken
MOST_SPANS = 3000  # of a record
FEWEST_SPANS = 20
DEAD = 0.15  # of the nominal gain
SURE = 6.0  # standard deviations
# A figure is determined if its standard deviation is below a share of it, or of its natural size.
KNOWN_SHARE, KNOWN_SMALL = np.array([[0.1, 0.3, 0.3, 0.3, 0.3], [0.02, 0.04, 0.04, 0.1, 0.1]])
# A lag is a spread of delays. These are the means of equally likely slices of that spread, in time constants.
_TAILS = np.arange(16, 0, -1) / 16
_SLICES = -np.diff(np.append(_TAILS * (1 - np.log(_TAILS)), 0)) * 16


class MotorFit(NamedTuple):
    values: dict[str, tuple[float, float]]  # of the determined keys: the value and its standard deviation
    died: dict[int, float]  # by the record's number: the time (s) from which the wheel ignores its commands


class _Spans(NamedTuple):
    """Short stretches of one record, for one wheel."""

    times: Floats  # (samples,) s
    impulse: Floats  # (samples,) N m s, of all commands until then
    ends: Floats  # (spans, 2) s
    growth: Floats  # (spans,) N m s
    drags: Floats  # (spans, 2) the integrals of sign(W) and of W
    free: NDArray[np.bool_]  # (spans,) neither stuck at zero nor held at the speed limit

    def pick(self, which: NDArray[np.bool_]) -> "_Spans":
        return self._replace(**{key: getattr(self, key)[which] for key in ("ends", "growth", "drags", "free")})

    def asked(self, delay: float, lag: float) -> Floats:
        """(spans,) N m s that a motor of gain 1 would give."""
        impulses = np.interp(self.ends[..., None] - delay - lag * _SLICES, self.times, self.impulse).mean(axis=-1)
        return np.asarray(impulses[:, 1] - impulses[:, 0])

    def errors(self, values: Floats) -> Floats:
        return np.asarray(self.growth + self.drags @ values[1:3] - values[0] * self.asked(*values[3:]))


def _spans(cleaned: Cleaned, number: int, wheel: Wheel, axis: Floats) -> _Spans:
    record = cleaned.record
    assert record.torques is not None
    times, speeds, step = record.times, record.wheel_speeds[:, number], usual_step(record.times)
    command, steps = np.clip(record.torques[:-1, number], -wheel.max_torque, wheel.max_torque), np.diff(times)
    before, after, still = speeds[:-1], speeds[1:], 4 * cleaned.noise[3 + number]
    size = np.abs(before) + np.abs(after)
    broken = ~np.isfinite(command + size) | (steps > GAP * step)
    held = (np.minimum(np.abs(before), np.abs(after)) < still) & (size < 8 * still) | (size > 1.98 * wheel.max_speed)
    parts = [command, (before + after) / np.maximum(size, still), (before + after) / 2]
    sums = np.column_stack([*(np.where(broken, 0, part * steps) for part in parts), broken, held])
    sums = np.vstack([np.zeros(5), np.cumsum(sums, axis=0)])
    length = max(round(SPAN / step), 1)
    first = np.arange(0, len(times) - length, len(times) // MOST_SPANS + 1)
    momentum = wheel.inertia * (speeds + record.rates @ axis)
    growth, within = momentum[first + length] - momentum[first], sums[first + length] - sums[first]
    settled = sums[first + length, 3] == sums[np.maximum(first - length, 0), 3]  # earlier commands act in it too
    ends = np.column_stack([times[first], times[first + length]])
    return _Spans(times, sums[:, 0], ends, growth, within[:, 1:3], within[:, 4] == 0).pick(
        settled & np.isfinite(growth)
    )


def _death(spans: _Spans, wheel: Wheel, noise: float) -> float | None:
    """The time after which clear commands have no effect, to the end of the record."""
    asked = wheel.gain * spans.asked(wheel.delay, wheel.lag)
    given = spans.growth + spans.drags @ [wheel.coulomb_friction, wheel.viscous_friction]
    friction = max(wheel.breakaway_friction, wheel.coulomb_friction, 0.01 * wheel.max_torque)
    clear = np.abs(asked) > 3 * (noise + friction * np.diff(spans.ends)[:, 0])
    clear &= spans.free | (np.abs(spans.drags[:, 1]) < 0.5 * wheel.max_speed * np.diff(spans.ends)[:, 0])
    shares = given[clear] / asked[clear]
    # How much better "dead" than "alive" describes the spans from each one on.
    evidence = np.cumsum(np.where(np.abs(shares) < DEAD, 1, np.where(shares > 2 * DEAD, -3, 0))[::-1])[::-1]
    if not len(evidence) or evidence.max() < SURE or (evidence.min() < -SURE and evidence[-5:].min() < -SURE):
        return None
    return float(spans.ends[clear][len(evidence) - 1 - evidence[::-1].argmax(), 0])


def _solve(parts: list[_Spans], start: Floats, free: list[int], sizes: Floats, noise: float) -> tuple[Floats, Floats]:
    """The values and their standard deviations; those that are not free keep their start."""
    places = np.eye(len(KEYS))[free]
    fixed = start * (1 - places.sum(axis=0))

    def errors(shares: Floats) -> Floats:
        return np.concatenate([part.errors(fixed + shares @ places * sizes) for part in parts])

    shares, most = (start / sizes)[free] + 1e-3, ([np.inf, np.inf, np.inf, MAX_DELAY, MAX_DELAY] / sizes)[free]
    shares = np.minimum(shares, 0.99 * most)
    for _ in range(3):
        scale = max(spread(errors(shares)), noise)
        found = least_squares(
            lambda x, scale=scale: errors(x) / scale, shares, bounds=(0, most), loss="cauchy", f_scale=3, ftol=1e-4
        )
        shares = found.x
    alike = max(repeats(np.clip(found.fun, -3, 3)), 2)  # spans overlap
    covariance = np.linalg.inv(found.jac.T @ found.jac / alike + 1e-2 * np.eye(len(free)))
    return fixed + shares @ places * sizes, np.diag(covariance) ** 0.5 @ places * sizes


def _fit(parts: list[_Spans], wheel: Wheel, noise: float) -> dict[str, tuple[float, float]]:
    """The figure that is known worst goes back to nominal, until all that are left are determined."""
    step, nominal = usual_step(parts[0].times), np.array([getattr(wheel, key) for key in KEYS])
    sizes = np.array([1, 0.05 * wheel.max_torque, 0.05 * wheel.max_torque / wheel.max_speed, step, step])
    growth = np.concatenate([part.growth for part in parts])

    def agreement(delay: float) -> float:
        return float(growth @ np.concatenate([part.asked(delay, wheel.lag) for part in parts]))

    start, free = nominal.copy(), list(range(len(KEYS)))
    start[3] = max([wheel.delay, *np.linspace(0, min(max(10 * step, 0.5), MAX_DELAY), 21)], key=agreement)
    while free:
        values, sd = _solve(parts, start, free, sizes, noise)
        relative_sd = sd / np.maximum(KNOWN_SHARE * values, KNOWN_SMALL * sizes)
        if relative_sd.max() < 1:
            explained = np.percentile(np.abs(np.concatenate([part.errors(values) for part in parts])), 95)
            if explained > 0.7 * np.percentile(np.abs(growth), 95) or values[0] < DEAD * wheel.gain:
                break
            return {KEYS[place]: (float(values[place]), float(sd[place])) for place in free}
        # The delay can stand in for the lag.
        worst = 4 if 4 in free and relative_sd[3:].max() >= 1 else int(relative_sd.argmax())
        free.remove(worst)
        start = np.where(np.isin(np.arange(len(KEYS)), free), np.minimum(values, start + 10 * sizes), nominal)
    return {}


def fit_motor(records: Sequence[Cleaned], number: int, wheel: Wheel, axis: Floats) -> MotorFit:
    """A wheel that dies is fitted on the time before."""
    parts, died, noises = [], {}, []
    for index, cleaned in enumerate(records):
        if cleaned.record.torques is not None and len(cleaned.record.times) > FEWEST_SPANS:
            noises.append(2**0.5 * wheel.inertia * cleaned.noise[3 + number] + 1e-6 * SPAN * wheel.max_torque)
            spans = _spans(cleaned, number, wheel, axis)
            if (death := _death(spans, wheel, noises[-1])) is not None:
                died[index] = death
            parts.append(spans.pick(spans.free & (spans.ends[:, 1] < died.get(index, np.inf))))
    enough = sum(len(part.growth) for part in parts) >= FEWEST_SPANS
    return MotorFit(_fit(parts, wheel, min(noises)) if enough else {}, died)
