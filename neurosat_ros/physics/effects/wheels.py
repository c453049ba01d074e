"""What a wheel makes of a command.

Lag, the speed limit and dry friction are each given as their mean over one step of the integrator. The step then sees
a constant torque with the right impulse, so a wheel lands exactly on its limit or on zero, and never chatters there.
"""

import numpy as np

from neurosat_ros.arrays import Array, clip
from neurosat_ros.physics.vehicle import Motors, Vehicle

SERVO_KICK = 1.01  # of what holds a stopped wheel: just enough to free it


def quantise(value: Array, resolution: Array) -> Array:
    """A resolution of zero is ideal."""
    return np.where(resolution > 0, np.rint(value / np.where(resolution > 0, resolution, 1)) * resolution, value)


def accept(vehicle: Vehicle, command: Array) -> Array:
    """The command as the wheel's electronics take it."""
    return clip(quantise(command, vehicle.resolution), -vehicle.max_torque, vehicle.max_torque)


def duty_torque(motors: Motors, duty: Array, speeds: Array) -> Array:
    """A DC motor's torque falls in a line with its speed. Within the dead band it coasts."""
    voltage = np.sign(duty) * (np.abs(duty) - motors.dead_band) / (1 - motors.dead_band)
    return np.where(np.abs(duty) > motors.dead_band, motors.stall_torque * (voltage - speeds / motors.no_load_speed), 0)


def servo_torque(vehicle: Vehicle, speeds: Array, gap: Array, step: Array) -> Array:
    """The mean torque of a speed loop that makes up for friction, and changes the speed by `gap` in the step."""
    torque = vehicle.rotor * gap / step + vehicle.viscous * speeds + vehicle.coulomb * np.sign(speeds + gap / 2)
    torque = np.where(speeds == 0, torque + SERVO_KICK * (vehicle.breakaway - vehicle.coulomb) * np.sign(gap), torque)
    return clip(torque, -vehicle.max_torque, vehicle.max_torque)


def net_torque(vehicle: Vehicle, speeds: Array, motor: Array, brake: Array, step: Array) -> Array:
    """The motor's mean torque less dry friction. `brake` is extra dry friction: that of a seized bearing."""
    coulomb, breakaway, per_speed = vehicle.coulomb + brake, vehicle.breakaway + brake, vehicle.rotor / step
    stopping = per_speed * speeds  # the torque that would stop the wheel in this step
    room = (per_speed + vehicle.viscous) * vehicle.max_speed + coulomb
    drive = clip(motor, np.minimum(-room - stopping, 0), np.maximum(room - stopping, 0))
    sliding = drive - coulomb * np.sign(speeds)
    stops = stopping * (stopping + sliding) < 0
    before = np.where(stops, -stopping / np.where(stops, sliding, 1), speeds != 0)  # of the step
    afterwards = np.where(np.abs(drive) > breakaway, drive - coulomb * np.sign(drive), 0)
    held = np.abs(stopping) + np.abs(drive) < breakaway
    return np.where(held, -stopping, before * sliding + (1 - before) * afterwards)
