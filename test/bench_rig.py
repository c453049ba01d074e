"""A satellite on a test bench, with drivers as awkward as real ones. It lives in the test's own node."""

import math
import time

import numpy as np
from rclpy.qos import qos_profile_sensor_data
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import Imu, JointState, MagneticField
from std_msgs.msg import Float64MultiArray

from helpers import craft
from neurosat_ros.arrays import cross
from neurosat_ros.msg import AttitudeRate, WheelTorque
from neurosat_ros.spec.yaml_file import to_yaml

GOAL = (0.03, -0.02, 0.04)
HARDWARE = ("--plant", "hardware", "--satellite", "craft.yaml")
CAGE_FIELD = np.array([1e-4, 1.5e-4, -1e-4])  # T
FIELD_DECAY = 0.1  # s for which the magnetometer still reads a coil that is off
SPOILING = 1e-4  # T at the magnetometer for an A m^2, as at a distance of 12 cm


class Rig:
    """A fast gyro and 20 Hz wheels, unstamped and best-effort. It holds its last command, as ros2_control does.

    A satellite with coils stands in a Helmholtz cage, and its magnetometer also reads the coils' own field.
    """

    def __init__(self, node, satellite, speeds=0.0, gyro_period=0.005):
        self.satellite, driver = satellite, satellite.driver
        self.axes, self._inertia = satellite.axes.copy(), np.array(satellite.inertia)
        self._rotor, self._max_torque = satellite.per_wheel("inertia"), satellite.per_wheel("max_torque")
        self.rate, self.speeds = np.zeros(3), np.zeros(len(satellite.wheels)) + speeds
        self.command, self.commands = self.speeds * (driver.command == "velocity"), []
        self.gyro_noise, self.covariance, self.angles_only, self._angles = 1e-4, 0.0, False, 0 * self.speeds
        self.attitude, self.orients, self._oriented_at = Rotation.identity(), False, -np.inf
        self.largest_tilt, self.gyro_readings = 0.0, 0
        self.silent = False  # the wheels' driver
        self.misread_rate = self.misread_speeds = self.miswire = self.miswire_coils = lambda values: values
        self._rng, self._then = np.random.default_rng(0), time.monotonic()
        self._mounting = Rotation.from_quat(driver.mounting)
        self._to_sensor = self._mounting.inv().as_matrix()

        kind = Imu if driver.rate == "imu" else AttitudeRate
        self._gyro = node.create_publisher(kind, driver.rate_topic, qos_profile_sensor_data)
        self._states = node.create_publisher(JointState, driver.states_topic, qos_profile_sensor_data)
        if driver.command == "wheel_torque":
            node.create_subscription(WheelTorque, "wheel_torque", lambda m: self._take(m.torque), 10)
        else:
            node.create_subscription(Float64MultiArray, driver.command_topic, lambda m: self._take(m.data), 10)
        node.create_timer(gyro_period, self._sense_rate)
        node.create_timer(0.05, self._sense_speeds)

        self._coil_axes = np.reshape([coil.axis for coil in satellite.magnetorquers], (-1, 3))
        self.dipoles, self.coil_commands = np.zeros(len(self._coil_axes)), []
        if satellite.magnetorquers:
            self._magnetometer = node.create_publisher(MagneticField, driver.field_topic, qos_profile_sensor_data)
            node.create_subscription(Float64MultiArray, driver.coil_topic, self._take_dipoles, 10)
            self._spoiling, self._off_at = self.dipoles, 0.0
            node.create_timer(0.05, self._sense_field)

    @property
    def momentum(self):
        return self._inertia @ self.rate + self.axes @ (self._rotor * self.speeds)

    def _take(self, values):
        self._move()
        self.command = self.miswire(np.array(values))
        self.commands.append(np.array(values))

    def _take_dipoles(self, message):
        self._move()
        self._off_at = self._then if self.dipoles.any() else self._off_at
        self.dipoles = self.miswire_coils(np.array(message.data))
        self.coil_commands.append(np.array(message.data))

    def _move(self):
        now = time.monotonic()
        step, self._then = now - self._then, now
        change = self.command * step / self._rotor
        if self.satellite.driver.command == "velocity":
            most = self._max_torque * step / self._rotor
            change = np.clip((self.command - self.speeds) * -np.expm1(-step / 0.03), -most, most)
        self.speeds, self._angles = self.speeds + change, self._angles + (self.speeds + change / 2) * step
        to_inertial = self.attitude.as_matrix()
        torque = cross(self.dipoles @ self._coil_axes, CAGE_FIELD @ to_inertial) - cross(self.rate, self.momentum)
        self.rate = self.rate + np.linalg.solve(self._inertia, torque * step - self.axes @ (self._rotor * change))
        self.attitude = self.attitude * Rotation.from_rotvec(self.rate * step)
        self.largest_tilt = max(self.largest_tilt, math.acos(min(to_inertial[2, 2], 1)))

    def _sense_rate(self):
        self._move()
        rate = self.misread_rate(self.rate + self._rng.normal(0, self.gyro_noise, 3))
        if rate is not None:
            message = self._gyro.msg_type()
            vector = getattr(message, "angular_velocity", message)
            vector.x, vector.y, vector.z = (self._to_sensor @ rate).tolist()
            if vector is not message:
                message.angular_velocity_covariance[0] = self.covariance
                if self.orients:  # or it is left as it was made, as many drivers do
                    self._orient(message.orientation)
            self._gyro.publish(message)
            self.gyro_readings += 1

    def _orient(self, turn):
        """At 5 Hz, repeated in between, and with a sign that flips."""
        if self._then > self._oriented_at + 0.2:
            self._orientation, self._oriented_at = (self.attitude * self._mounting).as_quat(), self._then
        turn.x, turn.y, turn.z, turn.w = (self._rng.choice((-1, 1)) * self._orientation).tolist()

    def _sense_field(self):
        if self.dipoles.any() or self._then > self._off_at + FIELD_DECAY:
            self._spoiling = self.dipoles
        field = self.attitude.inv().apply(CAGE_FIELD) + SPOILING * self._spoiling @ self._coil_axes
        message = MagneticField()
        vector = message.magnetic_field
        vector.x, vector.y, vector.z = (self._to_sensor @ field + self._rng.normal(0, 1e-7, 3)).tolist()
        self._magnetometer.publish(message)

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


def set_up(probe, layout=None, speeds=0.0, gyro_period=0.02, satellite=None, **driver):
    satellite = satellite or craft("6u", layout, driver=driver)
    (probe.folder / "craft.yaml").write_text(to_yaml(satellite.plain()))
    return Rig(probe.node, satellite, speeds, gyro_period)


def holds(probe, read, goal, within=1.5e-3):
    """Until the rate has stayed at the goal for a second."""
    errors = []
    probe.wait_for(
        lambda: errors.append(np.abs(read() - goal).max()) or (len(errors) > 50 and max(errors[-50:]) < within), 40
    )
