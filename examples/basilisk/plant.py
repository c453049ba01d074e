"""Basilisk in place of the hardware. To the controller it is a gyro and a wheel driver.

    python plant.py --ros-args -p satellite:=6u
    neurosat run --plant hardware --satellite 6u

It publishes its time on /clock, so it may run at another pace than real time:

    python plant.py --ros-args -p satellite:=6u -p speed:=0.3
    neurosat run --plant hardware --satellite 6u --use-sim-time
"""

import signal
import time
from contextlib import suppress

import rclpy
from basilisk_satellite import BasiliskSatellite
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.time import Time
from rosgraph_msgs.msg import Clock as ClockMessage
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from neurosat_ros import load_satellite
from neurosat_ros.msg import AttitudeRate, WheelTorque
from neurosat_ros.nodes import network

STEP, SAMPLE, TIMEOUT = 0.005, 0.01, 0.3  # s of Basilisk's time


class BasiliskPlant(Node):
    def __init__(self) -> None:
        super().__init__("basilisk")
        satellite = load_satellite(self.declare_parameter("satellite", "6u").value)
        self.speed = self.declare_parameter("speed", 1.0, ParameterDescriptor(dynamic_typing=True)).value
        self.joints, self.plant = satellite.joint_names, BasiliskSatellite(satellite, STEP)
        self.plant.start()
        self.began, self.commanded = time.monotonic(), 0.0
        self.clock = self.create_publisher(ClockMessage, "/clock", 10)
        self.rates = self.create_publisher(AttitudeRate, "rate", 10)
        self.states = self.create_publisher(JointState, "wheel_states", 10)
        self.create_subscription(WheelTorque, "wheel_torque", self.on_command, 10)
        self.create_timer(SAMPLE / self.speed, self.sample, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def advance(self) -> float:
        now = (time.monotonic() - self.began) * self.speed
        self.plant.run_until(now)
        return now

    def on_command(self, message: WheelTorque) -> None:
        if message.header.frame_id != "simulated":  # that one is meant for the package's own simulator
            self.commanded = self.advance()
            self.plant.command(message.torque)

    def sample(self) -> None:
        if (now := self.advance()) > self.commanded + TIMEOUT:
            self.plant.command([0.0] * len(self.joints))
        header, (x, y, z) = Header(stamp=Time(seconds=now).to_msg()), self.plant.rate
        self.states.publish(JointState(header=header, name=self.joints, velocity=self.plant.wheel_speeds))
        self.rates.publish(AttitudeRate(header=header, x=x, y=y, z=z))
        self.clock.publish(ClockMessage(clock=header.stamp))


if __name__ == "__main__":
    network.enter("local")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    with suppress(KeyboardInterrupt):
        rclpy.spin(BasiliskPlant())
