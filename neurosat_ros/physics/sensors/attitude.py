"""The sensors of the attitude together. A new one is a file of its own, and a field in each type here."""

from collections.abc import Sequence
from typing import NamedTuple

from neurosat_ros.arrays import Array
from neurosat_ros.physics.faults import Faults
from neurosat_ros.physics.sensors.magnetometer import MagnetometerErrors, read_magnetometer
from neurosat_ros.physics.sensors.noise import Noise
from neurosat_ros.physics.sensors.star_tracker import TrackerErrors, read_tracker
from neurosat_ros.physics.signals import Nanos
from neurosat_ros.physics.state import State
from neurosat_ros.physics.surroundings import Surroundings
from neurosat_ros.spec.scenario import Scenario


class AttitudeError(NamedTuple):
    """Of one sample."""

    tracker: Array  # (3,) rad; NaN while the tracker has no reading
    field: Array | None  # (3,) T, if the magnetometer is in use


class AttitudeReadings(NamedTuple):
    attitude: Array | None = None  # (4,)
    field: Array | None = None  # (3,) T


class AttitudeErrors:
    def __init__(self, scenarios: Sequence[Scenario], faults: Faults) -> None:
        has_coils = scenarios[0].dated and scenarios[0].truth.magnetorquers
        self._noise = Noise(scenarios, stream=1)
        self._tracker = TrackerErrors(scenarios, faults)
        self._magnetometer = MagnetometerErrors(scenarios) if has_coils else None

    def draw(self, times: Nanos) -> AttitudeError:
        """Of the next samples, (batch, times, ...)."""
        normal = self._noise.draw(times.shape[-1], 6)
        return AttitudeError(
            tracker=self._tracker.draw(times, normal[..., :3]),
            field=self._magnetometer.draw(normal[..., 3:]) if self._magnetometer else None,
        )


def read_attitude_sensors(state: State, around: Surroundings | None, error: AttitudeError | None) -> AttitudeReadings:
    if error is None:
        return AttitudeReadings()
    field = None if error.field is None or around is None else read_magnetometer(state.attitude, around, error.field)
    return AttitudeReadings(read_tracker(state.attitude, error.tracker), field)
