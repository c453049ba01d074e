"""Tell bending and the gyro's lag from the satellite's mean rate, with an extended Kalman filter for each axis.

With a the change of rate that the wheels and known torques would give a rigid body, and Da its own change:

    reading        = mean rate + bending - lag a - long_lag (a, smoothed)
    next mean rate = mean rate + lightness a + gyroscopic + load
    next bending   = recurrence bending - ENERGY_KEPT (last bending) + drive Da + late_drive (last Da)

The last line is one lightly damped mode, whose `recurrence` is about twice the cosine of its frequency. It is learnt as
it acts from sample to sample, so a mode above half the loop's rate can be followed too. A file's modes and
gyro filter give the first values. Further modes count as noise on the bending.

A law uses this filter where the file says so, or once it has predicted the gyro clearly better than a rigid body does.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, any_of, clip, dot, times
from neurosat_ros.control.estimation import kalman
from neurosat_ros.control.estimation.estimator import LOAD, LOAD_DEVIATION, Expectation
from neurosat_ros.control.estimation.noise import FINEST
from neurosat_ros.control.estimation.oscillation import HARMLESS, Finding, renew, start_finding
from neurosat_ros.control.model import Model

ENERGY_KEPT = 0.99  # by a mode, a period
LAG_KEPT = 0.55  # by the smoothed change of rate, a period
FELT_LATENCY = 0.25  # periods: a gyro that the file says is later than this is always corrected
HELD_PHASE = 1.0  # rad that a mode turns in the loop's latency: feedback can hold the hub against a slower one

# The priors. Standard deviations are in a model's units.
UNSTATED_RECURRENCE = 0.5  # 1.3 rad a period, amid the frequencies that make a loop ring
FREQUENCY_DEVIATION = 0.15  # of a stated frequency
LIGHTNESS_DEVIATION = 0.15
DRIVE_DEVIATION = 0.25
LAG_DEVIATION, STATED_LAG_DEVIATION = 0.33, 0.13

# Variances a period, as multiples of what each name says. The excess is the innovations' power beyond the noise.
BENDING_BY_NOISE, BENDING_BY_EXCESS, BENDING_BY_JERK = 4e-3, 0.2, 3e-3
RATE_BY_NOISE, RATE_BY_EXCESS, RATE_BY_PUSH, RATE_BY_TURNING = 5e-3, 0.016, 1e-4, 0.01
LOAD_BY_NOISE, LOAD_BY_EXCESS = 5e-4, 1e-3
RECURRENCE_WALK, COEFFICIENT_WALK = 1e-4, 1e-6  # of 1, until the variance is that of
WIDEST = 0.2  # this standard deviation

POWER_SMOOTHING = 0.12  # a period, of the innovations' power
NOISE_SHARE = 0.4  # of that power may be noise; the main filter's figure for it is too high while the body swings
EXCITED = 36.0  # times the noise's variance: from less motion, the loop's answer to noise would be learnt as a mode

# The evidence is a sum of log-likelihood ratios, as in a CUSUM test.
EVIDENCE_FLOOR = 2.0  # times the noise's variance is added to both squared misses, so that luck counts for little
EVIDENCE_MARGIN = 0.15  # is taken off a period, so that a rigid body's stays at zero
CONVINCING = 8.0  # enough to use this filter, which costs a rigid body little
CERTAIN, MOST_EVIDENCE = 20.0, 24.0  # enough to back off, which slows the attitude loop severalfold


class States(NamedTuple):
    """The filter's state vector, for each axis."""

    reading: Array
    bending: Array
    last_bending: Array
    load: Array
    lightness: Array
    recurrence: Array
    drive: Array
    late_drive: Array
    lag: Array
    long_lag: Array


_PLACES = States(*range(len(States._fields)))
_IS_COEFFICIENT = 1.0 * (np.array(_PLACES) >= _PLACES.recurrence)
_WALKS = np.array(States(0, 0, 0, 0, COEFFICIENT_WALK, RECURRENCE_WALK, *[COEFFICIENT_WALK] * 4))
# What can be. The recurrence stops at 0.17 rad a period: a slower swing is a load, which the main filter follows.
_LOWEST = np.array(States(-1e9, -1e3, -1e3, LOAD[0], 0.3, -1.985, -3.0, -3.0, -0.5, -0.5))
_HIGHEST = np.array(States(1e9, 1e3, 1e3, LOAD[1], 3.0, 1.96, 3.0, 3.0, 1.5, 4.0))


class Bending(NamedTuple):
    mean: Array  # (3, states)
    covariance: Array  # (3, packed)
    push: Array  # (3,) a, of the last period
    jerk: Array  # (3,) Da
    smoothed_push: Array  # (3,)
    power: Array  # (3,) the recent mean square of the innovation
    evidence: Array  # (3,) that the body is not rigid, or that the gyro is late
    found: Finding  # the evidence has been convincing
    felt: Finding  # it has been certain, of a motion that was not harmless, where the file states no modes

    @property
    def states(self) -> States:
        return _split(self.mean)

    @property
    def variances(self) -> States:
        return _split(kalman.variances(self.covariance))

    @property
    def cosine(self) -> Array:
        """(3,): of the mode's frequency."""
        return self.states.recurrence / (2 * ENERGY_KEPT**0.5)

    @property
    def unseen(self) -> Array:
        """(3,): the part of the mean rate that the gyro has yet to show."""
        return self.states.lag * self.push + self.states.long_lag * self.smoothed_push


def _split(vector: Array) -> States:
    return States(*(vector[..., n] for n in _PLACES))


def _join(states: States, zero: Array) -> Array:
    return np.stack([each + zero for each in states], axis=-1)


def start_bending(model: Model, rate: Array, noise: Array) -> Bending:
    """From the file and the first reading, whose variance is `noise`."""
    zero, stated = 0 * rate, model.structure
    frequency, known = stated.frequency + FINEST, stated.residue > 0
    drive = stated.residue * np.sin(frequency) / frequency
    lag = 1 - np.exp(-stated.gyro_latency)
    mean = States(
        reading=rate,
        bending=0.0,
        last_bending=0.0,
        load=0.0,
        lightness=1.0,
        recurrence=np.where(known, 2 * ENERGY_KEPT**0.5 * np.cos(frequency), UNSTATED_RECURRENCE),
        drive=drive * (1 - lag),
        late_drive=drive * lag,
        lag=lag,
        long_lag=stated.gyro_latency - lag,
    )
    by_frequency = np.minimum(2 * FREQUENCY_DEVIATION * frequency * np.minimum(frequency, 1.0), 1.0)
    lag_deviation = np.where(stated.gyro_latency > 0, STATED_LAG_DEVIATION, LAG_DEVIATION)
    deviations = States(
        reading=np.sqrt(noise),
        bending=0.0,
        last_bending=0.0,
        load=LOAD_DEVIATION,
        lightness=LIGHTNESS_DEVIATION,
        recurrence=np.where(known, by_frequency, 1.0),
        drive=DRIVE_DEVIATION,
        late_drive=DRIVE_DEVIATION / 2,
        lag=lag_deviation,
        long_lag=lag_deviation,
    )
    covariance = kalman.pack(np.eye(len(mean)) * _join(deviations, zero)[..., None] ** 2)
    return Bending(
        mean=_join(mean, zero),
        covariance=covariance,
        push=zero,
        jerk=zero,
        smoothed_push=zero,
        power=noise,
        evidence=zero,
        found=start_finding(rate),
        felt=start_finding(rate),
    )


def in_use(model: Model, bending: Bending) -> Array:
    """A flag."""
    return bending.found.holds | (model.structure.shaping > 0) | (model.structure.gyro_latency > FELT_LATENCY)


def _predict(last: Bending, motion: Expectation) -> Bending:
    x, jerk = last.states, motion.rate - last.push
    smoothed_jerk = (1 - LAG_KEPT) * (last.push - last.smoothed_push)

    def step(old: States, more_bending: Array, fitted: Callable[[Array], Array]) -> States:
        """Linear in `old`, which holds the states or the rows of a matrix. `fitted` gives an array their shape."""
        swing = fitted(x.recurrence) * old.bending - ENERGY_KEPT * old.last_bending + more_bending
        bending = swing + old.drive * fitted(jerk) + old.late_drive * fitted(last.jerk)
        rigid = old.lightness * fitted(motion.rate) + old.load
        unseen = old.lag * fitted(jerk) + old.long_lag * fitted(smoothed_jerk)
        reading = old.reading + rigid - unseen + (bending - old.bending)
        return old._replace(reading=reading, bending=bending, last_bending=old.bending)

    def transition(matrix: Array) -> Array:
        rows = _split(matrix)
        return np.stack(step(rows, rows.recurrence * x.bending[..., None], lambda each: each[..., None]), axis=-1)

    mean = step(x._replace(reading=x.reading + motion.turning), 0.0, lambda each: each)
    return last._replace(
        mean=np.stack(mean, axis=-1),
        covariance=kalman.propagate(last.covariance, transition),
        push=motion.rate,
        jerk=jerk,
        smoothed_push=last.smoothed_push + smoothed_jerk,
    )


def _with_process_noise(predicted: Bending, motion: Expectation, noise: Array) -> Array:
    """The covariance. Push and jerk about every axis count, since a mode need not lie along one."""
    excess = np.maximum(predicted.power - noise, 0.0)
    push, jerk = (dot(each, each)[..., None] for each in (predicted.push, predicted.jerk))
    on_bending = BENDING_BY_NOISE * noise + BENDING_BY_EXCESS * excess + BENDING_BY_JERK * jerk
    on_rate = RATE_BY_NOISE * noise + RATE_BY_EXCESS * excess + RATE_BY_PUSH * push
    on_reading = on_bending + on_rate + RATE_BY_TURNING * motion.turning**2
    covariance = kalman.add_leading(predicted.covariance, np.stack([on_reading, on_bending, on_bending], axis=-1))

    walks = _split(_WALKS * (kalman.variances(covariance) < WIDEST**2))
    walks = walks._replace(load=LOAD_BY_NOISE * noise + LOAD_BY_EXCESS * excess)
    return kalman.add_variances(covariance, np.stack(walks, axis=-1), np.array(_PLACES))


def _weigh(
    model: Model, last: Bending, predicted: Bending, miss: Array, rigid_miss: Array, noise: Array, sticking: Array
) -> Bending:
    """Compare this filter's `miss` with what it would be for a rigid body, and with the main filter's."""
    used = in_use(model, predicted)
    # Only changes count. A steady lag or bending is no evidence, as the mean rate could as well be off.
    lagged = predicted.unseen - last.unseen
    explained = predicted.states.bending - last.states.bending - np.where(used, 0.0, lagged)
    otherwise = (miss + explained) ** 2
    otherwise = np.where(used, otherwise, np.minimum(otherwise, rigid_miss**2))
    ratio = (otherwise + EVIDENCE_FLOOR * noise) / (miss**2 + EVIDENCE_FLOOR * noise)
    gained = np.minimum(np.log(ratio), (1 - sticking) * np.log(ratio))  # a wheel that sticks can pass for a mode
    evidence = clip(predicted.evidence + gained - EVIDENCE_MARGIN, 0.0, MOST_EVIDENCE)
    felt = any_of((evidence > CERTAIN) & (np.abs(explained) > HARMLESS)) & (model.structure.shaping == 0)
    return predicted._replace(
        power=predicted.power + POWER_SMOOTHING * (miss**2 - predicted.power),
        evidence=evidence,
        found=renew(predicted.found, any_of(evidence > CONVINCING)),
        felt=renew(predicted.felt, felt),
    )


def update_bending(
    model: Model,
    last: Bending,
    motion: Expectation,
    rate: Array,
    rigid_rate: Array,
    gyro_noise: Array,
    wheel_noise: Array,
) -> Bending:
    """Take in the gyro's `rate`. The main filter gives the rest: what it expected, and two variances of rate."""
    noise = wheel_noise + clip(NOISE_SHARE * last.power - wheel_noise, model.gyro_noise**2 + FINEST**2, gyro_noise)
    predicted = _predict(last, motion)
    x = predicted.states
    excitation = x.bending**2 + x.last_bending**2 + predicted.jerk**2 + last.power
    frozen = (EXCITED * noise / (EXCITED * noise + excitation))[..., None] * _IS_COEFFICIENT
    covariance = _with_process_noise(predicted, motion, noise)
    measured = np.array([_PLACES.reading])
    mean, covariance = kalman.update(predicted.mean, covariance, measured, rate[..., None], noise[..., None], frozen)
    sticking = clip(times(model.effect**2, motion.near_zero) / ((model.effect**2).max(axis=-1) + FINEST), 0.0, 1.0)
    weighed = _weigh(model, last, predicted, rate - x.reading, rate - rigid_rate, noise, sticking)
    return weighed._replace(mean=clip(mean, _LOWEST, _HIGHEST), covariance=covariance)


def rigid_reading(model: Model, bending: Bending, rate: Array, latency: Array) -> Array:
    """What a prompt gyro would read without the bending. A mode that feedback can hold the hub against is left in."""
    phase_squared = 2 * (1 - bending.cosine) * ((1 + latency) / HELD_PHASE) ** 2
    out_of_reach = phase_squared**2 / (1 + phase_squared**2)
    return np.where(in_use(model, bending), rate - out_of_reach * bending.states.bending + bending.unseen, rate)
