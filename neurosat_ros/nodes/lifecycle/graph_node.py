"""The base of every node: it has the options of the run, and starts once it is safe to and the others can hear it."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

from rclpy.node import Node

from neurosat_ros.errors import UserError
from neurosat_ros.msg import Heartbeat
from neurosat_ros.nodes.lifecycle.executor import UNHURRIED
from neurosat_ros.nodes.lifecycle.parameters import Parameters
from neurosat_ros.nodes.lifecycle.peers import Peers
from neurosat_ros.nodes.lifecycle.placement import Placement
from neurosat_ros.nodes.lifecycle.reporter import OK, Diagnosis, Reporter
from neurosat_ros.nodes.link.clock import STEADY, RunClock
from neurosat_ros.spec.options import NodeOptions

CHORES = 0.1  # s
# A new process can miss the answer to its own announcement. It then sees a driver only at the driver's next, which
# Fast DDS sends every 3 s.
DISCOVERY = 3.4  # s
LINGER = 3.0  # s that a node waits for the last words of the others
START_TIMEOUT = 120.0  # s that the others have to start
_STATES = {Heartbeat.STARTING: "starting", Heartbeat.READY: "ready", Heartbeat.ENDED: "stopped"}


class GraphNode(Node):
    role: ClassVar[str]
    settable: ClassVar[tuple[str, ...]] = ()  # the parameters that may change in flight
    batch: ClassVar[float] = 0.0  # s for which its messages may wait

    def __init__(self) -> None:
        super().__init__(self.role)
        self._began = time.monotonic()
        self.placement, self.parameters = Placement.of_this_process(), Parameters(self, self.settable)
        self.scenario = self.options.load_scenario()
        outside_time = self.options.use_sim_time and self.options.plant == "hardware"  # or the simulator keeps it
        self.clock = RunClock(self, outside_time, self.scenario.period)
        self.peers, self.reporter = Peers(self, self.role, self.placement), Reporter(self, self.placement)
        self.ready, self.ending, self.exit_status = False, False, 0
        self.stamp = 0  # of the newest sample
        self.create_timer(CHORES, self._chores, UNHURRIED, clock=STEADY)

    @property
    def options(self) -> NodeOptions:
        return self.parameters.options

    @property
    def record_folder(self) -> Path | None:
        """The launcher's choice; for a node that was started alone, the one that is named, if any."""
        return Path(self.placement.record) if self.placement.record else self.options.record_folder

    @property
    def discovered(self) -> bool:
        """Whether all that is in the namespace has been seen by now."""
        return time.monotonic() > self._began + DISCOVERY

    @property
    def orphaned(self) -> bool:
        return self.placement.starter not in (0, os.getppid())

    def start(self) -> bool:
        """Tried until it returns true. It raises a UserError if what is in the namespace makes a start unsafe."""
        return self.placement.resumed or (self.discovered and not self.peers.deaf())

    def chores(self) -> None:
        """Ten times a second, once the node is ready."""

    def diagnose(self) -> Diagnosis:
        return Diagnosis(OK, "running", {})

    def lingers(self, seconds: float) -> bool:
        """Whether a node that was asked to end so long ago must spin a little longer."""
        return False

    def finish(self) -> None:
        """The last words before the node ends, for whatever reason."""

    def refuse_twin(self) -> None:
        if self.peers.twin and not self.placement.resumed:
            namespace = self.get_namespace()
            raise UserError(f"another run is under way in the namespace {namespace}; stop it, or use another")

    def other_publishers(self, topic: str, unnamed: bool) -> list[str]:
        """The names of their nodes. A name comes a moment after its publisher; `unnamed` says to count those too."""
        resolved = self.resolve_topic_name(topic)
        publishes = any(publisher.topic_name == resolved for publisher in self.publishers)
        if self.count_publishers(resolved) <= publishes:  # far quicker than asking for their names
            return []
        names = [info.node_name for info in self.get_publishers_info_by_topic(resolved)]
        if publishes:
            with suppress(ValueError):
                names.remove(self.get_name())
        return [name for name in names if unnamed or name != "_NODE_NAME_UNKNOWN_"]

    def report(self, at_once: bool = False) -> None:
        state = _STATES[self.peers.own.state]
        level, message, values = self.diagnose() if state == "ready" else Diagnosis(OK, state, {})
        values = {"role": self.role, "state": state, "process": os.getpid()} | values
        self.reporter.report(self.stamp or self.clock.stamp(), Diagnosis(level, message, values), at_once)

    def _chores(self) -> None:
        self.ending |= self.orphaned
        self.peers.own.reached = self.stamp
        if self.ready:
            self.chores()
        elif not self.ending and self.start():
            self.ready = True
            self.peers.beat(Heartbeat.READY)
        elif time.monotonic() > self._began + START_TIMEOUT:
            silent = ", ".join(sorted(self.peers.deaf())) or "the other nodes"
            raise UserError(f"no answer from {silent} in {START_TIMEOUT:g} s")
        self.report()
