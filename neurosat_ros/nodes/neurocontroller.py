"""The node that flies the network. It proposes a torque for each sample; pid_fallback decides."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rcl_interfaces.msg import SetParametersResult
from rclpy.parameter import Parameter

from neurosat_ros.control.controller import Controller
from neurosat_ros.control.handover import ModelHandover
from neurosat_ros.control.loading import make_controller, model_for
from neurosat_ros.control.model_file import ModelFile
from neurosat_ros.control.safety.status import REASONS, Cause
from neurosat_ros.errors import UserError, explain
from neurosat_ros.msg import WheelTorque
from neurosat_ros.nodes.feeds import Applied, controller_feed
from neurosat_ros.nodes.member import OK, WARN, Member, Status, run_node
from neurosat_ros.nodes.messages import torque_message
from neurosat_ros.nodes.setpoint import SetpointInForce
from neurosat_ros.telemetry.model_log import ModelLog

FAILED = 0.3  # of its command: a wheel that delivers less is reported


class Source(NamedTuple):
    name: str  # or path
    model: ModelFile


class Neurocontroller(Member):
    role = "neurocontroller"
    settable = ("controller",)

    def __init__(self) -> None:
        super().__init__()
        self._joints = self.scenario.satellite.joint_names
        self._log = ModelLog(Path(self.options.record).expanduser()) if self.options.record else None
        source = str((self.resumed and self._log and self._log.in_force()) or self.options.controller)
        self._pilot = ModelHandover(*self._load(source))
        self._unlogged, self._news = [(0, self._pilot.tag.model, "restart" if self.resumed else "start")], ""
        self._feed, self._applied, self._setpoint = controller_feed(self), Applied(self), SetpointInForce(self)
        self._proposals = self.publisher(WheelTorque, "neural_torque", "pid_fallback", "recorder")
        self._failing, self._mirroring, self._losing = np.zeros(len(self._joints)), False, False
        self.add_on_set_parameters_callback(self._on_parameters)

    def _load(self, source: str) -> tuple[Source, Controller]:
        craft, period = self.scenario.satellite, self.scenario.period
        model = model_for(source, craft, period)
        controller = make_controller(model, craft, period)
        controller.warm_up()
        return Source(source, model), controller

    def _on_parameters(self, parameters: list[Any]) -> SetParametersResult:
        for source in (str(each.value) for each in parameters if each.name == "controller" and not self._mirroring):
            try:
                self._pilot.offer(*self._load(source))
            except (UserError, OSError) as error:
                self.get_logger().warning(f"refused a model, and flying on: {explain(error)}")
                return SetParametersResult(successful=False, reason=explain(error))
        return SetParametersResult(successful=True)

    def refuse_rivals(self) -> None:
        self.refuse_twin("neural_torque")

    def poll(self, now: float) -> float:
        samples = self._feed.samples
        if self.state != "ready":
            samples.clear()
        if not samples or (len(samples) == 1 and not samples[0].fresh_start and self._applied.awaited(self.stamp)):
            return np.inf
        stamp, setpoint, rate, speeds, fresh_start = samples.popleft()
        assert setpoint is not None
        if fresh_start:
            self._pilot.reset()
        applied = np.zeros(len(speeds)) if fresh_start else self._applied.before(stamp)
        self._proposals.publish(torque_message(stamp, self._pilot.step(setpoint, rate, speeds, applied)))
        self.stamp = stamp
        self._applied.expect()
        fallback = self.peers.get("pid_fallback")
        self._pilot.review(setpoint, rate, not fallback or fallback.values.get("in_command") not in ("pid", "none"))
        return now if samples else np.inf

    def _note_changes(self) -> None:
        while self._pilot.changes:
            (name, model), reason = self._pilot.changes.pop(0)
            self._unlogged.append((self.stamp, model, reason))
            self._news, self._mirroring = f" ({reason})", True
            self.get_logger().info(f"now flying {name}: {reason}")
            self.set_parameters([Parameter("controller", value=name)])
            self._mirroring = False
        while self._log and self.stamp and self._unlogged:
            stamp, model, reason = self._unlogged.pop(0)
            try:
                self._log.add(stamp or self.stamp, model, reason)
            except OSError as error:
                self.get_logger().error(f"could not keep the model with the recording: {explain(error)}")

    def chores(self) -> None:
        self._setpoint.share()
        commander, health = self.peers.get("pid_fallback"), self._pilot.controller.health
        was_losing, self._losing = (
            self._losing,
            bool(commander and commander.values.get("reason") == REASONS[Cause.LOSING]),
        )
        if self._losing and not was_losing:
            self._pilot.overruled()
        self._note_changes()
        if health is not None:  # a wheel that sticks for a moment is not worth a warning
            self._failing += 0.2 * ((health < FAILED) - self._failing)

    def finish(self) -> None:
        self._note_changes()

    def status(self) -> Status:
        controller = self._pilot.controller
        values = {"controller": controller.name, "model": self._pilot.tag.name, "changing": str(self._pilot.busy)}
        if controller.health is not None:
            values |= {f"{joint} health": f"{x:.2f}" for joint, x in zip(self._joints, controller.health, strict=True)}
        if failed := [joint for joint, failing in zip(self._joints, self._failing, strict=True) if failing > 0.6]:
            return Status(WARN, f"{', '.join(failed)} gives no torque, and is worked around", values)
        if controller.limited:
            return Status(WARN, "the setpoint is out of reach, so the nearest rate is held", values)
        return Status(OK, f"flying {Path(self._pilot.tag.name).name}{self._news}", values)


def main() -> int:
    return run_node(Neurocontroller)
