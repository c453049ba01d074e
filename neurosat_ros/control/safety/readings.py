"""Which readings to believe, and whether they are enough to fly on."""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, cross, dot, largest, times
from neurosat_ros.control.contract import Measurement
from neurosat_ros.spec.satellite import Satellite

OVERSPEED = 1.5  # of max_speed; no wheel gets there, so such a reading is a driver's code for an error, or rpm
BEYOND_RANGE = 1.5  # of the gyro's range, likewise
FASTEST = 200.0  # rad/s, likewise, where no range is stated
LEAP = 2.0  # times the last reading and the rate that the wheels' whole momentum makes: a greater change is a false one
UNREAD = 1e3  # rad/s; stands for the reading before the first, so that the first is no leap
AT_RANGE = 0.999  # of the gyro's range: the true rate may be any higher
LEAST_SPAN = 1e-4  # of one wheel's authority, squared, about the weakest axis; as in `Satellite.blind_axis`


class Screen(NamedTuple):
    bias: Array  # (3,) rad/s, as stated
    range: Array  # (1,) rad/s
    top_rate: Array  # (1,) rad/s
    max_speed: Array  # (wheels,) rad/s
    axes: Array  # (3, wheels) as far as the body is free to turn
    held: Array  # (3, 3) projects on the axes about which it is not
    enabled: Array  # (wheels,) flags

    @classmethod
    def of(cls, satellite: Satellite) -> "Screen":
        gyro, each, free = satellite.gyro, satellite.per_wheel, satellite.free_axes @ satellite.free_axes.T
        top = (each("inertia") * each("max_speed")).sum() / np.linalg.eigvalsh(satellite.inertia)[0]
        limits = np.array([gyro.range or np.inf]), np.array([top]), each("max_speed")
        return cls(np.array(gyro.bias), *limits, free @ satellite.axes, np.eye(3) - free, each("enabled") > 0)


class Readings(NamedTuple):
    """All are finite."""

    rate: Array  # (3,) rad/s, less the stated bias
    speeds: Array  # (wheels,) rad/s; the last good one, of a wheel that is not `read`
    read: Array  # (wheels,) flags
    usable: Array  # (wheels,) flags: read, and in use
    enough: Array  # (1,) the flag that control can go on
    clipped: Array  # (1,) the flag that the gyro is at the end of its range
    gyro: Array  # (3,) rad/s; the last reading that was a number, to pass as `last_gyro`


def screen(rules: Screen, measurement: Measurement, last_gyro: Array, last_speeds: Array) -> Readings:
    """A wheel that is not read is left out, as long as the others can turn the body about every axis.

    One reading of the gyro that leaps is not believed, and a second like it is.
    """
    size = np.abs(measurement.rate)
    possible = measurement.rate_valid & (largest(size) < np.minimum(BEYOND_RANGE * rules.range, FASTEST))
    leap = largest(np.abs(measurement.rate - last_gyro)) > LEAP * (rules.top_rate + largest(np.abs(last_gyro)))
    rate_read = possible & ~leap
    read = measurement.wheels_valid & (np.abs(measurement.wheel_speeds) < OVERSPEED * rules.max_speed)
    usable = read & rules.enabled
    gram = (rules.axes * usable[..., None, :]) @ rules.axes.swapaxes(-1, -2) + rules.held
    cofactors = cross(gram[..., [1, 2, 0], :], gram[..., [2, 0, 1], :])
    spanned = (
        dot(gram[..., 0, :], cofactors[..., 0, :]) > LEAST_SPAN * (cofactors * np.eye(3)).sum(axis=(-1, -2)) + 1e-9
    )
    rate = np.where(rate_read, measurement.rate - rules.bias, 0)
    return Readings(
        rate - times(rules.held, rate),
        np.where(read, measurement.wheel_speeds, last_speeds),
        read,
        usable,
        rate_read & (spanned[..., None] | (read | ~rules.enabled).all(axis=-1, keepdims=True)),
        largest(size) >= AT_RANGE * rules.range,
        np.where(possible, measurement.rate, last_gyro),
    )
