"""Signals as they were read, before they are brought onto one clock."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Floats

RATES = ["wx", "wy", "wz"]
SETPOINTS = ["setpoint_x", "setpoint_y", "setpoint_z"]
QUATERNIONS = ["qx", "qy", "qz", "qw"]
ANGLES = ["roll", "pitch", "yaw"]
JOINT = "joint:"  # before the name of a ROS joint, until it is known which wheel that is


class Series(NamedTuple):
    times: Floats  # s
    values: Floats


@dataclass
class Channels:
    """Each signal is on its own clock, under the name of our CSV column for it."""

    name: str
    series: dict[str, Series] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    used: set[str] = field(default_factory=set)  # the signals that were found under a name that the user gave
    from_driver: bool = False  # ROS messages, which are in the gyro's own frame

    def family(self, prefix: str) -> list[str]:
        """The numbered signals of one kind, in order."""
        keys = [key for key in self.series if re.fullmatch(rf"{prefix}_\d+", key)]
        return sorted(keys, key=lambda key: int(key.rpartition("_")[2]))

    def has_run(self, rates: Collection[str]) -> bool:
        """Whether it has these rates, and wheels."""
        return self.series.keys() >= set(rates) and bool(self.family("wheel") or self.family("momentum"))


def usual_step(times: Floats) -> float:
    steps = np.diff(times)
    return float(np.median(steps[steps > 0])) if (steps > 0).any() else 1.0
