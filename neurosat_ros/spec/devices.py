"""The satellite file's blocks for pointing and unloading."""

from neurosat_ros.spec import units as u
from neurosat_ros.spec.base import Block, Direction, NonNegative, Positive


class StarTracker(Block):
    noise: NonNegative[u.Angle] = 0.0  # standard deviation of a reading, about each axis
    period: Positive[u.Period] | None = None  # between readings; the controller's unless given


class Magnetometer(Block):
    noise: NonNegative[u.FluxDensity] = 0.0  # standard deviation of a reading, along each axis


class Magnetorquer(Block):
    axis: Direction
    max_dipole: Positive[u.Dipole]
