"""Unit quaternions (x, y, z, w), over arrays with any leading batch axes. An attitude takes body to inertial axes."""

import numpy as np

from neurosat_ros.arrays import Array, cross, dot

TINY = 1e-30  # under a square root it keeps 0 / 0 away, and single precision still holds it


def length(vector: Array) -> Array:
    """(..., 1), and never quite zero."""
    return np.sqrt(dot(vector, vector)[..., None] + TINY)


def unit(vector: Array) -> Array:
    return vector / length(vector)


def inverse(quaternion: Array) -> Array:
    return np.concatenate([-quaternion[..., :3], quaternion[..., 3:]], axis=-1)


def product(first: Array, second: Array) -> Array:
    """Hamilton's: the turn `first`, then `second` about the turned axes."""
    a, b, s, t = first[..., :3], second[..., :3], first[..., 3:], second[..., 3:]
    vector = s * b + t * a + cross(a, b)
    return np.concatenate([vector, s * t - dot(a, b)[..., None]], axis=-1)


def to_inertial(attitude: Array, vector: Array) -> Array:
    twice = 2 * cross(attitude[..., :3], vector)
    return vector + attitude[..., 3:] * twice + cross(attitude[..., :3], twice)


def to_body(attitude: Array, vector: Array) -> Array:
    return to_inertial(inverse(attitude), vector)


def from_rotation_vector(turn: Array) -> Array:
    angle = length(turn)
    return np.concatenate([turn * (np.sin(angle / 2) / angle), np.cos(angle / 2)], axis=-1)


def rotation_vector(quaternion: Array) -> Array:
    """The short way round, whichever sign the quaternion has."""
    vector = quaternion[..., :3]
    scalar = quaternion[..., 3:]
    sine = length(vector)
    scale = 2 * np.arctan2(sine, np.abs(scalar)) / sine
    return vector * np.where(scalar < 0, -scale, scale)


def turned(attitude: Array, turn: Array) -> Array:
    """After a turn by a rotation vector in the body frame."""
    return unit(product(attitude, from_rotation_vector(turn)))


def between(attitude: Array, target: Array) -> Array:
    """The shortest turn from one to the other: a rotation vector, which is the same in both their frames."""
    return rotation_vector(product(inverse(attitude), target))


def shortest_turn(start: Array, end: Array) -> Array:
    """The rotation vector that takes one unit vector to another. For opposite ones it is any half turn."""
    across = cross(start, end)
    sine = length(across)
    sideways = np.where(np.abs(start[..., :1]) < 0.8, cross(start, np.eye(3)[0]), cross(start, np.eye(3)[1]))
    return unit(np.where(sine > 1e-6, across, sideways)) * np.arctan2(sine, dot(start, end)[..., None])
