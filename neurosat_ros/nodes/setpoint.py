"""The setpoint in force, and whether the run has been stopped.

Each node keeps both on a latched topic, so that one which is started again gets them back from the others.
"""

import time
from typing import Any

import numpy as np

from neurosat_ros.arrays import Floats
from neurosat_ros.control.contract import LARGEST_READING
from neurosat_ros.msg import AttitudeRate
from neurosat_ros.nodes.member import Member
from neurosat_ros.nodes.messages import LATCHED, RELIABLE, rate_message, vector_of
from neurosat_ros.telemetry.schemas import stamp_of

STREAM_GAP = 1.5  # s; setpoints closer together than this are a stream, as from `ros2 topic pub`


class SetpointInForce:
    def __init__(self, node: Member) -> None:
        self._node = node
        self.value: Floats | None = None  # until the user has published one
        self.stopped = False
        self._stamp, self._shared = 0, True
        self._heard: list[tuple[float, Floats]] = []  # the last two
        self._publisher = node.create_publisher(AttitudeRate, "setpoint_in_force", LATCHED)
        node.inbox.listen(AttitudeRate, "setpoint_in_force", self._on_shared, LATCHED)
        if node.scenario.manual:
            node.inbox.listen(AttitudeRate, "rate_setpoint", self._on_setpoint, RELIABLE, info=True)

    def _is_old_stream(self, now: float, value: Floats) -> bool:
        """A publisher that was left running must not undo a stop. A pause, or a new value after a steady one, does."""
        if len(self._heard) < 2:
            return False
        (first, earlier), (second, last) = self._heard
        changed = (earlier == last).all() and (value != last).any()
        return max(now - second, second - first) < STREAM_GAP and not changed

    def _on_setpoint(self, message: AttitudeRate, info: Any) -> None:
        value, now = vector_of(message), time.monotonic()
        if not (np.abs(value) < LARGEST_READING).all():
            self._node.get_logger().warning("ignoring a setpoint that is not finite", throttle_duration_sec=5)
            return
        if not (self.stopped and self._is_old_stream(now, value)):
            self._take(value, info["source_timestamp"] or time.time_ns())
        self._heard = [*self._heard[-1:], (now, value)]

    def _on_shared(self, message: AttitudeRate) -> None:
        value = vector_of(message)
        if stamp_of(message) <= self._stamp:
            return
        if self.stopped and np.isfinite(value).all() and self._is_old_stream(time.monotonic(), value):
            self._stamp = stamp_of(message)
            self.stop()
        else:
            self._take(value, stamp_of(message))

    def _take(self, value: Floats, stamp: int) -> None:
        self.stopped = bool(np.isnan(value).any())
        self.value, self._stamp, self._shared = None if self.stopped else value, stamp, False

    def stop(self) -> None:
        self._take(np.full(3, np.nan), max(time.time_ns(), self._stamp + 1))
        self.share()

    def share(self) -> None:
        """Called among the chores, so that a fast stream of setpoints is not multiplied."""
        if not self._shared and self._node.state == "ready":
            self._publisher.publish(rate_message(self._stamp, np.full(3, np.nan) if self.value is None else self.value))
            self._shared = True
