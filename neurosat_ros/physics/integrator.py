"""Cross one interval in equal steps.

The body's mean motion takes fourth-order Runge-Kutta steps. All that may be faster than a step is a wave or a linear
system, and is stepped exactly (see `waves`): the motors' lag, sines and imbalance; the modes and the gyro's filter.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, norm, repeat, stop_gradient
from neurosat_ros.physics.body import Forcing, ahead, body_torque, rotor_torques, runge_kutta, state_slope
from neurosat_ros.physics.complex_numbers import Complex, real_product
from neurosat_ros.physics.craft import Craft, EffectStates, Interval
from neurosat_ros.physics.effects.disturbance import sine_wave
from neurosat_ros.physics.effects.imbalance import shake
from neurosat_ros.physics.effects.modes import Modes
from neurosat_ros.physics.effects.wheels import drive_wheels
from neurosat_ros.physics.state import State
from neurosat_ros.physics.vehicle import Vehicle
from neurosat_ros.physics.waves import Exponential, SteppedSystem, Wave

MIDPOINT_ITERATIONS = 3  # with two, an undamped mode beside full wheels can double in half an hour


class _Step(NamedTuple):
    """What is the same in each step of an interval."""

    length: Array  # (1,) s
    lag: Exponential  # of the motors
    sines: Exponential | None
    modes: SteppedSystem | None
    gyro: SteppedSystem | None

    @classmethod
    def of(cls, craft: Craft, interval: Interval, length: Array) -> "_Step":
        return cls(
            length=length,
            lag=Exponential.of(Complex.from_real(length * (-1 / craft.vehicle.lag))),
            sines=interval.sines.shape(length) if interval.sines else None,
            modes=craft.modes.system.stepped(length) if craft.modes else None,
            gyro=craft.gyro.system.stepped(length) if craft.gyro else None,
        )


class _Carried(NamedTuple):
    body: State
    effects: EffectStates
    external: Array  # (3,) N m, at the start of the step
    sines: Complex | None  # (3,) N m; likewise


class _Torques(NamedTuple):
    """Of one step. Each is a line, from its mean less half its tilt to its mean plus half."""

    mean: Forcing
    wheel_tilt: Array  # (wheels,) N m
    external_tilt: Array  # (3,) N m
    waves: tuple[Wave, ...]  # their means and tilts are among those

    def adding(self, wave: Wave, offset: Array = 0.0) -> "_Torques":
        """With a further torque from outside."""
        mean = self.mean._replace(external=self.mean.external + wave.mean + offset)
        return _Torques(mean, self.wheel_tilt, self.external_tilt + wave.tilt, (*self.waves, wave))

    def at(self, share: float) -> Forcing:
        wheels = self.mean.wheels + (share - 0.5) * self.wheel_tilt
        return self.mean._replace(wheels=wheels, external=self.mean.external + (share - 0.5) * self.external_tilt)


def _torques(craft: Craft, interval: Interval, step: _Step, now: _Carried) -> tuple[_Torques, _Carried]:
    """Also what is carried, with the sources of these torques moved on."""
    vehicle, speeds, effects = craft.vehicle, now.body.wheel_speeds, now.effects
    wheels = drive_wheels(
        vehicle, speeds, effects.motors, interval.command, interval.strength, interval.brake, step.lag, step.length
    )
    rise = interval.ramp * step.length
    torques = _Torques(Forcing(wheels.mean, now.external + rise / 2, interval.push), wheels.tilt, rise, (wheels.wave,))
    effects = effects._replace(motors=wheels.motors)
    if now.sines and step.sines:
        torques = torques.adding(sine_wave(now.sines, step.sines))
        now = now._replace(sines=now.sines * step.sines.end)
    if craft.imbalance and effects.imbalance:
        per_torque = step.length * (1 / vehicle.rotor)
        gains = stop_gradient(rotor_torques(vehicle, now.body, torques.mean) * per_torque)
        mean_speeds = stop_gradient(speeds + gains / 2 - wheels.tilt * per_torque / 12)
        shaking = shake(craft.imbalance, effects.imbalance, mean_speeds, gains, step.length)
        torques = torques.adding(shaking.wave, shaking.offset)
        effects = effects._replace(imbalance=shaking.angles)
    return torques, now._replace(effects=effects, external=now.external + rise)


def _bend(
    vehicle: Vehicle, modes: Modes, step: _Step, now: _Carried, torques: _Torques
) -> tuple[Complex, Array, Array]:
    """The modes' amplitudes after the step; the hub's mean wobble during it, and the mean torque on the body.

    The wobble's gyroscopic torque drives the modes in turn. That is solved by the implicit midpoint rule, which neither
    feeds nor damps a swing.
    """
    before, system, forcing, middle = now.effects.modes, step.modes, torques.mean, now.body
    assert before and system
    free = system.free(before, torques.waves)
    for iteration in range(MIDPOINT_ITERATIONS):
        if iteration:
            middle = ahead(now.body, step.length / 2, state_slope(vehicle, middle, forcing))
        torque = body_torque(vehicle, middle, forcing)
        after = free + system.forced(torque)
        forcing = forcing._replace(wobble=real_product(modes.hub_angle, after - before) * (1 / step.length))
    return after, forcing.wobble, torque


def _respond(craft: Craft, step: _Step, now: _Carried, torques: _Torques) -> tuple[_Torques, EffectStates]:
    """Step the modes and the gyro's filter. The torques gain the hub's wobble, by which the modes act back."""
    vehicle, effects, forcing = craft.vehicle, now.effects, torques.mean
    if craft.modes:
        amplitudes, wobble, mean_torque = _bend(vehicle, craft.modes, step, now, torques)
        torques = torques._replace(mean=forcing._replace(wobble=wobble))
        effects = effects._replace(modes=amplitudes)
    elif step.gyro:
        middle = ahead(now.body, step.length / 2, state_slope(vehicle, now.body, forcing))
        mean_torque = body_torque(vehicle, middle, forcing)
    if step.gyro:
        lag = step.gyro.free(Complex.from_real(effects.gyro_lag), torques.waves) + step.gyro.forced(mean_torque)
        effects = effects._replace(gyro_lag=lag.real)
    return torques, effects


def integrate(
    craft: Craft, body: State, effects: EffectStates, interval: Interval, steps: Array
) -> tuple[State, EffectStates]:
    """The mean motion and the effects' states after the interval."""
    step = _Step.of(craft, interval, interval.span / steps)

    def take_step(now: _Carried) -> _Carried:
        torques, now = _torques(craft, interval, step, now)
        torques, effects = _respond(craft, step, now, torques)

        def slope(body: State, share: float) -> State:
            return state_slope(craft.vehicle, body, torques.at(share))

        return now._replace(body=runge_kutta(slope, now.body, step.length), effects=effects)

    sines = interval.sines.phasors() if interval.sines else None
    body, effects, *_ = repeat(steps, take_step, _Carried(body, effects, interval.external + np.zeros(3), sines))
    return body._replace(attitude=body.attitude * (1 / norm(body.attitude))), effects
