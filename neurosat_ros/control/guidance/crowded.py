"""The way to a target when the wheels are nearly full, and the shortest way may need momentum that they do not have.

The momentum H is fixed in space. Split the turn into a swing, which carries H to where it will lie in the body, and a
twist about H, which leaves it there. A twist along H always has room, as the body then takes momentum from the wheels.
One against H has room only where the wheels are not full, as at a target within reach. So the swing comes first, with a
twist along H wherever the wheels cannot hold H on the way, and what is left of the twist comes last. Where `max_rate`
allows too little of that twist, the swing slides along the face of the envelope that is in its way.
"""

import numpy as np

from neurosat_ros.arrays import Array, clip, cross, dot, largest, norm, ramp, times, when
from neurosat_ros.control.actuation.envelope import Envelope, load
from neurosat_ros.control.guidance.slew import Limits
from neurosat_ros.physics.quaternions import from_rotation_vector, length, to_body

CROWDED = (0.75, 0.85)  # of the momentum that the wheels can hold in every direction: the shortest way is left
FULL = (0.85, 0.95)  # of the envelope, where H now lies: a twist along it makes room
SLIDING = 0.05  # of the envelope, beyond where it is full: the swing goes no deeper into a face
RELIEF = 0.4  # of `max_rate`: the twist that is counted on to make room
NEAR = 0.01  # rad: a smaller turn is left as it is
SWUNG = 0.15  # rad of swing that are left when the twist against H begins


def crowding(envelope: Envelope, distances: Array, momentum: Array) -> Array:
    """(1,): from 0, where every way is open, to 1. `distances` are those of the momentum envelope's faces."""
    inradius = (distances / norm(envelope.normals)[..., 0]).min(axis=-1, keepdims=True)
    return ramp(length(momentum) / inradius, CROWDED)


def _slide(limits: Limits, distances: Array, momentum: Array, at_target: Array, pole: Array) -> Array:
    """The swing's unit axis, turned so that it takes the momentum along the fullest face and not through it."""
    envelope, along = limits.envelope, momentum / length(momentum)
    loads = times(envelope.normals, momentum) / distances
    fullness = largest(np.abs(loads))
    normal = times(envelope.normals.swapaxes(-1, -2), np.sign(loads) * (np.abs(loads) == fullness))
    deeper = cross(normal, along)  # the axis of the swing that fills that face fastest
    deeper = deeper / length(deeper)

    relief = load(envelope, distances, times(limits.inertia, RELIEF * limits.max_rate * along))
    deepest = np.maximum(FULL[0] + relief, load(envelope, distances, length(momentum) * at_target))
    blocked = clip((fullness - deepest) / SLIDING, 0.0, 2.0)  # beyond 1 it backs out
    sliding = pole - blocked * np.maximum(dot(pole, deeper)[..., None], 0) * deeper
    return sliding / length(sliding)


def open_way(limits: Limits, distances: Array, momentum: Array, turn: Array) -> Array:
    """The rotation vector to head along, in place of `turn`. Near the target the two are the same."""

    def amended(turn: Array) -> Array:
        along, rotation = momentum / length(momentum), from_rotation_vector(turn)
        at_target = to_body(rotation, along)
        pole = cross(at_target, along)
        swing = np.arctan2(length(pole), dot(at_target, along)[..., None])
        twist = 2 * np.arctan2(dot(rotation[..., :3], along)[..., None], rotation[..., 3:])

        swung = 1 / (1 + (swing / SWUNG) ** 4)
        relief = swing * ramp(load(limits.envelope, distances, momentum), FULL)
        twist = swung * twist + (1 - swung) * np.maximum(twist, relief)
        way = swing * _slide(limits, distances, momentum, at_target, pole / length(pole)) + twist * along
        return turn + crowded * (way - turn)

    free = (limits.free * np.eye(3)).sum(axis=(-1, -2))[..., None] > 2.5  # a table has but one way
    crowded = free * crowding(limits.envelope, distances, momentum)
    return when((crowded > 0) & (length(turn) > NEAR), amended, turn)
