"""The loop of the ROS graph, in one process."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from neurosat_ros.control.controller import Controller
from neurosat_ros.control.loading import load_controller, load_fallback
from neurosat_ros.control.safety.supervisor import REASONS, Supervisor
from neurosat_ros.errors import UserError
from neurosat_ros.simulation.simulator import Simulator
from neurosat_ros.spec.options import Mode
from neurosat_ros.spec.scenario import Scenario
from neurosat_ros.telemetry.flight import Flight, Handover, state_table, with_control

SAMPLES_AT_ONCE = 2000


class ClosedLoop:
    def __init__(self, scenario: Scenario, controller: str | Controller = "neural", mode: Mode = "neural") -> None:
        """`controller` is a name, a model's path, or anything with a controller's `step`."""
        if scenario.manual:
            raise UserError("a manual scenario takes its setpoints from a ROS topic: fly it with `neurosat run`")
        craft, period, named = scenario.satellite, scenario.period, isinstance(controller, str)
        self.scenario = scenario
        self.handovers: list[Handover] = []
        self._supervisor = Supervisor(load_fallback(str(controller) if named else "pid", craft, period), craft, mode)
        self._network = None
        if mode != "pid":
            self._network = load_controller(controller, craft, period) if isinstance(controller, str) else controller

    def stretches(self) -> Iterator[pl.DataFrame]:
        """The output rows, a stretch at a time, so that memory does not grow with the duration."""
        simulator, supervisor, applied, rows = Simulator([self.scenario]), self._supervisor, None, []
        for index in range(simulator.last_index + 1):
            sample = simulator.sample
            supervisor.prepare(*sample)
            if self._network:
                supervisor.review(self._network.step(*sample, applied))
            applied = supervisor.command()
            commander, cause = supervisor.verdict()
            if not self.handovers or self.handovers[-1][1:] != (commander, REASONS[cause]):
                self.handovers.append(Handover(simulator.time / 1e9, commander, REASONS[cause]))
            times, states = simulator.step(applied)
            rows.append(
                (times / 1e9, states[0], *(np.repeat(x, len(times), axis=0) for x in (sample.setpoint, applied)))
            )
            if len(rows) == SAMPLES_AT_ONCE or index == simulator.last_index:
                seconds, states, setpoints, torques = map(np.concatenate, zip(*rows, strict=True))
                yield with_control(state_table(self.scenario, seconds, states), setpoints, torques)
                rows.clear()

    def fly(self) -> Flight:
        return Flight(self.scenario, pl.concat(self.stretches()), self.handovers)
