"""A batch of satellites as a controller meets them: sensors, the wheels' driver, and the plant behind them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Each, stack_trees
from neurosat_ros.control.actuation.duty_command import DutyModel, command_duty
from neurosat_ros.control.actuation.speed_command import SpeedLimits, Speeds, command_speeds, without_spikes
from neurosat_ros.control.contract import Measurement, Reference
from neurosat_ros.physics.faults import Faults
from neurosat_ros.physics.plant import Motion, Plant, start_plant
from neurosat_ros.physics.sensors import Digitiser, Sensors, digitise
from neurosat_ros.physics.signals import Signal, nanos
from neurosat_ros.physics.vehicle import RATE, SPEEDS
from neurosat_ros.physics.wheels import accept
from neurosat_ros.spec.scenario import Scenario


class World(NamedTuple):
    plant: Plant
    digitiser: Digitiser
    speed_limits: SpeedLimits | None  # of wheels that are commanded in speed or by a duty
    duty: DutyModel | None


class Conditions(NamedTuple):
    """What is given at each sample."""

    reference: Reference
    rate_error: Array  # (3,) rad/s; NaN in a dropout
    speed_error: Array  # (wheels,) rad/s
    until: Array  # (1,) ns; the time of the next sample, or of an output row before it
    sampled: Array | None = None  # (1,) a flag, where such rows exist: this is a sample, and not one of them


class Script:
    """The world of some scenarios at its start, and then their conditions in turn.

    They share their number of wheels and their kind of driver and bearing. Each may have its own period.
    """

    def __init__(self, scenarios: Sequence[Scenario], rough: bool = False) -> None:
        faults, command = Faults(scenarios), scenarios[0].truth.driver.command
        plant, self.motion = start_plant(scenarios, faults, rough)
        self._sensors, self._setpoints = Sensors(scenarios, faults), Signal([each.schedule for each in scenarios])
        self._periods, self._drawn = nanos([[each.period] for each in scenarios]), 0

        def told(kind: Any, *commands: str) -> Any:
            return (
                Each(stack_trees([kind.of(s.satellite, s.period) for s in scenarios])) if command in commands else None
            )

        digitiser: Any = Each(self._sensors.digitiser)
        self.world = World(plant, digitiser, told(SpeedLimits, "velocity", "duty"), told(DutyModel, "duty"))
        speeds = self.motion.state[:, SPEEDS]
        self.driver = Speeds(speeds, speeds) if self.world.speed_limits else None

    def draw(self, samples: int) -> Conditions:
        """The next so many, (samples, batch, ...)."""
        times = self._periods * np.arange(self._drawn, self._drawn + samples)
        self._drawn += samples
        parts = self._setpoints.at(times), *self._sensors.errors(times), (times + self._periods)[..., None]
        setpoint, rate_error, speed_error, until = (part.swapaxes(0, 1) for part in parts)
        return Conditions(Reference(setpoint), rate_error, speed_error, until)


def sense(world: World, motion: Motion, now: Conditions) -> Measurement:
    rate, speeds = motion.state[..., RATE] + now.rate_error, motion.state[..., SPEEDS] + now.speed_error
    return Measurement.of(*digitise(world.digitiser, rate, speeds))


def drive(world: World, driver: Speeds | None, torque: Array, measured: Array) -> tuple[Speeds | None, Array]:
    """The driver's next state, and what it sends to the wheels: torques, speeds or duties."""
    torque = accept(world.plant.craft.vehicle, torque)
    if driver is None or world.speed_limits is None:
        return None, torque
    if world.duty is None:
        driver = command_speeds(world.speed_limits, driver, torque, measured)
        return driver, driver.commanded
    speeds = without_spikes(driver.measured, measured, world.speed_limits.tick)
    return Speeds(speeds, speeds), command_duty(world.duty, torque, speeds)
