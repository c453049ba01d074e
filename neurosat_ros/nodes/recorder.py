"""The node that records a run."""

import math
import struct
import time
from collections import deque
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rosgraph_msgs.msg import Clock

from neurosat_ros.errors import UserError, explain
from neurosat_ros.files import check_unused
from neurosat_ros.msg import Checkpoint, ControlSample, TrueState
from neurosat_ros.nodes.fallback.checkpoints import CheckpointKeeper
from neurosat_ros.nodes.fallback.setpoints import SETPOINT_TOPICS
from neurosat_ros.nodes.lifecycle.graph_node import LINGER, GraphNode
from neurosat_ros.nodes.lifecycle.placement import INCOMPLETE, new_record_folder
from neurosat_ros.nodes.lifecycle.process import run_node
from neurosat_ros.nodes.lifecycle.reporter import ERROR, OK, Diagnosis
from neurosat_ros.nodes.link.clock import STEADY
from neurosat_ros.nodes.link.missed_setpoints import MissedSetpoints
from neurosat_ros.nodes.link.pacing import RECORDER_REPORTS
from neurosat_ros.nodes.link.recorded_topics import recorded_topics
from neurosat_ros.telemetry.bag_writer import OPTIONS, BagWriter, begin_recording

SAVE = 0.5  # s


class Recorder(GraphNode):
    role = "recorder"
    batch = 0.025  # so that it does not wake just when the loop needs the cores

    def __init__(self) -> None:
        super().__init__()
        if not self.options.records:
            raise UserError("record is false, so there is nothing for a recorder to do")
        self._folder = self.record_folder or new_record_folder(self.get_namespace())
        if not self.placement.resumed:
            check_unused(self._folder)
        self._kinds, self._keeper = dict[str, Any](), CheckpointKeeper(self)
        for topic, (kind, qos, timed) in recorded_topics(self.options, self.scenario).items():
            name = self._in_bag(topic)
            self._kinds[name] = kind
            by_hand = self.scenario.manual and topic in SETPOINT_TOPICS
            callback = partial(self._on_setpoint, name) if by_hand else partial(self._on_message, name, timed)
            self.create_subscription(kind, topic, callback, qos, raw=True)
        self._missed = MissedSetpoints(self.placement.resumed)
        if self.scenario.manual:
            self._keeper.on_checkpoint = self._on_checkpoint
        denser = (self.scenario.sample_period or self.scenario.period) < self.scenario.period
        self._pacer = ControlSample if self.options.plant == "hardware" else TrueState if denser else Clock
        self._bag: BagWriter | None = None
        self._early: deque[tuple[str, bytes]] = deque(maxlen=100)  # said before the first sample was heard
        self._failure, self._paced, self._stamped_at, self._heard_at = "", 0, 0.0, 0.0
        self.create_timer(SAVE, self._save, clock=STEADY)

    def start(self) -> bool:
        """Only once all the others are ready, so that a run which is refused leaves no folder behind."""
        resumed = self.placement.resumed
        if not (resumed or (self.discovered and self.peers.all_ready)):
            return False
        if not (resumed and (self._folder / OPTIONS).exists()):
            begin_recording(self._folder, self.scenario, self.options)
        self._bag = BagWriter(self._folder, self._kinds)
        return True

    def _in_bag(self, topic: str) -> str:
        """Its name there, which is not remapped."""
        return topic if topic.startswith("/") else f"{self.get_namespace().rstrip('/')}/{topic}"

    def _on_setpoint(self, topic: str, data: bytes, info: Any) -> None:
        if self.stamp and self._bag:  # an earlier one is taken from the checkpoint
            self._missed.heard(info["source_timestamp"])
            self._on_message(topic, False, data)

    def _on_checkpoint(self, checkpoint: Checkpoint) -> None:
        self._missed.followed(checkpoint, self.stamp, time.monotonic())

    def _on_message(self, topic: str, timed: bool, data: bytes) -> None:
        """A bag's time is the samples', so it plays at the satellite's pace, and no step of the wall clock is in it."""
        kind, now = self._kinds[topic], self.clock.seconds()
        if kind is DiagnosticArray and self.reporter.hardware_id.encode() + b"\0" not in data:
            return
        since = min(now - self._stamped_at, self.scenario.period) if self.options.plant != "sim" else 0.0
        stamp = self.stamp and self.stamp + round(since * 1e9)
        if timed:
            self._heard_at = now
            seconds, nanoseconds = struct.unpack_from("<iI" if data[1] else ">iI", data, 4)
            stamp = max(seconds * 10**9 + nanoseconds, 0) or stamp
        if kind is self._pacer:
            self.stamp, self._stamped_at, self._paced = stamp, now, self._paced + 1
            if self.options.speed == "max" and self._paced % RECORDER_REPORTS == 0:
                self.peers.own.reached = stamp
                self.peers.beat()
        if not stamp and kind is DiagnosticArray:
            self._early.append((topic, data))
        elif stamp and self._bag:
            while self._early:
                self._bag.add(stamp, *self._early.popleft())
            self._bag.add(stamp, topic, data)

    def _save(self, last: bool = False) -> None:
        try:
            if self._bag:
                for missed in self._missed.take(math.inf if last else time.monotonic()) if self.stamp else ():
                    self._bag.add(missed.stamp or self.stamp, self._in_bag(missed.topic), missed.data)
                self._bag.save(last)
        except OSError as error:
            self._bag, self._failure, self.exit_status = None, f"recording stopped: {explain(error)}", INCOMPLETE
            self.report()

    def diagnose(self) -> Diagnosis:
        message = self._failure or f"recording to {self._folder}"
        return Diagnosis(ERROR if self._failure else OK, message, {"recorded": self.stamp})

    def lingers(self, seconds: float) -> bool:
        """For the others' last words, and until its own queues are empty."""
        busy = self.peers.present or self.clock.seconds() < self._heard_at + 2 * self.batch
        return bool(self._bag and busy and seconds < LINGER)

    def finish(self) -> None:
        self._save(last=True)


def main() -> int:
    return run_node(Recorder)
