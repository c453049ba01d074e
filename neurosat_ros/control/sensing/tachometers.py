"""The wheels' speeds, without impossible readings and spikes. This is the one rule for both, drivers included."""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, clip
from neurosat_ros.spec.satellite import Satellite

OVERSPEED = 1.5  # of max_speed; no wheel gets there, so such a reading is a driver's code for an error, or rpm
FASTEST_CHANGE = 1.5  # periods of full torque: no wheel changes faster,
NOISY_CHANGE = 5.0  # and no reading by more than this many standard deviations of its noise, and one count, on top


class TachometerLimits(NamedTuple):
    """Each is (wheels,) rad/s."""

    speed: Array
    change: Array  # in a period

    @classmethod
    def of(cls, satellite: Satellite, period: float) -> "TachometerLimits":
        each = satellite.per_wheel
        tick = each("max_torque") * period / each("inertia")
        change = FASTEST_CHANGE * tick + NOISY_CHANGE * each("speed_noise") + each("speed_resolution")
        return cls(OVERSPEED * each("max_speed"), change)


class WheelSpeeds(NamedTuple):
    """Each is (wheels,)."""

    speeds: Array  # rad/s; the last good one, of a wheel that is not read
    changes: Array  # rad/s since the last sample, within what can be; 0 across a gap in the readings
    read: Array  # flags
    reading: Array  # rad/s, the last possible one, spike or not
    jumped: Array  # flags: that was further from the one before than can be


def start_speeds(batch: int, wheels: int) -> WheelSpeeds:
    zero = np.zeros((batch, wheels))
    return WheelSpeeds(zero, zero, zero > 0, zero, zero > 0)


def read_speeds(limits: TachometerLimits, last: WheelSpeeds, measured: Array) -> WheelSpeeds:
    """One reading that jumps is a spike, and the wheel is taken to go on as it did. The next is believed."""
    read = np.abs(measured) < limits.speed
    reading = np.where(read, measured, last.reading)
    steadily = read & last.read
    jumped = steadily & (np.abs(reading - last.reading) > limits.change)
    trend = np.where(np.abs(last.changes) < limits.change, last.changes, 0)
    speeds = np.where(jumped & ~last.jumped, last.speeds + trend, np.where(read, reading, last.speeds))
    changes = steadily * clip(speeds - last.speeds, -limits.change, limits.change)
    return WheelSpeeds(speeds, changes, read, reading, jumped)
