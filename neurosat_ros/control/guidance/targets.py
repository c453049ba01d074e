"""The attitude that points an axis at a direction, a place or a star, with its rate and acceleration."""

import numpy as np

from neurosat_ros.arrays import Array, Floats
from neurosat_ros.control.guidance.triad import Moving, triad, usual_secondary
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


def _attitudes(point: Point, sky: Sky, seconds: Floats) -> Floats:
    around, axis = sky.at(seconds), np.array(point.axis)
    if point.secondary:
        second_axis = np.array(point.secondary.axis)
        second_direction: Moving = (_direction(point.secondary, sky, seconds, around),)
    else:
        inertial = point.at == "sun" or isinstance(point.at, Star)
        second_axis, second_direction = usual_secondary(axis, inertial, (around.position,), (around.velocity,))
    (attitudes,) = triad(axis, (_direction(point, sky, seconds, around),), second_axis, second_direction)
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
