"""An air bearing or a table. Gravity is along inertial -z, and the torque on the body is

offset x weight - drag w
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, cross
from neurosat_ros.spec.satellite import GRAVITY, Satellite


class Pivot(NamedTuple):
    weight: Array  # (3,) N m; the offset of the centre of mass, times the weight
    drag: Array  # (1,) N m s

    @classmethod
    def of(cls, satellite: Satellite) -> "Pivot | None":
        if (bearing := satellite.bearing) is None:
            return None
        return cls(GRAVITY * satellite.mass * np.array(bearing.offset), np.array([bearing.drag]))


def pivot_torque(pivot: Pivot, attitude: Array, rate: Array) -> Array:
    """Of gravity and of the bearing's drag, N m."""
    x, y, z, w = (attitude[..., n] for n in range(4))
    up = np.stack([2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)], axis=-1)
    return cross(up, pivot.weight) - pivot.drag * rate
