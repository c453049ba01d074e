"""The node that commands the wheels: the network's torque while that can be trusted, and otherwise its own PID's."""

import time
from typing import Any, get_args

import numpy as np
from rcl_interfaces.msg import SetParametersResult
from std_srvs.srv import Trigger

from neurosat_ros.arrays import Floats
from neurosat_ros.control.loading import load_fallback
from neurosat_ros.control.safety.status import REASONS, Cause
from neurosat_ros.control.safety.supervisor import AUTHORITY, Supervisor
from neurosat_ros.msg import ControlSample
from neurosat_ros.nodes.answers import Answers
from neurosat_ros.nodes.feeds import DriverFeed, Sample, SimulatorFeed, waiting_for
from neurosat_ros.nodes.member import ERROR, OK, WARN, Member, Status, run_node
from neurosat_ros.nodes.messages import stamped
from neurosat_ros.nodes.outlet import Outlet
from neurosat_ros.nodes.setpoint import SetpointInForce
from neurosat_ros.spec.options import Mode


class PidFallback(Member):
    role = "pid_fallback"
    settable = ("mode", "authority")

    def __init__(self) -> None:
        super().__init__()
        craft, period = self.scenario.satellite, self.scenario.period
        pid = load_fallback(self.options.controller, craft, period)
        pid.warm_up()
        self._supervisor = Supervisor(pid, craft, self.options.mode)
        self.add_on_set_parameters_callback(self._check_parameters)
        self.parameter("authority", AUTHORITY, "The network's share of each wheel's torque in hybrid mode, 0 to 1.")
        self._hardware = self.options.plant == "hardware"
        self._feed = DriverFeed(self) if self._hardware else SimulatorFeed(self)
        self._setpoint, self._answers = SetpointInForce(self), Answers(self)
        self._outlet = Outlet(self, "simulator", "neurocontroller", "recorder")
        self._relay = (
            self.publisher(ControlSample, "sample", "neurocontroller", "recorder") if self.scenario.manual else None
        )
        self.create_service(Trigger, "stop", self._on_stop)
        self._open: Sample | None = None  # the sample whose answer from the network is awaited
        self._commanded, self._verdict, self._limited = False, ("none", "no sample yet"), False
        self._level, self._sampled_at, self._began = OK, np.inf, 0.0

    def _check_parameters(self, parameters: list[Any]) -> SetParametersResult:
        for each in parameters:
            if each.name == "mode" and each.value not in get_args(Mode):
                return SetParametersResult(successful=False, reason="mode must be neural, hybrid or pid")
            if each.name == "authority" and not (isinstance(each.value, int | float) and 0 <= each.value <= 1):
                return SetParametersResult(successful=False, reason="authority must be a number from 0 to 1")
        return SetParametersResult(successful=True)

    def _on_stop(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._setpoint.stop()
        self._open = None
        self._outlet.send_zero(self.stamp + 1)
        response.success, response.message = True, "disarmed: zero torque"
        return response

    def refuse_rivals(self) -> None:
        self._outlet.refuse_rivals()

    @property
    def _armed(self) -> bool:
        unasked = self.options.plant != "sim" and self.scenario.manual and self._setpoint.value is None
        return not (self._setpoint.stopped or unasked)

    def _announce(self, level: bytes, commander: str, reason: str) -> None:
        if (commander, reason) != self._verdict:
            self._level, self._verdict = level, (commander, reason)
            self.report()

    def _begin(self, sample: Sample, now: float) -> None:
        self.stamp, self._sampled_at = sample.stamp, now
        held = np.zeros(3) if self._setpoint.value is None else self._setpoint.value
        setpoint: Floats = held if sample.setpoint is None else sample.setpoint
        if self._relay:
            relayed = ControlSample(setpoint=setpoint, rate=sample.rate, wheel_speeds=sample.wheel_speeds.tolist())
            self._relay.publish(stamped(relayed, sample.stamp))
        if sample.fresh_start or not self._armed:
            self._supervisor.reset()
        if not self._armed:
            if self.options.plant == "sim" or self._setpoint.stopped:
                self._outlet.send(sample.stamp, np.zeros(len(sample.wheel_speeds)), sample.wheel_speeds)
            self._announce(
                OK, "none", "disarmed by stop" if self._setpoint.stopped else "not armed: no rate_setpoint yet"
            )
            return
        self._supervisor.mode = self.get_parameter("mode").value
        self._supervisor.authority = self.get_parameter("authority").value
        self._answers.expect(now)
        self._supervisor.prepare(setpoint[None], sample.rate[None], sample.wheel_speeds[None])
        self._open, self._commanded = sample, False
        if self.options.speed != "max" and not self._supervisor.network_in_command[0]:
            self._command(sample)

    def _command(self, sample: Sample) -> None:
        self._outlet.send(sample.stamp, self._supervisor.command()[0], sample.wheel_speeds)
        self._commanded = True

    def _close(self, sample: Sample, answer: Floats | None) -> None:
        self._supervisor.review(None if answer is None else answer[None])
        if not self._commanded:
            self._command(sample)
        _, commander, cause, reason, _, limited = self._supervisor.status
        self._announce(ERROR if commander == "none" else WARN if cause else OK, commander, reason)
        self._open, self._limited = None, limited

    def poll(self, now: float) -> float:
        if self.state != "ready" or (self._hardware and not (self.stamp or self.resumed or self.all_ready)):
            self._feed.samples.clear()
            return np.inf
        due = self._feed.poll(now)
        if self._open is None and self._feed.samples:
            self._begin(self._feed.samples.popleft(), now)
        if self._open and self._answers.settled(self._open.stamp) and self._open:
            self._close(self._open, self._answers.take(self._open.stamp))
        if self._open:
            return min(due, self._answers.deadline)
        return now if self._feed.samples else due

    def chores(self) -> None:
        self._setpoint.share()
        now, timeout = time.monotonic(), self.scenario.satellite.driver.stale_after(self.scenario.period)
        if self.options.plant == "wheels" and now > self._sampled_at + timeout:
            self._outlet.send_zero(self.stamp + 1)
            self._announce(ERROR, "none", REASONS[Cause.NO_READING])
        if self._hardware and self.stamp:
            self._began = self._began or now
            self.tell_time(now - self._began)
            self.ending |= now - self._began >= (self.scenario.duration or np.inf)

    def status(self) -> Status:
        (commander, reason), missing = self._verdict, self._feed.missing()
        values = {"in_command": commander, "reason": reason} if self.stamp else {}
        values |= {"mode": self._supervisor.mode, "armed": str(self._armed), "setpoint_limited": str(self._limited)}
        if missing:
            return Status(ERROR if self._armed else WARN, waiting_for(missing, self.options.network), values)
        message = "zero torque" if commander == "none" else f"{commander} in command"
        if self._limited and self._level == OK:
            cause = "the setpoint is beyond the wheels' momentum or the rate limit, so the nearest rate is held"
            return Status(WARN, f"{message}: {cause}", values)
        return Status(self._level, f"{message}: {reason}", values)

    def finish(self) -> None:
        self._outlet.send_zero(self.stamp + round(self.scenario.period * 1e9))


def main() -> int:
    return run_node(PidFallback)
