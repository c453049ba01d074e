"""An attitude to start the filter from, out of one or two measured directions (the TRIAD method)."""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, cross, dot
from neurosat_ros.physics.quaternions import from_rotation_vector, length, product, shortest_turn, to_inertial, unit

LEAST_SINE = 0.25  # of the angle between two directions that fix an attitude
START_ERROR = 0.2  # rad about each axis: a loose first guess, which the updates of the same period narrow
UNKNOWN_ROLL = 1.8  # rad: the standard deviation of an angle that may be anything
ASTRAY = 0.35  # rad: no error of a sensor, and no drift of a sound estimate, puts a direction so far off


class Sighting(NamedTuple):
    """A direction as a sensor finds it, without the filter's attitude."""

    direction: Array  # (3,) in the body frame
    variance: Array  # (1,) rad^2, the mean square of its error
    seen: Array  # (1,) a flag


def is_astray(sighting: Sighting, attitude: Array, reference: Array) -> Array:
    """Whether it is too far from where that attitude puts the inertial `reference` for a linear update."""
    chord = length(to_inertial(attitude, sighting.direction) - unit(reference))
    return sighting.seen & (chord > ASTRAY + 2 * np.sqrt(sighting.variance))


def are_apart(first: Array, second: Array) -> Array:
    return length(cross(unit(first), unit(second))) > LEAST_SINE


def from_one(direction: Array, reference: Array) -> tuple[Array, Array]:
    """An attitude that takes the measured direction to its inertial `reference`, and the covariance of its error."""
    about = direction[..., :, None] * direction[..., None, :]
    attitude = from_rotation_vector(shortest_turn(direction, unit(reference)))
    return attitude, START_ERROR**2 * np.eye(3) + UNKNOWN_ROLL**2 * about


def rolled_to(attitude: Array, about: Array, direction: Array, reference: Array) -> Array:
    """Turned about an inertial unit vector until a second measured direction is nearest to its `reference`."""
    now, wanted = cross(about, to_inertial(attitude, direction)), cross(about, unit(reference))
    roll = np.arctan2(dot(about, cross(now, wanted)), dot(now, wanted))
    return product(from_rotation_vector(roll[..., None] * about), attitude)
