"""A driver for one reaction wheel on a serial port. Copy it, and change the two lines that speak to the wheel.

    python driver.py --ros-args -p port:=/dev/ttyUSB0 -p joint:=wheel_0 -p index:=0

The wheel takes `T <N m>` lines, and answers each with `S <rad/s>`.
"""

import math
import signal
import time
from contextlib import suppress

import rclpy
import serial
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState

from neurosat_ros.msg import WheelTorque
from neurosat_ros.nodes import network


class SerialWheel(Node):
    def __init__(self) -> None:
        super().__init__("serial_wheel")
        self.joint = self.declare_parameter("joint", "wheel_0").value
        self.index = self.declare_parameter("index", 0).value  # of this wheel in the satellite file
        self.timeout = self.declare_parameter("timeout", 0.3).value  # s; longer than the control period
        self.port = serial.Serial(self.declare_parameter("port", "/dev/ttyUSB0").value, 115200, timeout=0.05)
        self.torque, self.expires = 0.0, 0.0
        self.states = self.create_publisher(JointState, "wheel_states", qos_profile_sensor_data)
        self.create_subscription(WheelTorque, "wheel_torque", self.on_command, 10)
        self.create_timer(0.02, self.exchange, clock=Clock(clock_type=ClockType.STEADY_TIME))  # the wall clock can step

    def on_command(self, message: WheelTorque) -> None:
        if message.header.frame_id == "simulated":  # meant for a simulated satellite
            return
        if self.index < len(message.torque) and math.isfinite(message.torque[self.index]):
            self.torque, self.expires = message.torque[self.index], time.monotonic() + self.timeout
            self.exchange()

    def send(self, torque: float) -> None:
        self.port.reset_input_buffer()
        self.port.write(f"T {torque:.6e}\n".encode())

    def exchange(self) -> None:
        self.send(self.torque if time.monotonic() < self.expires else 0.0)  # never hold a dead controller's command
        reply = self.port.readline()
        with suppress(ValueError):  # a garbled reading is left out, and the controller notices if too many are
            if reply.startswith(b"S ") and reply.endswith(b"\n"):
                self.states.publish(JointState(name=[self.joint], velocity=[float(reply[2:])]))


def main() -> None:
    network.enter("local")  # "ros" if the controller runs on another computer
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    driver = SerialWheel()
    try:
        with suppress(KeyboardInterrupt):
            rclpy.spin(driver)
    finally:
        driver.send(0.0)


if __name__ == "__main__":
    main()
