"""The node that records a run. It takes its messages in batches, so that it never competes with the loop for a core."""

import struct
import time
from pathlib import Path
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import Float64MultiArray

from neurosat_ros.errors import explain
from neurosat_ros.files import check_unused, write_whole
from neurosat_ros.msg import AttitudeRate, ControlSample, TrueState, WheelTorque
from neurosat_ros.nodes.graph import INCOMPLETE, new_record_folder
from neurosat_ros.nodes.member import ERROR, OK, Member, Status, run_node
from neurosat_ros.nodes.messages import RELIABLE, SENSOR_LOG
from neurosat_ros.nodes.pacing import RECORDER_REPORTS
from neurosat_ros.nodes.setpoint import SetpointInForce
from neurosat_ros.spec.yaml_file import to_yaml
from neurosat_ros.telemetry.bag_writer import FORMAT_VERSION, OPTIONS, SCENARIO, BagWriter

BATCH = 0.025  # s
SAVE = 0.5  # s
LINGER = 2.0  # s that the others have to say their last words


class Recorder(Member):
    role = "recorder"

    def __init__(self) -> None:
        super().__init__()
        options = self.options
        self._folder = Path(options.record).expanduser() if options.record else new_record_folder(options)
        if not self.resumed:
            check_unused(self._folder)
        self._sources = []
        for topic, (kind, ours) in self._topics().items():
            source = self.inbox.subscription(kind, topic, RELIABLE if ours else SENSOR_LOG)
            timed = ours and topic not in ("/diagnostics", *["rate_setpoint"] * self.scenario.manual)
            self._sources.append((source, timed and kind is not Float64MultiArray))
        self._setpoint = SetpointInForce(self)
        self._bag: BagWriter | None = None
        self._failure, self._due, self._save_due, self._unreported = "", 0.0, 0.0, 0

    def _topics(self) -> dict[str, tuple[Any, bool]]:
        """Each topic's type, and whether this package publishes it, and so reliably."""
        plant, driver = self.options.plant, self.scenario.satellite.driver
        topics = {"rate_setpoint": AttitudeRate, "neural_torque": WheelTorque, "wheel_torque": WheelTorque}
        topics |= {"/diagnostics": DiagnosticArray} | ({"sample": ControlSample} if self.scenario.manual else {})
        if plant != "hardware":
            topics |= {"rate": AttitudeRate, "wheel_states": JointState, "true_state": TrueState}
            topics |= {"attitude": PoseStamped, "clock": Clock}
        if plant != "sim" and driver.command != "wheel_torque":
            topics[driver.command_topic] = Float64MultiArray
        theirs = {driver.states_topic: JointState} if plant != "sim" else {}
        if plant == "hardware":
            theirs[driver.rate_topic] = Imu if driver.rate == "imu" else AttitudeRate
        return {name: (kind, name not in theirs) for name, kind in (topics | theirs).items()}

    def _open(self) -> BagWriter:
        """Only once all are ready, so that a run which is refused leaves no folder behind."""
        if not (self.resumed and (self._folder / OPTIONS).exists()):
            check_unused(self._folder)
            self._folder.mkdir(parents=True, exist_ok=True)
            (self._folder / SCENARIO).touch(exist_ok=False)  # of two runs given one folder, only one gets past this
            write_whole(self._folder / SCENARIO, to_yaml(self.scenario.plain()).encode())
            stored = {"format_version": FORMAT_VERSION} | self.options.model_dump(mode="json")
            write_whole(self._folder / OPTIONS, to_yaml(stored).encode())
        return BagWriter(self._folder, {source.topic_name: source.msg_type for source, _ in self._sources})

    def _drain(self) -> None:
        """A bag's time is the samples' time, so that it plays at the satellite's pace whatever the speed was."""
        for source, timed in self._sources:
            while taken := source.handle.take_message(source.msg_type, True):
                data = taken[0]
                if source.msg_type is DiagnosticArray and self.run_name.encode() + b"\0" not in data:
                    continue
                stamp = self.stamp if self.options.plant == "sim" and self.stamp else time.time_ns()
                if timed:
                    seconds, nanoseconds = struct.unpack_from("<iI" if data[1] else ">iI", data, 4)
                    stamp = seconds * 10**9 + nanoseconds if seconds > 0 else stamp
                    if source.msg_type in (Clock, ControlSample):
                        self.stamp, self._unreported = stamp, self._unreported + 1
                if self._bag:
                    self._bag.add(source.topic_name, stamp, data)

    def _record(self, save: bool, last: bool = False) -> None:
        try:
            self._drain()
            if self._bag and save:
                self._bag.save(last)
        except OSError as error:
            self._bag, self._failure, self.exit_status = None, f"recording stopped: {explain(error)}", INCOMPLETE

    def prepare(self) -> bool:
        others = [self.peers.get(role) for role in self.members if role != self.role]
        if self.resumed or all(peer and peer.state == "ready" for peer in others):
            try:
                self._bag = self._open()
            except OSError as error:
                if not self.resumed:
                    raise
                self._failure, self.exit_status = f"recording stopped: {explain(error)}", INCOMPLETE
            return True
        return False

    def poll(self, now: float) -> float:
        if self.state != "ready":
            return np.inf
        if now >= self._due:
            self._record(save=now >= self._save_due)
            self._due, self._save_due = now + BATCH, now + SAVE if now >= self._save_due else self._save_due
            if self.options.speed == "max" and self._unreported >= RECORDER_REPORTS:
                self._unreported = 0
                self.report(always=True)
        return self._due

    def chores(self) -> None:
        self._setpoint.share()

    def status(self) -> Status:
        return Status(
            ERROR if self._failure else OK, self._failure or f"recording to {self._folder}", {"recorded": self.stamp}
        )

    def finish(self) -> None:
        deadline = time.monotonic() + LINGER
        while (
            self._bag
            and time.monotonic() < deadline
            and any(peer.state != "stopped" for role, peer in self.peers.items() if role != self.role)
        ):
            self.inbox.wait(BATCH)
            self._record(save=False)
        self._record(save=True, last=True)


def main() -> int:
    return run_node(Recorder)
