"""The node that zeroes the torque when the commands stop, as a driver may hold the last one for ever."""

import numpy as np

from neurosat_ros.msg import WheelTorque
from neurosat_ros.nodes.support.checkpoints import CheckpointKeeper
from neurosat_ros.nodes.support.clock import STEADY, Deadline
from neurosat_ros.nodes.support.commands import WATCHDOG, ZERO_GAP, ZEROS, CommandPublisher
from neurosat_ros.nodes.support.graph_node import DISCOVERY, LINGER, GraphNode
from neurosat_ros.nodes.support.messages import SENSOR
from neurosat_ros.nodes.support.process import run_node
from neurosat_ros.nodes.support.readings import WheelReadings
from neurosat_ros.nodes.support.reporter import ERROR, OK, Diagnosis
from neurosat_ros.telemetry.schemas import SIMULATED, stamp_of

EARLY = 0.8  # of the time-out: the zero is sent then, so that it has arrived when that is over
SOUND_GAP = 1.6  # periods: a command that waited for a late network comes this long after the one before
SUCCESSOR = 15.0  # s that it keeps a dead lone controller's stop, for one that is started in its place


class Watchdog(GraphNode):
    role = WATCHDOG

    def __init__(self) -> None:
        super().__init__()
        craft, period = self.scenario.satellite, self.scenario.period
        timeout = craft.driver.stale_after(period)
        patience = np.clip(SOUND_GAP * period, EARLY * timeout, timeout) + self.placement.grace
        self._commands, self._keeper = CommandPublisher(self), CheckpointKeeper(self)
        self._wheels = WheelReadings(self) if craft.driver.command == "velocity" else None
        self._deadline = Deadline(self, patience, self.clock.source, self._fire)
        self._repeats = self.create_timer(ZERO_GAP, self._send_zero, clock=STEADY, autostart=False)
        self.create_subscription(WheelTorque, "wheel_torque", self._on_command, SENSOR)
        self._driven = self._fired = False
        self._zeros_left, self._heard_at = 0, 0.0
        if self.placement.resumed:  # the controller may have died meanwhile
            self._driven, self._unheard = (
                True,
                Deadline(self, DISCOVERY, STEADY, lambda: None if self.stamp else self._fire()),
            )
            self._unheard.start()

    def start(self) -> bool:
        """After a restart, once it has heard the controller or given up on it."""
        return not self.placement.resumed or bool(self.stamp) or not self._driven

    def _on_command(self, message: WheelTorque) -> None:
        if message.header.frame_id not in (WATCHDOG, SIMULATED):
            self.stamp, self._heard_at = stamp_of(message), self.clock.seconds()
            self._driven, self._fired, self._zeros_left = any(message.torque), False, 0
            self._commands.forget_speeds()
            self._deadline.start()

    def _fire(self) -> None:
        self._fired, self._driven, self._zeros_left = self._driven, False, ZEROS
        self._repeats.reset()
        self._send_zero()

    def _send_zero(self) -> None:
        if not self._zeros_left:
            self._repeats.cancel()
            return
        self._zeros_left -= 1
        stamp = self.stamp + round((self.clock.seconds() - self._heard_at) * 1e9) if self.stamp else 0
        unread = np.full(len(self.scenario.satellite.wheels), np.nan)
        self._commands.send(stamp, None, self._wheels.speeds() if self._wheels else unread)

    def diagnose(self) -> Diagnosis:
        if self._fired:
            return Diagnosis(ERROR, "the commands stopped, so zero torque was sent", {})
        return Diagnosis(OK, "watching", {})

    def lingers(self, seconds: float) -> bool:
        """Until the controller's own zero comes, or this node's has gone."""
        bereft = self.orphaned and not self.placement.run  # a lone controller started it, and has died
        if self._driven and bereft:
            self._fire()
        if bereft and self._keeper.holds_stop_of(self.placement.starter) and seconds < SUCCESSOR:
            return True
        return self._zeros_left > 0 or (self._driven and seconds < LINGER)

    def finish(self) -> None:
        """With a long time-out, the lingering ends first."""
        if self._driven:
            self._commands.send_zeros(self.stamp + 1, np.full(len(self.scenario.satellite.wheels), np.nan))


def main() -> int:
    return run_node(Watchdog)
