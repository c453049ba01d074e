"""Torque commands for wheels that take only speeds."""

import numpy as np

from neurosat_ros.arrays import Floats, clip
from neurosat_ros.spec.satellite import Satellite


class SpeedCommand:
    """The integral of the torque, from the first measured speed. Zero torque holds the last speed exactly."""

    def __init__(self, satellite: Satellite, period: float) -> None:
        each = satellite.per_wheel
        self._per_torque, self._max_speed = period / each("inertia"), each("max_speed")
        self._tick = each("max_torque") * self._per_torque
        # The command may lead the wheel by what full torque makes up in its latency, and no more: no wind-up.
        self._lead = self._tick * (4 + (each("lag") + each("delay")) / period) + 4 * each("speed_noise")
        self.speeds: Floats | None = None

    def step(self, torque: Floats, measured: Floats) -> Floats:
        if self.speeds is None:
            self.speeds = self._measured = measured
        change = clip(np.nan_to_num(measured - self._measured), -2 * self._tick, 2 * self._tick)  # the rest is a spike
        self._measured = self._measured + change
        wanted = clip(self.speeds + torque * self._per_torque, self._measured - self._lead, self._measured + self._lead)
        self.speeds = np.where(torque == 0, self.speeds, clip(wanted, -self._max_speed, self._max_speed))
        return self.speeds
