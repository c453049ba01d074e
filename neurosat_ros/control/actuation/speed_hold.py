"""Keep each wheel at its speed, by its tachometer alone. Under zero torque, friction would empty it into the body.

    command = stated friction + k error + integral,        error = held speed - (speed + what is under way)

Speeds are in ticks, and torques are normalised.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, clip
from neurosat_ros.control.contract import Estimate, readable
from neurosat_ros.control.model import Scales
from neurosat_ros.control.sensing.health import FAILED
from neurosat_ros.spec.satellite import Satellite

GAIN = 0.2  # a period, on quick and quiet hardware: stable with three periods more latency than the file states
INTEGRAL_GAIN = 0.2  # times the square of that, which damps it well
AUTHORITY = 0.3  # of full torque, beyond the stated friction
ASTRAY = 0.1  # of its speed limit: a wheel that has gone this far from its speed is dead or reversed, and is let go


class HoldParameters(NamedTuple):
    torque: Array  # (wheels,) N m; see `Scales`
    tick: Array  # (wheels,) rad/s
    gain: Array  # (1,) a period; 0 for wheels that are commanded in speed, which hold it by themselves
    kept: Array  # (1,) the share of what is under way that a period's latency leaves
    coulomb: Array  # (wheels,)
    viscous: Array  # (wheels,) for a tick of speed
    resting: Array  # (wheels,) a wheel that is slower may be at rest, and is left so
    astray: Array  # (wheels,) see ASTRAY

    @classmethod
    def of(cls, satellite: Satellite, scales: Scales) -> "HoldParameters":
        model = scales.model
        per_torque = (model.gain > 0) / np.maximum(model.gain, FAILED)  # a wheel whose file gives it no gain gets none
        return cls(
            torque=scales.torque,
            tick=scales.tick,
            gain=np.array([0.0 if satellite.driver.command == "velocity" else GAIN / scales.time_scale]),
            kept=model.latency / (1 + model.latency),
            coulomb=model.coulomb * per_torque,
            viscous=model.viscous / model.top * per_torque,
            resting=4 * model.speed_noise + model.speed_resolution + model.coulomb,
            astray=ASTRAY * model.top,
        )


class SpeedHold(NamedTuple):
    speeds: Array  # (wheels,) that are held
    latched: Array  # (wheels,) flags: that speed was read, and is being held
    integral: Array  # (wheels,)
    under_way: Array  # (wheels,) the change of speed that is still to come


def start_hold(batch: int, wheels: int) -> SpeedHold:
    zero = np.zeros((batch, wheels))
    return SpeedHold(zero, zero > 0, zero, zero)


def hold_speeds(
    parameters: HoldParameters, last: SpeedHold, estimate: Estimate, holding: Array
) -> tuple[SpeedHold, Array]:
    """The torque, N m, that keeps the speeds which the wheels had when `holding` began, or else the present ones."""

    def friction(speeds: Array) -> Array:
        return parameters.coulomb * np.sign(speeds) + parameters.viscous * speeds

    speeds = estimate.wheel_speeds / parameters.tick
    accelerating = estimate.applied / parameters.torque - friction(speeds) - last.integral
    watched = estimate.wheels_read & readable(estimate.applied)
    under_way = np.where(watched, parameters.kept * (last.under_way + accelerating), 0)
    held = np.where(holding & last.latched, last.speeds, speeds + under_way)

    error = held - speeds - under_way
    turning = np.abs(held) > parameters.resting
    active = estimate.wheels_usable & turning & (np.abs(error) < parameters.astray)
    integral = clip(last.integral + INTEGRAL_GAIN * parameters.gain**2 * error, -AUTHORITY, AUTHORITY)
    integral = (holding & active) * integral
    command = clip(friction(held) + clip(parameters.gain * error + integral, -AUTHORITY, AUTHORITY), -1, 1)
    state = SpeedHold(held, holding & estimate.wheels_read, integral, under_way)
    return state, np.where(active, command * parameters.torque, 0)
