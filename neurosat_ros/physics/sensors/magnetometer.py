"""The magnetometer: the Earth's field in the body frame, with a bias and white noise. The coils do not disturb it."""

from collections.abc import Sequence

import numpy as np

from neurosat_ros.arrays import Array, Floats
from neurosat_ros.physics.faults import Faults
from neurosat_ros.physics.quaternions import to_body
from neurosat_ros.physics.signals import Nanos
from neurosat_ros.physics.surroundings import Surroundings
from neurosat_ros.spec.scenario import Scenario


class MagnetometerErrors:
    def __init__(self, scenarios: Sequence[Scenario], faults: Faults) -> None:
        self._faults = faults
        self._noise = np.array([[[scenario.truth.magnetometer.noise]] for scenario in scenarios])
        self._bias = np.array([[scenario.truth.magnetometer.bias] for scenario in scenarios])

    def draw(self, times: Nanos, normal: Floats) -> Floats:
        """(batch, times, 3) T; NaN in a dropout."""
        return np.where(self._faults.dropout(times, "magnetometer"), np.nan, self._bias + self._noise * normal)


def read_magnetometer(attitude: Array, around: Surroundings, error: Array) -> Array:
    return to_body(attitude, around.field) + error
