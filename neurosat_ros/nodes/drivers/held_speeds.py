"""Zero torque for wheels that are commanded in speed: each holds the speed that it has."""

import numpy as np

from neurosat_ros.arrays import Floats
from neurosat_ros.control.sensing.tachometers import OVERSPEED
from neurosat_ros.spec.satellite import Satellite

MOVED = 0.05  # of max_speed: more than a speed loop's error, so something else has changed the speed


def plausible(satellite: Satellite, speeds: Floats) -> Floats:
    """NaN in place of a reading that no wheel could give."""
    return np.where(np.abs(speeds) < OVERSPEED * satellite.per_wheel("max_speed"), speeds, np.nan)


class HeldSpeeds:
    """The speed is latched, since a command that followed the readings would follow their noise and friction too."""

    def __init__(self, satellite: Satellite, period: float) -> None:
        self._satellite, each = satellite, satellite.per_wheel
        self._max_speed = each("max_speed")
        self._largest_step = MOVED * self._max_speed + 2 * period * each("max_torque") / each("inertia")
        self.command = self._previous = np.full(len(satellite.wheels), np.nan)
        self._latched = np.zeros(len(satellite.wheels), bool)

    def believed(self, measured: Floats) -> Floats:
        """Once a period. NaN in place of a spike."""
        speeds = plausible(self._satellite, measured)
        spike, self._previous = np.abs(speeds - self._previous) > self._largest_step, speeds
        return np.where(spike, np.nan, speeds)

    def driven(self, command: Floats) -> None:
        self.command, self._latched = command, np.zeros_like(self._latched)

    def hold(self, believed: Floats) -> Floats:
        """A wheel with no reading keeps its last command, which is NaN if it has had none."""
        kept = np.isnan(believed) | (self._latched & (np.abs(believed - self.command) < MOVED * self._max_speed))
        self.command = np.where(kept, self.command, np.clip(believed, -self._max_speed, self._max_speed))
        self._latched = self._latched | np.isfinite(believed)
        return self.command
