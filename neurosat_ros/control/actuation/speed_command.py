"""Torque commands for wheels that take only speeds."""

from typing import Any, NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats, clip
from neurosat_ros.control.sensing.tachometers import TachometerLimits, WheelSpeeds, read_speeds
from neurosat_ros.spec.satellite import Satellite

UNSTATED_LEAD = 4  # periods of full torque, and standard deviations of the tachometer's noise


class Speeds(NamedTuple):
    commanded: Array  # (wheels,) rad/s
    measured: WheelSpeeds

    @classmethod
    def at(cls, speeds: Floats) -> "Speeds":
        unset = np.zeros(speeds.shape, bool)
        return cls(speeds, WheelSpeeds(speeds, 0 * speeds, unset, speeds, unset))


class SpeedLimits(NamedTuple):
    """Each is (wheels,)."""

    per_torque: Array  # rad/s a period, for 1 N m
    lead: Array  # rad/s by which the command may lead the wheel: what full torque makes up in its latency
    max_speed: Array  # rad/s
    tachometers: TachometerLimits

    @classmethod
    def of(cls, satellite: Satellite, period: float) -> "SpeedLimits":
        each = satellite.per_wheel
        tick = each("max_torque") * period / each("inertia")
        lead = tick * (UNSTATED_LEAD + (each("lag") + each("delay")) / period) + UNSTATED_LEAD * each("speed_noise")
        return cls(period / each("inertia"), lead, each("max_speed"), TachometerLimits.of(satellite, period))


def command_speeds(limits: SpeedLimits, last: Speeds, torque: Array, measured: Array) -> Speeds:
    """The integral of the torque, which cannot wind up. Zero torque holds the last speed exactly."""
    wheels = read_speeds(limits.tachometers, last.measured, measured)
    wanted = clip(last.commanded + torque * limits.per_torque, wheels.speeds - limits.lead, wheels.speeds + limits.lead)
    return Speeds(np.where(torque == 0, last.commanded, clip(wanted, -limits.max_speed, limits.max_speed)), wheels)


class SpeedCommand:
    """`command_speeds`, from the first measured speed on."""

    def __init__(self, satellite: Satellite, period: float) -> None:
        self._limits = SpeedLimits.of(satellite, period)
        self.speeds: Floats | None = None
        self._measured: Any = None

    def step(self, torque: Floats, measured: Floats) -> Floats:
        last = Speeds.at(measured) if self.speeds is None else Speeds(self.speeds, self._measured)
        self.speeds, self._measured = following = command_speeds(self._limits, last, torque, measured)
        return np.asarray(following.commanded)
