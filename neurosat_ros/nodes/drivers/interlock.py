"""Real wheels never start by themselves after a long outage: people restart drivers with their hands in the rig.

Once the wheels have been in control, a sensor that is out for too long is withheld from the control cycle until `arm`.
Without the gyro the cycle keeps each wheel's speed, and without one wheel it flies on the rest. If the rest are too
few, the run must stop. This needs no ROS.
"""

from collections.abc import Sequence

import numpy as np

from neurosat_ros.arrays import Floats
from neurosat_ros.spec.satellite import Satellite

LONGEST_OUTAGE = 2.0  # s: longer than a hiccup of a bus, and shorter than it takes to reach into a rig


class Interlock:
    """Times are in seconds. The arrays hold a value for each wheel, and then one for the gyro."""

    def __init__(self, satellite: Satellite, period: float, real: Sequence[bool]) -> None:
        self._satellite, self._period = satellite, period
        self._real = np.array(real, bool)
        self._timeout = satellite.driver.stale_after(period)
        self._limit = max(LONGEST_OUTAGE, self._timeout)
        self.applies = bool(self._real.any()) and not satellite.driver.resume
        self.engaged = False  # the wheels have been in control, in this process or in one before it
        self.enabled = np.array([wheel.enabled for wheel in satellite.wheels])
        self._last_good = np.full(len(real) + 1, np.inf)  # infinite while the sensor reads
        self._out = np.zeros(len(real) + 1, bool)  # for too long, and still
        self._withheld = self._out.copy()
        self._sampled_at = self._blind_since = np.inf

    def watch(self, now: float, rate: Floats, speeds: Floats, gyro_age: float, blind: bool) -> None:
        """Once a sample. `blind` is the cycle's last state, as it also rejects readings that are numbers."""
        unread = np.append(np.isnan(speeds) & self._real, np.isnan(rate).any())
        if not unread.any() and not blind and not self._withheld.any():
            self._last_good[:], self._out[:], self._blind_since = np.inf, False, np.inf
            return
        ages = np.append(np.full(len(speeds), self._timeout), min(gyro_age, self._timeout))  # when first missed
        self._last_good = np.where(unread, np.minimum(self._last_good, now - ages), np.inf)
        self._out = now - self._last_good >= self._limit
        self._blind_since = min(self._blind_since, now) if blind else np.inf
        if self.applies and self.engaged:
            self._withheld |= self._out
            self._withheld[-1] |= now - self._blind_since >= self._limit

    def held_up(self, now: float) -> bool:
        """Once a sample: whether the last was too long ago, as when this process was paused."""
        pause, self._sampled_at = now - self._sampled_at - self._period, now
        return self.applies and self.engaged and pause >= self._limit

    def admit(self, rate: Floats, speeds: Floats) -> tuple[Floats, Floats]:
        """The readings, with NaN for those that are withheld."""
        if not self._withheld.any():
            return rate, speeds
        return np.where(self._withheld[-1], np.nan, rate), np.where(self._withheld[:-1], np.nan, speeds)

    def _too_few_without(self, lost: np.ndarray) -> bool:
        if not lost.any():
            return False
        usable = self.enabled & ~lost
        flagged = zip(self._satellite.wheels, usable.tolist(), strict=True)
        wheels = tuple(wheel.model_copy(update={"enabled": flag}) for wheel, flag in flagged)
        rest = self._satellite.model_copy(update={"wheels": wheels})
        return not (usable & self._real).any() or rest.blind_axis() is not None

    @property
    def driver_lost(self) -> bool:
        """Whether so many wheels are withheld that the run must stop."""
        return self._too_few_without(self._withheld[:-1])

    def obstacle(self) -> str:
        """Why `arm` must be refused, if so: the wheels would start whenever the readings came back."""
        if not (self.applies and self.engaged):
            return ""
        if self._too_few_without(self._out[:-1]):
            return "the wheels' driver is still silent"
        return "the gyro is still out" if self._out[-1] else ""

    def arm(self) -> None:
        self._withheld[:], self._blind_since = False, np.inf

    @property
    def notice(self) -> str:
        """What waits for `arm`, in words."""
        if not self._withheld.any():
            return ""
        outage = f"out for over {self._limit:g} s"
        if self._withheld[-1]:
            return f"the gyro has been {outage}, so the wheels keep their speeds until `arm` or `stop`"
        joints = ", ".join(np.array(self._satellite.joint_names)[self._withheld[:-1] & self.enabled])
        return f"left out until `arm`, after being {outage}: {joints}" if joints else ""
