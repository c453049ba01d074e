"""The node that sends zero torque to a driver which would otherwise hold the last command of a dead controller."""

import time
from typing import Any

import numpy as np
from std_msgs.msg import Float64MultiArray

from neurosat_ros.msg import WheelTorque
from neurosat_ros.nodes.member import ERROR, OK, Member, Status, run_node
from neurosat_ros.nodes.messages import RELIABLE, torque_message


class Watchdog(Member):
    role = "watchdog"

    def __init__(self) -> None:
        super().__init__()
        craft = self.scenario.satellite
        self._timeout, self._effort = craft.driver.stale_after(self.scenario.period), craft.driver.command == "effort"
        self._count = len(self.options.real_joints(craft) if self._effort else craft.wheels)
        kind, topic = (Float64MultiArray, craft.driver.command_topic) if self._effort else (WheelTorque, "wheel_torque")
        self._zeros = self.create_publisher(kind, topic, RELIABLE)
        self.inbox.listen(kind, topic, self._on_command, RELIABLE)
        self._due, self._fired = np.inf, False
        if self.resumed:  # the controller may have died meanwhile
            self._due = time.monotonic() + self._timeout + 1

    def _on_command(self, message: Any) -> None:
        driving = any(message.data if self._effort else message.torque)
        self._due, self._fired = time.monotonic() + self._timeout if driving else np.inf, self._fired and not driving

    def poll(self, now: float) -> float:
        if now >= self._due:
            self.inbox.wait(0)  # if this node was the one held up, a command is waiting to be read
        if now >= self._due:
            zeros = np.zeros(self._count)
            self._zeros.publish(
                Float64MultiArray(data=zeros.tolist()) if self._effort else torque_message(time.time_ns(), zeros)
            )
            self._due, self._fired = np.inf, True
        return self._due

    def status(self) -> Status:
        return (
            Status(ERROR, "the commands stopped, so zero torque was sent", {})
            if self._fired
            else Status(OK, "watching", {})
        )

    def finish(self) -> None:
        """Stay until the controller's own zero comes, or until it is clear that it will not."""
        deadline = time.monotonic() + self._timeout + 0.2
        while self._due < np.inf and time.monotonic() < deadline:
            self.inbox.wait(min(self.poll(time.monotonic()), deadline) - time.monotonic())


def main() -> int:
    return run_node(Watchdog)
