"""Send a command to the wheels, in the form that their driver takes."""

import numpy as np
from std_msgs.msg import Float64MultiArray

from neurosat_ros.arrays import Floats
from neurosat_ros.control.actuation.speed_command import SpeedCommand
from neurosat_ros.errors import UserError
from neurosat_ros.msg import WheelTorque
from neurosat_ros.nodes.member import Member
from neurosat_ros.nodes.messages import torque_message


class Outlet:
    """A driver's own topic is never published in a simulation."""

    def __init__(self, node: Member, *listeners: str, period: float | None = None) -> None:
        craft = node.scenario.satellite
        self._node, self._driver = node, craft.driver
        self._real = np.isin(craft.joint_names, node.options.real_joints(craft))
        self._speeds = SpeedCommand(craft, period or node.scenario.period)
        self._torques = node.publisher(WheelTorque, "wheel_torque", *listeners)
        self._array = None
        if self._real.any() and craft.driver.command != "wheel_torque":
            self._array = node.publisher(Float64MultiArray, craft.driver.command_topic, "watchdog")
        self.used = False

    def refuse_rivals(self) -> None:
        for publisher in filter(None, (self._torques, self._array)):
            if rivals := set(self._node.other_publishers(publisher.topic_name)) - {"watchdog"}:
                raise UserError(
                    f"{min(rivals)} already publishes {publisher.topic_name}, and two controllers would fight over "
                    "the wheels; stop it, or use another namespace"
                )

    def send(self, stamp: int, torque: Floats, wheel_speeds: Floats) -> None:
        self.used = True
        self._torques.publish(torque_message(stamp, torque))
        if self._array is None:
            return
        if self._driver.command == "effort":
            self._array.publish(Float64MultiArray(data=torque[self._real].tolist()))
        elif (
            self._speeds.speeds is not None or np.isfinite(wheel_speeds).all()
        ):  # there is no speed to hold before that
            self._array.publish(Float64MultiArray(data=self._speeds.step(torque, wheel_speeds)[self._real].tolist()))

    def send_zero(self, stamp: int) -> None:
        """Zero torque, which for wheels commanded in speed is the last speed again."""
        if self.used:
            self.send(stamp, np.zeros(len(self._real)), np.full(len(self._real), np.nan))
