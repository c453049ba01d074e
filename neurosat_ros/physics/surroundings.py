"""What an orbit puts around a satellite."""

from typing import NamedTuple

from neurosat_ros.arrays import Array


class Surroundings(NamedTuple):
    """In the inertial frame."""

    position: Array  # (3,) m
    velocity: Array  # (3,) m/s
    field: Array  # (3,) T
    sun: Array  # (3,) unit vector
    sunlit: Array  # (1,) share of the Sun's disc that is seen: 0 in eclipse
    pressure: Array  # (1,) Pa, of full sunlight
    density: Array  # (1,) kg/m^3
