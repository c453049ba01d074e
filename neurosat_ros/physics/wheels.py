"""What a wheel makes of a command.

Lag, the speed limit and dry friction are each given as their mean over one step of the integrator. The step then sees
a constant torque with the right impulse, so a wheel lands exactly on its limit or on zero, and never chatters there.
"""

import numpy as np

from neurosat_ros.arrays import Array, Floats, clip, namespace
from neurosat_ros.physics.vehicle import Vehicle


def quantise(value: Floats, resolution: Floats) -> Floats:
    """A resolution of zero is ideal."""
    if not resolution.any():
        return value
    return np.where(resolution > 0, np.round(value / np.where(resolution > 0, resolution, 1)) * resolution, value)


def accept(vehicle: Vehicle, command: Floats) -> Floats:
    """The command as the wheel's electronics take it."""
    return clip(quantise(command, vehicle.resolution), -vehicle.max_torque, vehicle.max_torque)


def follow(lag: Array, motor: Array, target: Array, step: Array) -> tuple[Array, Array]:
    """A first-order motor's mean torque over the step, and its torque at the end."""
    settled = -namespace(motor).expm1(-step / lag)
    return target + (motor - target) * settled * lag / step, motor + (target - motor) * settled


def servo_torque(vehicle: Vehicle, speeds: Array, target: Array, step: Array) -> Array:
    """The mean torque of a first-order speed loop that makes up for friction."""
    xp = namespace(speeds)
    gap = (target - speeds) * -xp.expm1(-step / vehicle.lag)
    torque = vehicle.rotor * gap / step + vehicle.viscous * speeds + vehicle.coulomb * xp.sign(speeds + gap / 2)
    torque = xp.where(speeds == 0, torque + 1.01 * (vehicle.breakaway - vehicle.coulomb) * xp.sign(gap), torque)
    return clip(torque, -vehicle.max_torque, vehicle.max_torque)


def net_torque(vehicle: Vehicle, speeds: Array, motor: Array, brake: Array, step: Array) -> Array:
    """The motor's mean torque less dry friction. `brake` is extra dry friction: that of a seized bearing."""
    xp = namespace(speeds)
    coulomb, breakaway = vehicle.coulomb + brake, vehicle.breakaway + brake
    stopping = vehicle.rotor * speeds / step  # the torque that would stop the wheel in this step
    room = vehicle.rotor * vehicle.max_speed / step + coulomb + vehicle.viscous * vehicle.max_speed
    zero = xp.zeros_like(speeds)
    drive = clip(motor, xp.minimum(-room - stopping, zero), xp.maximum(room - stopping, zero))

    sliding = drive - coulomb * xp.sign(speeds)
    stops = stopping * (stopping + sliding) < 0
    before = xp.where(stops, -stopping / xp.where(stops, sliding, zero + 1), xp.abs(xp.sign(speeds)))  # of the step
    afterwards = xp.where(xp.abs(drive) > breakaway, drive - coulomb * xp.sign(drive), zero)
    held = xp.abs(stopping) + xp.abs(drive) < breakaway
    return xp.where(held, -stopping, before * sliding + (1 - before) * afterwards)
