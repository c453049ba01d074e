"""A satellite's physical constants, as arrays with any leading batch axes."""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats
from neurosat_ros.physics.effects.bearing import Pivot
from neurosat_ros.spec.satellite import Satellite

NO_LAG = 1e-18  # s, of an ideal motor; a step is divided by it


class Motors(NamedTuple):
    """Driven by a PWM duty."""

    stall_torque: Array  # (wheels,) N m
    no_load_speed: Array  # (wheels,) rad/s
    dead_band: Array  # (wheels,) of the duty

    @classmethod
    def of(cls, satellite: Satellite) -> "Motors":
        return cls(*map(satellite.per_wheel, cls._fields))


def free_inverse(satellite: Satellite) -> Floats:
    """(3, 3) from a torque to the body's acceleration, with the rotors free and a table's other axes held."""
    axes, free = satellite.axes, satellite.free_axes
    inertia = np.array(satellite.inertia) - (axes * satellite.per_wheel("inertia")) @ axes.T
    return free @ np.linalg.inv(free.T @ inertia @ free) @ free.T


class Vehicle(NamedTuple):
    inertia: Array  # (3, 3) kg m^2, wheels locked
    free_inverse: Array  # (3, 3) see `free_inverse`
    mobility: Array  # (1,) 1 / (kg m^2), a bound on the size of that
    axes: Array  # (3, wheels)
    rotor: Array  # (wheels,) kg m^2
    max_torque: Array  # (wheels,) N m
    max_speed: Array  # (wheels,) rad/s
    gain: Array  # (wheels,)
    coulomb: Array  # (wheels,) N m
    breakaway: Array  # (wheels,) N m
    viscous: Array  # (wheels,) N m s
    lag: Array  # (wheels,) s
    resolution: Array  # (wheels,) N m
    servo: Array | None  # (wheels,) true of a wheel that is commanded in speed; `lag` is then its speed loop's
    motors: Motors | None
    pivot: Pivot | None

    @classmethod
    def of(cls, satellite: Satellite) -> "Vehicle":
        each, inverse = satellite.per_wheel, free_inverse(satellite)
        rotor, coulomb, command = each("inertia"), each("coulomb_friction"), satellite.driver.command
        return cls(
            inertia=np.array(satellite.inertia),
            free_inverse=inverse,
            mobility=np.sqrt([(inverse * inverse).sum()]),
            axes=satellite.axes,
            rotor=rotor,
            max_torque=each("max_torque"),
            max_speed=each("max_speed"),
            gain=each("gain"),
            coulomb=coulomb,
            breakaway=np.maximum(each("breakaway_friction"), coulomb),
            viscous=each("viscous_friction"),
            lag=np.maximum(each("lag"), NO_LAG),
            resolution=each("torque_resolution"),
            servo=np.ones(len(rotor), bool) if command == "velocity" else None,
            motors=Motors.of(satellite) if command == "duty" else None,
            pivot=Pivot.of(satellite),
        )


def dipole_matrix(satellite: Satellite) -> Floats:
    """(3, magnetorquers): at full current, A m^2."""
    return np.transpose([coil.max_dipole * np.array(coil.axis) for coil in satellite.magnetorquers])


def thrust_matrix(satellite: Satellite) -> Floats:
    """(6, thrusters): at full force, each one's torque, and its force over the mass."""
    forces = np.reshape([each.max_force * np.array(each.direction) for each in satellite.thrusters], (-1, 3))
    arms = np.reshape([each.position for each in satellite.thrusters], (-1, 3)) - satellite.center_of_mass
    return np.hstack([np.cross(arms, forces), forces / satellite.mass]).T
