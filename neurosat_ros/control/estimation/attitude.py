"""A multiplicative extended Kalman filter of the attitude and the gyro's bias (Markley and Crassidis, chapter 6).

Its state is the error: a small turn a of the body, and b, the bias times the period. Both are in radians, which
keeps single precision safe. With F the period's turn, and the covariance in blocks [[A, B], [B', C]]:

    predict   a <- F a - b + gyro noise        b <- b + bias walk
    correct   S = A + r 1        a = A S^-1 innovation        b = B' S^-1 innovation

The satellite file's noises are the least that the filter assumes, and it learns in flight what exceeds them: the
tracker's from the size of the innovations, and the gyro's from how much each innovation resembles the one before.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, choose, clip, cross, dot, solve, times
from neurosat_ros.physics.quaternions import between, from_rotation_vector, product, to_body, turned, unit
from neurosat_ros.spec.satellite import Satellite

LEAST_NOISE = 2e-7  # rad; what single precision resolves of a quaternion
START_BIAS = 0.003  # rad/s, standard deviation; a consumer gyro's
START_RATIO = 0.3  # of the gyro's variance in a period to the tracker's, until it is learnt
WALK = 1e-6  # of the gyro's variance: the least that the bias changes by, so that it is never thought known for good
WILD = 36.0  # normalised square of an innovation that noise gives once in ten million readings
LEARNING = 0.02  # of the gap to the noise that each reading closes; more at first
WHITE = 0.03  # correlation of successive innovations that is put down to chance
UNSEEN = 0.1  # share of a period's turn by which it may be wrong when the gyro gave no reading


class Sensors(NamedTuple):
    """Variances are (1,), in rad^2."""

    period: Array  # (1,) s
    tracker: Array  # as stated
    gyro: Array  # of the turn in a period, as stated
    walk: Array  # of the change of b in a period, as stated
    start_tracker: Array  # assumed at first
    start_gyro: Array
    start_bias: Array

    @classmethod
    def of(cls, satellite: Satellite, period: float, guess: float) -> "Sensors":
        """`guess` is the tracker's noise to start from, rad, if the file states none."""
        gyro, stated = satellite.gyro, max(satellite.tracker.noises)
        turn = period**2 * (gyro.white_noise(period) ** 2 + gyro.resolution**2 / 12)
        tracker = (stated or guess) ** 2
        values = (
            period,
            max(stated, LEAST_NOISE) ** 2,
            max(turn, (LEAST_NOISE / 10) ** 2),
            gyro.bias_walk**2 * period**3,
            tracker,
            turn or START_RATIO * tracker,
            (period * START_BIAS) ** 2,
        )
        return cls(*np.array(values)[:, None])


class Estimate(NamedTuple):
    attitude: Array  # (4,)
    bias: Array  # (3,) rad/s
    angles: Array  # (3, 3) A
    mixed: Array  # (3, 3) B
    biases: Array  # (3, 3) C
    gyro: Array  # (3,) rad/s, its last good reading
    change: Array  # (3,) rad/s, from the one before
    tracker_noise: Array  # (1,) variance, as learnt
    gyro_noise: Array  # (1,) likewise
    innovation: Array  # (3,) the last, in standard deviations
    doubted: Array  # (1,) the flag that the last reading was too far off to believe
    lost: Array  # (1,) the flag that the next reading is to be taken as it is
    readings: Array  # (1,) of the attitude so far, counted up to 1 / LEARNING


def start_estimate(sensors: Sensors) -> Estimate:
    zero = 0 * sensors.period
    vector, matrix = zero + np.zeros(3), zero[..., None] + np.zeros((3, 3))
    biases = sensors.start_bias[..., None] * np.eye(3)
    noises = sensors.start_tracker, sensors.start_gyro
    return Estimate(
        zero + np.eye(4)[3], vector, matrix, matrix, biases, vector, vector, *noises, vector, zero > 0, zero < 1, zero
    )


def _transposed(matrix: Array) -> Array:
    return matrix.swapaxes(-1, -2)


def _symmetric(matrix: Array) -> Array:
    return (matrix + _transposed(matrix)) / 2


def _isotropic(variance: Array) -> Array:
    return variance[..., None] * np.eye(3)


def predict(sensors: Sensors, last: Estimate, gyro: Array, valid: Array) -> Estimate:
    """One period on. Without a valid reading the rate is taken to stay as it was."""
    gyro = np.where(valid, gyro, last.gyro)
    turn, change = sensors.period * ((gyro + last.gyro) / 2 - last.bias), gyro - last.gyro
    rotation = from_rotation_vector(turn + cross(turn, sensors.period * change) / 12)  # with its coning
    back = _transposed(to_body(rotation[..., None, :], np.eye(3)))
    carried = back @ last.mixed
    mixed = carried - last.biases
    noise = np.maximum(last.gyro_noise, sensors.gyro)
    unseen = np.where(valid, sensors.period * (change - last.change) / 12, UNSEEN * turn)  # by the trapezoidal rule
    unseen = dot(unseen, unseen)[..., None]
    angles = back @ last.angles @ _transposed(back) - carried - _transposed(mixed) + _isotropic(noise + unseen)
    return last._replace(
        attitude=unit(product(last.attitude, rotation)),
        angles=_symmetric(angles),
        mixed=mixed,
        biases=last.biases + _isotropic(np.maximum(sensors.walk, WALK * noise)),
        gyro=gyro,
        change=change,
    )


def _learn_noise(sensors: Sensors, last: Estimate, innovation: Array) -> Estimate:
    """`innovation` is in standard deviations, and at most a few."""
    pace = 1 / (last.readings + 1)
    size = 1 + pace * (dot(innovation, innovation)[..., None] / 3 - 1)
    alike = np.exp(3 * LEARNING * (dot(innovation, last.innovation)[..., None] / 3 - WHITE))
    tracker = clip(last.tracker_noise * size, sensors.tracker / 2, 1.0 + 0 * size)
    gyro = clip(last.gyro_noise * size * alike, np.maximum(sensors.gyro / 2, 1e-6 * tracker), 1.0 + 0 * size)
    return last._replace(tracker_noise=tracker, gyro_noise=gyro, innovation=innovation)


def correct(sensors: Sensors, last: Estimate, reading: Array) -> Estimate:
    """Take in a reading of the attitude. One that is far off is ignored, and a second in a row believed."""
    miss = between(last.attitude, reading)
    noise = np.maximum(last.tracker_noise, sensors.tracker)
    spread = noise + sum(last.angles[..., n, n : n + 1] for n in range(3)) / 3
    square = dot(miss, miss)[..., None]
    wild, first = square > WILD * spread, last.lost

    scale = spread[..., None]  # so that no determinant underflows
    total = (last.angles + _isotropic(noise)) / scale
    weight = solve(total, np.eye(3) + 0 * total) / scale
    gain, bias_gain = last.angles @ weight, _transposed(last.mixed) @ weight
    corrected = last._replace(
        attitude=turned(last.attitude, times(gain, miss)),
        bias=last.bias + times(bias_gain, miss) / sensors.period,
        angles=_symmetric(noise[..., None] * gain),
        mixed=noise[..., None] * _transposed(bias_gain),
        biases=_symmetric(last.biases - bias_gain @ last.mixed),
    )
    afresh = last._replace(attitude=reading, angles=_isotropic(noise), mixed=0 * last.mixed)
    estimate = choose(first | wild & last.doubted, afresh, choose(wild, last, corrected))
    innovation = miss / np.sqrt(np.maximum(spread, square / (WILD / 2)))
    estimate = choose(first, estimate, _learn_noise(sensors, estimate, innovation))
    readings = clip(last.readings + 1, 0.0, 1 / LEARNING)
    return estimate._replace(doubted=wild & ~first, lost=first & False, readings=readings)
