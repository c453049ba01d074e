"""The gyro: its axes and their scale errors, white noise on a bias that walks, then its resolution and its range.

Its filter and delay move with the plant: see `gyro_response`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats, clip, times
from neurosat_ros.physics.effects.wheels import quantise
from neurosat_ros.physics.faults import Faults
from neurosat_ros.physics.quaternions import from_rotation_vector, to_inertial
from neurosat_ros.physics.signals import Nanos
from neurosat_ros.spec.satellite import Satellite
from neurosat_ros.spec.scenario import Scenario


class Gyro(NamedTuple):
    sensitivity: Array  # (3, 3) from the body's rate to the reading: the scale errors times the misalignment
    range: Array  # (1,) rad/s
    resolution: Array  # (1,) rad/s

    @classmethod
    def of(cls, satellite: Satellite) -> "Gyro":
        gyro = satellite.gyro
        axes = np.eye(3)
        if any(gyro.misalignment):
            axes = to_inertial(from_rotation_vector(np.array(gyro.misalignment)), axes)
        sensitivity = (1 + np.array(gyro.scale_error))[:, None] * axes
        return cls(sensitivity, np.array([gyro.range or np.inf]), np.array([gyro.resolution]))


class GyroErrors:
    WIDTH = 6  # random numbers in a sample: the white noise, and the steps of the bias

    def __init__(self, scenarios: Sequence[Scenario], faults: Faults) -> None:
        self._faults = faults
        self._white = np.array([[[each.truth.gyro.mean_noise(each.period)]] for each in scenarios])
        self._walk = np.array([[[each.truth.gyro.bias_walk * each.period**0.5]] for each in scenarios])
        self._bias = np.array([[each.truth.gyro.bias] for each in scenarios])

    def draw(self, times: Nanos, normal: Floats) -> Floats:
        """What is added to the next readings, (batch, times, 3) rad/s. A dropout is NaN."""
        bias = np.cumsum(np.concatenate([self._bias, self._walk * normal[..., 3:]], axis=1), axis=1)
        self._bias = bias[:, -1:]
        return self._white * normal[..., :3] + bias[:, :-1] + np.where(self._faults.dropout(times), np.nan, 0)


def read_gyro(gyro: Gyro, rate: Array, error: Array) -> Array:
    return clip(quantise(times(gyro.sensitivity, rate) + error, gyro.resolution), -gyro.range, gyro.range)
