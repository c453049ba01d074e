"""pid_fallback's state outlives it in the other nodes, which each latch a copy of its last checkpoint."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile
from std_msgs.msg import Empty

from neurosat_ros.arrays import Floats
from neurosat_ros.control.safety.modes import State
from neurosat_ros.msg import Checkpoint
from neurosat_ros.nodes.drivers.interlock import Interlock
from neurosat_ros.nodes.fallback.setpoints import hear_setpoints
from neurosat_ros.nodes.fallback.steering import NO_ATTITUDE, Memory, Steering
from neurosat_ros.nodes.lifecycle.executor import UNHURRIED
from neurosat_ros.nodes.lifecycle.graph_node import CHORES, GraphNode
from neurosat_ros.nodes.link.clock import STEADY
from neurosat_ros.nodes.link.messages import LATCHED, NEWEST

COPIES = 10  # the most nodes that keep one
RESTARTED = "pid_fallback was restarted"


def _newness(copy: Checkpoint) -> tuple[int, int, int]:
    return copy.stop_sent, copy.revision, copy.setpoint_sent


class CheckpointKeeper:
    """It adds the newest setpoint and stop, which are then not lost if pid_fallback is away or has not heard them."""

    def __init__(self, node: GraphNode) -> None:
        self._peers, self._setpoint, self._sent = node.peers, np.zeros(3), 0
        self._attitude = NO_ATTITUDE
        self._kept: Checkpoint | None = None
        self._stop_sent = 0
        self.on_checkpoint: Callable[[Checkpoint], None] = lambda checkpoint: None
        self._copies = node.create_publisher(Checkpoint, "checkpoint_copy", LATCHED)
        node.create_subscription(Checkpoint, "checkpoint", self._on_checkpoint, LATCHED)
        node.create_subscription(Empty, "stop_request", self._on_stop_request, NEWEST, callback_group=UNHURRIED)
        if node.scenario.manual:
            hear_setpoints(node, self._on_setpoint)
            node.create_timer(CHORES, self._add_setpoint, clock=STEADY)  # so that a fast stream is not multiplied

    @property
    def has_checkpoint(self) -> bool:
        return self._kept is not None

    def holds_stop_of(self, process: int) -> bool:
        """Whether a successor of that pid_fallback must begin stopped."""
        kept = self._kept
        return kept is not None and kept.process == process and (kept.engaged or kept.state == State.STOPPED)

    def _on_checkpoint(self, checkpoint: Checkpoint) -> None:
        if self._peers.same_run(checkpoint.run):
            self.on_checkpoint(checkpoint)
            self._keep(checkpoint)

    def _keep(self, checkpoint: Checkpoint) -> None:
        if self._stop_sent > checkpoint.stop_sent:
            checkpoint.state, checkpoint.stop_sent = int(State.STOPPED), self._stop_sent
        self._kept = checkpoint
        self._copies.publish(checkpoint)

    def _on_stop_request(self, message: Empty, info: Any) -> None:
        self._stop_sent = info["source_timestamp"]
        if self._kept:
            self._keep(self._kept)

    def _on_setpoint(self, rate: Floats, attitude: Floats, sent: int) -> None:
        if self._kept and not self._kept.ended:
            self._setpoint, self._attitude, self._sent = rate, attitude, sent

    def _add_setpoint(self) -> None:
        if self._kept and self._sent > self._kept.setpoint_sent:
            self._kept.setpoint, self._kept.setpoint_sent = self._setpoint, self._sent
            self._kept.attitude_setpoint = self._attitude
            self._copies.publish(self._kept)
        self._sent = 0


class Checkpoints:
    """pid_fallback's side: it writes them, and takes back a predecessor's."""

    def __init__(self, node: GraphNode, steering: Steering, interlock: Interlock, stop: Callable[[], None]) -> None:
        self._node, self._steering, self._interlock, self._stop = node, steering, interlock, stop
        self._stop_sent = 0
        self.start = 0  # the stamp of the run's first sample
        self.found: Checkpoint | None = None
        self._written: tuple[Any, ...] = ()
        self._revision = 0
        self._publisher = node.create_publisher(Checkpoint, "checkpoint", LATCHED)
        qos = QoSProfile(depth=COPIES, durability=LATCHED.durability)
        node.create_subscription(Checkpoint, "checkpoint_copy", self._on_copy, qos)
        node.create_subscription(Empty, "stop_request", self._on_stop_request, NEWEST)

    def _on_stop_request(self, message: Empty, info: Any) -> None:
        self._stop_sent = max(self._stop_sent, info["source_timestamp"])
        self._stop()

    def _on_copy(self, copy: Checkpoint) -> None:
        if not self._node.peers.same_run(copy.run):
            return
        if not self._node.ready:
            self.found = max(copy, self.found or copy, key=_newness)
        elif copy.stop_sent > self._stop_sent:
            self._stop_sent = copy.stop_sent
            self._stop()
        elif copy.process == os.getpid() and copy.setpoint_sent > self._steering.sent:
            self._steering.ask(copy.setpoint, copy.setpoint_sent, self._node.clock.seconds(), copy.attitude_setpoint)

    def restore(self) -> None:
        """A restarted node that finds no checkpoint cannot know that it was not stopped, so it is."""
        found, node = self.found, self._node
        if found and not found.ended:
            node.set_parameters([Parameter.from_parameter_msg(each) for each in found.parameters])
            memory = Memory(
                state=State(found.state),
                setpoint=found.setpoint,
                setpoint_sent=found.setpoint_sent,
                attitude=found.attitude_setpoint,
                culprit=found.culprit,
                stopped_as=found.stopped_as,
            )
            self._steering.restore(memory)
            self.start, node.clock.offset = found.start, found.clock_offset
        if found:
            self._revision, self._stop_sent = found.revision, max(self._stop_sent, found.stop_sent)
        if found and found.state == State.STOPPED:
            self._steering.stop(found.stopped_as)
        if found.engaged if found else node.placement.resumed:
            self._interlock.engaged = True
            self._steering.stop(RESTARTED)

    def write(self, ended: bool = False) -> None:
        """If anything has changed."""
        node, (state, setpoint, sent, attitude, culprit, stopped_as) = self._node, self._steering.memory
        engaged = self._interlock.applies and self._interlock.engaged
        values = [getattr(node.options, name) for name in node.parameters.settable]
        content: tuple[Any, ...] = (
            state,
            setpoint.tobytes(),
            attitude.tobytes(),
            sent,
            self.start,
            node.clock.offset,
            values,
            ended,
        )
        content += (engaged, self._stop_sent)
        if node.ready and content != self._written:
            self._written, self._revision = content, self._revision + 1
            checkpoint = Checkpoint(run=node.placement.run, process=os.getpid(), revision=self._revision, ended=ended)
            checkpoint.state, checkpoint.setpoint, checkpoint.setpoint_sent = int(state), setpoint, sent
            checkpoint.attitude_setpoint, checkpoint.culprit = attitude, culprit
            checkpoint.engaged, checkpoint.stopped_as, checkpoint.stop_sent = engaged, stopped_as, self._stop_sent
            checkpoint.start, checkpoint.clock_offset = self.start, node.clock.offset
            checkpoint.parameters = [
                each.to_parameter_msg() for each in node.get_parameters(list(node.parameters.settable))
            ]
            self._publisher.publish(checkpoint)
