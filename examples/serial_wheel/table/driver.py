"""A driver for table.ino: it passes on the duty, and publishes the wheel's angle and the table's rate.

python driver.py --ros-args -p port:=/dev/ttyACM0 -p counts_per_turn:=100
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
from rclpy.time import Time
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, Header

from neurosat_ros.msg import AttitudeRate
from neurosat_ros.nodes import network


class Table(Node):
    def __init__(self) -> None:
        super().__init__("table")
        self.counts = self.declare_parameter("counts_per_turn", 100).value  # negative if it counts the other way
        self.timeout = self.declare_parameter("timeout", 0.3).value  # s; longer than the control period
        self.port = serial.Serial(self.declare_parameter("port", "/dev/ttyACM0").value, 115200, timeout=0.05)
        self.duty, self.expires, self.microseconds = 0.0, 0.0, 0
        self.states = self.create_publisher(JointState, "wheel_states", qos_profile_sensor_data)
        self.rates = self.create_publisher(AttitudeRate, "rate", qos_profile_sensor_data)
        self.create_subscription(Float64MultiArray, "commands", self.on_command, 10)
        self.create_timer(0.01, self.exchange, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def on_command(self, message: Float64MultiArray) -> None:
        if len(message.data) == 1 and abs(message.data[0]) <= 1:
            self.duty, self.expires = message.data[0], time.monotonic() + self.timeout

    def send(self, duty: float) -> None:
        self.port.reset_input_buffer()
        self.port.write(f"D {duty:.4f}\n".encode())

    def exchange(self) -> None:
        self.send(self.duty if time.monotonic() < self.expires else 0.0)
        reply = self.port.readline()
        with suppress(ValueError):  # a garbled reading is left out, and the controller notices if too many are
            if reply.startswith(b"S ") and reply.endswith(b"\n"):
                microseconds, count, rate = map(float, reply[2:].split())
                self.microseconds += (int(microseconds) - self.microseconds) % 2**32  # the board's clock wraps
                header = Header(stamp=Time(nanoseconds=1000 * self.microseconds).to_msg())
                angle = 2 * math.pi * count / self.counts
                self.states.publish(JointState(header=header, name=["wheel_0"], position=[angle]))
                self.rates.publish(AttitudeRate(header=header, z=rate))


def main() -> None:
    network.enter("local")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    table = Table()
    try:
        with suppress(KeyboardInterrupt):
            rclpy.spin(table)
    finally:
        table.send(0.0)


if __name__ == "__main__":
    main()
