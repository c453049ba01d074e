"""The attitude that points an axis at a direction, a place or a star, with its rate and acceleration."""

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from neurosat_ros.arrays import Floats
from neurosat_ros.physics.quaternions import inverse, product, unit
from neurosat_ros.physics.sky import Sky
from neurosat_ros.physics.surroundings import Surroundings
from neurosat_ros.spec.pointing import Aim, Point, Star, Station

GRID = 1.0  # s; an overhead pass, the quickest of targets, takes about a minute
MARGIN = 16  # steps beyond each end, so that a target does not depend on which times are asked for together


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


def _attitudes(point: Point, sky: Sky, seconds: Floats) -> Floats:
    around = sky.at(seconds)
    if point.secondary:
        axis, towards = np.array(point.secondary.axis), _direction(point.secondary, sky, seconds, around)
    else:  # with z at nadir this is the usual orbit frame, whose x is forward
        axis = np.eye(3)[1 if abs(point.axis[1]) < 0.9 else 2]
        inertial = point.at == "sun" or isinstance(point.at, Star)
        towards = np.array([0.0, 0, -1]) if inertial else np.cross(around.velocity, around.position)
    matrices = _triad(_direction(point, sky, seconds, around), towards) @ _triad(np.array(point.axis), axis).T
    attitudes = Rotation.from_matrix(matrices).as_quat()
    flips = np.where(np.sum(attitudes[1:] * attitudes[:-1], axis=1) < 0, -1, 1)
    return np.asarray(attitudes * np.cumprod([1, *flips])[:, None])


def track(point: Point, sky: Sky, seconds: Floats) -> tuple[Floats, Floats, Floats]:
    """At rising times: the attitude, and its rate and acceleration in its own frame."""
    grid = GRID * np.arange(seconds[0] // GRID - MARGIN, seconds[-1] // GRID + MARGIN + 2)
    attitudes = _attitudes(point, sky, grid)
    curve = CubicSpline(grid, attitudes)
    motion = [2 * product(inverse(attitudes), curve(grid, order))[:, :3] for order in (1, 2)]
    table = CubicSpline(grid, np.hstack([attitudes, *motion]))(seconds)
    return unit(table[:, :4]), table[:, 4:7], table[:, 7:]
