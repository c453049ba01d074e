"""When the simulator goes on to its next sample."""

import time
from collections.abc import Callable

from neurosat_ros.nodes.lifecycle.graph_node import GraphNode
from neurosat_ros.nodes.link.clock import STEADY
from neurosat_ros.nodes.link.messages import DEPTH

RECORDER_REPORTS = DEPTH // 4  # in lock-step the recorder says how far it is after this many messages of a topic


class RealTime:
    def __init__(self, node: GraphNode, speed: float, advance: Callable[[], None]) -> None:
        self._period, self._due = node.scenario.period / speed, 0.0
        self._timer = node.create_timer(self._period, advance, clock=STEADY, autostart=False)

    def sampled(self) -> None:
        """After a hold-up the clock slips. Catching up would leave the controllers no time to answer."""
        if (now := time.monotonic()) - self._due > self._period / 4:
            self._timer.reset()
            self._due = now
        self._due += self._period

    def check(self, answered: bool) -> None:
        """Only the timer counts."""


class LockStep:
    """As soon as the sample is answered, unless the recorder's queues might then overflow."""

    def __init__(self, node: GraphNode, advance: Callable[[], None]) -> None:
        self._node, self._advance, scenario = node, advance, node.scenario
        self._lead = (
            max(0.75 * DEPTH * min(scenario.period, scenario.sample_period or scenario.period), scenario.period) * 1e9
        )
        self._recorder = self._recorder_since = self._beats = 0

    def sampled(self) -> None:
        self._beats = self._node.peers.beats["pid_fallback"]

    def _recorder_keeps_up(self) -> bool:
        node, recorder = self._node, self._node.peers.get("recorder")
        if recorder is None:
            return True
        ready = node.peers.is_ready("recorder")
        if recorder.process != self._recorder or not ready:
            self._recorder, self._recorder_since = recorder.process, node.stamp
        return ready and node.stamp <= max(recorder.reached, self._recorder_since) + self._lead

    def check(self, answered: bool) -> None:
        """A pid_fallback that was started again never saw this sample."""
        peers = self._node.peers
        lost = (
            not answered
            and peers.is_ready("pid_fallback")
            and peers.missed("pid_fallback", self._node.stamp, self._beats)
        )
        if (answered or lost) and self._recorder_keeps_up():
            self._advance()
