"""Basilisk in place of the hardware, in real time. To the controller it is a gyro and a wheel driver.

python plant.py --ros-args -p satellite:=6u
neurosat run --plant hardware --satellite 6u
"""

import signal
import time
from contextlib import suppress

import rclpy
from basilisk_satellite import BasiliskSatellite
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState

from neurosat_ros import load_satellite
from neurosat_ros.msg import AttitudeRate, WheelTorque
from neurosat_ros.nodes import network

STEP, TIMEOUT = 0.005, 0.3  # s


class BasiliskPlant(Node):
    def __init__(self) -> None:
        super().__init__("basilisk")
        satellite = load_satellite(self.declare_parameter("satellite", "6u").value)
        self.joints, self.plant = satellite.joint_names, BasiliskSatellite(satellite, STEP)
        self.plant.start()
        self.began = self.commanded = time.monotonic()
        self.rates = self.create_publisher(AttitudeRate, "rate", 10)
        self.states = self.create_publisher(JointState, "wheel_states", 10)
        self.create_subscription(WheelTorque, "wheel_torque", self.on_command, 10)
        self.create_timer(0.01, self.sample)

    def on_command(self, message: WheelTorque) -> None:
        self.commanded = time.monotonic()
        self.plant.run_until(self.commanded - self.began)
        self.plant.command(message.torque)

    def sample(self) -> None:
        if time.monotonic() > self.commanded + TIMEOUT:
            self.plant.command([0.0] * len(self.joints))
        self.plant.run_until(time.monotonic() - self.began)
        x, y, z = self.plant.rate
        self.states.publish(JointState(name=self.joints, velocity=self.plant.wheel_speeds))
        self.rates.publish(AttitudeRate(x=x, y=y, z=z))


if __name__ == "__main__":
    network.enter("local")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    with suppress(KeyboardInterrupt):
        rclpy.spin(BasiliskPlant())
