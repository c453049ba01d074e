"""The gyro: white noise on a bias that walks, then its resolution and its range."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats, clip
from neurosat_ros.physics.effects.wheels import quantise
from neurosat_ros.physics.faults import Faults
from neurosat_ros.physics.signals import Nanos
from neurosat_ros.spec.satellite import Satellite
from neurosat_ros.spec.scenario import Scenario


class Gyro(NamedTuple):
    range: Array  # (1,) rad/s
    resolution: Array  # (1,) rad/s

    @classmethod
    def of(cls, satellite: Satellite) -> "Gyro":
        return cls(np.array([satellite.gyro.range or np.inf]), np.array([satellite.gyro.resolution]))


class GyroErrors:
    WIDTH = 6  # random numbers in a sample: the white noise, and the steps of the bias

    def __init__(self, scenarios: Sequence[Scenario], faults: Faults) -> None:
        self._faults = faults
        self._white = np.array([[[each.truth.gyro.white_noise(each.period)]] for each in scenarios])
        self._walk = np.array([[[each.truth.gyro.bias_walk * each.period**0.5]] for each in scenarios])
        self._bias = np.array([[each.truth.gyro.bias] for each in scenarios])

    def draw(self, times: Nanos, normal: Floats) -> Floats:
        """What is added to the next readings, (batch, times, 3) rad/s. A dropout is NaN."""
        bias = np.cumsum(np.concatenate([self._bias, self._walk * normal[..., 3:]], axis=1), axis=1)
        self._bias = bias[:, -1:]
        return np.where(self._faults.dropout(times), np.nan, self._white * normal[..., :3] + bias[:, :-1])


def read_gyro(gyro: Gyro, rate: Array, error: Array) -> Array:
    return clip(quantise(rate + error, gyro.resolution), -gyro.range, gyro.range)
