"""The node that flies the network. It proposes a torque for each sample; pid_fallback decides."""

from pathlib import Path

import numpy as np

from neurosat_ros.arrays import Floats
from neurosat_ros.control.runtime.stepper import fill
from neurosat_ros.control.sensing.health import FAILED
from neurosat_ros.msg import ControlStatus, WheelTorque
from neurosat_ros.nodes.drivers.commands import AppliedCommands
from neurosat_ros.nodes.fallback.checkpoints import CheckpointKeeper
from neurosat_ros.nodes.lifecycle.graph_node import GraphNode
from neurosat_ros.nodes.lifecycle.models import Models
from neurosat_ros.nodes.lifecycle.placement import relayed
from neurosat_ros.nodes.lifecycle.process import run_node
from neurosat_ros.nodes.lifecycle.reporter import OK, WARN, Diagnosis
from neurosat_ros.nodes.link.messages import LATCHED, torque_message
from neurosat_ros.nodes.link.relay import read_sample
from neurosat_ros.nodes.link.samples import Sample, follower_feed

PERSISTENCE = 5  # looks in a row, as a wheel that sticks for a moment is not worth a warning


class Neurocontroller(GraphNode):
    role = "neurocontroller"
    settable = ("controller",)

    def __init__(self) -> None:
        super().__init__()
        self._joints, self._models = self.scenario.satellite.joint_names, Models(self)
        self._feed = follower_feed(self, self._answer)
        self._applied = None if relayed(self.scenario) else AppliedCommands(self, self._answer)  # or a sample has them
        self._proposals = self.peers.publisher(WheelTorque, "neural_torque", "pid_fallback", "recorder")
        self._message = WheelTorque()
        self._keeper, self._status = CheckpointKeeper(self), ControlStatus()
        self.create_subscription(ControlStatus, "status", self._on_status, LATCHED)
        self._failing = np.zeros(len(self._joints))
        self._unreviewed: tuple[Floats, Floats] | None = None
        self._name_law()

    def _name_law(self) -> None:
        controller = self._models.handover.proposer.controller
        self.peers.own.law, self.peers.own.law_step = controller.name, controller.law_step

    def start(self) -> bool:
        self.refuse_twin()
        return super().start()

    def _on_status(self, status: ControlStatus) -> None:
        if status.cause == ControlStatus.CAUSE_LOSING != self._status.cause:
            self._models.handover.overruled()
        self._status = status
        self._models.enable(status.wheel_enabled)

    def _awaits_command(self) -> bool:
        """Lock-step is exact only if the last sample's command is known, and that may come on another topic."""
        samples = self._feed.samples
        if self.options.speed != "max" or not self._applied:
            return False
        return self._applied.newest < self.stamp and len(samples) == 1 and not samples[0].fresh_start

    def _review(self) -> None:
        """Not at once after an answer, when pid_fallback may need this core."""
        if self._unreviewed:
            self._models.handover.review(*self._unreviewed, self._status.commander not in ("pid", "none"))
            self._unreviewed = None

    def _prepare(self, sample: Sample) -> None:
        """Where a scenario asks for rates alone, this node runs `prepare` too, which spares the loop one message."""
        preparer = self._models.preparer
        if sample.relayed:
            read_sample(sample.relayed, preparer.prepared)
            return
        assert self._applied
        if sample.fresh_start:
            preparer.reset()
        fill(preparer.measurement, sample.measurement)
        fill(preparer.request, sample.request)
        preparer.last.command.torque[:] = 0 if sample.fresh_start else self._applied.before(sample.stamp)
        preparer.advance()

    def _answer(self) -> None:
        samples, handover = self._feed.samples, self._models.handover
        if not self.ready:
            samples.clear()
        self._review()
        while samples and not self._awaits_command():
            self._review()
            sample = samples.popleft()
            if sample.fresh_start:
                handover.reset()
            self._prepare(sample)
            self._proposals.publish(torque_message(sample.stamp, handover.propose(), self._message))
            self.stamp = sample.stamp
            self._unreviewed = self._models.preparer.prepared.reference.rate.copy(), sample.measurement.rate

    def chores(self) -> None:
        self._models.attend()
        self._name_law()
        self.peers.own.model = "" if self._models.busy else self._models.handover.tag.name
        proposer = self._models.handover.proposer
        self.peers.own.ringing = bool(proposer.proposal.ringing[0])
        if (health := proposer.health) is not None and not self.options.shadow:
            self._failing = (self._failing + 1) * (health < FAILED) * self._models.enabled

    def finish(self) -> None:
        self._models.attend()

    def diagnose(self) -> Diagnosis:
        proposer, name = self._models.handover.proposer, self._models.handover.tag.name
        values = {"controller": proposer.controller.name, "model": name}
        if (health := proposer.health) is not None:
            values |= {f"{joint} health": f"{x:.2f}" for joint, x in zip(self._joints, health, strict=True)}
        if failed := np.array(self._joints)[self._failing >= PERSISTENCE].tolist():
            return Diagnosis(WARN, f"{', '.join(failed)} gives no torque, and is worked around", values)
        if proposer.proposal.limited[0]:
            return Diagnosis(WARN, "the setpoint is out of reach, so the nearest rate is held", values)
        return Diagnosis(OK, f"flying {Path(name).name}{self._models.news}", values)


def main() -> int:
    return run_node(Neurocontroller)
