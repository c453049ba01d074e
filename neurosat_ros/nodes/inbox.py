"""Wait for a node's messages, and hand them to their callbacks.

rclpy's executor rebuilds its view of the whole node for each message, which takes longer than the control law. This
waits on the subscriptions directly, with the calls that `rclpy.wait_for_message` uses, and leaves only services to it.
"""

from collections.abc import Callable
from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import QoSProfile

MOST_AT_ONCE = 50  # messages of one topic, so that a flood cannot keep a node from its deadlines


class _LeftAlone(CallbackGroup):
    def can_execute(self, entity: Any) -> bool:
        return False


class Inbox:
    def __init__(self, node: Node) -> None:
        self._node, self._group, self._executor = node, _LeftAlone(), SingleThreadedExecutor()
        self._executor.add_node(node)
        self._listeners: list[tuple[Any, Callable[..., None], bool]] = []
        self._wait_set: Any = None

    def subscription(self, kind: Any, topic: str, qos: QoSProfile) -> Any:
        """One that never wakes the node: its owner takes from it."""
        return self._node.create_subscription(kind, topic, lambda message: None, qos, callback_group=self._group)

    def listen(self, kind: Any, topic: str, callback: Callable[..., None], qos: QoSProfile, info: bool = False) -> None:
        """Call this before the first `wait`. With `info`, the callback also gets the middleware's record."""
        self._listeners.append((self.subscription(kind, topic, qos), callback, info))

    def serve(self) -> None:
        """Answer a service request, or take a client's response."""
        self._executor.spin_once(timeout_sec=0)

    def wait(self, seconds: float) -> None:
        if self._wait_set is None:
            self._services = list(self._node.services)
            sizes = (len(self._listeners), 0, 0, 0, len(self._services), 0)
            self._wait_set = rclpy_implementation.WaitSet(*sizes, self._node.context.handle)
        wait_set = self._wait_set
        wait_set.clear_entities()
        for subscription, _, _ in self._listeners:
            wait_set.add_subscription(subscription.handle)
        for service in self._services:
            wait_set.add_service(service.handle)
        wait_set.wait(max(int(seconds * 1e9), 0))
        ready = wait_set.get_ready_entities("subscription")
        for subscription, callback, info in self._listeners:
            for _ in range(MOST_AT_ONCE if subscription.handle.pointer in ready else 0):
                if not (taken := subscription.handle.take_message(subscription.msg_type, False)):
                    break
                callback(*taken[: 1 + info])
        if wait_set.get_ready_entities("service"):
            self.serve()
