"""Torque commands for wheels that take only speeds."""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats, clip
from neurosat_ros.spec.satellite import Satellite

UNSTATED_LEAD = 4  # periods of full torque, and standard deviations of the tachometer's noise
SPIKE = 2.0  # periods of full torque: a reading that changes by more is followed only that fast


class Speeds(NamedTuple):
    """Each is (wheels,) rad/s."""

    commanded: Array
    measured: Array  # without its spikes


class SpeedLimits(NamedTuple):
    """Each is (wheels,)."""

    per_torque: Array  # rad/s a period, for 1 N m
    tick: Array  # rad/s a period, at full torque
    lead: Array  # rad/s by which the command may lead the wheel: what full torque makes up in its latency
    max_speed: Array  # rad/s

    @classmethod
    def of(cls, satellite: Satellite, period: float) -> "SpeedLimits":
        each = satellite.per_wheel
        tick = each("max_torque") * period / each("inertia")
        lead = tick * (UNSTATED_LEAD + (each("lag") + each("delay")) / period) + UNSTATED_LEAD * each("speed_noise")
        return cls(period / each("inertia"), tick, lead, each("max_speed"))


def without_spikes(last: Array, measured: Array, tick: Array) -> Array:
    """A missing reading holds the last."""
    return last + np.where(np.isfinite(measured), clip(measured - last, -SPIKE * tick, SPIKE * tick), 0)


def command_speeds(limits: SpeedLimits, last: Speeds, torque: Array, measured: Array) -> Speeds:
    """The integral of the torque, which cannot wind up. Zero torque holds the last speed exactly."""
    measured = without_spikes(last.measured, measured, limits.tick)
    wanted = clip(last.commanded + torque * limits.per_torque, measured - limits.lead, measured + limits.lead)
    return Speeds(np.where(torque == 0, last.commanded, clip(wanted, -limits.max_speed, limits.max_speed)), measured)


class SpeedCommand:
    """`command_speeds`, from the first measured speed on."""

    def __init__(self, satellite: Satellite, period: float) -> None:
        self._limits = SpeedLimits.of(satellite, period)
        self.speeds: Floats | None = None
        self._measured: Floats | None = None

    def step(self, torque: Floats, measured: Floats) -> Floats:
        last = Speeds(measured, measured) if self.speeds is None else Speeds(self.speeds, self._measured)
        self.speeds, self._measured = following = command_speeds(self._limits, last, torque, measured)
        return np.asarray(following.commanded)
