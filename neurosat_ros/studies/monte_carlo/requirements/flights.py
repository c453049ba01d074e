"""A batch of episodes through the compiled rollout, as they would fly: with the limits and the fallback."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neurosat_ros.arrays import Floats
from neurosat_ros.control.contract import readable
from neurosat_ros.control.guidance.slew import seen_from
from neurosat_ros.control.models.c_library import FlightCode
from neurosat_ros.control.models.loading import make_controller, model_for
from neurosat_ros.control.models.model_file import ModelFile
from neurosat_ros.control.safety.status import COMMANDERS
from neurosat_ros.simulation.rollout import Record, Rollout
from neurosat_ros.spec.options import Mode
from neurosat_ros.spec.scenario import Scenario

SAMPLES_AT_ONCE = 20_000  # of all episodes together, so that a stretch stays in the processor's cache


class Traces(NamedTuple):
    """Each is (parts, episodes, samples), of the true state."""

    rate_error: Floats  # rad/s
    speeds: Floats  # rad/s
    torque: Floats  # N m, as commanded
    fallback: NDArray[np.bool_]  # (episodes, samples); the mode's own controller is out of command
    attitude_error: Floats | None = None  # rad, a rotation vector; of a scenario that points; 0 under a rate


def _keep(record: Record) -> Any:
    truth, target = record.truth, record.request
    rest = truth.wheel_speeds, record.command.torque, record.status.commander
    if target.attitude is None:
        return target.rate - truth.rate, *rest
    turn, moving, _ = seen_from(truth.attitude, truth.rate, target._replace(acceleration=target.rate))
    pointing = readable(target.attitude)
    return np.where(pointing, moving, target.rate) - truth.rate, *rest, np.where(pointing, turn, 0)


@dataclass(frozen=True)
class Crew:
    network: ModelFile
    pid: ModelFile
    mode: Mode

    @classmethod
    def of(cls, source: str, scenario: Scenario, mode: Mode) -> "Crew":
        model = model_for(source, scenario.satellite, scenario.period)
        if model.method == "pid":
            return cls(model, model, "pid")
        mode = model.mode if isinstance(model, FlightCode) else mode
        return cls(model, model_for("pid", scenario.satellite, scenario.period), mode)

    def fly(self, scenarios: Sequence[Scenario], samples: int) -> Traces:
        craft, period = scenarios[0].satellite, scenarios[0].period
        alone = self.mode == "pid" and not isinstance(self.network, FlightCode)
        pid = make_controller(self.pid, craft, period)
        network = pid if alone else make_controller(self.network, craft, period)
        system = network.system.supervised(pid.system, craft, self.mode)
        rollout, most = Rollout(system, scenarios, _keep), max(SAMPLES_AT_ONCE // len(scenarios), 200)
        widths = [3, len(craft.wheels), len(craft.wheels), 1] + [3] * scenarios[0].points
        traces = [np.empty((width, len(scenarios), samples)) for width in widths]
        for first in range(0, samples, most):
            for trace, part in zip(traces, rollout.fly(min(most, samples - first)), strict=False):
                trace[..., first : first + most] = part.T
        return Traces(traces[0], traces[1], traces[2], traces[3][0] != COMMANDERS.index(self.mode), *traces[4:])
