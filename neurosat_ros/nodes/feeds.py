"""Where a controller's samples come from: the simulator's topics joined by stamp, or a driver's newest readings."""

import time
from collections import deque
from typing import Any, NamedTuple

import numpy as np
from sensor_msgs.msg import Imu, JointState

from neurosat_ros.arrays import Floats
from neurosat_ros.msg import AttitudeRate, ControlSample, WheelTorque
from neurosat_ros.nodes.member import Member
from neurosat_ros.nodes.messages import RELIABLE, SENSOR, speeds_of, vector_of
from neurosat_ros.physics.quaternions import to_inertial
from neurosat_ros.spec.satellite import Satellite
from neurosat_ros.telemetry.schemas import SIMULATED, stamp_of

BACKLOG = 5  # samples; a node that has fallen further behind skips the oldest
LONGEST_GAP = 20  # periods between samples, beyond which what a controller remembers is of no use


class Sample(NamedTuple):
    stamp: int
    setpoint: Floats | None
    rate: Floats
    wheel_speeds: Floats
    fresh_start: bool  # time has jumped, as when a simulator is started again or a bag loops


class Feed:
    def __init__(self, node: Member) -> None:
        self.samples: deque[Sample] = deque(maxlen=BACKLOG)
        self._longest_gap, self._last = LONGEST_GAP * node.scenario.period * 1e9, 0

    def _offer(self, stamp: int, setpoint: Floats | None, rate: Floats, speeds: Floats) -> None:
        if stamp != self._last:
            self.samples.append(Sample(stamp, setpoint, rate, speeds, not 0 < stamp - self._last < self._longest_gap))
            self._last = stamp

    def poll(self, now: float) -> float:
        """Returns the time by which to be called again."""
        return np.inf

    def missing(self) -> list[str]:
        """The topics that have never brought what is needed."""
        return []


class SimulatorFeed(Feed):
    def __init__(self, node: Member) -> None:
        super().__init__(node)
        self._joints, self._manual = node.scenario.satellite.joint_names, node.scenario.manual
        self._parts: dict[int, dict[str, Floats]] = {}
        self._mixed = node.options.plant == "wheels"  # a driver's states come on the same topic
        node.inbox.listen(JointState, "wheel_states", self._on_wheels, RELIABLE)
        node.inbox.listen(AttitudeRate, "rate", lambda m: self._join(m, "rate", vector_of(m)), RELIABLE)
        if not self._manual:
            node.inbox.listen(AttitudeRate, "rate_setpoint", lambda m: self._join(m, "goal", vector_of(m)), RELIABLE)

    def _on_wheels(self, message: JointState) -> None:
        if message.header.frame_id == SIMULATED or not self._mixed:
            self._join(message, "speeds", speeds_of(message, self._joints))

    def _join(self, message: Any, key: str, value: Floats) -> None:
        stamp = stamp_of(message)
        parts = self._parts.setdefault(stamp, {})
        parts[key] = value
        if len(parts) == 3 - self._manual:
            self._offer(stamp, parts.get("goal"), parts["rate"], parts["speeds"])
            del self._parts[stamp]
        elif len(self._parts) > 100:
            del self._parts[next(iter(self._parts))]


class RelayedFeed(Feed):
    """The samples that pid_fallback acts on, when there is no scenario to join them by."""

    def __init__(self, node: Member) -> None:
        super().__init__(node)
        node.inbox.listen(ControlSample, "sample", self._on_sample, RELIABLE)

    def _on_sample(self, message: ControlSample) -> None:
        self._offer(stamp_of(message), message.setpoint, message.rate, np.array(message.wheel_speeds))


class WheelReadings:
    """A driver's wheel speeds, carried forward to the present by their recent slope."""

    def __init__(self, node: Member, joints: list[str]) -> None:
        craft, self._period = node.scenario.satellite, node.scenario.period
        self.joints, self.topic = joints, craft.driver.states_topic
        self._stale_after = craft.driver.stale_after(self._period)
        steepest = dict(zip(craft.joint_names, craft.per_wheel("max_torque") / craft.per_wheel("inertia"), strict=True))
        self._steepest = [steepest[joint] for joint in joints]
        self._history: list[deque[tuple[float, float]]] = [deque(maxlen=1000) for _ in joints]
        self._stamps = [0] * len(joints)
        node.inbox.listen(JointState, self.topic, self._on_states, SENSOR)

    def _on_states(self, message: JointState) -> None:
        now, stamp = time.monotonic(), stamp_of(message)
        for n, speed in enumerate(speeds_of(message, self.joints) if message.header.frame_id != SIMULATED else ()):
            if np.isfinite(speed) and (stamp == 0 or stamp != self._stamps[n]):
                history, self._stamps[n] = self._history[n], stamp
                history.append((now, speed))
                while len(history) > 2 and history[1][0] < now - 0.7 * self._period:
                    history.popleft()

    def unheard(self) -> list[str]:
        return [joint for joint, history in zip(self.joints, self._history, strict=True) if not history]

    def speeds(self, now: float) -> Floats:
        """NaN for a wheel whose reading is stale."""
        speeds = np.full(len(self.joints), np.nan)
        for n, history in enumerate(self._history):
            if history and now - history[-1][0] < self._stale_after:
                (then, before), (when, speed) = history[0], history[-1]
                slope = (speed - before) / max(when - then, self._period / 2)
                plausible = abs(slope) < 1.5 * self._steepest[n]
                speeds[n] = speed + plausible * slope * min(now - when, when - then)
        return speeds


class GyroReadings:
    """A driver's newest rate, in the body frame."""

    def __init__(self, node: Member) -> None:
        craft: Satellite = node.scenario.satellite
        self.topic, self.heard = craft.driver.rate_topic, -np.inf
        self._stale_after, self._stamp = craft.driver.stale_after(node.scenario.period), 0
        self._mounting = to_inertial(np.array(craft.driver.mounting), np.eye(3))
        node.inbox.listen(Imu if craft.driver.rate == "imu" else AttitudeRate, self.topic, self._on_rate, SENSOR)

    def _on_rate(self, message: Any) -> None:
        stamp = stamp_of(message)
        if stamp == 0 or stamp != self._stamp:
            self._reading, self._stamp, self.heard = (
                getattr(message, "angular_velocity", message),
                stamp,
                time.monotonic(),
            )

    def rate(self, now: float) -> Floats:
        """NaN if the reading is stale."""
        return vector_of(self._reading) @ self._mounting if now - self.heard < self._stale_after else np.full(3, np.nan)


class DriverFeed(Feed):
    """A sample each period of the wall clock, whatever rates the gyro and the wheels publish at."""

    def __init__(self, node: Member) -> None:
        super().__init__(node)
        self._gyro, self._wheels = GyroReadings(node), WheelReadings(node, node.scenario.satellite.joint_names)
        self._period, self._due = node.scenario.period, time.monotonic()
        self._epoch = time.time_ns() - time.monotonic_ns()  # stamps never go back, even if the clock is set

    def missing(self) -> list[str]:
        joints = self._wheels.unheard()
        return [self._gyro.topic] * (self._gyro.heard < 0) + [f"{self._wheels.topic} ({', '.join(joints)})"] * bool(
            joints
        )

    def poll(self, now: float) -> float:
        if now >= self._due:
            self._due = max(self._due + self._period, now + self._period / 2)
            self._offer(self._epoch + int(now * 1e9), None, self._gyro.rate(now), self._wheels.speeds(now))
        return self._due


def waiting_for(topics: list[str], network: str) -> str:
    hint = "; a driver on another computer needs network:=ros" if network == "local" else ""
    return f"waiting for the topic {' and '.join(topics)}{hint}"


def controller_feed(node: Member) -> Feed:
    """For any node but pid_fallback, which makes the samples of a manual run."""
    return RelayedFeed(node) if node.scenario.manual else SimulatorFeed(node)


class Applied:
    """The commands that pid_fallback really sent."""

    def __init__(self, node: Member) -> None:
        self._node, self._count = node, len(node.scenario.satellite.wheels)
        self._torques: deque[tuple[int, Floats]] = deque(maxlen=2 * BACKLOG)
        self._commander: str | None = None
        node.inbox.listen(WheelTorque, "wheel_torque", self._on_torque, RELIABLE)

    def _on_torque(self, message: WheelTorque) -> None:
        torque = np.array(message.torque)
        if len(torque) == self._count and np.isfinite(torque).all():
            self._torques.append((stamp_of(message), torque))

    def before(self, stamp: int) -> Floats:
        return next((torque for sent, torque in reversed(self._torques) if sent < stamp), np.zeros(self._count))

    def expect(self) -> None:
        self._commander = self._node.incarnation("pid_fallback")

    def awaited(self, stamp: int) -> bool:
        """In lock-step, which is exact only with it: whether that sample's command is still on its way."""
        lock_step, come = self._node.options.speed == "max", self._torques and self._torques[-1][0] >= stamp
        return lock_step and not come and self._commander == self._node.incarnation("pid_fallback")
