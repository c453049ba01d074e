"""The network's answers, as pid_fallback waits for them."""

from collections.abc import Callable

import numpy as np

from neurosat_ros.arrays import Floats
from neurosat_ros.msg import WheelTorque
from neurosat_ros.nodes.lifecycle.graph_node import GraphNode
from neurosat_ros.nodes.link.clock import Deadline
from neurosat_ros.nodes.link.messages import RELIABLE
from neurosat_ros.telemetry.schemas import stamp_of

NETWORK = "neurocontroller"
MOST_KEPT = 100  # answers to samples that never came


class Answers:
    """An answer is late after half a period; in lock-step, only when the network is gone."""

    def __init__(self, node: GraphNode, on_news: Callable[[], None]) -> None:
        self._peers, self._on_news, speed = node.peers, on_news, node.options.speed
        self._received: dict[int, Floats] = {}
        self._late, self._beats = node.placement.resumed, 0
        self._deadline = None
        if speed != "max":
            self._deadline = Deadline(node, node.scenario.period / speed / 2, node.clock.source, self._on_deadline)
        node.create_subscription(WheelTorque, "neural_torque", self._on_answer, RELIABLE)

    def _on_answer(self, message: WheelTorque) -> None:
        self._received.setdefault(stamp_of(message), np.array(message.torque))
        self._late &= self._deadline is not None
        if len(self._received) > MOST_KEPT:
            del self._received[next(iter(self._received))]
        self._on_news()

    def _on_deadline(self) -> None:
        self._late = True
        self._on_news()

    def expect(self) -> None:
        self._beats = self._peers.beats[NETWORK]
        if self._deadline:
            self._late = False
            self._deadline.start()

    def settled(self, stamp: int) -> bool:
        """Whether the answer has come, or is waited for no longer. In lock-step that lasts until one comes again."""
        if stamp not in self._received and not self._deadline:
            self._late |= not self._peers.is_ready(NETWORK) or self._peers.missed(NETWORK, stamp, self._beats)
        return stamp in self._received or self._late

    def take(self, stamp: int) -> Floats | None:
        if self._deadline:
            self._deadline.cancel()
        return self._received.pop(stamp, None)
