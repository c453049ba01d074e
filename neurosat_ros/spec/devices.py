"""The satellite file's blocks for unloading."""

from neurosat_ros.spec import units as u
from neurosat_ros.spec.base import Block, Direction, Positive


class Magnetorquer(Block):
    axis: Direction
    max_dipole: Positive[u.Dipole]
