"""The sensors of the attitude together. A new one is a file of its own, and a field in each type here.

Which of them are read follows the satellite that the controller is told of, and how they err the true one.
"""

from collections.abc import Sequence
from typing import NamedTuple

from neurosat_ros.arrays import Array, stack_trees
from neurosat_ros.physics.faults import Faults
from neurosat_ros.physics.sensors.magnetometer import MagnetometerErrors, read_magnetometer
from neurosat_ros.physics.sensors.noise import Noise
from neurosat_ros.physics.sensors.star_tracker import Past, Tracker, TrackerErrors, read_tracker
from neurosat_ros.physics.sensors.sun_sensors import SunSensorErrors, SunSensors, read_fine, read_photodiodes
from neurosat_ros.physics.signals import Nanos
from neurosat_ros.physics.state import State
from neurosat_ros.physics.surroundings import Surroundings
from neurosat_ros.spec.scenario import Scenario


def _has_sun_sensors(scenario: Scenario, kind: str) -> bool:
    return scenario.dated and any(sensor.kind == kind for sensor in scenario.satellite.sun_sensors)


class AttitudeSensors(NamedTuple):
    tracker: Tracker
    fine: SunSensors | None
    photodiodes: SunSensors | None

    @classmethod
    def of(cls, scenarios: Sequence[Scenario]) -> "AttitudeSensors":
        """Of a batch."""
        fine, photodiodes = (
            stack_trees([SunSensors.of(each.truth, kind) for each in scenarios])
            if _has_sun_sensors(scenarios[0], kind)
            else None
            for kind in ("fine", "cosine")
        )
        return cls(stack_trees(Tracker.of_each(scenarios)), fine, photodiodes)


class AttitudeError(NamedTuple):
    """Of one sample. Each is NaN while its sensor has no reading, and None if that is not in use."""

    tracker: Array | None  # (3,) rad
    field: Array | None  # (3,) T
    fine: Array | None  # (sensors, 3) rad
    photodiodes: Array | None  # (sensors, 1)


class AttitudeReadings(NamedTuple):
    attitude: Array | None = None  # (4,)
    field: Array | None = None  # (3,) T
    sun_directions: Array | None = None  # (3 * fine sensors,)
    sun_cosines: Array | None = None  # (photodiodes,)


class AttitudeErrors:
    def __init__(self, scenarios: Sequence[Scenario], faults: Faults) -> None:
        first, told = scenarios[0], scenarios[0].satellite
        reads_field = first.dated and (
            first.truth.magnetorquers or (told.has_magnetometer and told.has_attitude_sensor)
        )
        self._noise = Noise(scenarios, stream=1)
        self._tracker = TrackerErrors(scenarios, faults) if told.has_tracker else None
        self._magnetometer = MagnetometerErrors(scenarios, faults) if reads_field else None
        self._fine = SunSensorErrors(scenarios, faults, "fine") if _has_sun_sensors(first, "fine") else None
        self._diodes = SunSensorErrors(scenarios, faults, "cosine") if _has_sun_sensors(first, "cosine") else None

    def draw(self, times: Nanos) -> AttitudeError:
        """Of the next samples, (batch, times, ...)."""
        normal = self._noise.draw(times.shape[-1], 6)
        return AttitudeError(
            tracker=self._tracker.draw(times, normal[..., :3]) if self._tracker else None,
            field=self._magnetometer.draw(times, normal[..., 3:]) if self._magnetometer else None,
            fine=self._fine.draw(times) if self._fine else None,
            photodiodes=self._diodes.draw(times) if self._diodes else None,
        )


def read_attitude_sensors(
    sensors: AttitudeSensors | None,
    state: State,
    past: Past | None,
    around: Surroundings | None,
    error: AttitudeError | None,
) -> AttitudeReadings:
    readings = AttitudeReadings()
    if sensors is None or error is None:
        return readings
    if error.tracker is not None:
        readings = readings._replace(attitude=read_tracker(sensors.tracker, state, past, around, error.tracker))
    if around and error.field is not None:
        readings = readings._replace(field=read_magnetometer(state.attitude, around, error.field))
    if around and sensors.fine:
        readings = readings._replace(sun_directions=read_fine(sensors.fine, state.attitude, around, error.fine))
    if around and sensors.photodiodes:
        cosines = read_photodiodes(sensors.photodiodes, state.attitude, around, error.photodiodes)
        readings = readings._replace(sun_cosines=cosines)
    return readings
