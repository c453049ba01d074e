"""What a wheel makes of a command.

Lag, the speed limit and dry friction are each given as their mean over one step of the integrator. The step then has
the right impulse, so a wheel lands exactly on its limit or on zero, and never chatters there. While a wheel runs
freely, its lag is also a wave, which gives the body the right angle too.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, clip
from neurosat_ros.physics.complex_numbers import Complex
from neurosat_ros.physics.vehicle import Motors, Vehicle
from neurosat_ros.physics.waves import Exponential, Wave

SERVO_KICK = 1.01  # of what holds a stopped wheel: just enough to free it
NEGLIGIBLE = 1e-100  # N m; a torque that decayed further would be a subnormal number, which is slow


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


def motor_target(vehicle: Vehicle, command: Array, speeds: Array) -> Array:
    """The torque that the motor's lag leads to."""
    return command if vehicle.motors is None else duty_torque(vehicle.motors, command, speeds)


def servo_torque(vehicle: Vehicle, speeds: Array, gap: Array, step: Array) -> Array:
    """The mean torque of a speed loop that makes up for friction, and changes the speed by `gap` in the step."""
    torque = vehicle.rotor * gap / step + vehicle.viscous * speeds + vehicle.coulomb * np.sign(speeds + gap / 2)
    torque = np.where(speeds == 0, torque + SERVO_KICK * (vehicle.breakaway - vehicle.coulomb) * np.sign(gap), torque)
    return clip(torque, -vehicle.max_torque, vehicle.max_torque)


def net_torque(vehicle: Vehicle, speeds: Array, motor: Array, brake: Array, step: Array) -> tuple[Array, Array]:
    """The motor's mean torque less dry friction, and whether the wheel runs freely all through the step.

    `brake` is extra dry friction: that of a seized bearing.
    """
    coulomb, breakaway = vehicle.coulomb + brake, vehicle.breakaway + brake
    per_speed = vehicle.rotor * (1 / step)
    stopping = per_speed * speeds  # the torque that would stop the wheel in this step
    room = (per_speed + vehicle.viscous) * vehicle.max_speed + coulomb
    drive = clip(motor, np.minimum(-room - stopping, 0), np.maximum(room - stopping, 0))
    sliding = drive - coulomb * np.sign(speeds)
    stops = stopping * (stopping + sliding) < 0
    before = np.where(stops, -stopping / np.where(stops, sliding, 1), speeds != 0)  # of the step
    afterwards = np.where(np.abs(drive) > breakaway, drive - coulomb * np.sign(drive), 0)
    held = np.abs(stopping) + np.abs(drive) < breakaway
    free = (drive == motor) & ((breakaway == 0) | ~(held | stops))
    return np.where(held, -stopping, before * sliding + (1 - before) * afterwards), free


class WheelStep(NamedTuple):
    mean: Array  # (wheels,) N m on each rotor; it lacks only viscous friction
    tilt: Array  # (wheels,) N m; see `waves`
    wave: Wave  # the lag's part of these, as the body meets it
    motors: Array  # (wheels,) N m, at the end of the step


def drive_wheels(
    vehicle: Vehicle,
    speeds: Array,
    motors: Array,
    command: Array,
    strength: Array,
    brake: Array,
    lag: Exponential,
    step: Array,
) -> WheelStep:
    """One step. `lag` is how the gap between a motor's torque and its target decays during it."""
    target = motor_target(vehicle, command, speeds)
    gap = np.where(np.abs(motors - target) > NEGLIGIBLE, motors - target, 0)
    drive = target + gap * lag.mean.real
    following = target + gap * lag.end.real
    if vehicle.servo is not None:
        servo = servo_torque(vehicle, speeds, (command - speeds) * (1 - lag.end.real), step)
        drive, gap = np.where(vehicle.servo, servo, drive), np.where(vehicle.servo, 0, gap)
    mean, free = net_torque(vehicle, speeds, drive * strength, brake, step)
    decaying = np.where(free, gap * strength, 0)
    wave = Wave(Complex.from_real(-vehicle.axes * decaying[..., None, :]), lag)
    return WheelStep(mean, decaying * lag.tilt.real, wave, following)
