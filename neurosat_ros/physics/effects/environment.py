"""The torques of an orbit on the body. With r the position, B the field, and c the centre of mass in the box:

    gravity gradient   3 mu / |r|^5  r x I r
    dipoles            m x B
    drag               F x c,   F = -rho Cd / 2  sum(A |v|) v                over the faces that meet the air
    sunlight           F x c,   F = -P sum(A |s| ((1 - specular) s + 2 (specular |s| + diffuse / 3) n))

On a box of one material both forces act through its centre, which is the origin of `center_of_mass`.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, cross, dot, times
from neurosat_ros.physics.environment import DIFFUSE, DRAG_COEFFICIENT, SPECULAR
from neurosat_ros.physics.quaternions import length, to_body, turned
from neurosat_ros.physics.state import State
from neurosat_ros.physics.surroundings import Surroundings
from neurosat_ros.spec.orbit import EARTH_GRAVITY, Environment
from neurosat_ros.spec.satellite import Satellite

EARTH_SPIN = 7.292115e-5  # rad/s, about z; the air turns with it


class Exposure(NamedTuple):
    """What the environment acts on. An effect that is switched off has zeros."""

    inertia: Array  # (3, 3) kg m^2
    dipole: Array  # (3,) A m^2
    drag_areas: Array  # (3,) m^2, of the faces across x, y and z, times the scenario's `air_density`
    light_areas: Array  # (3,) m^2
    centre: Array  # (3,) m, of mass

    @classmethod
    def of(cls, satellite: Satellite, effects: Environment) -> "Exposure":
        x, y, z = satellite.size or (0.0, 0.0, 0.0)
        areas = np.array([y * z, z * x, x * y])
        return cls(
            inertia=effects.gravity_gradient * np.array(satellite.inertia),
            dipole=effects.residual_dipole * np.array(satellite.residual_dipole),
            drag_areas=effects.drag * effects.air_density * areas,
            light_areas=effects.sunlight * areas,
            centre=np.array(satellite.center_of_mass),
        )


def environment_torque(exposure: Exposure, around: Surroundings, attitude: Array, coils: Array = 0.0) -> Array:
    """N m, in the body frame. `coils` is the magnetorquers' dipole."""
    position = around.position
    radius = length(around.position)
    up = to_body(attitude, position / radius)
    gradient = 3 * (EARTH_GRAVITY / radius) / radius**2 * cross(up, times(exposure.inertia, up))
    wind = EARTH_SPIN * np.stack([-position[..., 1], position[..., 0], 0 * position[..., 2]], axis=-1)
    flow, sun = to_body(attitude, around.velocity - wind), to_body(attitude, around.sun)
    drag = DRAG_COEFFICIENT / 2 * around.density * dot(exposure.drag_areas, np.abs(flow))[..., None] * flow
    absorbed = (1 - SPECULAR) * dot(exposure.light_areas, np.abs(sun))[..., None]
    reflected = 2 * exposure.light_areas * (SPECULAR * np.abs(sun) + DIFFUSE / 3)
    light = around.pressure * around.sunlit * (absorbed + reflected) * sun
    magnetic = cross(exposure.dipole + coils, to_body(attitude, around.field))
    return gradient + magnetic + cross(exposure.centre, drag + light)


def mean_torque(exposure: Exposure, around: Surroundings, state: State, span: Array, coils: Array = 0.0) -> Array:
    """Over the next `span` seconds, by the midpoint rule. `around` is at their middle."""
    return environment_torque(exposure, around, turned(state.attitude, state.rate * span / 2), coils)
