"""The loop of the ROS graph, in one process."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from neurosat_ros.arrays import Floats, tree_map
from neurosat_ros.control.contract import Request
from neurosat_ros.control.models.loading import load_fallback, load_supervised
from neurosat_ros.control.runtime.controller import Controller
from neurosat_ros.control.safety.status import COMMANDERS, reason_for
from neurosat_ros.errors import UserError
from neurosat_ros.physics.signals import Nanos
from neurosat_ros.physics.state import require_finite
from neurosat_ros.simulation.record import Record
from neurosat_ros.simulation.rollout import Rollout
from neurosat_ros.simulation.rows import Timing
from neurosat_ros.simulation.world import Look
from neurosat_ros.spec.options import Mode
from neurosat_ros.spec.scenario import Scenario
from neurosat_ros.telemetry.flight import Flight, Handover, state_table, with_control, with_pointing

INSTANTS_AT_ONCE = 25_000  # fewer cost more calls, and more outgrow the processor's cache


def _keep(record: Record) -> Any:
    status = record.status
    verdict = np.concatenate([status.commander, status.cause, status.culprit], axis=-1)
    rolled = (
        None if record.request.free_axis is None else Request(record.request.rate, attitude=record.request.attitude)
    )
    return record.truth, verdict, (record.command, record.attitude, rolled)


class ClosedLoop:
    def __init__(self, scenario: Scenario, controller: str | Controller = "neural", mode: Mode = "neural") -> None:
        """`controller` is a name, a model's path, or a loaded controller."""
        if scenario.manual:
            raise UserError("a manual scenario takes its setpoints from a ROS topic: fly it with `neurosat run`")
        scenario.require_sky()
        craft, period = scenario.satellite, scenario.period
        self.scenario, self.name = scenario, controller if isinstance(controller, str) else controller.name
        self.handovers: list[Handover] = []
        if isinstance(controller, str):
            self._system = load_supervised(controller, craft, period, mode)
        elif (controller.period, controller.wheels) != (period, len(craft.wheels)):
            raise UserError(
                f"the controller was loaded for {controller.wheels} wheels and a period of {controller.period:g} s, "
                f"and the scenario has {len(craft.wheels)} and {period:g} s"
            )
        else:
            pid = controller if controller.name == "pid" else load_fallback("pid", craft, period)
            self._system = controller.system.supervised(pid.system, craft, mode)

    def _note(self, times: Nanos, verdicts: Floats) -> None:
        craft = self.scenario.satellite
        for row in [0, *np.unique(np.nonzero(verdicts[1:] != verdicts[:-1])[0] + 1)]:
            commander, cause, culprit = verdicts[row].astype(int)
            verdict = COMMANDERS[commander], reason_for(cause, culprit, craft.joint_names, craft.cone_names)
            if not self.handovers or self.handovers[-1][1:] != verdict:
                self.handovers.append(Handover(times[row] / 1e9, *verdict))

    def _stretch(self, rollout: Rollout, timing: Timing, first: int, samples: int) -> pl.DataFrame:
        conditions = rollout.script.draw(samples)
        times, are_rows = timing.instants(first, samples)
        requests, rows = conditions.request, np.flatnonzero(are_rows)
        if timing.row_period % timing.period:  # a row between two samples shows the request of the earlier
            requests = tree_map(lambda array: array[times // timing.period - first], requests)
            kept = rollout.run_through(conditions, Look(times[:, None, None], requests))
        else:
            kept = rollout.run(conditions)
        states, verdicts, control = tree_map(lambda array: array[:, 0], kept)
        require_finite(states, times / 1e9)
        self._note(times, verdicts)
        command, estimates, rolled = tree_map(lambda array: array[rows], control)
        request = rolled or tree_map(lambda array: array[rows, 0], requests)
        table = state_table(self.scenario, times[rows] / 1e9, states.at(rows))
        table = with_control(table, request.rate, command.torque)
        targets = request.attitude if self.scenario.points else None
        return with_pointing(table, self.scenario.satellite, targets, command.coils, command.thrusters, estimates)

    def stretches(self) -> Iterator[pl.DataFrame]:
        """The output rows, a stretch at a time, so that memory does not grow with the duration."""
        rollout, timing = Rollout(self._system, [self.scenario], _keep), Timing(self.scenario)
        self.handovers = []
        most = max(1, INSTANTS_AT_ONCE * min(timing.row_period, timing.period) // timing.period)
        for first in range(0, timing.last_index + 1, most):
            yield self._stretch(rollout, timing, first, min(most, timing.last_index + 1 - first))

    def fly(self) -> Flight:
        table = pl.concat(self.stretches())
        return Flight(self.scenario, table, self.handovers, self.name)
