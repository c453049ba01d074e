"""rclpy's executor, spared the entities that are not on the way from a sample to its command.

For each message it rebuilds its wait set from the whole node, which takes far longer than the control law. Here
parameter services, QoS events, latched topics and the group `UNHURRIED` join the wait set only twenty times a second.
"""

import time
from typing import Any

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy

from neurosat_ros.nodes.link.clock import STEADY

UNHURRIED = MutuallyExclusiveCallbackGroup()
WHOLE_NODE = 0.05  # s
_BUILT_IN = ("rcl_interfaces", "type_description_interfaces")


class _UrgentPart:
    """What the executor reads of a node."""

    def __init__(self, node: Node) -> None:
        volatile = (
            each for each in node.subscriptions if each.qos_profile.durability != DurabilityPolicy.TRANSIENT_LOCAL
        )
        self.subscriptions = [each for each in volatile if each.callback_group is not UNHURRIED]
        self.timers = [each for each in node.timers if each.callback_group is not UNHURRIED]
        self.services = [each for each in node.services if not each.srv_type.__module__.startswith(_BUILT_IN)]
        self.guards, self.clients, self.waitables = list(node.guards), (), ()
        self.entities = {*self.subscriptions, *self.timers, *self.services, *self.guards}


class LeanExecutor(SingleThreadedExecutor):
    def __init__(self, node: Node, batch: float = 0.0) -> None:
        """With `batch`, messages do not wake the process: it sleeps that many seconds whenever it has run out."""
        super().__init__()
        self._batch, self._whole, self._handled = batch, True, 0
        self.add_node(node)
        node.create_timer(WHOLE_NODE, self._look_at_whole, clock=STEADY)
        self._urgent = _UrgentPart(node)

    def _look_at_whole(self) -> None:
        self._whole = True

    def get_nodes(self) -> list[Any]:
        whole, self._whole = self._whole, False
        return super().get_nodes() if whole else [self._urgent]

    def wait_for_ready_callbacks(self, *args: Any, **kwargs: Any) -> Any:
        handler, entity, node = super().wait_for_ready_callbacks(*args, **kwargs)
        self._whole |= entity not in self._urgent.entities  # more may be queued behind it
        self._handled += 1
        return handler, entity, node

    def spin_some(self) -> None:
        if not self._batch:
            self.spin_once()
            return
        before = self._handled
        for _ in range(2):  # the first may only end the last look
            self.spin_once(0)
        if self._handled == before:
            time.sleep(self._batch)
