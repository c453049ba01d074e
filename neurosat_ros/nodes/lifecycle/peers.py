"""The other nodes of a run, known by their heartbeats: who is ready, who can hear this one, and who has gone."""

import os
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from rclpy.node import Node

from neurosat_ros.msg import Heartbeat
from neurosat_ros.nodes.lifecycle.executor import UNHURRIED
from neurosat_ros.nodes.lifecycle.placement import Placement
from neurosat_ros.nodes.link.clock import STEADY
from neurosat_ros.nodes.link.messages import RELIABLE

BEAT = 0.5  # s
GONE = 10.0  # s without a heartbeat
# A node beats only when it is idle, so these many beats without an answer mean that the sample or the answer was lost.
BEATS_IF_UNSEEN, BEATS_IF_SEEN = 3, 30


class Peers:
    def __init__(self, node: Node, role: str, placement: Placement) -> None:
        self._node, self.expected = node, set(placement.members) - {role}
        self.own = Heartbeat(run=placement.run, role=role, node=node.get_name(), process=os.getpid())
        self.twin = False  # another process in this namespace has the same role
        self.on_beat: Callable[[], None] = lambda: None
        self._heard: dict[str, tuple[Heartbeat, float]] = {}
        self.beats: Counter[str] = Counter()
        self._needs: list[tuple[Any, tuple[str, ...]]] = []
        self._publisher = node.create_publisher(Heartbeat, "heartbeat", RELIABLE)
        node.create_subscription(Heartbeat, "heartbeat", self._on_heartbeat, RELIABLE, callback_group=UNHURRIED)
        node.create_timer(BEAT, self.beat, UNHURRIED, clock=STEADY)

    def beat(self, state: int | None = None) -> None:
        self.own.state = self.own.state if state is None else state
        self._publisher.publish(self.own)

    def same_run(self, run: str) -> bool:
        """A node that was started alone joins whatever runs in its namespace."""
        return self.own.run in ("", run)

    def _on_heartbeat(self, beat: Heartbeat) -> None:
        if beat.role == self.own.role:
            self.twin |= beat.process != self.own.process and beat.state != Heartbeat.ENDED
        elif self.same_run(beat.run):
            self._heard[beat.role] = beat, time.monotonic()
            self.beats[beat.role] += 1
            self.on_beat()

    def get(self, role: str) -> Heartbeat | None:
        """Its last heartbeat, unless it has ended or fallen silent."""
        beat, when = self._heard.get(role, (None, 0.0))
        return beat if beat and beat.state != Heartbeat.ENDED and time.monotonic() < when + GONE else None

    def has_ended(self, role: str) -> bool:
        """In good order."""
        return role in self._heard and self._heard[role][0].state == Heartbeat.ENDED

    def is_ready(self, role: str) -> bool:
        beat = self.get(role)
        return beat is not None and beat.state == Heartbeat.READY

    @property
    def present(self) -> set[str]:
        return set(filter(self.get, self._heard))

    @property
    def all_ready(self) -> bool:
        return all(map(self.is_ready, self.expected | self.present))

    def missed(self, role: str, stamp: int, since: int) -> bool:
        """Whether that node will not answer a sample, at which its count of `beats` was `since`."""
        beat = self.get(role)
        limit = BEATS_IF_SEEN if beat and beat.reached >= stamp else BEATS_IF_UNSEEN
        return self.beats[role] - since >= limit

    def publisher(self, kind: Any, topic: str, *listeners: str, qos: Any = RELIABLE) -> Any:
        """Those of `listeners` that are in the run are `deaf` until they are matched with it."""
        self._needs.append((self._node.create_publisher(kind, topic, qos), listeners))
        return self._needs[-1][0]

    def deaf(self) -> set[str]:
        present = self.present
        deaf = self.expected - present
        for publisher, listeners in self._needs:
            roles = present.intersection(listeners)
            matched = publisher.get_subscription_count() >= len(roles)
            found = {info.node_name for info in self._node.get_subscriptions_info_by_topic(publisher.topic_name)}
            deaf |= {role for role in roles if not (matched and self._heard[role][0].node in found)}
        return deaf
