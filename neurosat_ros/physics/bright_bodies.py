"""Cones around the Sun and the Earth, and how far an axis of the body is outside them.

The Sun's cone is about its centre, and stays in eclipse, which ends within seconds. The Earth's is measured from the
limb of a sphere of the equator's radius.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, cross, dot
from neurosat_ros.physics.quaternions import length, to_inertial
from neurosat_ros.spec.attitude_sensors import StarTracker
from neurosat_ros.spec.keep_out import Cone
from neurosat_ros.spec.orbit import EARTH_RADIUS


class Cones(NamedTuple):
    """As the satellite file gives them."""

    axes: Array  # (cones, 3) of the body
    angles: Array  # (cones,) rad
    of_earth: Array  # (cones,) flags

    @classmethod
    def of(cls, cones: Sequence[Cone]) -> "Cones":
        return cls(
            axes=np.array([cone.axis for cone in cones]),
            angles=np.array([cone.angle for cone in cones]),
            of_earth=np.array([cone.body == "earth" for cone in cones]),
        )


class PlacedCones(NamedTuple):
    """At one instant."""

    axes: Array  # (cones, 3) of the body
    centres: Array  # (cones, 3) inertial unit vectors
    half_angles: Array  # (cones,) rad


def exclusions(tracker: StarTracker) -> list[Cone]:
    """The cones within which it is blind."""
    angles: dict[Any, float | None] = {"sun": tracker.sun_exclusion or None, "earth": tracker.earth_exclusion}
    return [
        Cone(name=f"{body} exclusion", axis=tracker.axis, body=body, angle=angle)
        for body, angle in angles.items()
        if angle is not None and tracker.axis
    ]


def earth_disc(position: Array) -> tuple[Array, Array]:
    """The direction of its centre, and its angular radius, (1,)."""
    distance = length(position)
    return -position / distance, np.arcsin(np.minimum(EARTH_RADIUS / distance, 1.0))


def angle_between(first: Array, second: Array) -> Array:
    """(..., 3) to (...,). Unlike the arc cosine, it is exact near 0 and 180 degrees."""
    return np.arctan2(length(cross(first, second))[..., 0], dot(first, second))


def place(cones: Cones, sun: Array, position: Array) -> PlacedCones:
    nadir, radius = earth_disc(position)
    centres = np.where(cones.of_earth[..., None], nadir[..., None, :], sun[..., None, :])
    return PlacedCones(cones.axes, centres, cones.angles + np.where(cones.of_earth, radius, 0.0))


def clearances(cones: PlacedCones, attitude: Array) -> Array:
    """(cones,) rad: how far each axis is outside its cone. Inside, it is negative."""
    return angle_between(to_inertial(attitude[..., None, :], cones.axes), cones.centres) - cones.half_angles


def clearance(cone: Cone, attitude: Array, around: Any) -> Array:
    """Of one cone, (..., 4) to (...,). `around` has the `sun` and the `position`, as `Surroundings` do."""
    return clearances(place(Cones.of([cone]), around.sun, around.position), attitude)[..., 0]
