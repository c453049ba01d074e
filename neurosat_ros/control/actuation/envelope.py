"""The torque or the momentum that a set of wheels can give: a polyhedron with a pair of faces for each two wheels.

A vector x lies inside if |n . x| <= sum(|n . g| limit) for each face's normal n, with g the wheels' axes (Markley,
Reynolds, Liu and Lebsock, 2010).
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats, times
from neurosat_ros.physics.quaternions import TINY
from neurosat_ros.spec.satellite import Satellite

LEAST_HEALTH = 0.05  # counted of a dead wheel, so that the polyhedron is never flat


def _normals(edges: Floats) -> Floats:
    """(3, edges) to (pairs, 3). Two parallel edges have no face, and any plane is a valid bound."""
    normals = np.array([np.cross(a, b) for a, b in combinations(edges.T, 2)])
    return np.where(np.abs(normals).max(axis=1, keepdims=True) < 1e-9, 1.0, normals)


def about_axes(effect: Array) -> Floats:
    """The most that wheels within plus or minus one give about each free axis alone. `effect` is (axes, wheels)."""
    normals = np.eye(1)
    if len(effect) == 3:  # with the axes as edges too, since few wheels make a flat polyhedron
        normals = _normals(np.hstack([effect / (np.abs(effect).max() or 1), np.eye(3)]))
    reaches, leans = np.abs(normals @ effect).sum(axis=1, keepdims=True), np.abs(normals)
    return np.where(leans > 1e-9, reaches / np.maximum(leans, 1e-9), np.inf).min(axis=0)


class Envelope(NamedTuple):
    normals: Array  # (faces, 3)
    torque: Array  # (faces, wheels) N m: how far each wheel moves each face out
    momentum: Array  # (faces, wheels) N m s

    @classmethod
    def of(cls, satellite: Satellite) -> "Envelope":
        each, axes, free = satellite.per_wheel, satellite.axes, satellite.free_axes.T
        normals = _normals(axes) if len(free) == 3 else free
        share = np.abs(normals @ axes) * each("enabled")
        return cls(normals, share * each("max_torque") * each("gain"), share * each("inertia") * each("max_speed"))


class Faces(NamedTuple):
    """The distance of each from the centre."""

    torque: Array  # (faces,) N m
    momentum: Array  # (faces,) N m s


def faces(envelope: Envelope, health: Array) -> Faces:
    health = np.maximum(health, LEAST_HEALTH)
    return Faces(times(envelope.torque, health), times(envelope.momentum, health))


def load(envelope: Envelope, distances: Array, vector: Array) -> Array:
    """(1,): 1 if the vector just reaches the surface."""
    return np.max(np.abs(times(envelope.normals, vector)) / distances, axis=-1, keepdims=True) + TINY**0.5


def room(envelope: Envelope, distances: Array, start: Array, step: Array) -> Array:
    """(1,): how many of `step` lead from `start` to the face ahead. It is negative if `start` is beyond that."""
    along = times(envelope.normals, step)
    left = distances - np.sign(along) * times(envelope.normals, start)
    return np.min(left / (np.abs(along) + TINY**0.5 * distances), axis=-1, keepdims=True)
