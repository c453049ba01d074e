"""Find the modes in a log that rings, and how late its gyro is.

With L the momentum that is not in the wheels, and W, z and p the frequency, damping and shape of a mode of the free
satellite, the gyro reads, a delay later,

    w = inverse(I) L + sum p p' s^2 / (s^2 + 2 z W s + W^2) L

L follows from the wheel speeds, so this predicts the rates, and the prediction is fitted to them (output error). What
enters linearly is solved for at each trial: inverse(I), and in each stretch a slow drift and the modes' first state.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import permutations
from typing import NamedTuple

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.interpolate import CubicSpline
from scipy.linalg import eigh
from scipy.ndimage import median_filter, uniform_filter1d
from scipy.optimize import least_squares
from scipy.signal import find_peaks, lfilter

from neurosat_ros.arrays import Floats, cross
from neurosat_ros.physics.quaternions import unit
from neurosat_ros.spec.structure import StructuralMode
from neurosat_ros.studies.identification.cleaning import Cleaned, clean, repeats
from neurosat_ros.studies.identification.momentum import Body
from neurosat_ros.telemetry.measured import GAP, usual_step

MOST_MODES = 2
FINEST_STEP = 0.02  # s; a faster log is averaged, so modes are found up to about 20 Hz
LONGEST = 40.0  # s in a stretch, over which outside torques are still a smooth drift
FEWEST_POINTS, USUAL_POINTS = 40, 400  # in a stretch; a slow log's lasts longer to have the latter
MOST_POINTS = 5000  # the liveliest stretches are fitted
DRIFT_TERMS = 4  # of a polynomial
SUBSTEPS = 4  # between two samples, at which the momentum drives the modes
ALIASES = 50  # on each side of a frequency, that are summed
EDGE = 2  # points at each end of a stretch that are not compared, as a delay reaches beyond it
FEWEST_CYCLES = 3.0  # in a stretch; anything slower is a drift
FASTEST = 0.45  # of the sampling rate
PEAK = 4.0  # of the power around it in the errors' spectrum, which noise alone seldom reaches
PEAKS_TRIED = 3
FIRST_DAMPING, FIRST_SHARE = 0.04, 0.1  # a broad resonance draws the fit in from further away
MOST_DAMPING = 0.2  # beyond it nothing rings, and any lag would pass for a mode
LEAST_SHARE, MOST_SHARE = 0.005, 0.9  # of the inertia
ALIKE = 0.8  # the ratio of two modes' frequencies, and the cosine between their shapes
AMONG_ALIASES = 0.3  # of the sampling rate; above it fall the harmonics of a loop that rings at full torque
MOST_LEFT_BY_TWINS = 0.5  # of the squared errors; one mode that is split in two also explains a little more
PATCH = 0.1  # of a like mode's strength; a weaker one only patches that one's errors
MOST_FROM_TACHOMETERS = 0.8  # of the errors' variance; ringing makes their noise seem larger than it is
LEAST_DELAY_GAIN = 1.2  # by which a delay must divide the squared errors; feedback of the gyro's noise gives far less
SPLINE_LOSS = 0.24  # of the variance of white noise, midway between two samples
SIGNIFICANT = 80.0  # fall in chi squared; the best of some hundred frequencies gains 25 from noise alone
LEAST_DRIVEN = 0.25  # of what a mode explains must be its answer to the wheels, unless that halves the errors


class FreeMode(NamedTuple):
    frequency: float  # rad/s
    damping: float
    shape: Floats  # (3,) 1 / (sqrt(kg) m)

    @property
    def pole(self) -> complex:
        return self.frequency * complex(-self.damping, (1 - self.damping**2) ** 0.5)


class Ringing(NamedTuple):
    modes: tuple[FreeMode, ...]
    delay: float  # s, of the rates after the wheel speeds, beyond the gyro's stated lag
    step: float  # s between the samples that were fitted


class Stretch(NamedTuple):
    """Samples at even steps."""

    record: int
    times: Floats  # (points,) s
    rates: Floats  # (points, 3) rad/s
    momentum: Floats  # (points, 3) N m s: L, but for a constant
    read: Floats  # (points,) 0 where a reading was missing
    noise: Floats  # (3 + wheels,) rad/s, of the rates and the wheel speeds


def _stretches(records: Sequence[Cleaned], body: Body) -> Iterator[Stretch]:
    step = max(FINEST_STEP, *(usual_step(each.record.times) for each in records))
    for number, each in enumerate(records):
        rows = np.column_stack([each.record.times, each.record.rates, each.record.wheel_speeds])
        rows = rows[np.isfinite(rows).all(axis=1)]
        own_step = usual_step(rows[:, 0])
        for run in np.split(rows, np.flatnonzero(np.diff(rows[:, 0]) > GAP * own_step) + 1):
            if len(run) * own_step < FEWEST_POINTS * step:
                continue
            times = np.arange(run[0, 0], run[-1, 0] + step / 100, step)
            block = 2 * int(step / own_step / 2) + 1
            averaged = uniform_filter1d(run[:, 1:], block, axis=0, mode="nearest")
            rates, speeds = np.split(CubicSpline(run[:, 0], averaged)(times), [3], axis=1)
            stored = speeds @ (body.axes * body.rotors).T
            turning = rates - body.bias
            loss = cross(turning, turning @ body.inertia + stored) + body.drag * turning
            lost = cumulative_trapezoid(loss, dx=step, axis=0, initial=0)
            momentum = -(stored + lost) @ body.free @ body.free.T
            spacing = np.diff(run[:, 0])[np.searchsorted(run[1:-1, 0], times + step / 100)]
            read = (spacing < 1.5 * step).astype(float)
            count = np.ceil(len(times) / max(LONGEST / step, USUAL_POINTS))
            for part in np.array_split(np.arange(len(times)), count):
                yield Stretch(number, times[part], rates[part], momentum[part], read[part], each.noise / block**0.5)


def _first_order(pole: complex, values: Floats, step: float) -> Floats:
    """x' = pole x + u along axis 1, exact for a u that runs in lines from value to value."""
    growth = np.expm1(pole * step) / pole
    newest = (growth - step) / (pole * step)
    return np.asarray(lfilter([newest, growth - newest], [1, -np.exp(pole * step)], values, axis=1))


class _Explained(NamedTuple):
    errors: Floats  # (stretches, points, 3) rad/s; zero where nothing is compared
    flexing: Floats  # (stretches, points, 3) rad/s: the modes' part of the rates


class _Problem:
    """Stretches side by side, the shorter ones padded."""

    def __init__(self, stretches: Sequence[Stretch], body: Body, lag: float) -> None:
        points = max(len(each.times) for each in stretches)
        self.step = float(stretches[0].times[1] - stretches[0].times[0])
        self.times = self.step * np.arange(points)
        self._lag, self._inertia = lag, body.inertia
        noise = np.median([each.noise for each in stretches], axis=0)
        self._momentum_noise = body.axes * body.rotors * noise[3:]  # (3, wheels) N m s
        padded = [np.minimum(np.arange(points), len(each.times) - 1) for each in stretches]
        self._rates = np.array([each.rates[rows] for each, rows in zip(stretches, padded, strict=True)])
        momentum = np.array([each.momentum[rows] for each, rows in zip(stretches, padded, strict=True)])
        self._momentum = CubicSpline(self.times, momentum - momentum[:, :1], axis=1)
        edge = min(EDGE + round(abs(body.skew) / self.step), FEWEST_POINTS // 3)
        compared = [np.pad(each.read[edge:-edge], (edge, points - len(each.read) + edge)) for each in stretches]
        self._compared = np.array(compared)[..., None]
        powers = np.polynomial.legendre.legvander(np.linspace(-1, 1, points), DRIFT_TERMS - 1)
        self._drifts = np.linalg.qr(powers * self._compared)[0]

    def _less_drift(self, signals: Floats) -> Floats:
        signals = signals * self._compared
        return np.asarray(signals - self._drifts @ (self._drifts.swapaxes(1, 2) @ signals))

    def _sensed_momentum(self, delay: float) -> Floats:
        """At the substeps, as late and as smooth as the gyro makes the rates."""
        step = self.step / SUBSTEPS
        momentum = self._momentum(np.clip(step * np.arange(SUBSTEPS * len(self.times)) - delay, 0, self.times[-1]))
        return _first_order(-1 / self._lag, momentum, step) / self._lag if self._lag else np.asarray(momentum)

    def explain(self, ringing: Ringing, driven: int = MOST_MODES) -> _Explained:
        """Only the first `driven` modes answer to the wheels. Any other just rings down."""
        momentum, (count, points, _) = self._sensed_momentum(ringing.delay), self._rates.shape
        forced, decays = np.zeros_like(self._rates), []
        for n, mode in enumerate(ringing.modes):
            load, pole = momentum @ mode.shape, mode.pole
            response = load + (pole**2 / pole.imag * _first_order(pole, load, self.step / SUBSTEPS)).imag
            forced += (n < driven) * response[:, ::SUBSTEPS, None] * mode.shape
            decay = np.exp(pole * self.times)[:, None] * mode.shape / np.linalg.norm(mode.shape)
            decays += [decay.real, decay.imag]
        rigid = self._less_drift(momentum[:, ::SUBSTEPS])[:, :, None, :, None] * np.eye(3)[:, None, :]
        left = self._less_drift(self._rates - forced)
        columns = np.concatenate([rigid.reshape(count, 3 * points, 9), left.reshape(count, -1, 1)], axis=-1)
        free = np.stack(decays, axis=-1) if decays else np.zeros((points, 3, 0))
        compared = self._less_drift(free.reshape(1, points, -1)).reshape(count, 3 * points, len(decays))
        states = np.linalg.pinv(compared.swapaxes(1, 2) @ compared, 1e-10) @ (compared.swapaxes(1, 2) @ columns)
        columns = (columns - compared @ states).reshape(-1, 10)
        products = columns.T @ columns
        weights = np.append(-np.linalg.lstsq(products[:9, :9], products[:9, 9], rcond=1e-12)[0], 1)
        flexing = forced + np.einsum("tak,sk->sta", free, states @ weights)
        return _Explained((columns @ weights).reshape(left.shape), flexing)

    def _from_tachometers(self, ringing: Ringing) -> float:
        """The variance that their noise leaves in the errors. It drives the modes too."""
        direct = np.linalg.solve(self._inertia, self._momentum_noise)
        variance = np.sum(direct**2) * (1 - SPLINE_LOSS * np.sin(np.pi * ringing.delay / self.step) ** 2)
        for mode in ringing.modes:
            gain = np.outer(mode.shape, mode.shape @ self._momentum_noise)
            decay = -mode.pole.real + 3 / self.times[-1]  # a stretch's first state takes up what lasts longer
            variance += np.sum(gain**2) * mode.frequency**2 * self.step / (4 * decay)
        return float(variance)

    def scatter_near(self, fitted: Ringing) -> Callable[[Ringing], float]:
        """The size that the errors are expected to have. Unless they are taken over it, weak modes seem to fit best."""
        observed = self.cost(fitted) / self._compared.sum() + 1e-30
        driven = min(self._from_tachometers(fitted), MOST_FROM_TACHOMETERS * observed)
        trusted = driven / self._from_tachometers(fitted)
        return lambda ringing: (observed - driven + trusted * self._from_tachometers(ringing)) ** 0.5

    def cost(self, ringing: Ringing, driven: int = MOST_MODES) -> float:
        return float(np.sum(self.explain(ringing, driven).errors ** 2))

    @property
    def band(self) -> tuple[float, float]:
        """rad/s"""
        return 2 * np.pi * FEWEST_CYCLES / self.times[-1], 2 * np.pi * FASTEST / self.step

    def refine(self, start: Ringing, scatter: Callable[[Ringing], float] = lambda _: 1.0) -> Ringing:
        size = (np.trace(self._inertia) / 3) ** -0.5  # of a shape that doubles the response

        def unpacked(vector: Floats) -> Ringing:
            modes = (FreeMode(np.exp(row[0]), row[1], size * row[2:]) for row in vector[1:].reshape(-1, 5))
            return Ringing(tuple(modes), start.delay + self.step * (vector[0] - 1), self.step)

        first = np.hstack([1.0, *([np.log(x.frequency), x.damping, *x.shape / size] for x in start.modes)])
        slowest, fastest = np.log(self.band) + np.array([-0.1, 0.1])
        low = [1 - EDGE, *[slowest, 0, -np.inf, -np.inf, -np.inf] * len(start.modes)]
        high = [1 + EDGE, *[fastest, 2 * MOST_DAMPING, np.inf, np.inf, np.inf] * len(start.modes)]
        scale = self.cost(start) ** 0.5 / scatter(start) + 1e-30

        def residuals(vector: Floats) -> Floats:
            trial = unpacked(vector)
            return self.explain(trial).errors.ravel() / (scale * scatter(trial))

        found = least_squares(
            residuals,
            first,
            bounds=(low, high),
            x_scale="jac",
            ftol=1e-3,
            max_nfev=30,
        )
        return unpacked(found.x)

    def peaks(self, ringing: Ringing) -> Iterator[tuple[float, Floats]]:
        """The frequencies that stand out in the errors, the strongest first, each with its direction."""
        padding = 4  # so that a peak is placed to a quarter of the resolution
        tapered = self.explain(ringing).errors * np.hanning(len(self.times))[:, None] ** 0.5
        spectra = np.fft.rfft(tapered, padding * len(self.times), axis=1)
        frequencies = 2 * np.pi * np.fft.rfftfreq(padding * len(self.times), self.step)
        power = np.sum(np.abs(spectra) ** 2, axis=(0, 2))
        around = median_filter(power, len(power) // 4, mode="mirror")
        places = find_peaks(power, PEAK * around, distance=3 * padding)[0]
        places = places[(self.band[0] < frequencies[places]) & (frequencies[places] < self.band[1])]
        for place in places[np.argsort(-power[places])[:PEAKS_TRIED]]:
            at_peak = spectra[:, place]
            yield frequencies[place], np.linalg.eigh((at_peak.conj().T @ at_peak).real)[1][:, -1]


def _liveliest(stretches: list[Stretch]) -> list[Stretch]:
    ranked = sorted(stretches, key=lambda each: -np.linalg.norm(np.diff(each.rates, axis=0)))
    return ranked[: max(MOST_POINTS // max(len(each.times) for each in stretches), 1)]


def _patches(mode: FreeMode, other: FreeMode, step: float, left: float) -> bool:
    """Whether it may only stand for the other's errors, which lie along its shape: near it, or among the aliases.

    `left` is the share of one mode's squared errors that the two leave.
    """
    near = ALIKE < mode.frequency / other.frequency < 1 / ALIKE
    weak = left > MOST_LEFT_BY_TWINS or mode.shape @ mode.shape < PATCH * other.shape @ other.shape
    aliased = mode.frequency > max(other.frequency, math.tau * AMONG_ALIASES / step)
    return bool(abs(unit(mode.shape) @ unit(other.shape)) > ALIKE and ((near and weak) or aliased))


def _is_real(problem: _Problem, ringing: Ringing, before: float, inertia: Floats) -> bool:
    """Of the last mode. A vibration from outside rings too, but the wheels do not drive it."""
    plausible = all(
        mode.damping < MOST_DAMPING
        and problem.band[0] < mode.frequency < problem.band[1]
        and LEAST_SHARE < 1 - 1 / (1 + mode.shape @ inertia @ mode.shape) < MOST_SHARE
        for mode in ringing.modes
    )
    residuals = problem.explain(ringing).errors
    cost = np.sum(residuals**2)
    if any(_patches(*pair, problem.step, cost / before) for pair in permutations(ringing.modes, 2)):
        return False
    variance = cost / np.count_nonzero(residuals) * repeats(residuals.swapaxes(1, 2))
    undriven = problem.cost(ringing, driven=len(ringing.modes) - 1)
    gain = before - cost
    return bool(plausible and gain > SIGNIFICANT * variance and undriven - cost > min(LEAST_DRIVEN * gain, cost))


def find_ringing(records: Sequence[Cleaned], body: Body, lag: float, known: Ringing | None = None) -> Ringing | None:
    """None if there is neither a mode nor a delay.

    `body` need only be rough. `lag` is the time constant of the gyro's filter, and `known` an earlier result.
    """
    if not (stretches := list(_stretches(records, body))):
        return None
    problem = _Problem(_liveliest(stretches), body, lag)
    best = problem.refine(known or Ringing((), -body.skew, problem.step))
    for _ in range(MOST_MODES - len(best.modes)):
        before = problem.cost(best)
        trials = []
        for frequency, direction in problem.peaks(best):
            mode = FreeMode(
                frequency, FIRST_DAMPING, direction * (FIRST_SHARE / (direction @ body.inertia @ direction)) ** 0.5
            )
            trials.append(problem.refine(best._replace(modes=(*best.modes, mode))))
        if not (real := [trial for trial in trials if _is_real(problem, trial, before, body.inertia)]):
            break
        best = min(real, key=problem.cost)
    scatter = problem.scatter_near(best)
    best = problem.refine(best, scatter)
    prompt_cost, cost = (problem.cost(each) / scatter(each) ** 2 for each in (best._replace(delay=0.0), best))
    return best if best.modes or prompt_cost > LEAST_DELAY_GAIN * cost else None


def without_ringing(records: Sequence[Cleaned], body: Body, lag: float, ringing: Ringing) -> list[Cleaned]:
    """As a rigid body would have turned. Rates are left out where a stretch is too short to tell."""
    if not ringing.modes:
        return list(records)
    flexing = [np.full_like(each.record.rates, np.nan) for each in records]
    if stretches := list(_stretches(records, body)) if records else []:
        problem = _Problem(stretches, body, lag)
        for stretch, own in zip(stretches, problem.explain(ringing).flexing, strict=True):
            times, margin = records[stretch.record].record.times, problem.step / 2
            within = (stretch.times[0] - margin <= times) & (times <= stretch.times[-1] + margin)
            flexing[stretch.record][within] = CubicSpline(stretch.times, own[: len(stretch.times)])(times[within])
    rigid = [replace(each.record, rates=each.record.rates - own) for each, own in zip(records, flexing, strict=True)]
    return [
        each._replace(record=record, noise=clean(record).noise) for each, record in zip(records, rigid, strict=True)
    ]


def _drive_ratio(frequency: float, step: float, delay: float, lag: float) -> float:
    """How hard wheels drive a mode, over how hard a spline through their samples does. It is 1 for a slow mode.

    Their torque is taken to be held from sample to sample, and then to have this delay and lag.
    """
    aliases = frequency + 2 * np.pi / step * np.arange(-ALIASES, ALIASES + 1)
    momentum = np.exp(-1j * aliases * delay) / (1 + 1j * aliases * lag) / aliases**2
    spline = aliases**-4
    return float(abs(momentum[ALIASES] / momentum.sum()) / (spline[ALIASES] / spline.sum()))


def held_modes(ringing: Ringing, inertia: Floats, wheel_delay: float, wheel_lag: float) -> list[StructuralMode]:
    """With the hub held, as a satellite file has them; the one with the largest share first.

    In the free modes' coordinates the appendages' mass matrix is 1 + P' I P, and their stiffness is diagonal.
    """
    frequencies, dampings, shapes = map(np.array, zip(*ringing.modes, strict=True))
    shapes /= np.sqrt([[_drive_ratio(frequency, ringing.step, wheel_delay, wheel_lag)] for frequency in frequencies])
    squares, vectors = eigh(np.diag(frequencies**2), np.eye(len(shapes)) + shapes @ inertia @ shapes.T)
    couplings = (inertia @ shapes.T @ vectors).T
    couplings *= np.sign([coupling[np.abs(coupling).argmax()] for coupling in couplings])[:, None]
    held = np.sqrt(squares)
    ratios = (dampings * frequencies) @ vectors**2 / held
    shares = np.sum(couplings * np.linalg.solve(inertia, couplings.T).T, axis=1)
    return [
        StructuralMode.model_validate(
            {"frequency": held[n] / math.tau, "damping": ratios[n], "coupling": couplings[n].tolist()}
        )
        for n in np.argsort(-shares)
    ]
