"""Which readings to believe, and whether they are enough to fly on."""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, cross, dot, largest, times
from neurosat_ros.control.contract import Estimate, Measurement
from neurosat_ros.spec.satellite import Satellite

OVERSPEED = 1.5  # of max_speed; no wheel gets there, so such a reading is a driver's code for an error, or rpm
BEYOND_RANGE = 1.5  # of the gyro's range, likewise
FASTEST = 200.0  # rad/s, likewise, where no range is stated
LEAP = 2.0  # times the last reading and the rate that the wheels' whole momentum makes: a greater change is a false one
UNREAD = 1e3  # rad/s; stands for the reading before the first, so that the first is no leap
AT_RANGE = 0.999  # of the gyro's range: the true rate may be any higher
LEAST_SPAN = 1e-4  # of one wheel's authority, squared, about the weakest axis; as in `Satellite.blind_axis`


class SensingParameters(NamedTuple):
    bias: Array  # (3,) rad/s, as stated
    range: Array  # (1,) rad/s
    top_rate: Array  # (1,) rad/s
    max_speed: Array  # (wheels,) rad/s
    axes: Array  # (3, wheels) as far as the body is free to turn
    held: Array  # (3, 3) projects on the axes about which it is not
    enabled: Array  # (wheels,) flags

    @classmethod
    def of(cls, satellite: Satellite, period: float) -> "SensingParameters":
        gyro, each, free = satellite.gyro, satellite.per_wheel, satellite.free_axes @ satellite.free_axes.T
        top = (each("inertia") * each("max_speed")).sum() / np.linalg.eigvalsh(satellite.inertia)[0]
        limits = np.array([gyro.range or np.inf]), np.array([top]), each("max_speed")
        return cls(np.array(gyro.bias), *limits, free @ satellite.axes, np.eye(3) - free, each("enabled") > 0)


class SensingState(NamedTuple):
    gyro: Array  # (3,) rad/s; the last reading that was a number
    speeds: Array  # (wheels,) rad/s; the last good readings


def start_sensing(parameters: SensingParameters, batch: int) -> SensingState:
    return SensingState(np.full((batch, 3), UNREAD), np.zeros((batch, parameters.enabled.shape[-1])))


def _span_the_axes(rules: SensingParameters, usable: Array) -> Array:
    gram = (rules.axes * usable[..., None, :]) @ rules.axes.swapaxes(-1, -2) + rules.held
    cofactors = cross(gram[..., [1, 2, 0], :], gram[..., [2, 0, 1], :])
    determinant = dot(gram[..., 0, :], cofactors[..., 0, :])
    return (determinant > LEAST_SPAN * (cofactors * np.eye(3)).sum(axis=(-1, -2)) + 1e-9)[..., None]


def sense(
    rules: SensingParameters, last: SensingState, measurement: Measurement, applied: Array
) -> tuple[SensingState, Estimate]:
    """A wheel that is not read is left out, as long as the others can turn the body about every axis.

    One reading of the gyro that leaps is not believed, and a second like it is.
    """
    size = np.abs(measurement.rate)
    possible = (size < np.minimum(BEYOND_RANGE * rules.range, FASTEST)).all(axis=-1, keepdims=True)
    leap = largest(np.abs(measurement.rate - last.gyro)) > LEAP * (rules.top_rate + largest(np.abs(last.gyro)))
    rate_read = possible & ~leap
    read = np.abs(measurement.wheel_speeds) < OVERSPEED * rules.max_speed
    usable = read & rules.enabled
    rate = np.where(rate_read, measurement.rate - rules.bias, 0)
    estimate = Estimate(
        rate=rate - times(rules.held, rate),
        wheel_speeds=np.where(read, measurement.wheel_speeds, last.speeds),
        wheels_read=read,
        wheels_usable=usable,
        sufficient=rate_read & (_span_the_axes(rules, usable) | (read | ~rules.enabled).all(axis=-1, keepdims=True)),
        saturated=largest(size) >= AT_RANGE * rules.range,
        applied=applied,
        measurement=measurement,
    )
    return SensingState(np.where(possible, measurement.rate, last.gyro), estimate.wheel_speeds), estimate
