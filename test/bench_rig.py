"""A satellite on a test bench, with drivers as awkward as real ones. It lives in the test's own node."""

import time

import numpy as np
from rclpy.qos import qos_profile_sensor_data
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import Float64MultiArray

from helpers import craft
from neurosat_ros.msg import AttitudeRate, WheelTorque
from neurosat_ros.spec.yaml_file import to_yaml

GOAL = (0.03, -0.02, 0.04)
HARDWARE = ("--plant", "hardware", "--satellite", "craft.yaml")


class Rig:
    """A 200 Hz gyro and 20 Hz wheels, unstamped and best-effort. It holds its last command, as ros2_control does."""

    def __init__(self, node, satellite, speeds=0.0):
        self.satellite, driver = satellite, satellite.driver
        self.rate, self.speeds = np.zeros(3), np.zeros(len(satellite.wheels)) + speeds
        self.command, self.commands = self.speeds * (driver.command == "velocity"), []
        self.gyro_noise, self.covariance, self.angles_only, self._angles = 1e-4, 0.0, False, 0 * self.speeds
        self.attitude, self.orients, self._readings = Rotation.identity(), False, 0
        self.silent = False  # the wheels' driver
        self.misread_rate = self.misread_speeds = self.miswire = lambda values: values
        self._rng, self._then, self._mounting = (
            np.random.default_rng(0),
            time.monotonic(),
            Rotation.from_quat(driver.mounting),
        )
        self._gyro = node.create_publisher(
            Imu if driver.rate == "imu" else AttitudeRate, driver.rate_topic, qos_profile_sensor_data
        )
        self._states = node.create_publisher(JointState, driver.states_topic, qos_profile_sensor_data)
        if driver.command == "wheel_torque":
            node.create_subscription(WheelTorque, "wheel_torque", lambda m: self._take(m.torque), 10)
        else:
            node.create_subscription(Float64MultiArray, driver.command_topic, lambda m: self._take(m.data), 10)
        node.create_timer(0.005, self._sense_rate)
        node.create_timer(0.05, self._sense_speeds)

    def _take(self, values):
        self._move()
        self.command = self.miswire(np.array(values))
        self.commands.append(np.array(values))

    def _move(self):
        craft, now = self.satellite, time.monotonic()
        step, self._then, rotor = now - self._then, now, craft.per_wheel("inertia")
        change = self.command * step / rotor
        if craft.driver.command == "velocity":
            most = craft.per_wheel("max_torque") * step / rotor
            change = np.clip((self.command - self.speeds) * -np.expm1(-step / 0.03), -most, most)
        self.speeds, self._angles = self.speeds + change, self._angles + (self.speeds + change / 2) * step
        turning = np.cross(self.rate, craft.inertia @ self.rate + craft.axes @ (rotor * self.speeds))
        self.rate = self.rate - np.linalg.solve(craft.inertia, craft.axes @ (rotor * change) + turning * step)
        self.attitude = self.attitude * Rotation.from_rotvec(self.rate * step)

    def _sense_rate(self):
        self._move()
        rate = self.misread_rate(self.rate + self._rng.normal(0, self.gyro_noise, 3))
        if rate is not None:
            message = self._gyro.msg_type()
            vector = getattr(message, "angular_velocity", message)
            vector.x, vector.y, vector.z = self._mounting.inv().apply(rate).tolist()
            if vector is not message:
                message.angular_velocity_covariance[0] = self.covariance
                self._orient(message)
            self._gyro.publish(message)

    def _orient(self, message):
        """At 5 Hz, repeated in between, and with a sign that flips."""
        if self._readings % 40 == 0:
            self._orientation = (self.attitude * self._mounting).as_quat()
        self._readings, turn = self._readings + 1, message.orientation
        if self.orients:  # or it is left as it was made, as many drivers do
            turn.x, turn.y, turn.z, turn.w = ((-1) ** (self._readings // 7) * self._orientation).tolist()

    def _sense_speeds(self):
        self._move()
        if self.silent:
            return
        if self.angles_only:
            states = JointState(name=self.satellite.joint_names, position=self._angles.tolist())
            states.velocity = [self.speeds[0], *[np.nan] * (len(self.speeds) - 1)]  # as ros2_control sends them
            states.header.stamp.sec, states.header.stamp.nanosec = divmod(round(self._then * 1e9), 10**9)
            self._states.publish(states)
            return
        speeds = self.misread_speeds(self.speeds + self._rng.normal(0, 0.1, len(self.speeds)))
        joints = self._rng.permutation([*zip(self.satellite.joint_names, speeds, strict=True), ("solar_panel", 3.0)])
        self._states.publish(JointState(name=joints[:, 0].tolist(), velocity=joints[:, 1].astype(float).tolist()))


def set_up(probe, layout=None, speeds=0.0, **driver):
    satellite = craft("6u", layout, driver=driver)
    (probe.folder / "craft.yaml").write_text(to_yaml(satellite.plain()))
    return Rig(probe.node, satellite, speeds)


def holds(probe, read, goal, within=1.5e-3):
    """Until the rate has stayed at the goal for a second."""
    errors = []
    probe.wait_for(
        lambda: errors.append(np.abs(read() - goal).max()) or (len(errors) > 50 and max(errors[-50:]) < within), 40
    )
