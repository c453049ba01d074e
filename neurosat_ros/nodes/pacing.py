"""When the simulator goes on to its next sample."""

import numpy as np

from neurosat_ros.nodes.member import Member
from neurosat_ros.nodes.messages import DEPTH

RECORDER_REPORTS = DEPTH // 4  # in lock-step the recorder says how far it is after this many samples


class RealTime:
    def __init__(self, node: Member, speed: float) -> None:
        self._period = node.scenario.period / speed
        self.due = -np.inf

    def sampled(self, now: float) -> None:
        """After a hold-up the clock slips. Catching up would leave the controllers no time to answer."""
        self.due = self.due + self._period if now - self.due < self._period / 4 else now + self._period

    def over(self, now: float, answered: bool) -> bool:
        return now >= self.due


class LockStep:
    """As soon as the sample is answered, unless the recorder's queues might then overflow."""

    due = np.inf

    def __init__(self, node: Member) -> None:
        self._node, scenario = node, node.scenario
        self._lead = max(0.75 * DEPTH * min(scenario.period, scenario.sample_period or np.inf), scenario.period) * 1e9
        self._recorder, self._recorder_since = "", 0

    def sampled(self, now: float) -> None:
        self._commander = self._node.incarnation("pid_fallback")

    def over(self, now: float, answered: bool) -> bool:
        node = self._node
        if recorder := node.peers.get("recorder"):
            if recorder.values["process"] != self._recorder or recorder.state != "ready":
                self._recorder, self._recorder_since = recorder.values["process"], node.stamp
            recorded = max(int(recorder.values.get("recorded", 0)), self._recorder_since)
            if recorder.state != "ready" or node.stamp > recorded + self._lead:
                return False
        # A pid_fallback that was started again never saw this sample.
        commander = node.peers["pid_fallback"]
        return answered or (commander.values["process"] != self._commander and now > commander.heard + 0.05)
