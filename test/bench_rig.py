"""A satellite on a test bench, with drivers as awkward as real ones. It lives in the test's own node."""

import time

import numpy as np
from rclpy.qos import qos_profile_sensor_data
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import Float64MultiArray

from neurosat_ros.msg import AttitudeRate, WheelTorque


class Rig:
    """A 200 Hz gyro and 20 Hz wheels, unstamped and best-effort. It holds its last command, as ros2_control does."""

    def __init__(self, node, satellite, speeds=0.0):
        self.satellite, driver = satellite, satellite.driver
        self.rate, self.speeds = np.zeros(3), np.zeros(len(satellite.wheels)) + speeds
        self.command, self.commands = self.speeds * (driver.command == "velocity"), []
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
        self.speeds = self.speeds + change
        turning = np.cross(self.rate, craft.inertia @ self.rate + craft.axes @ (rotor * self.speeds))
        self.rate = self.rate - np.linalg.solve(craft.inertia, craft.axes @ (rotor * change) + turning * step)

    def _sense_rate(self):
        self._move()
        rate = self.misread_rate(self.rate + self._rng.normal(0, 1e-4, 3))
        if rate is not None:
            message = self._gyro.msg_type()
            vector = getattr(message, "angular_velocity", message)
            vector.x, vector.y, vector.z = self._mounting.inv().apply(rate).tolist()
            self._gyro.publish(message)

    def _sense_speeds(self):
        self._move()
        speeds = self.misread_speeds(self.speeds + self._rng.normal(0, 0.1, len(self.speeds)))
        joints = self._rng.permutation([*zip(self.satellite.joint_names, speeds, strict=True), ("solar_panel", 3.0)])
        self._states.publish(JointState(name=joints[:, 0].tolist(), velocity=joints[:, 1].astype(float).tolist()))
