"""The network's answers, as pid_fallback waits for them."""

import time

import numpy as np

from neurosat_ros.arrays import Floats
from neurosat_ros.msg import WheelTorque
from neurosat_ros.nodes.member import Member
from neurosat_ros.nodes.messages import RELIABLE
from neurosat_ros.telemetry.schemas import stamp_of

GONE = 10.0  # s without a heartbeat, in lock-step
NETWORK = "neurocontroller"


class Answers:
    """An answer is late after half a period of wall time; in lock-step, only when the network is gone."""

    def __init__(self, node: Member) -> None:
        self._node, speed = node, node.options.speed
        self._allowed = np.inf if speed == "max" else node.scenario.period / speed / 2
        self._received: dict[int, Floats] = {}
        self._answering = NETWORK in node.members and not node.resumed
        self.deadline = np.inf
        node.inbox.listen(WheelTorque, "neural_torque", self._on_answer, RELIABLE)

    def _on_answer(self, message: WheelTorque) -> None:
        self._received.setdefault(stamp_of(message), np.array(message.torque))
        self._answering = True
        if len(self._received) > 100:
            del self._received[next(iter(self._received))]

    def expect(self, now: float) -> None:
        self.deadline, self._from = now + self._allowed, self._node.incarnation(NETWORK)

    def _gone(self) -> bool:
        peer = self._node.peers.get(NETWORK)
        if peer and (peer.state == "stopped" or time.monotonic() > peer.heard + GONE):
            self._answering = False
        if self._from not in (None, self._node.incarnation(NETWORK)):
            self._answering = False
        return not self._answering

    def settled(self, stamp: int) -> bool:
        """Whether the answer has come, or is no longer waited for."""
        if stamp in self._received:
            return True
        if self._allowed == np.inf:
            return self._gone()
        if time.monotonic() < self.deadline:
            return False
        self._node.inbox.wait(0)  # if this node was the one held up, the answer is waiting to be read
        return True

    def take(self, stamp: int) -> Floats | None:
        return self._received.pop(stamp, None)
