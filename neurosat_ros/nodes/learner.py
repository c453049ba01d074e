"""The node that adapts the controller in flight. The work is done by a process that runs only on an idle core."""

import multiprocessing
import os
import signal
from collections import deque
from pathlib import Path
from typing import Any

import numpy as np
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter

from neurosat_ros.arrays import Floats
from neurosat_ros.control.models.loading import model_for
from neurosat_ros.errors import UserError, explain
from neurosat_ros.files import write_whole
from neurosat_ros.nodes.drivers.commands import AppliedCommands
from neurosat_ros.nodes.fallback.checkpoints import CheckpointKeeper
from neurosat_ros.nodes.lifecycle.graph_node import GraphNode
from neurosat_ros.nodes.lifecycle.process import run_node
from neurosat_ros.nodes.lifecycle.reporter import OK, WARN, Diagnosis
from neurosat_ros.nodes.link.messages import RELIABLE
from neurosat_ros.nodes.link.samples import follower_feed
from neurosat_ros.spec.satellite import Satellite
from neurosat_ros.telemetry.measured import Telemetry

FEWEST_SECONDS, FEWEST_SAMPLES = 30.0, 200  # of new telemetry before each attempt
MOST_SAMPLES = 12_000


def _yield_to_all() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))


def _attempt(rows: Floats, nominal: Satellite, source: str, period: float, number: int, out: Path) -> tuple[bool, str]:
    """The first attempt only refits the satellite, which is quick and gives most of the gain. Later ones train."""
    from neurosat_ros.learning.adaptation import adapt
    from neurosat_ros.learning.training import recipe_for

    times, rates, speeds, torques = np.split(rows, np.cumsum([1, 3, len(nominal.wheels)]), axis=1)
    # A row holds the command that came before its sample.
    record = Telemetry(times[:-1, 0] - times[0, 0], rates[:-1], speeds[:-1], torques[1:])
    present = model_for(source, nominal, period)
    rounds = recipe_for(present.method).rounds if present.satellite else 0
    result = adapt([record], nominal, present, period, rounds, number, "learnt on board")
    if result.objection:
        return False, f"kept the present model: the new one was rejected, as {result.objection}"
    write_whole(out, result.model.to_bytes())
    gain = 1 - result.comparison.after["settled"] / result.comparison.before["settled"]
    return True, f"offered {out.name}, which has {gain:.0%} less settled error in simulation"


class Learner(GraphNode):
    role = "learner"

    def __init__(self) -> None:
        super().__init__()
        os.nice(19)
        self._feed, self._applied = (
            follower_feed(self, self._gather, RELIABLE),
            AppliedCommands(self, self._gather, RELIABLE),
        )
        self._keeper = CheckpointKeeper(self)
        self._rows: deque[Floats] = deque(maxlen=MOST_SAMPLES)
        self._needed = min(max(FEWEST_SAMPLES, FEWEST_SECONDS / self.scenario.period), MOST_SAMPLES)
        self._client = self.create_client(SetParameters, "neurocontroller/set_parameters")
        self._pool = multiprocessing.get_context("spawn").Pool(1, _yield_to_all)
        self._work: Any = None
        self._epoch = 0
        self._new, self._attempts, self._said_level, self._outcome = 0, 0, OK, "gathering telemetry"

    def _gather(self) -> None:
        samples = self._feed.samples
        while len(samples) > 1:  # by then the command before the older one has come
            sample = samples.popleft()
            if sample.fresh_start and sample.stamp < self.stamp:
                self._rows.clear()
            self._epoch = self._epoch or sample.stamp
            self.stamp, self._new = sample.stamp, self._new + 1
            seconds = [(sample.stamp - self._epoch) / 1e9]  # a float has too few digits for the whole stamp
            self._rows.append(
                np.concatenate(
                    [
                        seconds,
                        sample.measurement.rate,
                        sample.measurement.wheel_speeds,
                        self._applied.before(sample.stamp),
                    ]
                )
            )

    def _collect(self) -> None:
        try:
            (accepted, self._outcome), self._said_level = self._work.get(), OK
        except (UserError, OSError, ModuleNotFoundError) as error:
            accepted, self._outcome, self._said_level = False, f"learnt nothing: {explain(error)}", WARN
        if accepted:
            offer = Parameter("controller", value=str(self._out)).to_parameter_msg()
            self._client.call_async(SetParameters.Request(parameters=[offer]))
        if self._said_level == OK:
            self.reporter.log(OK, self._outcome)
        self._work, self._new = None, 0

    def chores(self) -> None:
        network = self.peers.get("neurocontroller")
        if self._work and self._work.ready():
            self._collect()
        elif not self._work and self._new >= self._needed and network and network.model:
            self._attempts += 1
            folder = (self.record_folder or Path()).resolve()
            self._out = folder / "learnt" / f"{self.stamp // 10**6}.safetensors"
            source, plan = network.model, self.scenario
            job = (np.array(self._rows), plan.satellite, source, plan.period, 2 * self._attempts, self._out)
            self._work = self._pool.apply_async(_attempt, job)

    def diagnose(self) -> Diagnosis:
        return Diagnosis(
            self._said_level, self._outcome, {"attempts": self._attempts, "learning": str(bool(self._work))}
        )

    def finish(self) -> None:
        self._pool.terminate()


def main() -> int:
    return run_node(Learner)
