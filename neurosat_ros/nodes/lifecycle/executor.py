"""Spin one node at a fraction of the cost of rclpy's executor.

For each message that one builds a wait set from the whole node, and wraps the callback in a task, which takes far
longer than the control law. Here the wait sets are kept, and callbacks are called as they are. Parameter services,
latched topics and the group `UNHURRIED` are looked at only twenty times a second. Requests, replies and QoS events are
rare, and are left to rclpy.
"""

import time
from typing import Any

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy

UNHURRIED = MutuallyExclusiveCallbackGroup()
UNHURRIED_LOOKS = 0.05  # s between them
EVENT_LOOKS = 2.0  # s between those for QoS events, which only lead to a warning
MOST_AT_ONCE = 50  # messages of one topic in a batch, so that timers get their turn
_BUILT_IN = ("rcl_interfaces", "type_description_interfaces")


def _is_urgent(entity: Any) -> bool:
    if hasattr(entity, "srv_type"):
        return not entity.srv_type.__module__.startswith(_BUILT_IN)
    latched = hasattr(entity, "qos_profile") and entity.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL
    return not latched and entity.callback_group is not UNHURRIED


def _deliver(subscription: Any) -> bool:
    """Returns whether there was a message."""
    taken = subscription.handle.take_message(subscription.msg_type, subscription.raw)
    if taken is None:
        return False
    if subscription._callback_type is subscription.CallbackType.MessageOnly:
        subscription.callback(taken[0])
    else:
        subscription.callback(*taken)
    return True


class _RareEntities(SingleThreadedExecutor):
    """rclpy's executor, which is shown this object in the place of the node."""

    def __init__(self, node: Node) -> None:
        super().__init__()
        self.add_node(node)
        self.subscriptions = self.timers = self.guards = ()
        self.services, self.clients, self.waitables = list(node.services), list(node.clients), list(node.waitables)

    def get_nodes(self) -> list[Any]:
        return [self]


class _WaitSet:
    """The urgent entities of a node, or the others."""

    def __init__(self, node: Node, urgent: bool, rare: _RareEntities) -> None:
        def chosen(entities: Any) -> dict[int, Any]:
            return {each.handle.pointer: each for each in entities if _is_urgent(each) == urgent}

        self._subscriptions, self._timers = chosen(node.subscriptions), chosen(node.timers)
        self._guards, self._services, self._clients = chosen(node.guards), chosen(node.services), chosen(node.clients)
        groups = self._subscriptions, self._guards, self._timers, self._clients, self._services
        self._set = waits = rclpy_implementation.WaitSet(*map(len, groups), 0, node.context.handle)
        adders = waits.add_subscription, waits.add_guard_condition, waits.add_timer, waits.add_client, waits.add_service
        self._additions = [
            (add, each.handle) for add, group in zip(adders, groups, strict=True) for each in group.values()
        ]
        self._rare = rare

    def _ready(self, kind: str, entities: dict[int, Any]) -> list[Any]:
        pointers = entities and self._set.get_ready_entities(kind)
        return [entities[pointer] for pointer in pointers] if pointers else []

    def attend(self, timeout: float, rounds: int = 1) -> bool:
        """Wait, and call what is ready in rclpy's order. Returns whether anything was."""
        if not self._additions:
            time.sleep(timeout)
            return False
        self._set.clear_entities()
        for add, handle in self._additions:
            add(handle)
        self._set.wait(round(timeout * 1e9))
        timers, guards = self._ready("timer", self._timers), self._ready("guard_condition", self._guards)
        subscriptions = unread = self._ready("subscription", self._subscriptions)
        calls = self._ready("service", self._services) + self._ready("client", self._clients)
        for timer in timers:
            if timer.handle.is_timer_ready():  # an earlier callback may have cancelled it
                timer.handle.call_timer()
                timer.callback()
        for _ in range(rounds):
            if not (unread := list(filter(_deliver, unread))):
                break
        for guard in guards:
            guard.callback()
        for _ in calls:
            self._rare.spin_once(0)
        return bool(timers or subscriptions or guards or calls)


class LeanExecutor:
    """For a node whose entities all exist by now."""

    def __init__(self, node: Node, batch: float = 0.0) -> None:
        """With `batch`, messages do not wake the process: it sleeps that many seconds whenever it has run out."""
        self._batch, self._rare = batch, _RareEntities(node)
        self._urgent, self._unhurried = (_WaitSet(node, urgent, self._rare) for urgent in (True, False))
        self._unhurried_due = self._events_due = 0.0

    def spin_once(self, timeout: float = UNHURRIED_LOOKS) -> None:
        now = time.monotonic()
        if now >= self._events_due:
            self._events_due = now + EVENT_LOOKS
            self._rare.spin_once(0)
        if now >= self._unhurried_due and not self._unhurried.attend(0):  # or more may be queued behind it
            self._unhurried_due = now + UNHURRIED_LOOKS
        timeout = min(timeout, max(self._unhurried_due - now, 0))
        if not self._batch:
            self._urgent.attend(timeout)
        elif not self._urgent.attend(0, MOST_AT_ONCE) and timeout:
            time.sleep(self._batch)
