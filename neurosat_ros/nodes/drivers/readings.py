"""A real driver's readings, at whatever rates they come, reduced to one for each period."""

import math
from collections import deque
from itertools import zip_longest
from typing import Any

import numpy as np
from sensor_msgs.msg import Imu, JointState

from neurosat_ros.arrays import Floats
from neurosat_ros.msg import AttitudeRate
from neurosat_ros.nodes.drivers.encoder import MOST_READINGS, Encoder
from neurosat_ros.nodes.drivers.spikes import without_spikes
from neurosat_ros.nodes.fallback.steering import NO_ATTITUDE
from neurosat_ros.nodes.lifecycle.graph_node import GraphNode
from neurosat_ros.nodes.link.messages import SENSOR, quaternion_of
from neurosat_ros.physics.quaternions import inverse, product, to_inertial, turned
from neurosat_ros.telemetry.schemas import SIMULATED, stamp_of

SLOPE_SPAN = 0.7  # periods of readings that a wheel's slope is taken over
STEEPEST = 1.5  # times what full torque gives: a steeper slope is a spike
NO_DATA = -1.0  # as the first element of an Imu's covariance
NO_RATE = np.full(3, np.nan)
UNSET = (0.0, 0.0, 0.0, 1.0)  # the orientation of an Imu whose driver has never set it


def waiting_for(topics: list[str], network: str) -> str:
    hint = "; a driver on another computer needs network:=ros" if network == "local" else ""
    return f"waiting for the topic {' and '.join(topics)}{hint}"


class WheelReadings:
    """Each wheel's newest speed, carried forward to the present by its recent slope."""

    def __init__(self, node: GraphNode) -> None:
        craft, self._period, self._clock = node.scenario.satellite, node.scenario.period, node.clock
        self._joints, self.topic = craft.joint_names, node.resolve_topic_name(craft.driver.states_topic)
        self.real = np.isin(self._joints, node.options.real_joints(craft))
        self._stale_after = craft.driver.stale_after(self._period)
        self._steepest = STEEPEST * craft.per_wheel("max_torque") / craft.per_wheel("inertia")
        self._history: list[deque[tuple[float, float]]] = [deque(maxlen=MOST_READINGS) for _ in self._joints]
        self._stamps, self._encoders = [0] * len(self._joints), [Encoder(self._period / 2) for _ in self._joints]
        self._real_wheels = {name: n for n, name in enumerate(self._joints) if self.real[n]}
        self._gives_speed = [False] * len(self._joints)  # then its position, which may be a dummy, is never used
        node.create_subscription(JointState, craft.driver.states_topic, self._on_states, SENSOR)

    def _on_states(self, message: JointState) -> None:
        """ros2_control gives NaN for the velocity of a joint that has only a position, beside joints that have both."""
        if message.header.frame_id == SIMULATED and not self._clock.simulated:  # our simulator, and not a bag of it
            return
        now, stamp = self._clock.seconds(), stamp_of(message)
        joints: Any = zip_longest(message.name, message.velocity, message.position, fillvalue=math.nan)
        for name, speed, angle in joints:
            wheel = self._real_wheels.get(name)
            if wheel is None or 0 != stamp == self._stamps[wheel]:
                continue
            if math.isfinite(speed):
                self._stamps[wheel], self._gives_speed[wheel] = stamp, True
                self._add(wheel, now, speed)
            elif math.isfinite(angle) and not self._gives_speed[wheel]:
                self._stamps[wheel] = stamp
                if found := self._encoders[wheel].add(stamp / 1e9 or now, angle):
                    speed, age = found
                    self._add(wheel, now - age, speed)

    def _add(self, wheel: int, time: float, speed: float) -> None:
        history = self._history[wheel]
        history.append((time, speed))
        while len(history) > 2 and history[1][0] < time - SLOPE_SPAN * self._period:
            history.popleft()

    def missing(self, silent: Any = None) -> list[str]:
        """The topic, with those real wheels that have never been heard of, or else that are `silent`."""
        silent = [not history for history in self._history] if silent is None else silent
        joints = np.array(self._joints)[self.real & silent]
        return [f"{self.topic} ({', '.join(joints)})"] * bool(len(joints))

    def speeds(self) -> Floats:
        """NaN for a wheel whose reading is stale, or that is not real."""
        speeds, now = np.full(len(self._joints), np.nan), self._clock.seconds()
        for n, history in enumerate(self._history):
            if history and now - history[-1][0] < self._stale_after:
                (then, before), (when, speed) = history[0], history[-1]
                slope = (speed - before) / max(when - then, self._period / 2)
                speeds[n] = speed + (abs(slope) < self._steepest[n]) * slope * min(now - when, when - then)
        return speeds


class GyroReadings:
    """The rate in the body frame, averaged over each period. The cycle makes up for the delay of that mean."""

    def __init__(self, node: GraphNode) -> None:
        craft, period, self._clock = node.scenario.satellite, node.scenario.period, node.clock
        driver = craft.driver
        self.topic, self._stale_after = node.resolve_topic_name(driver.rate_topic), driver.stale_after(period)
        self._mounting = to_inertial(np.array(driver.mounting), np.eye(3))
        self._unmounting = inverse(np.array(driver.mounting))
        fastest = craft.per_wheel("max_torque").sum() / np.linalg.eigvalsh(craft.inertia)[0]  # rad/s^2
        self._largest_change = fastest * period

        self._window: deque[tuple[float, float, float]] = deque(maxlen=MOST_READINGS)  # the readings that have data
        self._stamp = 0
        self._heard = self._read_at = self._taken = -math.inf  # any message; one that had data; the last mean
        self._rate = NO_RATE
        self.count = 0  # of the readings in that mean; 0 if it only repeats the last
        self._orientation, self._oriented = NO_ATTITUDE, -math.inf
        self._given: tuple[float, ...] = ()  # that orientation, as it came
        self._orients = False  # the sensor has shown that it knows its orientation
        kind, callback = (Imu, self._on_imu) if driver.rate == "imu" else (AttitudeRate, self._on_rate)
        node.create_subscription(kind, driver.rate_topic, callback, SENSOR)

    def _is_new(self, message: Any) -> bool:
        stamp = stamp_of(message)
        if 0 != stamp == self._stamp:
            return False
        self._stamp, self._heard = stamp, self._clock.seconds()
        return True

    def _add(self, rate: Any) -> None:
        reading = rate.x, rate.y, rate.z
        if math.isfinite(sum(reading)):
            self._window.append(reading)
            self._read_at = self._heard

    def _on_rate(self, message: AttitudeRate) -> None:
        if self._is_new(message):
            self._add(message)

    def _on_imu(self, message: Imu) -> None:
        if self._is_new(message):
            if message.angular_velocity_covariance[0] != NO_DATA:
                self._add(message.angular_velocity)
            if message.orientation_covariance[0] != NO_DATA:
                self._on_orientation(message)

    def _on_orientation(self, message: Imu) -> None:
        """An Imu that works out its orientation less often than it sends repeats the last, which is then no news."""
        turn = message.orientation
        given = turn.x, turn.y, turn.z, turn.w
        if self._given in (given, (-turn.x, -turn.y, -turn.z, -turn.w)):
            return
        if given == UNSET and not (self._orients or message.orientation_covariance.any()):
            return
        if np.isfinite((orientation := quaternion_of(turn))[0]):
            self._given, self._orients = given, True
            self._orientation, self._oriented = orientation, self._heard

    def forget_orientation(self) -> None:
        """The next is news even if it repeats the last, which nobody has made use of."""
        self._given, self._oriented = (), -math.inf

    def age(self) -> float:
        """After `take`: seconds since the last reading that had data."""
        return self._taken - self._read_at

    def take_attitude(self) -> Floats:
        """After `take`: the body's, carried forward to the present; NaN if no new one has come."""
        age, self._oriented = self._taken - self._oriented, -np.inf
        if age >= self._stale_after:
            return NO_ATTITUDE
        return np.asarray(turned(product(self._orientation, self._unmounting), self._rate * age))

    def missing(self) -> list[str]:
        return [self.topic] * (self._heard < 0)

    def take(self) -> Floats:
        """Once a period. NaN if the newest reading is stale, or if none of this period's had data."""
        now, readings = self._clock.seconds(), list(self._window)
        self._window.clear()
        if now - self._taken >= self._stale_after:
            del readings[:-1]  # they are from long ago
        readings = without_spikes(readings, self._largest_change)
        self.count = len(readings)
        if now - self._read_at >= self._stale_after or (self._heard > self._taken and not readings):
            self._rate = NO_RATE
        elif readings:
            self._rate = np.array([sum(axis) / len(readings) for axis in zip(*readings, strict=True)]) @ self._mounting
        self._taken = now
        return self._rate
