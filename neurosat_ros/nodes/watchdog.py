"""The node that zeroes the torque and the coils when the commands stop, as a driver may hold the last one for ever."""

import numpy as np
from std_msgs.msg import Float64MultiArray

from neurosat_ros.arrays import Floats
from neurosat_ros.errors import UserError
from neurosat_ros.msg import WheelTorque
from neurosat_ros.nodes.drivers.commands import ZERO_GAP, ZEROS, CommandPublisher
from neurosat_ros.nodes.drivers.readings import WheelReadings
from neurosat_ros.nodes.fallback.checkpoints import CheckpointKeeper
from neurosat_ros.nodes.lifecycle.graph_node import LINGER, GraphNode
from neurosat_ros.nodes.lifecycle.process import run_node
from neurosat_ros.nodes.lifecycle.reporter import ERROR, OK, Diagnosis
from neurosat_ros.nodes.link.clock import STEADY, Deadline
from neurosat_ros.nodes.link.messages import SENSOR
from neurosat_ros.telemetry.schemas import SIMULATED, WATCHDOG, stamp_of

EARLY = 0.8  # of the time-out: the zero is sent then, so that it has arrived when that is over
SOUND_GAP = 1.6  # periods: a command that waited for a late network comes this long after the one before
SUCCESSOR = 15.0  # s that it keeps a dead lone controller's stop, for one that is started in its place


class Watchdog(GraphNode):
    role = WATCHDOG

    def __init__(self) -> None:
        super().__init__()
        if self.options.shadow:
            raise UserError("in shadow nothing is commanded, so there is nothing for a watchdog to do")
        craft, period = self.scenario.satellite, self.scenario.period
        timeout = craft.driver.stale_after(period)
        longest_silence = np.clip(SOUND_GAP * period, EARLY * timeout, timeout) + self.placement.grace
        self._commands, self._keeper = CommandPublisher(self), CheckpointKeeper(self)
        self._wheels = WheelReadings(self) if craft.driver.command == "velocity" else None
        self._deadline = Deadline(self, longest_silence, self.clock.source, self._fire)
        self._repeats = self.create_timer(ZERO_GAP, self._send_zero, clock=STEADY, autostart=False)
        self.create_subscription(WheelTorque, "wheel_torque", self._on_command, SENSOR)
        if craft.magnetorquers and self.options.plant == "hardware":
            self.create_subscription(Float64MultiArray, craft.driver.coil_topic, self._on_coils, SENSOR)
        self._coils_on = False
        self._driven = self._silent = False  # the last command had torque or a dipole; none has come in time since
        self._alarmed = False  # they stopped with a torque in force
        self._bereft = False
        self._zeros_left, self._heard_at = 0, 0.0
        if self.placement.resumed:  # the controller may have died meanwhile
            self._deadline.start()

    def start(self) -> bool:
        """It watches from the first. One that replaces another is ready once it has the checkpoint too."""
        return not self.placement.resumed or self._keeper.has_checkpoint or self.discovered

    def _on_command(self, message: WheelTorque) -> None:
        if message.header.frame_id not in (WATCHDOG, SIMULATED):
            self.stamp, self._heard_at = stamp_of(message), self.clock.seconds()
            self._driven = any(message.torque) or self._coils_on
            self._silent, self._alarmed, self._zeros_left = False, False, 0
            self._commands.forget_speeds()
            self._deadline.start()

    def _on_coils(self, message: Float64MultiArray) -> None:
        self._coils_on = any(message.data)
        self._driven |= self._coils_on

    def _fire(self) -> None:
        """Again and again while the silence lasts: a restarted controller may reach the driver before this node."""
        if self._driven or not self.peers.has_ended("pid_fallback"):
            self._alarmed |= self._driven
            self._zeros_left, self._driven, self._silent = 1 if self._silent else ZEROS, False, True
            self._repeats.reset()
            self._send_zero()
        self._deadline.start()

    def _send_zero(self) -> None:
        if self._zeros_left:
            self._zeros_left -= 1
            since = round((self.clock.seconds() - self._heard_at) * 1e9)
            self._commands.send(self.stamp and self.stamp + since, None, self._speeds())
        else:
            self._repeats.cancel()

    def _speeds(self) -> Floats:
        return self._wheels.speeds() if self._wheels else np.full(len(self.scenario.satellite.wheels), np.nan)

    def diagnose(self) -> Diagnosis:
        if self._alarmed:
            return Diagnosis(ERROR, "the commands stopped, so zero torque was sent", {})
        return Diagnosis(OK, "watching", {})

    def lingers(self, seconds: float) -> bool:
        """Until the controller's own zero comes, or this node's has gone."""
        if self.orphaned and not self.placement.run:  # a lone controller started it, and has died
            if not self._bereft:
                self._bereft = True
                self._fire()
            if self._keeper.holds_stop_of(self.placement.starter) and seconds < SUCCESSOR:
                return True
        return seconds < LINGER and (self._driven or self._zeros_left > 0)

    def finish(self) -> None:
        if self._driven or self._silent:
            self._commands.send_zeros(self.stamp and self.stamp + 1, self._speeds())


def main() -> int:
    return run_node(Watchdog)
