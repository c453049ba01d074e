"""Send commands to the wheels and coils in the form that their driver takes, and learn which were sent."""

import time
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
from std_msgs.msg import Float64MultiArray

from neurosat_ros.arrays import Floats
from neurosat_ros.control.actuation.duty_command import DutyModel, command_duty
from neurosat_ros.control.actuation.speed_command import SpeedCommand
from neurosat_ros.errors import UserError
from neurosat_ros.msg import WheelTorque
from neurosat_ros.nodes.drivers.held_speeds import HeldSpeeds
from neurosat_ros.nodes.lifecycle.graph_node import GraphNode
from neurosat_ros.nodes.link.messages import NEWEST, torque_message
from neurosat_ros.telemetry.schemas import SIMULATED, WATCHDOG, stamp_of

ZEROS, ZERO_GAP = 5, 0.02  # the last command is sent this many times, s apart: a best-effort reader can miss one


class CommandPublisher:
    """A simulation marks its commands, and never publishes on a driver's own topic. Nor does a run in shadow."""

    def __init__(self, node: GraphNode, *listeners: str, period: float | None = None) -> None:
        craft, period = node.scenario.satellite, period or node.scenario.period
        self._node, self._kind = node, craft.driver.command
        shadow = node.options.shadow
        self.real = np.isin(craft.joint_names, [] if shadow else node.options.real_joints(craft))
        self._message = WheelTorque()
        self._message.header.frame_id = WATCHDOG if node.role == WATCHDOG else "" if self.real.any() else SIMULATED
        self._zero = np.zeros(len(craft.wheels))
        self._torques = node.peers.publisher(WheelTorque, "shadow_torque" if shadow else "wheel_torque", *listeners)
        self._array = self._coils = None
        self._dipoles = np.array([coil.max_dipole for coil in craft.magnetorquers])
        if craft.magnetorquers and node.options.plant == "hardware" and not shadow:
            self._coils = node.peers.publisher(Float64MultiArray, craft.driver.coil_topic)
        if self.real.any() and self._kind != "wheel_torque":
            self._array = node.peers.publisher(Float64MultiArray, craft.driver.command_topic)
        self._speeds, self._held = SpeedCommand(craft, period), HeldSpeeds(craft, period)
        self._duty = DutyModel.of(craft, period) if self._kind == "duty" else None
        self.used = self._released = False

    def refuse_rivals(self, unnamed: bool) -> None:
        for publisher in filter(None, (self._torques, self._array, self._coils)):
            names = self._node.other_publishers(publisher.topic_name, unnamed)
            if rivals := {name for name in names if WATCHDOG not in name}:
                raise UserError(
                    f"{min(rivals)} already publishes {publisher.topic_name}, and two controllers would fight over "
                    "the wheels; stop it, or use another namespace"
                )

    def forget_speeds(self) -> None:
        """Another node has commanded the wheels."""
        if self._kind == "velocity":
            self._held.driven(self._zero * np.nan)

    def release_speeds(self) -> None:
        """Send no speed until one is read again. A driver that restarts would spin its wheels up to the old ones."""
        self._released = True
        self._held.driven(self._held.command)

    def _speed_command(self, torque: Floats | None, measured: Floats) -> Floats:
        believed = self._held.believed(measured)
        self._released &= bool(np.isnan(believed).all())
        if self._released:
            return believed
        if torque is None or self._speeds.speeds is None:
            believed, self._speeds.speeds = self._held.hold(believed), None
        if torque is not None and np.isfinite(self._held.command[self.real]).all():
            self._held.driven(self._speeds.step(torque, believed))
        return self._held.command

    def send(self, stamp: int, torque: Floats | None, wheel_speeds: Floats, coils: Floats | None = None) -> None:
        """A `torque` of None means that nobody is in control: zero torque, or each wheel's present speed.

        `coils` are shares of each one's dipole, and None turns them off.
        """
        self.used, values = True, self._zero if torque is None else torque
        self._torques.publish(torque_message(stamp, values, self._message))
        if self._array:
            if self._kind == "velocity":
                values = self._speed_command(torque, wheel_speeds)
            elif self._duty:
                values = command_duty(self._duty, values, self._held.believed(wheel_speeds))
            if np.isfinite(values[self.real]).all():  # there is no speed to hold before one has been read
                self._array.publish(Float64MultiArray(data=values[self.real].tolist()))
        if self._coils:
            dipoles = self._dipoles * (0 if coils is None else coils)
            self._coils.publish(Float64MultiArray(data=dipoles.tolist()))

    def send_zeros(self, stamp: int, wheel_speeds: Floats) -> None:
        for repeat in range(ZEROS):
            time.sleep(ZERO_GAP if repeat else 0)
            self.send(stamp, None, wheel_speeds)


class AppliedCommands:
    """Those that really went to the wheels."""

    def __init__(self, node: GraphNode, on_command: Callable[[], None], qos: Any = NEWEST) -> None:
        self._zero, self._on_command = np.zeros(len(node.scenario.satellite.wheels)), on_command
        self._torques: deque[tuple[int, Floats]] = deque(maxlen=2 * qos.depth)
        self.newest = 0  # stamp
        node.create_subscription(WheelTorque, "wheel_torque", self._on_torque, qos)

    def _on_torque(self, message: WheelTorque) -> None:
        torque = np.array(message.torque)
        if len(torque) == len(self._zero) and np.isfinite(torque).all():
            self.newest = stamp_of(message)
            self._torques.append((self.newest, torque))
            self._on_command()

    def before(self, stamp: int) -> Floats:
        return next((torque for sent, torque in reversed(self._torques) if sent < stamp), self._zero)
