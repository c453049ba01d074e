"""The update by sun sensors. With s the Sun's direction in the body frame, and e = s x a its error:

    a fine sensor measures s        a photodiode along n measures n . s

All of them are summed into one information matrix M and vector y on e. Factoring M = L L' then gives three measurements
of unit noise, L' e = L^-1 y, so one update serves any number of sensors.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, cross, dot, solve, times
from neurosat_ros.control.estimation.attitude.belief import (
    LEAST_DIRECTION_NOISE,
    Belief,
    curvature,
    diagonal,
    learnt_variance,
    outer,
    transposed,
    update,
)
from neurosat_ros.control.estimation.attitude.directions import Sighting
from neurosat_ros.physics.quaternions import length, to_body, unit
from neurosat_ros.spec.attitude_sensors import SunSensor

DARK = 0.02  # a cosine below which a photodiode is taken to be unlit, even if it has no noise
LIT = 3.0  # standard deviations of its noise above that
EDGE = 0.05  # of the cosine: so near to the edge of its view, a photodiode may or may not be lit
COARSEST = 0.45  # rad: photodiodes that leave the Sun's direction more open than this have not seen it
LEAST_PIVOT = 1e-5  # of the whole information; less is single precision's rounding


class SunSensorModel(NamedTuple):
    fine_noise: Array | None  # (fine,) rad^2
    diode_axes: Array | None  # (diodes, 3)
    diode_noise: Array | None  # (diodes,) of the cosine, squared
    diode_edges: Array | None  # (diodes,) the cosine of the field of view
    least_noise: Array  # (1,) rad^2, of the best sensor

    @classmethod
    def of(cls, sensors: tuple[SunSensor, ...]) -> "SunSensorModel":
        variances = np.maximum([each.noise for each in sensors], LEAST_DIRECTION_NOISE) ** 2
        fine = np.array([each.kind == "fine" for each in sensors])
        diodes = [each for each in sensors if each.kind == "cosine"]
        return cls(
            fine_noise=variances[fine] if fine.any() else None,
            diode_axes=np.array([each.axis for each in diodes]) if diodes else None,
            diode_noise=variances[~fine] if diodes else None,
            diode_edges=np.cos([each.field_of_view for each in diodes]) if diodes else None,
            least_noise=variances.min(keepdims=True),
        )


class SunReadings(NamedTuple):
    """What is left of the sensors' readings once those that mean nothing have a weight of zero."""

    fine: Array  # (3,) the sum of the fine sensors' directions, each times its weight
    fine_weight: Array  # (1,) 1/rad^2
    cosines: Array | None  # (diodes,)
    diode_weights: Array | None  # (diodes,)


def weigh(
    model: SunSensorModel, noise: Array, directions: Array | None, cosines: Array | None, sunlit: Array
) -> SunReadings:
    """`noise` is the best sensor's, as learnt. A direction that is NaN or zero, or a cosine that is NaN, is none."""
    extra = np.maximum(noise - model.least_noise, 0.0)
    readings = SunReadings(0 * extra + np.zeros(3), 0 * extra, None, None)
    if model.fine_noise is not None and directions is not None:
        directions = directions.reshape((*directions.shape[:-1], -1, 3))
        sizes = length(directions)
        seen = (sizes > 0.5) & (sizes < 2)
        weights = np.where(seen[..., 0] & sunlit, 1 / (model.fine_noise + extra), 0.0)
        total = times(transposed(np.where(seen, directions / sizes, 0.0)), weights)
        readings = readings._replace(fine=total, fine_weight=weights.sum(axis=-1, keepdims=True))
    if model.diode_noise is not None and cosines is not None:
        read = np.abs(cosines) < 2
        weights = np.where(read & sunlit, 1 / (model.diode_noise + extra), 0.0)
        readings = readings._replace(cosines=np.where(read, cosines, 0.0), diode_weights=weights)
    return readings


def _gram(axes: Array, weights: Array) -> Array:
    return transposed(axes * weights[..., None]) @ axes


def _clearly_lit(cosines: Array, weights: Array) -> Array:
    """(diodes,) flags, by the noise as learnt."""
    above_dark = np.maximum(cosines - DARK, 0.0)
    return above_dark**2 * weights > LIT**2


def sight(model: SunSensorModel, readings: SunReadings) -> Sighting:
    """The Sun's direction from these readings alone: by the fine sensors, or else by least squares."""
    by_fine = readings.fine_weight > 0
    fine = Sighting(unit(readings.fine), 2 / np.where(by_fine, readings.fine_weight, 1.0), by_fine)
    if model.diode_noise is None or readings.cosines is None or readings.diode_weights is None:
        return fine
    lit = _clearly_lit(readings.cosines, readings.diode_weights)
    gram = _gram(model.diode_axes, 1.0 * lit) + 1e-2 * np.eye(3)  # so that what no lit diode measures is zero
    found = solve(gram, times(transposed(model.diode_axes), lit * readings.cosines)[..., None])[..., 0]
    unmeasured = np.abs(1 - dot(found, found))[..., None]
    variance = unmeasured + 2 * model.diode_noise.mean(axis=-1, keepdims=True)
    return Sighting(
        direction=np.where(by_fine, fine.direction, unit(found)),
        variance=np.where(by_fine, fine.variance, variance),
        seen=by_fine | (variance < COARSEST**2),
    )


def _information(model: SunSensorModel, readings: SunReadings, sun: Array, sun_variance: Array) -> tuple[Array, Array]:
    """M and y, where the Sun is expected at `sun`, with an error of the variance `sun_variance`."""
    across = np.eye(3) - outer(sun, sun)
    matrix, vector = readings.fine_weight[..., None] * across, times(across, readings.fine)
    if model.diode_edges is not None and readings.cosines is not None and readings.diode_weights is not None:
        # Choosing photodiodes by their readings alone would keep those that noise has raised, and bias the estimate.
        # One that sees a whole half of the sky fades to zero at its edge, and so is of use right up to there.
        expected = times(model.diode_axes, sun)
        margin = np.minimum(model.diode_edges, EDGE + LIT * np.sqrt(sun_variance))
        lit = (expected > model.diode_edges + margin) | _clearly_lit(readings.cosines, readings.diode_weights)
        weights = readings.diode_weights * lit
        matrix = matrix + _gram(model.diode_axes, weights)
        vector = vector + times(transposed(model.diode_axes), weights * (readings.cosines - expected))
    return matrix, vector


def _whitened(matrix: Array, vector: Array) -> tuple[Array, Array, Array]:
    """L' and L^-1 y by Cholesky's method, and the rank of M."""
    floor = LEAST_PIVOT * diagonal(matrix).sum(axis=-1, keepdims=True) + 1e-6
    rows, misses, rank = [], [], 0.0
    for n in range(3):
        pivot = matrix[..., n, n, None]
        weight = np.where(pivot > floor, 1 / np.sqrt(np.maximum(pivot, floor)), 0.0)
        rows.append(weight * matrix[..., n, :])
        misses.append(weight * vector[..., n, None])
        matrix = matrix - outer(rows[-1], rows[-1])
        vector = vector - rows[-1] * misses[-1]
        rank = rank + 1.0 * (pivot > floor)
    return np.stack(rows, axis=-2), np.concatenate(misses, axis=-1), rank


def correct(
    model: SunSensorModel, before: tuple[Array, Belief], readings: SunReadings, reference: Array
) -> tuple[Array, Belief]:
    """Takes and gives the learnt noise and the belief. `reference` is the Sun's inertial direction."""
    noise, belief = before
    sun = to_body(belief.attitude, reference)
    sun_variance = np.minimum(belief.variance_across(sun), EDGE**2)
    rows, misses, rank = _whitened(*_information(model, readings, sun, sun_variance))
    by_angles = cross(rows, sun[..., None, :])  # L' (s x a) = (L x s) . a
    sensitivity = np.concatenate([by_angles, 0 * belief.covariance[..., :3, 3:]], axis=-1)
    belief, squares = update(belief, sensitivity, misses, 1 + dot(rows, rows) * curvature(belief, sun))
    return learnt_variance(noise, model.least_noise, squares, rank), belief
