"""The prediction. With F the period's turn:

a <- F a - b + gyro noise        b <- b + bias walk        m <- m + bias walk
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, cross, dot
from neurosat_ros.control.estimation.attitude.belief import Belief, transformed, turning_back
from neurosat_ros.control.estimation.kalman import pack
from neurosat_ros.physics.quaternions import from_rotation_vector, product, unit
from neurosat_ros.spec.satellite import Satellite

LEAST_TURN_NOISE = 2e-8  # rad; a tenth of what single precision resolves of a quaternion
START_BIAS = 0.003  # rad/s, standard deviation; a consumer gyro's
WALK = 1e-6  # of the gyro's variance: the least that the bias changes by, so that it is never thought known for good
UNSEEN = 0.1  # share of a period's turn by which it may be wrong when the gyro gave no reading
UNSEEN_RATE = 0.003  # rad/s by which the rate may have changed meanwhile, beside that share
SCALE_ERROR = 0.003  # of the rate: allowed for where the gyro must carry the attitude through whole slews
SLEW_TIME = 30.0  # s for which that error keeps its direction
INFLATION = 1e-6  # of the attitude's whole variance, a period: the least about any axis that single precision holds


class GyroModel(NamedTuple):
    """Each is (1,). Variances are of a period, in rad^2."""

    period: Array  # s
    noise: Array  # of the turn, as stated
    walk: Array  # of the change of b, as stated
    scale: Array  # of the turn, for each rad^2 of it

    @classmethod
    def of(cls, satellite: Satellite, period: float, carries_slews: bool) -> "GyroModel":
        return cls(
            period=np.array([period]),
            noise=np.array([max(stated_noise(satellite, period), LEAST_TURN_NOISE**2)]),
            walk=np.array([satellite.gyro.bias_walk**2 * period**3]),
            scale=np.array([carries_slews * SCALE_ERROR**2 * SLEW_TIME / period]),
        )


def stated_noise(satellite: Satellite, period: float) -> float:
    """The variance of the turn in a period, rad^2."""
    gyro = satellite.gyro
    return period**2 * (gyro.white_noise(period) ** 2 + gyro.resolution**2 / 12)


class GyroState(NamedTuple):
    reading: Array  # (3,) rad/s, the last good one
    change: Array  # (3,) rad/s, from the one before
    noise: Array  # (1,) rad^2, of the turn in a period, as learnt from a star tracker
    outage: Array  # (1,) periods since its last good reading


def predict(
    model: GyroModel, last: GyroState, belief: Belief, reading: Array, valid: Array, field_walk: Array | None
) -> tuple[GyroState, Belief]:
    """One period on. Without a valid reading the rate is taken to stay as it was."""
    reading = np.where(valid, reading, last.reading)
    change = reading - last.reading
    turn = model.period * (reading + last.reading) / 2 - belief.turn_bias
    rotation = from_rotation_vector(turn + cross(turn, model.period * change) / 12)  # with its coning
    back = turning_back(rotation)
    covariance = transformed(belief.covariance, np.concatenate([back, 0 * back - np.eye(3)], axis=-1))

    noise = np.maximum(last.noise, model.noise)
    unseen = np.where(valid, model.period * (change - last.change) / 12, UNSEEN * turn)  # by the trapezoidal rule
    unseen = dot(unseen, unseen)[..., None]
    outage = np.where(valid, 0.0, last.outage + 1)
    lasting = (
        2 * np.maximum(outage - 1, 0.0) * (unseen + (model.period * UNSEEN_RATE) ** 2)
    )  # the same error each period
    missed = unseen + lasting + model.scale * dot(turn, turn)[..., None]
    walks = [noise + missed + INFLATION * belief.angle_variance, np.maximum(model.walk, WALK * noise), field_walk]
    added = np.concatenate([walk + 0 * turn for walk in walks if walk is not None], axis=-1)
    covariance = covariance + added[..., None] * np.eye(added.shape[-1])
    belief = belief._replace(attitude=unit(product(belief.attitude, rotation)), packed=pack(covariance))
    return last._replace(reading=reading, change=change, outage=outage), belief
