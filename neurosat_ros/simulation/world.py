"""A batch of satellites as a controller meets them: sensors, the wheels' driver, and the plant behind them.

A period is `sense`, then `act` on the controller's answer, then `move`. All that flies a controller calls these three.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Each, stack_trees, times, tree_map
from neurosat_ros.control.actuation.duty_command import DutyModel, command_duty
from neurosat_ros.control.actuation.speed_command import SpeedLimits, Speeds, command_speeds
from neurosat_ros.control.contract import Command, Measurement, Request
from neurosat_ros.control.sensing.tachometers import read_speeds
from neurosat_ros.physics.effects.environment import Exposure, mean_torque
from neurosat_ros.physics.effects.wheels import accept
from neurosat_ros.physics.faults import Faults
from neurosat_ros.physics.plant import Motion, Plant, advance, rate_at_gyro, send, start_plant
from neurosat_ros.physics.sensors.attitude import AttitudeError, AttitudeErrors, AttitudeSensors, read_attitude_sensors
from neurosat_ros.physics.sensors.gyro import Gyro, read_gyro
from neurosat_ros.physics.sensors.rates import RateErrors
from neurosat_ros.physics.sensors.tachometers import Tachometers, read_tachometers
from neurosat_ros.physics.signals import nanos
from neurosat_ros.physics.surroundings import Surroundings
from neurosat_ros.physics.vehicle import dipole_matrix, thrust_matrix
from neurosat_ros.simulation.schedule import Schedule
from neurosat_ros.spec.scenario import Scenario


class World(NamedTuple):
    plant: Plant
    period: Array  # (1,) ns
    gyro: Gyro
    tachometers: Tachometers
    speed_limits: SpeedLimits | None  # of wheels that are commanded in speed or by a duty
    duty: DutyModel | None
    exposure: Exposure | None  # in orbit
    dipoles: Array | None  # (3, coils) A m^2, if the outer loop drives them
    thrust: Array | None  # (6, thrusters) see `thrust_matrix`; likewise
    attitude_sensors: AttitudeSensors | None  # with the outer loop


class Load(NamedTuple):
    """Of the environment, the coils and the thrusters, from one sample to the next."""

    torque: Array  # (3,) N m
    push: Array | None  # (3,) force over mass


class WorldState(NamedTuple):
    motion: Motion
    driver: Speeds | None  # of wheels that are commanded in speed or by a duty
    load: Load | None  # where any of them acts


class Look(NamedTuple):
    """An instant between two samples, at which the flight is recorded too."""

    time: Array  # (1,) ns
    request: Request  # as it is then


class Conditions(NamedTuple):
    """What is given at each sample."""

    request: Request
    rate_error: Array  # (3,) rad/s; NaN in a dropout
    speed_error: Array  # (wheels,) rad/s
    until: Array  # (1,) ns; the time of the next sample
    surroundings: Surroundings | None = None  # in orbit, at the middle of the period
    attitude_error: AttitudeError | None = None  # of the attitude sensors, for the pointing cycle
    looks: tuple[Look, ...] = ()  # with them, a rollout gives a tuple: what is kept of the sample, and of each


class Script:
    """The world of some scenarios at its start, and then their conditions in turn.

    They share their number of wheels and their kind of driver and bearing, and all or none have an orbit. Each may have
    its own period. With `outer_loop` the attitude is measured and may be asked for, as where they need it.
    """

    def __init__(self, scenarios: Sequence[Scenario], rough: bool = False, outer_loop: bool = False) -> None:
        faults, command = Faults(scenarios), scenarios[0].truth.driver.command
        plant, motion = start_plant(scenarios, faults, rough)
        first, self.outer_loop = scenarios[0], outer_loop or any(each.needs_outer_loop for each in scenarios)
        self._schedule = Schedule(scenarios, self.outer_loop)
        self._rate_errors = RateErrors(scenarios, faults)
        self._attitude_errors = AttitudeErrors(scenarios, faults) if self.outer_loop else None
        self._periods, self._drawn = nanos([[each.period] for each in scenarios]), 0

        def told(kind: Any, *commands: str) -> Any:
            return (
                Each(stack_trees([kind.of(s.satellite, s.period) for s in scenarios])) if command in commands else None
            )

        def true(wanted: Any, find: Callable[[Scenario], Any]) -> Any:
            return Each(stack_trees([find(each) for each in scenarios])) if wanted else None

        attitude_sensors: Any = Each(AttitudeSensors.of(scenarios)) if self.outer_loop else None
        self.world = World(
            plant,
            true(True, lambda each: nanos([each.period])),
            true(True, lambda each: Gyro.of(each.truth)),
            true(True, lambda each: Tachometers.of(each.truth)),
            told(SpeedLimits, "velocity", "duty"),
            told(DutyModel, "duty"),
            true(first.orbit, lambda each: Exposure.of(each.truth, each.environment)),
            true(self.outer_loop and first.dated and first.truth.magnetorquers, lambda each: dipole_matrix(each.truth)),
            true(self.outer_loop and first.truth.thrusters, lambda each: thrust_matrix(each.truth)),
            attitude_sensors,
        )
        speeds, zero = motion.state.wheel_speeds, np.zeros((len(scenarios), 3))
        load = Load(zero, zero if self.world.thrust else None) if self.world.exposure or self.world.thrust else None
        self.start = WorldState(motion, Speeds.at(speeds) if self.world.speed_limits else None, load)

    def draw(self, samples: int) -> Conditions:
        """The next so many, (samples, batch, ...)."""
        instants = self._periods * np.arange(self._drawn, self._drawn + samples)
        self._drawn += samples
        conditions = Conditions(
            self._schedule.at(instants),
            *self._rate_errors.draw(instants),
            until=(instants + self._periods)[..., None],
            surroundings=self._schedule.surroundings(instants + self._periods // 2),
            attitude_error=self._attitude_errors.draw(instants) if self._attitude_errors else None,
        )
        return tree_map(lambda array: array.swapaxes(0, 1), conditions)


def sense(world: World, motion: Motion, now: Conditions) -> Measurement:
    rate = read_gyro(world.gyro, rate_at_gyro(world.plant, motion), now.rate_error)
    speeds = read_tachometers(world.tachometers, motion.state.wheel_speeds, now.speed_error)
    around = now.surroundings
    seen = read_attitude_sensors(world.attitude_sensors, motion.state, motion.past, around, now.attitude_error)
    measurement = Measurement(rate, speeds, **seen._asdict())
    if around is None or world.attitude_sensors is None:
        return measurement
    # The controller's models of the sky are taken to be exact. Without an epoch they are zero, and go unused.
    return measurement._replace(model_sun=around.sun, model_field=around.field, position=around.position)


def act(world: World, state: WorldState, command: Command, measured: Array, around: Surroundings | None) -> WorldState:
    """Answer a sample. `measured` are its wheel speeds, and `around` its surroundings."""
    driver, sent = _drive(world, state.driver, command.torque, measured)
    return WorldState(send(state.motion, sent), driver, _load(world, state, command, around))


def move(world: World, state: WorldState, until: Array) -> WorldState:
    """To the time `until`, ns, which is at most that of the next sample."""
    torque, push = state.load or (0.0, None)
    return state._replace(motion=advance(world.plant, state.motion, until, torque, 0.0 if push is None else push))


def _load(world: World, state: WorldState, command: Command, around: Surroundings | None) -> Load | None:
    if state.load is None:
        return None
    load = tree_map(np.zeros_like, state.load)
    if world.thrust is not None and command.thrusters is not None:
        thrust = times(world.thrust, command.thrusters)
        load = Load(torque=thrust[..., :3], push=thrust[..., 3:])
    if world.exposure is not None and around is not None:
        dipole = 0.0 if command.coils is None or world.dipoles is None else times(world.dipoles, command.coils)
        torque = mean_torque(world.exposure, around, state.motion.state, world.period * 1e-9, dipole)
        load = load._replace(torque=load.torque + torque)
    return load


def _drive(world: World, driver: Speeds | None, torque: Array, measured: Array) -> tuple[Speeds | None, Array]:
    """The driver's next state, and what it sends to the wheels: torques, speeds or duties."""
    torque = accept(world.plant.craft.vehicle, torque)
    if driver is None or world.speed_limits is None:
        return None, torque
    if world.duty is None:
        driver = command_speeds(world.speed_limits, driver, torque, measured)
        return driver, driver.commanded
    wheels = read_speeds(world.speed_limits.tachometers, driver.measured, measured)
    return Speeds(wheels.speeds, wheels), command_duty(world.duty, torque, wheels.speeds)
