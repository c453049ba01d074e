"""From a measurement to an estimate: which readings to believe, and whether they are enough to fly on."""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, cross, dot
from neurosat_ros.control.contract import LARGEST_READING, Estimate, Measurement
from neurosat_ros.control.model import Scales
from neurosat_ros.control.sensing.gyro import GyroParameters, GyroState, read_gyro, start_gyro
from neurosat_ros.control.sensing.health import Health, HealthParameters, start_health, watch_health
from neurosat_ros.control.sensing.tachometers import TachometerLimits, WheelSpeeds, read_speeds, start_speeds
from neurosat_ros.spec.satellite import Satellite

LEAST_SPAN = 1e-4  # of one wheel's authority, squared, about the weakest axis; as in `Satellite.blind_axis`


class SensingParameters(NamedTuple):
    gyro: GyroParameters
    tachometers: TachometerLimits
    health: HealthParameters
    axes: Array  # (3, wheels) as far as the body is free to turn
    enabled: Array  # (wheels,) flags

    @classmethod
    def of(cls, satellite: Satellite, period: float, scales: Scales | None = None) -> "SensingParameters":
        """`scales` are those of that period, if the caller has them."""
        gyro = GyroParameters.of(satellite, period)
        return cls(
            gyro=gyro,
            tachometers=TachometerLimits.of(satellite, period),
            health=HealthParameters.of(scales or Scales.of(satellite, period)),
            axes=gyro.free @ satellite.axes,
            enabled=satellite.per_wheel("enabled") > 0,
        )


class SensingState(NamedTuple):
    gyro: GyroState
    wheels: WheelSpeeds
    health: Health


def start_sensing(parameters: SensingParameters, batch: int) -> SensingState:
    wheels = parameters.enabled.shape[-1]
    return SensingState(start_gyro(batch), start_speeds(batch, wheels), start_health(batch, wheels))


def _span_the_axes(parameters: SensingParameters, usable: Array) -> Array:
    axes = parameters.axes
    gram = (axes * usable[..., None, :]) @ axes.swapaxes(-1, -2) + np.eye(3) - parameters.gyro.free
    cofactors = cross(gram[..., [1, 2, 0], :], gram[..., [2, 0, 1], :])
    determinant = dot(gram[..., 0, :], cofactors[..., 0, :])
    return (determinant > LEAST_SPAN * (cofactors * np.eye(3)).sum(axis=(-1, -2)) + 1e-9)[..., None]


def sense(
    parameters: SensingParameters, last: SensingState, measurement: Measurement, applied: Array
) -> tuple[SensingState, Estimate]:
    """A wheel that is not read is left out, as long as the others can turn the body about every axis."""
    gyro_state, gyro = read_gyro(parameters.gyro, last.gyro, measurement)
    wheels = read_speeds(parameters.tachometers, last.wheels, measurement.wheel_speeds)

    watched = wheels.read & last.wheels.read & (np.abs(applied) < LARGEST_READING)
    health = watch_health(parameters.health, last.health, np.where(watched, applied, 0), wheels.changes)

    usable = wheels.read & parameters.enabled
    all_read = (wheels.read | ~parameters.enabled).all(axis=-1, keepdims=True)
    estimate = Estimate(
        rate=gyro.rate,
        wheel_speeds=wheels.speeds,
        speed_changes=wheels.changes,
        health=health.gain * usable,
        wheels_read=wheels.read,
        wheels_usable=usable,
        sufficient=gyro.believed & (_span_the_axes(parameters, usable) | all_read),
        saturated=gyro.saturated,
        applied=applied,
        measurement=measurement._replace(rate=gyro.newest),
    )
    return SensingState(gyro_state, wheels, health), estimate
