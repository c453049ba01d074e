"""The node that flies the network. It proposes a torque for each sample; pid_fallback decides."""

from pathlib import Path

import numpy as np

from neurosat_ros.arrays import Floats
from neurosat_ros.control.pointing import law_step
from neurosat_ros.msg import ControlStatus, WheelTorque
from neurosat_ros.nodes.drivers.commands import AppliedCommands
from neurosat_ros.nodes.fallback.checkpoints import CheckpointKeeper
from neurosat_ros.nodes.lifecycle.graph_node import GraphNode
from neurosat_ros.nodes.lifecycle.models import Models
from neurosat_ros.nodes.lifecycle.process import run_node
from neurosat_ros.nodes.lifecycle.reporter import OK, WARN, Diagnosis
from neurosat_ros.nodes.link.messages import LATCHED, torque_message
from neurosat_ros.nodes.link.samples import follower_feed

FAILED = 0.3  # of its command: a wheel that delivers less is reported
PERSISTENCE = 5  # looks in a row, as a wheel that sticks for a moment is not worth a warning


class Neurocontroller(GraphNode):
    role = "neurocontroller"
    settable = ("controller",)

    def __init__(self) -> None:
        super().__init__()
        self._joints, self._models = self.scenario.satellite.joint_names, Models(self)
        self._applied, self._feed = AppliedCommands(self, self._answer), follower_feed(self, self._answer)
        self._proposals = self.peers.publisher(WheelTorque, "neural_torque", "pid_fallback", "recorder")
        self._keeper, self._status = CheckpointKeeper(self), ControlStatus()
        self.create_subscription(ControlStatus, "status", self._on_status, LATCHED)
        self._failing = np.zeros(len(self._joints))
        self._unreviewed: tuple[Floats, Floats] | None = None
        self._name_law()

    def _name_law(self) -> None:
        controller = self._models.handover.controller
        self.peers.own.law, self.peers.own.law_step = controller.name, law_step(controller.pilot.parameters).item()

    def start(self) -> bool:
        self.refuse_twin()
        return super().start()

    def _on_status(self, status: ControlStatus) -> None:
        if status.cause == ControlStatus.CAUSE_LOSING != self._status.cause:
            self._models.handover.overruled()
        self._status = status
        self._models.enable(status.wheel_enabled)

    def _awaits_command(self) -> bool:
        """Lock-step is exact only if the last sample's command is known, and that comes on another topic."""
        samples = self._feed.samples
        unknown = self._applied.newest < self.stamp and len(samples) == 1 and not samples[0].fresh_start
        return self.options.speed == "max" and unknown

    def _review(self) -> None:
        """Not at once after an answer, when pid_fallback may need this core."""
        if self._unreviewed:
            self._models.handover.review(*self._unreviewed, self._status.commander not in ("pid", "none"))
            self._unreviewed = None

    def _answer(self) -> None:
        samples, pilot = self._feed.samples, self._models.handover
        if not self.ready:
            samples.clear()
        self._review()
        while samples and not self._awaits_command():
            self._review()
            stamp, setpoint, rate, speeds, fresh_start, *known = samples.popleft()[:7]
            assert setpoint is not None
            if fresh_start:
                pilot.reset()
            applied = np.zeros(len(speeds)) if fresh_start else self._applied.before(stamp)
            self._proposals.publish(torque_message(stamp, pilot.step(setpoint, rate, speeds, applied, *known)))
            self.stamp = stamp
            self._unreviewed = setpoint, rate

    def chores(self) -> None:
        self._models.attend()
        self._name_law()
        self.peers.own.model = "" if self._models.busy else self._models.handover.tag.name
        if (health := self._models.handover.controller.health) is not None:
            self._failing = (self._failing + 1) * ((health < FAILED) & self._models.enabled)

    def finish(self) -> None:
        self._models.attend()

    def diagnose(self) -> Diagnosis:
        controller, name = self._models.handover.controller, self._models.handover.tag.name
        values = {"controller": controller.name, "model": name}
        if (health := controller.health) is not None:
            values |= {f"{joint} health": f"{x:.2f}" for joint, x in zip(self._joints, health, strict=True)}
        if failed := np.array(self._joints)[self._failing >= PERSISTENCE].tolist():
            return Diagnosis(WARN, f"{', '.join(failed)} gives no torque, and is worked around", values)
        if controller.limited:
            return Diagnosis(WARN, "the setpoint is out of reach, so the nearest rate is held", values)
        return Diagnosis(OK, f"flying {Path(name).name}{self._models.news}", values)


def main() -> int:
    return run_node(Neurocontroller)
