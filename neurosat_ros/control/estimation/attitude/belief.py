"""What the filter believes, and the Kalman update that all sensors of a direction share.

The filter's state is the error of that belief:

    a   a small turn of the body, rad
    b   the gyro's bias times the period, rad
    m   the magnetometer's bias over `FIELD_UNIT`, if there is one

All are of like size, which keeps single precision safe.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, dot, times
from neurosat_ros.control.estimation.kalman import pack, unpack
from neurosat_ros.physics.quaternions import from_rotation_vector, product, to_body, unit

ANGLES, GYRO_BIAS, FIELD_BIAS = slice(0, 3), slice(3, 6), slice(6, 9)
FIELD_UNIT = 3e-5  # T, about the Earth's in a low orbit
LEARNING = 0.02  # of the gap to a sensor's noise that each reading closes
OUTLIER = 4.0  # standard deviations; a larger miss of a direction counts as no more than this
LEAST_KEPT = 1e-4  # of a measured variance: single precision stays positive only if no update takes nearly all
LEAST_DIRECTION_NOISE = 1e-4  # rad; assumed of an ideal sun sensor or magnetometer
UNSTATED_DIRECTION_NOISE = 0.02  # rad; assumed of such a one at first, until its noise is learnt
MOST_DIRECTION_NOISE = 0.15  # rad; more is not learnt, as it would hide an estimate that has gone astray


class Belief(NamedTuple):
    attitude: Array  # (4,)
    turn_bias: Array  # (3,) rad: the gyro's bias times the period
    field_bias: Array | None  # (3,) in `FIELD_UNIT`
    packed: Array  # the covariance of a, b and m; see `kalman.pack`

    @property
    def covariance(self) -> Array:
        return unpack(self.packed)

    @property
    def angle_variance(self) -> Array:
        """(1,) rad^2: the mean square of the attitude's whole error."""
        return diagonal(self.covariance[..., ANGLES, ANGLES]).sum(axis=-1, keepdims=True)

    def variance_across(self, direction: Array) -> Array:
        """(1,) rad^2: the mean square of the error of a unit vector in the body frame."""
        along = dot(direction, times(self.covariance[..., ANGLES, ANGLES], direction))[..., None]
        return np.maximum(self.angle_variance - along, 0.0)


def transposed(matrix: Array) -> Array:
    return matrix.swapaxes(-1, -2)


def diagonal(matrix: Array) -> Array:
    places = np.arange(matrix.shape[-1])
    return matrix[..., places, places]


def outer(first: Array, second: Array) -> Array:
    return first[..., :, None] * second[..., None, :]


def with_rows(matrix: Array, rows: Array) -> Array:
    """With the rows of a replaced."""
    return np.concatenate([rows, matrix[..., ANGLES.stop :, :]], axis=-2)


def transformed(covariance: Array, rows: Array) -> Array:
    """The covariance after a <- rows @ state. `rows` is (3, 3) for a alone, or (3, 6) for a and b."""
    states = rows.shape[-1]
    once = transposed(with_rows(covariance, rows @ covariance[..., :states, :]))
    return with_rows(once, rows @ once[..., :states, :])


def turning_back(rotation: Array) -> Array:
    """The matrix that takes a vector from the body's frame to its frame after that turn."""
    return transposed(to_body(rotation[..., None, :], np.eye(3)))


def with_new_attitude(belief: Belief, attitude: Array, covariance: Array) -> Belief:
    """Its error, whose `covariance` is (3, 3), is independent of the biases'."""
    old = belief.covariance
    rows = np.concatenate([covariance, 0 * old[..., ANGLES, ANGLES.stop :]], axis=-1)
    return belief._replace(attitude=attitude, packed=pack(with_rows(old, rows)))


def moved(belief: Belief, error: Array, covariance: Array) -> Belief:
    """With the estimate of its error taken into it."""
    return Belief(
        attitude=unit(product(belief.attitude, from_rotation_vector(error[..., ANGLES]))),
        turn_bias=belief.turn_bias + error[..., GYRO_BIAS],
        field_bias=None if belief.field_bias is None else belief.field_bias + error[..., FIELD_BIAS],
        packed=pack(covariance),
    )


def curvature(belief: Belief, direction: Array) -> Array:
    """(1,): the variance of what a linear model of that unit vector leaves out, a x (a x direction) / 2."""
    return belief.angle_variance * belief.variance_across(direction) / 2


def update(belief: Belief, sensitivity: Array, misses: Array, noise: Array) -> tuple[Belief, Array]:
    """Take in three measurements, misses = sensitivity @ error + independent noise of the variances `noise`.

    Also gives the sum of the squares of the innovations, in standard deviations.

    The covariance is turned with the correction. A turn about a measured direction then stays as unknown as it was,
    where it would otherwise seem to be learnt from the noise.
    """
    covariance, squares = belief.covariance, 0.0
    error = 0 * covariance[..., 0]
    for n in range(3):
        row = sensitivity[..., n, :]
        spread = times(covariance, row)
        innovation = misses[..., n, None] - dot(row, error)[..., None]
        variance = (1 + LEAST_KEPT) * np.abs(dot(row, spread))[..., None] + noise[..., n, None]
        variance = np.maximum(variance, (innovation / OUTLIER) ** 2)
        gain = spread / variance
        error = error + gain * innovation
        covariance = unpack(pack(covariance - outer(gain, spread)))
        squares = squares + innovation**2 / variance
    back = turning_back(from_rotation_vector(error[..., ANGLES]))
    return moved(belief, error, transformed(covariance, back)), squares


def first_variance(stated: Array) -> Array:
    """A direction's noise to start from. Too little would spoil the biases before more was learnt."""
    return np.where(stated > LEAST_DIRECTION_NOISE**2, stated, UNSTATED_DIRECTION_NOISE**2)


def learnt_variance(last: Array, stated: Array, squares: Array, measured: Array) -> Array:
    """A direction's noise, from an update's `squares` and how many numbers it `measured`.

    Use no less than is `stated`. It may sink below that, so that chance does not lift its mean.
    """
    variance = last * (1 + LEARNING * (squares - measured) / 2)
    return np.minimum(np.maximum(variance, stated / 2), np.maximum(stated, MOST_DIRECTION_NOISE**2))
