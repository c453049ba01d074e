"""Sun sensors. The Earth's albedo is not modelled, so count it in their noise.

A fine one gives the Sun's direction while that is in its field of view and half its disc shows, and otherwise nothing.
A photodiode gives the cosine of the Sun's angle times the share of its disc that shows; in the dark, only its noise.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats, cross
from neurosat_ros.physics.faults import Faults
from neurosat_ros.physics.quaternions import from_rotation_vector, to_body, unit
from neurosat_ros.physics.sensors.noise import Noise
from neurosat_ros.physics.signals import Nanos
from neurosat_ros.physics.surroundings import Surroundings
from neurosat_ros.spec.satellite import Satellite
from neurosat_ros.spec.scenario import Scenario

STREAMS = {"fine": 2, "cosine": 3}  # of noise
WIDTHS = {"fine": 3, "cosine": 1}  # numbers in a reading


class SunSensors(NamedTuple):
    """Those of one kind."""

    axes: Array  # (sensors, 3) as the file gives them
    edges: Array  # (sensors,) the cosines of their fields of view
    mountings: Array  # (sensors, 4) the turn by which each is misaligned

    @classmethod
    def of(cls, satellite: Satellite, kind: str) -> "SunSensors | None":
        own = [sensor for sensor in satellite.sun_sensors if sensor.kind == kind]
        if not own:
            return None
        return cls(
            axes=np.array([sensor.axis for sensor in own]),
            edges=np.cos([sensor.field_of_view for sensor in own]),
            mountings=from_rotation_vector(np.array([sensor.misalignment for sensor in own])),
        )

    def look(self, attitude: Array, around: Surroundings) -> tuple[Array, Array]:
        """The Sun's direction as each has it, (sensors, 3), and the cosine of its angle, (sensors,)."""
        directions = to_body(self.mountings, to_body(attitude, around.sun)[..., None, :])
        return directions, (directions * self.axes).sum(axis=-1)


class SunSensorErrors:
    def __init__(self, scenarios: Sequence[Scenario], faults: Faults, kind: str) -> None:
        self._faults, self._width, self._normal = faults, WIDTHS[kind], Noise(scenarios, STREAMS[kind])
        self._numbers = [n for n, sensor in enumerate(scenarios[0].truth.sun_sensors) if sensor.kind == kind]
        self._noise = np.array([[each.truth.sun_sensors[n].noise for n in self._numbers] for each in scenarios])

    def draw(self, times: Nanos) -> Floats:
        """(batch, times, sensors, 3 or 1); NaN in a dropout."""
        normal = self._normal.draw(times.shape[-1], len(self._numbers) * self._width)
        errors = normal.reshape(*normal.shape[:2], -1, self._width) * self._noise[:, None, :, None]
        failed = np.stack([self._faults.dropout(times, "sun_sensor", n) for n in self._numbers], axis=-2)
        return np.where(failed, np.nan, errors)


def read_fine(sensors: SunSensors, attitude: Array, around: Surroundings, error: Array) -> Array:
    """(3 * sensors,)"""
    directions, cosines = sensors.look(attitude, around)
    seen = (cosines > sensors.edges) & (around.sunlit > 0.5)
    readings = np.where(seen[..., None], unit(directions + cross(error, directions)), np.nan)
    return readings.reshape((*readings.shape[:-2], -1))


def read_photodiodes(sensors: SunSensors, attitude: Array, around: Surroundings, error: Array) -> Array:
    """(sensors,)"""
    _, cosines = sensors.look(attitude, around)
    return np.where(cosines > sensors.edges, around.sunlit * cosines, 0.0) + error[..., 0]
