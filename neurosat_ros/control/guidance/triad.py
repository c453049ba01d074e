"""The attitude that points one axis exactly, and a second as nearly as it then can (TRIAD).

With d and s the two directions, the frame is e1 = unit(d), e2 = unit(e1 x s), e3 = e2 x e1. It turns at
w = sum(e x de/dt) / 2, and its acceleration is sum(e x d2e/dt2) / 2.
"""

from collections.abc import Callable
from math import comb

import numpy as np

from neurosat_ros.arrays import Array, cross, dot, times
from neurosat_ros.physics.quaternions import TINY, unit

Moving = tuple[Array, ...]  # a quantity, alone or with its first and second derivative in time

SOUTH = np.array([0.0, 0, -1])
NEAR_Y = 0.9  # cosine
ASIDE = 1e-12 * np.array([1, 2, 3])  # keeps two directions from lining up exactly


def _product(multiply: Callable[[Array, Array], Array], first: Moving, second: Moving) -> Moving:
    """By Leibniz's rule."""
    return tuple(sum(comb(n, k) * multiply(first[k], second[n - k]) for k in range(n + 1)) for n in range(len(first)))


def _unit(vector: Moving) -> Moving:
    square, *changes = _product(lambda one, other: dot(one, other)[..., None], vector, vector)
    scale = [1 / np.sqrt(square + TINY)]
    if changes:
        growth, bend = (change / (square + TINY) for change in changes)
        scale += [-scale[0] * growth / 2, scale[0] * (0.75 * growth**2 - bend / 2)]
    return _product(np.multiply, vector, tuple(scale))


def _frame(first: Moving, second: Moving) -> Moving:
    """Matrices with orthonormal columns: along `first`, across both, and towards `second`."""
    along = _unit(first)
    towards, *changes = _unit(second)
    across = _unit(_product(cross, along, (towards + ASIDE, *changes)))
    return tuple(np.stack(each, axis=-1) for each in zip(along, across, _product(cross, across, along), strict=True))


def usual_secondary(axis: Array, inertial: Array, position: Moving, velocity: Moving) -> tuple[Array, Moving]:
    """The body axis that fixes the roll if none is named, and its direction.

    That is south if the flag says that the first direction is `inertial`, and otherwise against the orbit's normal.
    With z at nadir this gives the usual orbit frame, whose x is forward.
    """
    second_axis = np.where(np.abs(axis[..., 1:2]) < NEAR_Y, np.eye(3)[1], np.eye(3)[2])
    against_normal = _product(cross, velocity, position)
    return second_axis, tuple(np.where(inertial, SOUTH * (n == 0), part) for n, part in enumerate(against_normal))


def _quaternion(matrix: Array) -> Array:
    """By Shepperd's method: each row of 4 q q' is along q, and the longest is the surest."""
    transposed = matrix.swapaxes(-1, -2)
    trace = matrix[..., 0, :1] + matrix[..., 1, 1:2] + matrix[..., 2, 2:]
    symmetric = matrix + transposed + (1 - trace)[..., None] * np.eye(3)
    skew = (matrix - transposed)[..., [2, 0, 1], [1, 2, 0]]
    longest = np.concatenate([skew, 1 + trace], axis=-1)
    size = 1 + trace
    for n in range(3):
        own = symmetric[..., n, n : n + 1]
        longest = np.where(own > size, np.concatenate([symmetric[..., n, :], skew[..., n : n + 1]], axis=-1), longest)
        size = np.maximum(own, size)
    return unit(longest)


def triad(axis: Array, direction: Moving, second_axis: Array, second_direction: Moving) -> Moving:
    """The attitude; and its rate and acceleration in its own frame, if the directions come with their derivatives."""
    rows, *changes = (each.swapaxes(-1, -2) for each in _frame(direction, second_direction))
    (body,) = _frame((axis,), (second_axis,))
    to_body = body @ rows
    motion = (times(to_body, cross(rows, change).sum(axis=-2) / 2) for change in changes)
    return _quaternion(to_body.swapaxes(-1, -2)), *motion
