"""A satellite's physical constants and its state, as arrays with any leading batch axes."""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats
from neurosat_ros.spec.satellite import Satellite
from neurosat_ros.spec.scenario import Scenario

# A state vector is these, then the wheel speeds (rad/s, relative to the body).
QUATERNION = slice(0, 4)  # x, y, z, w; body to inertial
RATE = slice(4, 7)  # rad/s, body frame
POSITION = slice(7, 10)  # m, inertial frame
VELOCITY = slice(10, 13)  # m/s, inertial frame
SPEEDS = slice(13, None)


class Vehicle(NamedTuple):
    inertia: Array  # (3, 3) kg m^2, wheels locked
    free_inverse: Array  # (3, 3) inverse of the inertia less the rotors' spin inertia
    axes: Array  # (3, wheels)
    rotor: Array  # (wheels,) kg m^2
    max_torque: Array  # (wheels,) N m
    max_speed: Array  # (wheels,) rad/s
    gain: Array  # (wheels,)
    coulomb: Array  # (wheels,) N m
    breakaway: Array  # (wheels,) N m
    viscous: Array  # (wheels,) N m s
    lag: Array  # (wheels,) s; tiny, not zero, for an ideal motor
    resolution: Array  # (wheels,) N m
    servo: Array  # (wheels,) true of a wheel that is commanded in speed; `lag` is then its speed loop's

    @classmethod
    def of(cls, satellite: Satellite) -> "Vehicle":
        inertia, axes, each = np.array(satellite.inertia), satellite.axes, satellite.per_wheel
        return cls(
            inertia=inertia,
            free_inverse=np.linalg.inv(inertia - (axes * each("inertia")) @ axes.T),
            axes=axes,
            rotor=each("inertia"),
            max_torque=each("max_torque"),
            max_speed=each("max_speed"),
            gain=each("gain"),
            coulomb=each("coulomb_friction"),
            breakaway=np.maximum(each("breakaway_friction"), each("coulomb_friction")),
            viscous=each("viscous_friction"),
            lag=np.maximum(each("lag"), 1e-18),
            resolution=each("torque_resolution"),
            servo=np.full(len(satellite.wheels), satellite.driver.command == "velocity"),
        )


def initial_state(scenario: Scenario) -> Floats:
    start = scenario.initial
    speeds = start.wheel_speeds or [0.0] * len(scenario.truth.wheels)
    return np.array([*start.quaternion, *start.rate, *[0.0] * 6, *speeds], float)
