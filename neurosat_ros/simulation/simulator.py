"""A batch of satellites as a controller meets them: a sample, a command, and one period later the next sample."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neurosat_ros.arrays import Floats
from neurosat_ros.control.actuation.speed_command import SpeedCommand
from neurosat_ros.physics.plant import Plant, padded
from neurosat_ros.physics.sensors import Sensors
from neurosat_ros.physics.signals import Nanos, Signal, nanos
from neurosat_ros.physics.vehicle import RATE, SPEEDS
from neurosat_ros.physics.wheels import accept
from neurosat_ros.spec.scenario import MAX_DURATION, Scenario

_BLOCK = 64  # samples whose noise and setpoints are drawn at once


class Sample(NamedTuple):
    setpoint: Floats  # (batch, 3) rad/s
    rate: Floats  # (batch, 3) rad/s, as measured
    wheel_speeds: Floats  # (batch, wheels) rad/s, as measured


class Simulator:
    """The scenarios share their number of wheels and their timing."""

    def __init__(self, scenarios: Sequence[Scenario]) -> None:
        first = scenarios[0]
        self.plant = Plant(scenarios)
        self.index = 0  # of the present sample
        self.period: int = int(nanos(first.period))
        self._row_period = int(nanos(first.sample_period or first.period))
        self._end = int(nanos(first.duration or MAX_DURATION))
        self.last_index = self._end // self.period
        self._sensors = Sensors(scenarios, self.plant.faults)
        self._setpoints = Signal([scenario.schedule for scenario in scenarios])
        self._arrivals = padded([np.unique(delays % self.period) / 1e9 for delays in self.plant.delays])
        batch, wheels = self.plant.delays.shape
        self._sent = np.zeros((self.plant.delays.max() // self.period + 2, batch, wheels))  # a ring, by sample
        self._speed_command = SpeedCommand(first.satellite, first.period)
        self._sent += self.plant.vehicle.servo * self.plant.state[:, SPEEDS]
        self._real = np.zeros(wheels, bool)
        self._owners, self._wheels = np.arange(batch)[:, None, None], np.arange(wheels)
        self.sample = self._read()

    @property
    def time(self) -> int:
        """Of the present sample, ns."""
        return self.index * self.period

    def _read(self) -> Sample:
        place = self.index % _BLOCK
        if place == 0:
            times = self.time + self.period * np.arange(_BLOCK)
            self._block = (self._setpoints.at(times), *self._sensors.errors(times))
        setpoint, rate_error, speed_error = (block[:, place] for block in self._block)
        state = self.plant.state
        return Sample(setpoint, *self._sensors.digitise(state[:, RATE] + rate_error, state[:, SPEEDS] + speed_error))

    def adopt(self, real: NDArray[np.bool_], speeds: Floats) -> None:
        """Before the first step: these wheels are real ones, now at these speeds, and are simulated no more."""
        vehicle, self._real = self.plant.vehicle, real
        for ideal in (vehicle.coulomb, vehicle.breakaway, vehicle.viscous, self.plant.delays):
            ideal[:, real] = 0
        vehicle.servo[:, real], vehicle.gain[:, real], vehicle.lag[:, real] = True, 1, 1e-18
        vehicle.max_torque[:, real] = vehicle.max_speed[:, real] = 1e9
        self.plant.state[:, SPEEDS][:, real] = speeds[real]

    def step(self, torque: Floats, real_speeds: Floats | None = None) -> tuple[Nanos, Floats]:
        """Answer the present sample, and go to the next.

        `real_speeds` are those of adopted wheels at the next sample. Returns the output rows that fall from
        this sample up to the next: times, and true states (batch, rows, size).
        """
        plant, start = self.plant, self.time
        end = start + self.period
        command = accept(plant.vehicle, torque)
        if (plant.vehicle.servo[0] & ~self._real).any():
            command = self._speed_command.step(command, self.sample.wheel_speeds)
        self._sent[self.index % len(self._sent)] = (
            command if real_speeds is None else np.where(self._real, real_speeds, command)
        )
        rows = np.arange(-(-start // self._row_period) * self._row_period, min(end, self._end + 1), self._row_period)
        cuts = plant.cut(start, end, start + self._arrivals, np.broadcast_to(rows, (len(plant.state), len(rows))))
        sent_at = (cuts[:, :-1, None] - plant.delays[:, None]) // self.period
        before = plant.state[:, None].copy()
        states = plant.advance(cuts, self._sent[sent_at % len(self._sent), self._owners, self._wheels])
        self.index += 1
        self.sample = self._read()
        if not (rows > start).any():
            return rows, before[:, : len(rows)]
        found = (cuts[:, None] < rows[:, None]).sum(axis=-1)
        return rows, np.concatenate([before, states], axis=1)[self._owners[..., 0], found]
