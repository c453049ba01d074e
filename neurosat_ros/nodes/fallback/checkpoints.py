"""pid_fallback's state outlives it in the other nodes, which each latch a copy of its last checkpoint."""

import os
from typing import Any

import numpy as np
from geometry_msgs.msg import QuaternionStamped
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile

from neurosat_ros.control.safety.modes import State
from neurosat_ros.msg import AttitudeRate, Checkpoint
from neurosat_ros.nodes.fallback.steering import NO_ATTITUDE, Memory, Steering
from neurosat_ros.nodes.lifecycle.graph_node import CHORES, GraphNode
from neurosat_ros.nodes.lifecycle.placement import guided
from neurosat_ros.nodes.link.clock import STEADY
from neurosat_ros.nodes.link.messages import LATCHED, NEWEST, quaternion_of, vector_of

COPIES = 10  # the most nodes that keep one


class CheckpointKeeper:
    """It adds the newest setpoint, so that one is not lost if pid_fallback is away or has not found its publisher."""

    def __init__(self, node: GraphNode) -> None:
        self._peers, self._setpoint, self._sent = node.peers, np.zeros(3), 0
        self._attitude = NO_ATTITUDE
        self._kept: Checkpoint | None = None
        self._copies = node.create_publisher(Checkpoint, "checkpoint_copy", LATCHED)
        node.create_subscription(Checkpoint, "checkpoint", self._on_checkpoint, LATCHED)
        if node.scenario.manual:
            node.create_subscription(AttitudeRate, "rate_setpoint", self._on_setpoint, NEWEST)
            if guided(node.scenario, node.options.plant):
                node.create_subscription(QuaternionStamped, "attitude_setpoint", self._on_attitude, NEWEST)
            node.create_timer(CHORES, self._add_setpoint, clock=STEADY)  # so that a fast stream is not multiplied

    def holds_stop_of(self, process: int) -> bool:
        return self._kept is not None and (self._kept.process, self._kept.state) == (process, State.STOPPED)

    def _on_checkpoint(self, checkpoint: Checkpoint) -> None:
        if self._peers.same_run(checkpoint.run):
            self._kept = checkpoint
            self._copies.publish(checkpoint)

    def _on_setpoint(self, message: AttitudeRate, info: Any) -> None:
        if self._kept and not self._kept.ended and np.isfinite(vector_of(message)).all():
            self._setpoint, self._attitude, self._sent = vector_of(message), NO_ATTITUDE, info["source_timestamp"]

    def _on_attitude(self, message: QuaternionStamped, info: Any) -> None:
        if self._kept and not self._kept.ended and np.isfinite(attitude := quaternion_of(message.quaternion)).all():
            self._setpoint, self._attitude, self._sent = np.zeros(3), attitude, info["source_timestamp"]

    def _add_setpoint(self) -> None:
        if self._kept and self._sent > self._kept.setpoint_sent:
            self._kept.setpoint, self._kept.setpoint_sent = self._setpoint, self._sent
            self._kept.attitude_setpoint = self._attitude
            self._copies.publish(self._kept)
        self._sent = 0


class Checkpoints:
    """pid_fallback's side: it writes them, and takes back a predecessor's."""

    def __init__(self, node: GraphNode, steering: Steering) -> None:
        self._node, self._steering = node, steering
        self.start = 0  # the stamp of the run's first sample
        self.found: Checkpoint | None = None
        self._written: tuple[Any, ...] = ()
        self._revision = 0
        self._publisher = node.create_publisher(Checkpoint, "checkpoint", LATCHED)
        qos = QoSProfile(depth=COPIES, durability=LATCHED.durability)
        node.create_subscription(Checkpoint, "checkpoint_copy", self._on_copy, qos)

    def _on_copy(self, copy: Checkpoint) -> None:
        if not self._node.peers.same_run(copy.run):
            return
        if not self._node.ready:
            self.found = max(copy, self.found or copy, key=lambda each: (each.revision, each.setpoint_sent))
        elif copy.process == os.getpid() and copy.setpoint_sent > self._steering.sent:
            self._steering.ask(copy.setpoint, copy.setpoint_sent, self._node.clock.seconds(), copy.attitude_setpoint)

    def restore(self) -> None:
        """A restarted node that finds no checkpoint cannot know that it was not stopped, so it is."""
        found, node = self.found, self._node
        if found and not found.ended:
            node.set_parameters([Parameter.from_parameter_msg(each) for each in found.parameters])
            self._steering.restore(
                Memory(State(found.state), found.setpoint, found.setpoint_sent, found.attitude_setpoint, found.culprit)
            )
            self.start, node.clock.offset = found.start, found.clock_offset
        elif found.state == State.STOPPED if found else node.placement.resumed:
            self._steering.stop()
        self._revision = found.revision if found else 0

    def write(self, ended: bool = False) -> None:
        """If anything has changed."""
        node, (state, setpoint, sent, attitude, culprit) = self._node, self._steering.memory
        values = [getattr(node.options, name) for name in node.parameters.settable]
        content = (state, setpoint.tobytes(), attitude.tobytes(), sent, self.start, node.clock.offset, values, ended)
        if node.ready and content != self._written:
            self._written, self._revision = content, self._revision + 1
            checkpoint = Checkpoint(run=node.placement.run, process=os.getpid(), revision=self._revision, ended=ended)
            checkpoint.state, checkpoint.setpoint, checkpoint.setpoint_sent = int(state), setpoint, sent
            checkpoint.attitude_setpoint, checkpoint.culprit = attitude, culprit
            checkpoint.start, checkpoint.clock_offset = self.start, node.clock.offset
            checkpoint.parameters = [
                each.to_parameter_msg() for each in node.get_parameters(list(node.parameters.settable))
            ]
            self._publisher.publish(checkpoint)
