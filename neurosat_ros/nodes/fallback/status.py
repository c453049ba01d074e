"""pid_fallback's state as others see it: the typed `status` topic, and the same in words for the diagnostics."""

import time
from typing import Any, NamedTuple

import numpy as np

from neurosat_ros.arrays import Floats
from neurosat_ros.control.safety.modes import State
from neurosat_ros.control.safety.status import COMMANDERS, Cause, reason_for
from neurosat_ros.msg import AttitudeRate, ControlStatus
from neurosat_ros.nodes.drivers.interlock import Interlock
from neurosat_ros.nodes.drivers.readings import waiting_for
from neurosat_ros.nodes.fallback.pointing import Pointing
from neurosat_ros.nodes.fallback.steering import Steering
from neurosat_ros.nodes.lifecycle.graph_node import GraphNode
from neurosat_ros.nodes.lifecycle.placement import reads_attitude
from neurosat_ros.nodes.lifecycle.reporter import ERROR, OK, REPEAT, WARN, Diagnosis
from neurosat_ros.nodes.link.messages import LATCHED, rate_message, stamped
from neurosat_ros.nodes.link.samples import Feed, Sample

_FAULTS = (Cause.NO_READING, Cause.FROZEN_GYRO, Cause.RUNAWAY)
_AS_ASKED = (Cause.NONE, Cause.STOP, Cause.NO_SETPOINT, Cause.SPIN_DOWN, Cause.DETUMBLE, Cause.GOING_AROUND)
_LIMITED = "the setpoint is beyond the wheels' momentum or the rate limit, so the nearest rate is held"
_TIMED_OUT = "no rate_setpoint came within setpoint_timeout, so the body is held at rest"


class Account(NamedTuple):
    """The cycle's `Status`, as people and messages take it."""

    state: State
    commander: str
    cause: Cause
    reason: str  # it names the wheel or axis at fault
    limited: bool
    health: Floats


class StatusPublisher:
    def __init__(
        self, node: GraphNode, steering: Steering, feed: Feed, pointing: Pointing | None, interlock: Interlock
    ) -> None:
        self._interlock, self._joints = interlock, node.scenario.satellite.joint_names
        self._node, self._steering, self._feed, self._pointing = node, steering, feed, pointing
        self._statuses = node.create_publisher(ControlStatus, "status", LATCHED)
        self._setpoints = node.create_publisher(AttitudeRate, "setpoint_in_force", LATCHED)
        self._status, self._due = self._account(), 0.0
        self.enabled: list[bool] = []
        self._published: tuple[Any, ...] = ()

    def _account(self) -> Account:
        supervisor = self._steering.supervisor
        status, cause = supervisor.status, Cause(int(supervisor.status.cause[0]))
        return Account(
            state=supervisor.state,
            commander=COMMANDERS[int(status.commander[0])],
            cause=cause,
            reason=reason_for(cause, supervisor.culprit, self._joints, self._node.scenario.satellite.cone_names),
            limited=bool(status.limited[0]),
            health=np.array(status.health),
        )

    def _explained(self, status: Account) -> Account:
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
        before, now = self._status, self._explained(self._account())
        self._status = now
        return (before.state, before.commander, before.reason) != (now.state, now.commander, now.reason)

    def publish(self, sample: Sample) -> None:
        """If it has changed, or if it is time to."""
        node, status, missing = self._node, self._status, self._feed.missing()
        setpoint = sample.request.rate if sample.request else self._steering.setpoint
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
        message.setpoint, message.setpoint_limited, message.rate = setpoint, status.limited, sample.measurement.rate
        message.wheel_names, message.wheel_speeds = self._joints, sample.measurement.wheel_speeds.tolist()
        message.wheel_health, message.wheel_enabled = status.health.tolist(), self.enabled
        message.attitude_setpoint = (
            self._pointing.target if sample.request and self._pointing else self._steering.attitude
        )
        message.commander_number, message.shadow = COMMANDERS.index(status.commander), node.options.shadow
        message.can_point = reads_attitude(node.scenario, node.options.plant)
        message.pointing_error = self._pointing.error if self._pointing else float("nan")
        self._statuses.publish(stamped(message, sample.stamp))
        if content[-1:] != self._published[-1:]:
            self._setpoints.publish(rate_message(sample.stamp, self._steering.setpoint))
        self._published, self._due = content, time.monotonic() + (0 if node.options.plot else REPEAT)

    def diagnose(self) -> Diagnosis:
        node, status, missing = self._node, self._status, self._feed.missing()
        armed = status.state in (State.CONTROL, State.BLIND)
        values: dict[str, Any] = {"in_command": status.commander, "reason": status.reason} if node.stamp else {}
        values |= {"mode": node.options.mode, "armed": armed, "setpoint_limited": bool(status.limited)}
        level = ERROR if status.cause in _FAULTS else OK if status.cause in _AS_ASKED else WARN
        if level == OK and (self._steering.stopped_as or self._interlock.notice):
            level = WARN
        idle = "nobody in command" if status.state == State.BLIND else "zero torque"  # blind wheels may keep speed
        who = idle if status.commander == "none" else f"{status.commander} in command"
        who = f"in shadow, {who}" if node.options.shadow else who
        if missing and status.state != State.STOPPED:
            return Diagnosis(ERROR if armed else WARN, waiting_for(missing, node.options.network), values)
        hindrance = self._pointing.hindrance if self._pointing else ""
        if self._feed.magnetometer and (trouble := self._feed.magnetometer.trouble):
            hindrance = f"{hindrance}; " * bool(hindrance) + f"{trouble}, so the coils are idle"
        if status.state == State.CONTROL and (self._steering.timed_out or status.limited or hindrance):
            why = hindrance or (_LIMITED if status.limited else _TIMED_OUT)
            return Diagnosis(WARN, f"{who}: " + f"{status.reason}; " * (level != OK) + why, values)
        return Diagnosis(level, f"{who}: {status.reason}", values)
