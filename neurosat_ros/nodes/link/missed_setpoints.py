"""A setpoint that is published once can reach pid_fallback, and be gone before its sender has found the recorder."""

from collections import deque
from typing import Any, NamedTuple

import numpy as np
from geometry_msgs.msg import QuaternionStamped
from rclpy.serialization import serialize_message

from neurosat_ros.msg import Checkpoint
from neurosat_ros.nodes.link.messages import DEPTH, rate_message, set_quaternion, stamped

LATEST_ARRIVAL = 0.4  # s after its checkpoint, by which a setpoint that is on its way has come


class Missed(NamedTuple):
    stamp: int  # in the run's time
    topic: str
    data: bytes


class MissedSetpoints:
    """Those that a checkpoint shows and the recorder did not hear. Each is known by the time at which it was sent."""

    def __init__(self, resumed: bool) -> None:
        self._known: deque[int] = deque([0], maxlen=DEPTH)
        self._awaited: dict[int, tuple[float, Missed]] = {}
        self._inherits = resumed  # the first checkpoint's setpoint is in the part of the bag that its predecessor wrote

    def heard(self, sent: int) -> None:
        self._known.append(sent)
        self._awaited.pop(sent, None)

    def followed(self, checkpoint: Checkpoint, stamp: int, now: float) -> None:
        sent, inherited = checkpoint.setpoint_sent, self._inherits
        self._inherits = False
        if sent in self._known:
            return
        self._known.append(sent)
        if inherited or np.isnan(checkpoint.setpoint).any():
            return
        message: Any = rate_message(sent, checkpoint.setpoint)
        topic = "rate_setpoint"
        if np.isfinite(checkpoint.attitude_setpoint).all():
            message, topic = stamped(QuaternionStamped(), sent), "attitude_setpoint"
            set_quaternion(message.quaternion, checkpoint.attitude_setpoint)
        self._awaited[sent] = now + LATEST_ARRIVAL, Missed(stamp, topic, serialize_message(message))

    def take(self, now: float) -> list[Missed]:
        overdue = [sent for sent, (due, _) in self._awaited.items() if due <= now]
        return [self._awaited.pop(sent)[1] for sent in overdue]
