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
from neurosat_ros.nodes.link.messages import SENSOR, quaternion_of, vector_of
from neurosat_ros.physics.quaternions import inverse, product, to_inertial, turned
from neurosat_ros.telemetry.schemas import SIMULATED, stamp_of

SLOPE_SPAN = 0.7  # periods of readings that a wheel's slope is taken over
STEEPEST = 1.5  # times what full torque gives: a steeper slope is a spike
NO_DATA = -1.0  # as the first element of an Imu's covariance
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
    """The rate in the body frame, averaged over each period.

    A mean of n readings lags the last by (n - 1) / 2 of them. The change from the mean before makes that up, so
    averaging adds no delay to the loop.
    """

    def __init__(self, node: GraphNode) -> None:
        driver, self._clock = node.scenario.satellite.driver, node.clock
        self.topic, self._stale_after = (
            node.resolve_topic_name(driver.rate_topic),
            driver.stale_after(node.scenario.period),
        )
        self._mounting = to_inertial(np.array(driver.mounting), np.eye(3))
        self._heard, self._taken, self._stamp = -np.inf, -np.inf, 0
        self._window: deque[Floats] = deque(maxlen=MOST_READINGS)
        self._rate = self._mean = np.full(3, np.nan)
        craft = node.scenario.satellite
        fastest = craft.per_wheel("max_torque").sum() / np.linalg.eigvalsh(craft.inertia)[0]  # rad/s^2
        self._largest_change = fastest * node.scenario.period
        self._count = 0  # of the readings in that mean
        self._unmounting, self._orientation, self._oriented = inverse(np.array(driver.mounting)), NO_ATTITUDE, -np.inf
        self._orients = False  # the sensor has shown that it knows its orientation
        self._read_at = -np.inf  # of the last reading that had data
        node.create_subscription(
            Imu if driver.rate == "imu" else AttitudeRate, driver.rate_topic, self._on_rate, SENSOR
        )

    def _on_rate(self, message: Any) -> None:
        stamp, imu = stamp_of(message), isinstance(message, Imu)
        if stamp == 0 or stamp != self._stamp:
            self._stamp, self._heard = stamp, self._clock.seconds()
            empty = imu and message.angular_velocity_covariance[0] == NO_DATA
            self._window.append(
                np.full(3, np.nan) if empty else vector_of(message.angular_velocity if imu else message)
            )
            if imu and message.orientation_covariance[0] != NO_DATA:
                self._on_orientation(message)

    def _on_orientation(self, message: Imu) -> None:
        """An Imu that works out its orientation less often than it sends repeats the last, which is then no news."""
        given, orientation = message.orientation, quaternion_of(message.orientation)
        if np.isnan(orientation[0]):
            return
        if not self._orients:
            unset = (given.x, given.y, given.z, given.w) == UNSET
            self._orients = not unset or bool(message.orientation_covariance.any())
        if self._orients and not any((orientation == sign * self._orientation).all() for sign in (1, -1)):
            self._orientation, self._oriented = orientation, self._heard

    def forget_orientation(self) -> None:
        """The next is news even if it repeats the last, which nobody has made use of."""
        self._orientation, self._oriented = NO_ATTITUDE, -np.inf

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
        now = self._clock.seconds()
        if self._window:
            good = [reading for reading in self._window if np.isfinite(reading).all()]
            self._read_at = self._heard if good else self._read_at
            good = without_spikes(good, self._largest_change)
            good = good if now - self._taken < self._stale_after else good[-1:]  # the rest are from long ago
            mean, count = np.mean(good or self._window, axis=0), len(good)
            lead = (count - 1) / (count + self._count) if count and self._count else 0.0
            self._rate = (mean + lead * (mean - self._mean) if lead else mean) @ self._mounting
            self._mean, self._count = mean, count
            self._window.clear()
        if now - self._heard >= self._stale_after:
            self._rate, self._count = np.full(3, np.nan), 0
        self._taken = now
        return self._rate
