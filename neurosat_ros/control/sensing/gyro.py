"""The gyro's reading: averaged without delay, screened, and less its stated bias.

A mean of n readings lags the last of them by (n - 1) / 2. The change from the mean before, of m, makes that up:

    rate = mean + (n - 1) / (n + m) (mean - last mean)
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, largest, times
from neurosat_ros.control.contract import Measurement
from neurosat_ros.spec.satellite import Satellite

BEYOND_RANGE = 1.5  # of the gyro's range: such a reading is a driver's code for an error, or in deg/s
FASTEST = 200.0  # rad/s, likewise, where no range is stated
LEAP = 2.0  # times the last reading and the rate that the wheels' whole momentum makes: a greater change is a false one
UNREAD = 1e3  # rad/s; stands for the reading before the first, so that the first is no leap
AT_RANGE = 0.999  # of the gyro's range: the true rate may be any higher


class GyroParameters(NamedTuple):
    bias: Array  # (3,) rad/s, as stated
    range: Array  # (1,) rad/s
    top_rate: Array  # (1,) rad/s, that the wheels' whole momentum makes about the lightest axis
    free: Array  # (3, 3) projects on the axes that the body can turn about
    averaged: Array  # (1,) readings in each mean, unless the measurement says

    @classmethod
    def of(cls, satellite: Satellite, period: float) -> "GyroParameters":
        momentum = (satellite.per_wheel("inertia") * satellite.per_wheel("max_speed")).sum()
        return cls(
            bias=np.array(satellite.gyro.bias),
            range=np.array([satellite.gyro.range or np.inf]),
            top_rate=np.array([momentum / np.linalg.eigvalsh(satellite.inertia)[0]]),
            free=satellite.free_axes @ satellite.free_axes.T,
            averaged=np.array([float(satellite.gyro.readings_in(period))]),
        )


class GyroState(NamedTuple):
    mean: Array  # (3,) rad/s; the last reading that was possible
    averaged: Array  # (1,) readings in it; 0 unless it was believed, and is the last sample's


class GyroReading(NamedTuple):
    newest: Array  # (3,) rad/s: the measured mean, carried forward to its last reading; NaN if that is
    rate: Array  # (3,) rad/s, less the bias; 0 unless it is believed
    believed: Array  # (1,) a flag
    saturated: Array  # (1,) a flag


def start_gyro(batch: int) -> GyroState:
    return GyroState(np.full((batch, 3), UNREAD), np.zeros((batch, 1)))


def read_gyro(gyro: GyroParameters, last: GyroState, measurement: Measurement) -> tuple[GyroState, GyroReading]:
    """One reading that leaps is not believed, and a second like it is."""
    mean = measurement.rate
    possible = (np.abs(mean) < np.minimum(BEYOND_RANGE * gyro.range, FASTEST)).all(axis=-1, keepdims=True)
    leap = largest(np.abs(mean - last.mean)) > LEAP * (gyro.top_rate + largest(np.abs(last.mean)))
    believed = possible & ~leap

    averaged = (
        gyro.averaged if measurement.averaged is None else np.where(measurement.averaged > 1, measurement.averaged, 1)
    )
    lead = np.where(believed & (last.averaged > 0), (averaged - 1) / (averaged + last.averaged), 0)
    newest = mean + lead * np.where(believed, mean - last.mean, 0)

    reading = GyroReading(
        newest=newest,
        rate=times(gyro.free, np.where(believed, newest - gyro.bias, 0)),
        believed=believed,
        saturated=largest(np.abs(mean)) >= AT_RANGE * gyro.range,
    )
    return GyroState(np.where(possible, mean, last.mean), believed * averaged), reading
