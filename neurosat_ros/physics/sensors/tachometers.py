"""The wheels' speed sensors: white noise and spikes, then their resolution."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats
from neurosat_ros.physics.effects.wheels import quantise
from neurosat_ros.physics.faults import Faults
from neurosat_ros.physics.signals import Nanos
from neurosat_ros.spec.satellite import Satellite
from neurosat_ros.spec.scenario import Scenario


class Tachometers(NamedTuple):
    resolution: Array  # (wheels,) rad/s

    @classmethod
    def of(cls, satellite: Satellite) -> "Tachometers":
        return cls(satellite.per_wheel("speed_resolution"))


class TachometerErrors:
    def __init__(self, scenarios: Sequence[Scenario], faults: Faults) -> None:
        self._faults = faults
        self._noise = np.array([[each.truth.per_wheel("speed_noise")] for each in scenarios])
        self.width = self._noise.shape[-1]  # random numbers in a sample

    def draw(self, times: Nanos, normal: Floats) -> Floats:
        """What is added to the next readings, (batch, times, wheels) rad/s."""
        return self._noise * normal + self._faults.spikes(times)


def read_tachometers(tachometers: Tachometers, speeds: Array, error: Array) -> Array:
    return quantise(speeds + error, tachometers.resolution)
