"""Zero torque for wheels that are commanded in speed: each holds the speed that it has."""

import numpy as np

from neurosat_ros.arrays import Floats
from neurosat_ros.control.sensing.tachometers import OVERSPEED, TachometerLimits, read_speeds, start_speeds
from neurosat_ros.spec.satellite import Satellite

MOVED = 0.05  # of max_speed: more than a speed loop's error, so something else has changed the speed


def plausible(satellite: Satellite, speeds: Floats) -> Floats:
    """NaN in place of a reading that no wheel could give."""
    return np.where(np.abs(speeds) < OVERSPEED * satellite.per_wheel("max_speed"), speeds, np.nan)


class HeldSpeeds:
    """The speed is latched, since a command that followed the readings would follow their noise and friction too."""

    def __init__(self, satellite: Satellite, period: float) -> None:
        self._max_speed = satellite.per_wheel("max_speed")
        self._limits, self._read = TachometerLimits.of(satellite, period), start_speeds(1, len(satellite.wheels))
        self.command = np.full(len(satellite.wheels), np.nan)
        self._latched = np.zeros(len(satellite.wheels), bool)

    def believed(self, measured: Floats) -> Floats:
        """Once a period. Without a spike, and NaN for a wheel that is not read."""
        self._read = read_speeds(self._limits, self._read, measured)
        return np.where(self._read.read, self._read.speeds, np.nan)[0]

    def driven(self, command: Floats) -> None:
        self.command, self._latched = command, np.zeros_like(self._latched)

    def hold(self, believed: Floats) -> Floats:
        """A wheel with no reading keeps its last command, which is NaN if it has had none."""
        kept = np.isnan(believed) | (self._latched & (np.abs(believed - self.command) < MOVED * self._max_speed))
        self.command = np.where(kept, self.command, np.clip(believed, -self._max_speed, self._max_speed))
        self._latched = self._latched | np.isfinite(believed)
        return self.command
