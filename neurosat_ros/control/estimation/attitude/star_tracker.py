"""The update by a star tracker, which measures a itself. With P the covariance and R the tracker's:

    S = P_aa + R        error = P_.a S^-1 miss

A reading that is k periods old is carried to the present by the gyro, and then measures a + k b.

The file's noises are the least that is assumed, and what exceeds them is learnt in flight: the tracker's from the size
of the innovations, and the gyro's from how much each innovation resembles the one before.
"""

import math
from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, choose, clip, dot, solve, times
from neurosat_ros.control.estimation.attitude.belief import (
    ANGLES,
    LEARNING,
    Belief,
    diagonal,
    moved,
    transformed,
    transposed,
    with_new_attitude,
    with_rows,
)
from neurosat_ros.control.estimation.attitude.gyro import GyroModel, GyroState
from neurosat_ros.control.estimation.kalman import pack
from neurosat_ros.errors import UserError
from neurosat_ros.physics.quaternions import between, turned
from neurosat_ros.spec.attitude_sensors import StarTracker

LEAST_NOISE = 2e-7  # rad; what single precision resolves of a quaternion
WILD = 36.0  # normalised square of an innovation that noise gives once in ten million readings
WHITE = 0.03  # correlation of successive innovations that is put down to chance
LONGEST_DELAY = 100  # periods, for each of which a gyro's reading is kept


class TrackerModel(NamedTuple):
    noise: Array  # (1,) rad^2, as stated: the mean over the axes
    shape: Array  # (3,) each axis's variance over that mean
    first_noise: Array  # (1,) rad^2, assumed until it is learnt
    delay_weights: Array | None  # (samples,) periods for which each past rate counts in the delay, newest first

    @classmethod
    def of(cls, tracker: StarTracker, period: float, guess: float) -> "TrackerModel":
        """`guess` is the noise to start from, rad, if the file states none."""
        variances = np.maximum(tracker.noises, max(LEAST_NOISE, 1e-3 * max(tracker.noises))) ** 2
        mean = variances.mean(keepdims=True)
        return cls(
            noise=mean,
            shape=variances / mean,
            first_noise=mean if any(tracker.noises) else np.array([guess**2]),
            delay_weights=_delay_weights(tracker.delay / period) if tracker.delay else None,
        )


def _delay_weights(periods: float) -> Array:
    """Of the integral, back over so many periods, of straight lines between the samples."""
    if periods > LONGEST_DELAY:
        raise UserError(f"star_tracker.delay: is more than the limit of {LONGEST_DELAY} control periods")
    spans = np.clip(periods - np.arange(math.ceil(periods - 1e-9) or 1), 0, 1)
    return np.append(spans - spans**2 / 2, 0) + np.append(0, spans**2 / 2)


class TrackerState(NamedTuple):
    noise: Array  # (1,) rad^2, as learnt
    innovation: Array  # (3,) the last, in standard deviations
    rejected: Array  # (1,) the flag that the last reading was too far off to believe
    readings: Array  # (1,) so far, counted up to 1 / LEARNING
    rates: Array | None  # (samples, 3) rad/s, the gyro's over the delay, newest first


def start_tracker(model: TrackerModel, zero: Array) -> TrackerState:
    """`zero` is (batch, 1)."""
    weights = model.delay_weights
    return TrackerState(
        noise=zero + model.first_noise,
        innovation=zero + np.zeros(3),
        rejected=zero > 0,
        readings=zero,
        rates=None if weights is None else zero[..., None] + np.zeros((weights.shape[-1], 3)),
    )


def remember_rate(last: TrackerState, rate: Array, started: Array) -> TrackerState:
    if last.rates is None:
        return last
    newest = rate[..., None, :]
    rates = np.concatenate([newest, last.rates[..., :-1, :]], axis=-2)
    return last._replace(rates=np.where(started[..., None], rates, newest))


def _shifted(belief: Belief, periods: Array) -> Belief:
    """With the covariance of a + periods * b in place of that of a."""
    lag = periods[..., None] * np.eye(3)
    return belief._replace(packed=pack(transformed(belief.covariance, np.concatenate([np.eye(3) + 0 * lag, lag], -1))))


def _kalman(belief: Belief, miss: Array, noise: Array, scale: Array) -> tuple[Array, Array]:
    """The error and its covariance. Dividing by `scale` keeps a determinant from underflowing."""
    covariance = belief.covariance
    rows = covariance[..., ANGLES, :]
    total = (rows[..., ANGLES] + noise[..., None] * np.eye(3)) / scale[..., None]
    weighted = solve(total, np.eye(3) + 0 * total) / scale[..., None] @ rows
    gain = transposed(weighted)
    # In this form the rows of a do not cancel, however much better the reading is than the belief.
    return times(gain, miss), with_rows(covariance - gain @ rows, noise[..., None] * weighted)


def _learn(
    model: TrackerModel, gyro_model: GyroModel, last: TrackerState, gyro: GyroState, innovation: Array
) -> tuple[TrackerState, GyroState]:
    """`innovation` is in standard deviations, and at most a few."""
    size = 1 + (dot(innovation, innovation)[..., None] / 3 - 1) / (last.readings + 1)
    alike = np.exp(3 * LEARNING * (dot(innovation, last.innovation)[..., None] / 3 - WHITE))
    noise = clip(last.noise * size, model.noise / 2, 1.0)
    gyro_noise = clip(gyro.noise * size * alike, np.maximum(gyro_model.noise / 2, 1e-6 * noise), 1.0)
    return last._replace(noise=noise, innovation=innovation), gyro._replace(noise=gyro_noise)


def correct(
    model: TrackerModel,
    gyro_model: GyroModel,
    before: tuple[TrackerState, GyroState, Belief],
    reading: Array,
    first: Array,
) -> tuple[TrackerState, GyroState, Belief]:
    """Take in a reading. The `first` is taken as it is. One that is far off is ignored, and a second believed."""
    last, gyro, belief = before
    noise, delay = np.maximum(last.noise, model.noise) * model.shape, None
    if model.delay_weights is not None:
        delay = model.delay_weights.sum(axis=-1, keepdims=True)
        since = gyro_model.period * times(transposed(last.rates), model.delay_weights) - delay * belief.turn_bias
        reading = turned(reading, since)
        noise = noise + delay * np.maximum(gyro.noise, gyro_model.noise)
        belief = _shifted(belief, delay)

    miss = between(belief.attitude, reading)
    spread = noise + diagonal(belief.covariance)[..., ANGLES]
    innovation = miss / np.sqrt(spread)
    square = dot(innovation, innovation)[..., None]
    wild = square > WILD
    error, covariance = _kalman(belief, miss, noise, spread.mean(axis=-1, keepdims=True))
    if delay is not None:
        error = np.concatenate([error[..., :3] - delay * error[..., 3:6], error[..., 3:]], axis=-1)
    afresh = with_new_attitude(belief, reading, noise[..., None] * np.eye(3))
    belief = choose(first | wild & last.rejected, afresh, choose(wild, belief, moved(belief, error, covariance)))
    if delay is not None:
        belief = _shifted(belief, -delay)

    innovation = innovation / np.sqrt(np.maximum(square / (WILD / 2), 1.0))
    state, gyro = choose(first, (last, gyro), _learn(model, gyro_model, last, gyro, innovation))
    return state._replace(rejected=wild & ~first, readings=np.minimum(last.readings + 1, 1 / LEARNING)), gyro, belief
