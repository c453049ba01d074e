"""Torque commands for motors that take a PWM duty.

duty = dead band + (1 - dead band) (torque / stall torque + speed / no-load speed)
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, clip
from neurosat_ros.physics.vehicle import Motors
from neurosat_ros.spec.satellite import Satellite

LEAST_VOLTAGE = 1e-6  # of the supply; it keeps a motor that is to brake out of the dead band, where it would coast


class DutyModel(NamedTuple):
    motors: Motors
    per_torque: Array  # (wheels,) rad/s that 1 N m adds to the speed before a command is half over

    @classmethod
    def of(cls, satellite: Satellite, period: float) -> "DutyModel":
        return cls(Motors.of(satellite), (satellite.per_wheel("delay") + period / 2) / satellite.per_wheel("inertia"))


def command_duty(model: DutyModel, torque: Array, speeds: Array) -> Array:
    """From -1 to 1. Zero torque, or a speed that is not known, is zero duty: the wheel coasts."""
    stall, no_load, dead_band = model.motors
    voltage = torque / stall + (speeds + torque * model.per_torque) / no_load
    duty = np.where(voltage < 0, -1, 1) * (dead_band + (1 - dead_band) * clip(np.abs(voltage), LEAST_VOLTAGE, 1))
    return np.where((torque != 0) & np.isfinite(voltage), duty, 0.0)
