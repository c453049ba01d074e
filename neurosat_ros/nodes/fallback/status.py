"""pid_fallback's state as others see it: the typed `status` topic, and the same in words for the diagnostics."""

import time
from typing import Any

from neurosat_ros.control.safety.modes import State
from neurosat_ros.control.safety.status import Cause, Status
from neurosat_ros.msg import AttitudeRate, ControlStatus
from neurosat_ros.nodes.drivers.interlock import Interlock
from neurosat_ros.nodes.drivers.readings import waiting_for
from neurosat_ros.nodes.fallback.guidance import Guidance
from neurosat_ros.nodes.fallback.steering import Steering
from neurosat_ros.nodes.lifecycle.graph_node import GraphNode
from neurosat_ros.nodes.lifecycle.reporter import ERROR, OK, REPEAT, WARN, Diagnosis
from neurosat_ros.nodes.link.messages import LATCHED, rate_message, stamped
from neurosat_ros.nodes.link.samples import Feed, Sample

_FAULTS = (Cause.NO_READING, Cause.FROZEN_GYRO, Cause.RUNAWAY)
_AS_ASKED = (Cause.NONE, Cause.STOP, Cause.NO_SETPOINT, Cause.SPIN_DOWN)
_LIMITED = "the setpoint is beyond the wheels' momentum or the rate limit, so the nearest rate is held"
_TIMED_OUT = "no rate_setpoint came within setpoint_timeout, so the body is held at rest"


class StatusPublisher:
    def __init__(
        self, node: GraphNode, steering: Steering, feed: Feed, guidance: Guidance | None, interlock: Interlock
    ) -> None:
        self._interlock = interlock
        self._node, self._steering, self._feed, self._guidance = node, steering, feed, guidance
        self._statuses = node.create_publisher(ControlStatus, "status", LATCHED)
        self._setpoints = node.create_publisher(AttitudeRate, "setpoint_in_force", LATCHED)
        self._status, self._due = steering.supervisor.status, 0.0
        self.enabled: list[bool] = []
        self._published: tuple[Any, ...] = ()

    def _explained(self, status: Status) -> Status:
        """With what only the node knows: why it stopped by itself, or what waits for `arm`."""
        if status.state == State.STOPPED:
            why = self._steering.stopped_as
            return status._replace(reason=f"{status.reason}, as {why}") if why else status
        notice = self._interlock.notice
        if notice and status.cause not in (Cause.NONE, Cause.NO_READING):
            notice = f"{status.reason}; {notice}"
        return status._replace(reason=notice) if notice else status

    def changed(self) -> bool:
        """Look at the supervisor again. Returns whether the state, the commander or the reason is new."""
        before, now = self._status, self._explained(self._steering.supervisor.status)
        self._status = now
        return (before.state, before.commander, before.reason) != (now.state, now.commander, now.reason)

    def publish(self, sample: Sample) -> None:
        """If it has changed, or if it is time to."""
        node, status, missing = self._node, self._status, self._feed.missing()
        setpoint = self._steering.setpoint if sample.setpoint is None else sample.setpoint
        waiting = missing and status.state in (State.STANDBY, State.BLIND)
        reason = waiting_for(missing, node.options.network) if waiting else status.reason
        content = (
            status.state,
            status.commander,
            reason,
            status.limited,
            node.options.mode,
            self.enabled,
            self._steering.attitude.tobytes(),
            self._steering.setpoint.tobytes(),
        )
        if content == self._published and time.monotonic() < self._due:
            return
        message = ControlStatus(state=int(status.state), commander=status.commander, cause=int(status.cause))
        message.reason, message.mode, message.scripted = reason, node.options.mode, not node.scenario.manual
        message.setpoint, message.setpoint_limited, message.rate = setpoint, bool(status.limited), sample.rate
        message.wheel_names, message.wheel_speeds = node.scenario.satellite.joint_names, sample.wheel_speeds.tolist()
        message.wheel_health, message.wheel_enabled = status.health.tolist(), self.enabled
        message.attitude_setpoint = self._steering.attitude if sample.setpoint is None else sample.target
        message.can_point = self._guidance is not None
        message.pointing_error = self._guidance.error if self._guidance else float("nan")
        self._statuses.publish(stamped(message, sample.stamp))
        if content[-1:] != self._published[-1:]:
            self._setpoints.publish(rate_message(sample.stamp, self._steering.setpoint))
        self._published, self._due = content, time.monotonic() + REPEAT

    def diagnose(self) -> Diagnosis:
        node, status, missing = self._node, self._status, self._feed.missing()
        armed = status.state in (State.CONTROL, State.BLIND)
        values: dict[str, Any] = {"in_command": status.commander, "reason": status.reason} if node.stamp else {}
        values |= {"mode": node.options.mode, "armed": armed, "setpoint_limited": bool(status.limited)}
        level = ERROR if status.cause in _FAULTS else OK if status.cause in _AS_ASKED else WARN
        if level == OK and (self._steering.stopped_as or self._interlock.notice):
            level = WARN
        who = "zero torque" if status.commander == "none" else f"{status.commander} in command"
        if missing and status.state != State.STOPPED:
            return Diagnosis(ERROR if armed else WARN, waiting_for(missing, node.options.network), values)
        hindrance = self._guidance.hindrance if self._guidance else ""
        if status.state == State.CONTROL and (self._steering.timed_out or status.limited or hindrance):
            why = hindrance or (_LIMITED if status.limited else _TIMED_OUT)
            return Diagnosis(WARN, f"{who}: " + f"{status.reason}; " * (level != OK) + why, values)
        return Diagnosis(level, f"{who}: {status.reason}", values)
