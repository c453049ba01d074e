"""The magnetometer: the Earth's field in the body frame, with white noise."""

from collections.abc import Sequence

import numpy as np

from neurosat_ros.arrays import Array, Floats
from neurosat_ros.physics.quaternions import to_body
from neurosat_ros.physics.surroundings import Surroundings
from neurosat_ros.spec.scenario import Scenario


class MagnetometerErrors:
    def __init__(self, scenarios: Sequence[Scenario]) -> None:
        self._noise = np.array([[[scenario.truth.magnetometer.noise]] for scenario in scenarios])

    def draw(self, normal: Floats) -> Floats:
        """(batch, times, 3) T"""
        return self._noise * normal


def read_magnetometer(attitude: Array, around: Surroundings, error: Array) -> Array:
    return to_body(attitude, around.field) + error
