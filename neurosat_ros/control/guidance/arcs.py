"""How near a turn about a fixed axis takes the body's axes to their cones: exactly, and at every instant of it.

While the body turns by t about the unit vector u, the cosine between its axis a and a cone's centre d is

    f(t) = level + even cos t + odd sin t        level = (u . a)(u . d),  even = a . d - level,  odd = d . (u x a)

In half a turn or less f has at most one peak, so its largest value is at an end, or is level + hypot(even, odd).
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, cross, dot, times
from neurosat_ros.physics.bright_bodies import PlacedCones
from neurosat_ros.physics.quaternions import TINY, inverse, length, product, to_body


class Sweep(NamedTuple):
    """Each is (cones,)."""

    level: Array
    even: Array
    odd: Array

    @classmethod
    def of(cls, cones: PlacedCones, attitude: Array, about: Array) -> "Sweep":
        """`about` is a unit vector in the body frame."""
        centres = to_body(attitude[..., None, :], cones.centres)
        level = times(cones.axes, about) * times(centres, about)
        return cls(level, dot(cones.axes, centres) - level, times(cross(cones.axes, centres), about))

    @property
    def swing(self) -> Array:
        return np.sqrt(self.even**2 + self.odd**2 + TINY)


def nearest_approach(cones: PlacedCones, start: Array, end: Array) -> tuple[Array, Array]:
    """On the short way between two attitudes: each cone's largest cosine, and the angle of the turn, (1,)."""
    turn = product(inverse(start), end)
    turn = np.where(turn[..., 3:] < 0, -turn, turn)
    half_sine, half_cosine = length(turn[..., :3]), turn[..., 3:]
    sine, cosine = 2 * half_sine * half_cosine, 1 - 2 * half_sine**2
    sweep = Sweep.of(cones, start, turn[..., :3] / half_sine)
    peaks = (sweep.odd > 0) & (sweep.odd * cosine < sweep.even * sine)  # it rises at first, and falls at last
    at_an_end = np.maximum(sweep.even, sweep.even * cosine + sweep.odd * sine)
    return sweep.level + np.where(peaks, sweep.swing, at_an_end), 2 * np.arctan2(half_sine, half_cosine)


def free_turn(cones: PlacedCones, attitude: Array, about: Array, edges: Array) -> Array:
    """(1,) rad: how far the body can turn before a cosine rises to its one of `edges`, or on from beyond it."""
    sweep = Sweep.of(cones, attitude, about)
    height = (edges - sweep.level) / sweep.swing
    peak = np.arctan2(sweep.odd, sweep.even)
    entry = np.where(peak > 0, peak, peak + 2 * np.pi) - np.arccos(np.clip(height, -1.0, 1.0))
    return np.min(np.where(height < 1, np.maximum(entry, 0.0), 2 * np.pi), axis=-1, keepdims=True)
