"""A scenario waits for the rqt that its launcher opens, so that the plots miss nothing."""

import time
from pathlib import Path

from neurosat_ros.nodes.lifecycle.graph_node import GraphNode
from neurosat_ros.nodes.lifecycle.placement import AWAITING_RQT
from neurosat_ros.nodes.lifecycle.reporter import WARN

LONGEST_WAIT = 60.0  # s; rqt takes five on a desktop, and far longer on a small board
SETTLING = 1.5  # s from its first subscription to `status`, in which it adds its last plot and is matched


class Viewer:
    def __init__(self, node: GraphNode) -> None:
        self._node = node
        self._give_up_at = self._settled_at = 0.0

    def ready(self) -> bool:
        """Asked again and again, once all nodes are ready."""
        node, now = self._node, time.monotonic()
        if not node.placement.perspective or not Path(node.placement.perspective).exists():
            return True
        if not self._give_up_at:
            self._give_up_at = now + LONGEST_WAIT
            node.reporter.tell(AWAITING_RQT)
        listeners = node.get_subscriptions_info_by_topic(node.resolve_topic_name("status"))
        if not self._settled_at and any(each.node_name.startswith("rqt_gui") for each in listeners):
            self._settled_at = now + SETTLING
        if now > self._give_up_at:
            node.reporter.log(WARN, f"rqt has not opened its plots in {LONGEST_WAIT:g} s, so the run begins")
        return now > (self._settled_at or self._give_up_at)
