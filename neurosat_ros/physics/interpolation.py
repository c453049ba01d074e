"""Smooth functions of time, from their values on an even grid: by the quintic through the six nearest points.

It is compiled, since a day at 10 Hz asks for a million values of each.
"""

from collections.abc import Callable
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats, Table, tree_map
from neurosat_ros.compiler.loop import Loop

_NODES = np.arange(-2, 4)  # of a time in [0, 1), in steps of the grid
MARGIN = 3  # points that a grid needs beyond the first and the last time
_LAGRANGE = np.linalg.inv(np.vander(_NODES, increasing=True))  # row k: each point's part in the coefficient of t^k


class Local(NamedTuple):
    """A curve at one time."""

    value: Array
    slope: Array  # per second
    curvature: Array  # per second squared


def _evaluate(read: Callable[[Local], Any], grid: Any, _: None, state: None, time: Array) -> tuple[None, Any]:
    first, per_second, points = grid
    place = time * per_second  # from time zero, so that a value has the same bits wherever its grid begins
    cell = np.floor(place)
    nearest = [points.row(cell - first + node) for node in _NODES]

    def derivative(order: int) -> Array:
        weights = 0.0
        for coefficients in np.polynomial.polynomial.polyder(_LAGRANGE, order)[::-1]:
            weights = weights * (place - cell) + coefficients
        return sum(weights[..., n, None] * point for n, point in enumerate(nearest))  # type: ignore[index]

    return state, read(Local(derivative(0), derivative(1) * per_second, derivative(2) * per_second**2))


def value(local: Local) -> Array:
    return local.value


class Curve:
    """`times` are successive multiples of their spacing, and `points` is (times, columns).

    `read` makes a result of each `Local`. It is compiled in, so it is a module's own function.
    """

    def __init__(self, times: Floats, points: Floats, read: Callable[[Local], Any] = value) -> None:
        spacing = times[1:2] - times[:1]
        grid = np.rint(times[:1] / spacing), 1 / spacing, Table(points)
        self._loop = Loop(_evaluate, (read,), grid, None, None, np.zeros((1, 1)))
        self._lock = Lock()  # a sky is shared, also among threads, and its code has one frame to work in

    def at(self, times: Floats) -> Any:
        """Arrays of (times, ...)."""
        with self._lock:
            return tree_map(lambda array: array[:, 0], self._loop.run(times[:, None, None]))
