"""What a policy sees and what it commands, in training and in flight alike.

    observation = (setpoint - rate) / reach, rate / reach, wheel speeds / their limits, the last action
    torque      = action * each wheel's limit

A reach is the change of rate that a period of full torque makes. A reading that is missing is seen as zero.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, clip
from neurosat_ros.control.contract import LARGEST_READING, Measurement, readable
from neurosat_ros.control.model import Scales
from neurosat_ros.spec.satellite import Satellite

FARTHEST = 1000.0  # observations are clipped to it


class Units(NamedTuple):
    reach: Array  # (1,) rad/s
    max_speed: Array  # (wheels,) rad/s
    max_torque: Array  # (wheels,) N m

    @classmethod
    def of(cls, satellite: Satellite, period: float) -> "Units":
        reach = np.array([Scales.of(satellite, period).reach])
        return cls(reach, satellite.per_wheel("max_speed"), satellite.per_wheel("max_torque"))


def observation_size(wheels: int) -> int:
    return 6 + 2 * wheels


def observe(units: Units, setpoint: Array, measurement: Measurement, last_action: Array) -> Array:
    per_reach = 1 / units.reach
    error = np.where(readable(measurement.rate), (setpoint - measurement.rate) * per_reach, 0)
    rate = np.where(readable(measurement.rate), measurement.rate * per_reach, 0)
    speeds = np.where(np.abs(measurement.wheel_speeds) < LARGEST_READING, measurement.wheel_speeds / units.max_speed, 0)
    return clip(np.concatenate([error, rate, speeds, last_action], axis=-1), -FARTHEST, FARTHEST)
