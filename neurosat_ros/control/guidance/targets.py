"""The attitude that points an axis at a direction, a place or a star, with its rate and acceleration."""

import numpy as np

from neurosat_ros.arrays import Array, Floats
from neurosat_ros.physics.interpolation import MARGIN, Curve, Local
from neurosat_ros.physics.quaternions import inverse, product, unit
from neurosat_ros.physics.sky import Sky
from neurosat_ros.physics.surroundings import Surroundings
from neurosat_ros.spec.pointing import Aim, Point, Star, Station

FINE_GRID = 1.0  # s; an overhead pass takes about a minute, and a secondary axis can swing round as fast
COARSE_GRID = 10.0  # s; any other target turns about once an orbit


def _direction(aim: Aim, sky: Sky, seconds: Floats, around: Surroundings) -> Floats:
    if isinstance(aim.at, Star):
        return np.broadcast_to(aim.at.direction, around.position.shape)
    if isinstance(aim.at, Station):
        return sky.station(aim.at, seconds) - around.position
    return np.asarray({"nadir": -around.position, "sun": around.sun, "velocity": around.velocity}[aim.at])


def _triad(first: Floats, second: Floats) -> Floats:
    """Orthonormal columns: along `first`, across both, and towards `second`."""
    first = unit(first)
    across = unit(np.cross(first, unit(second) + 1e-12 * np.array([1, 2, 3])))  # also where the two line up
    return np.stack([first, across, np.cross(across, first)], axis=-1)


def _quaternions(matrices: Floats) -> Floats:
    """Of rotation matrices, by Shepperd's method: each row of 4 q q' is along q, and the longest is the surest."""
    trace = np.trace(matrices, axis1=1, axis2=2)
    outer = np.empty((len(matrices), 4, 4))
    outer[:, :3, :3] = matrices + matrices.swapaxes(1, 2) + (1 - trace)[:, None, None] * np.eye(3)
    outer[:, 3, :3] = outer[:, :3, 3] = (matrices - matrices.swapaxes(1, 2))[:, [2, 0, 1], [1, 2, 0]]
    outer[:, 3, 3] = 1 + trace
    return unit(outer[np.arange(len(outer)), np.diagonal(outer, axis1=1, axis2=2).argmax(axis=1)])


def _attitudes(point: Point, sky: Sky, seconds: Floats) -> Floats:
    around = sky.at(seconds)
    if point.secondary:
        axis, towards = np.array(point.secondary.axis), _direction(point.secondary, sky, seconds, around)
    else:  # with z at nadir this is the usual orbit frame, whose x is forward
        axis = np.eye(3)[1 if abs(point.axis[1]) < 0.9 else 2]
        inertial = point.at == "sun" or isinstance(point.at, Star)
        towards = np.array([0.0, 0, -1]) if inertial else np.cross(around.velocity, around.position)
    attitudes = _quaternions(
        _triad(_direction(point, sky, seconds, around), towards) @ _triad(np.array(point.axis), axis).T
    )
    flips = np.where(np.sum(attitudes[1:] * attitudes[:-1], axis=1) < 0, -1, 1)
    return np.asarray(attitudes * np.cumprod(np.append(1, flips))[:, None])


def _motion(local: Local) -> tuple[Array, Array, Array]:
    attitude = unit(local.value)
    rate, acceleration = (2 * product(inverse(attitude), each)[..., :3] for each in (local.slope, local.curvature))
    return attitude, rate, acceleration


def track(point: Point, sky: Sky, seconds: Floats) -> tuple[Floats, Floats, Floats]:
    """At rising times: the attitude, and its rate and acceleration in its own frame."""
    spacing = FINE_GRID if point.secondary or isinstance(point.at, Station) else COARSE_GRID
    grid = spacing * np.arange(seconds[0] // spacing - MARGIN, seconds[-1] // spacing + MARGIN + 1)
    return Curve(grid, _attitudes(point, sky, grid), _motion).at(seconds)
