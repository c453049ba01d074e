"""The update by a magnetometer. With B the model's field in the body frame, in `FIELD_UNIT`:

miss = reading - B - bias = B x a + m + noise
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, cross, dot
from neurosat_ros.control.estimation.attitude.belief import (
    FIELD_BIAS,
    FIELD_UNIT,
    LEAST_DIRECTION_NOISE,
    Belief,
    curvature,
    diagonal,
    learnt_variance,
    update,
)
from neurosat_ros.control.estimation.attitude.directions import Sighting
from neurosat_ros.physics.quaternions import length, to_body, unit
from neurosat_ros.spec.attitude_sensors import Magnetometer

START_BIAS = 2e-6  # T, standard deviation; biases of 4 uT have been found in flight
BIAS_WALK = 5e-10  # T/sqrt(s): 30 nT in an hour, so that the bias is never thought known for good
WRONG_STRENGTH = 0.3  # of the model's field: a reading that differs by more is of something else, such as a coil


class MagnetometerModel(NamedTuple):
    noise: Array  # (1,) variance, in `FIELD_UNIT` squared
    walk: Array  # (1,) likewise, of the bias in a period
    bias: Array  # (3,) T, as stated

    @classmethod
    def of(cls, magnetometer: Magnetometer, period: float) -> "MagnetometerModel":
        return cls(
            noise=np.array([max(magnetometer.noise / FIELD_UNIT, LEAST_DIRECTION_NOISE) ** 2]),
            walk=np.array([(BIAS_WALK / FIELD_UNIT) ** 2 * period]),
            bias=np.array(magnetometer.bias),
        )


def _unbiased(model: MagnetometerModel, belief: Belief, reading: Array) -> Array:
    return (reading - model.bias) / FIELD_UNIT - belief.field_bias


def sight(model: MagnetometerModel, belief: Belief, reading: Array, reference: Array) -> Sighting:
    """The field's direction. Both vectors are in T, and either may be NaN."""
    field, strength = _unbiased(model, belief, reading), length(reference / FIELD_UNIT)
    variance = 2 * model.noise + diagonal(belief.covariance)[..., FIELD_BIAS].sum(axis=-1, keepdims=True)
    seen = np.abs(length(field) - strength) < WRONG_STRENGTH * strength + np.sqrt(variance)
    seen = seen & (strength**2 > variance)
    return Sighting(np.where(seen, unit(field), 0.0), np.where(seen, variance / strength**2, 1.0), seen)


def correct(
    model: MagnetometerModel, before: tuple[Array, Belief], reading: Array, reference: Array
) -> tuple[Array, Belief]:
    """Takes and gives the learnt noise and the belief. `reference` is the model's inertial field, T."""
    noise, belief = before
    field = to_body(belief.attitude, reference / FIELD_UNIT)
    by_angles = cross(np.eye(3), field[..., None, :])
    sensitivity = np.concatenate([by_angles, 0 * by_angles, np.eye(3) + 0 * by_angles], axis=-1)
    variance = np.maximum(noise, model.noise) + dot(field, field)[..., None] * curvature(belief, unit(field))
    misses = _unbiased(model, belief, reading) - field
    belief, squares = update(belief, sensitivity, misses, variance + 0 * misses)
    return learnt_variance(noise, model.noise, squares, 3.0), belief
