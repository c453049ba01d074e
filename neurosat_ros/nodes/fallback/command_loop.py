"""pid_fallback's work on each sample: pass it on, wait for the network, and command the wheels."""

from collections.abc import Callable

import numpy as np

from neurosat_ros.arrays import Floats
from neurosat_ros.control.contract import Command, Measurement
from neurosat_ros.control.safety.modes import State
from neurosat_ros.msg import ControlSample, Unloading
from neurosat_ros.nodes.drivers.commands import CommandPublisher
from neurosat_ros.nodes.drivers.interlock import Interlock
from neurosat_ros.nodes.drivers.others_commands import OthersCommands
from neurosat_ros.nodes.fallback.answers import NETWORK, Answers
from neurosat_ros.nodes.fallback.pointing import Pointing
from neurosat_ros.nodes.fallback.steering import NO_ATTITUDE, NONE, Steering
from neurosat_ros.nodes.lifecycle.graph_node import GraphNode
from neurosat_ros.nodes.lifecycle.placement import relayed, unloaders
from neurosat_ros.nodes.link.messages import stamped
from neurosat_ros.nodes.link.relay import sample_message, set_fields
from neurosat_ros.nodes.link.samples import DriverFeed, Sample, SimulatorFeed

FOLLOWERS = ("neurocontroller", "recorder")


class CommandLoop:
    def __init__(
        self, node: GraphNode, steering: Steering, pointing: Pointing | None, on_closed: Callable[[], None]
    ) -> None:
        self._node, self._steering, self._pointing, self._on_closed = node, steering, pointing, on_closed
        craft, self._plant = node.scenario.satellite, node.options.plant
        self.feed = (DriverFeed if self._plant == "hardware" else SimulatorFeed)(node, self.proceed)
        followers = ("recorder",) if relayed(node.scenario) else FOLLOWERS  # a relayed sample holds the last command
        self.commands = CommandPublisher(node, "simulator", "watchdog", *followers)
        self.interlock = Interlock(craft, node.scenario.period, self.commands.real.tolist())
        self._answers = Answers(node, self.proceed)
        self._relay = node.peers.publisher(ControlSample, "sample", *FOLLOWERS) if relayed(node.scenario) else None
        unloads = any(unloaders(node.scenario, self._plant)) and not node.options.shadow
        self._others = OthersCommands(node) if node.options.shadow else None
        self._unloading = node.peers.publisher(Unloading, "unloading", "simulator", "recorder") if unloads else None
        self._unread = Measurement(NONE, np.full(len(craft.wheels), np.nan), NO_ATTITUDE, NONE)
        self.sample = Sample(0, self._unread, None, fresh_start=True)  # the newest
        self._answer: Floats | None = np.zeros(len(craft.wheels))  # the network's last; None if it was late
        self._open = self._commanded = False  # its answer is awaited; its command has gone
        self._sampled_at = self._last_stamp = np.inf
        self._timeout = np.inf if self._plant == "sim" else craft.driver.stale_after(node.scenario.period)

    def proceed(self) -> None:
        """Whenever a sample, an answer or a deadline has come."""
        node = self._node
        # A simulator waits for the other nodes. On hardware this one does.
        if not (node.ready and (node.stamp or self._plant != "hardware" or self.commands.used or node.peers.all_ready)):
            self.feed.discard()
        while self._answers.settled(node.stamp) if self._open else self.feed.samples:
            if self._open:
                self._close()
            else:
                self._begin(self.feed.samples.popleft())

    def began(self, stamp: int) -> None:
        """With that sample. No other follows a scenario's last, so it must leave real wheels without torque."""
        if self._plant == "wheels" and (duration := self._node.scenario.duration):
            period = round(self._node.scenario.period * 1e9)
            self._last_stamp = stamp + round(duration * 1e9) // period * period

    def _begin(self, sample: Sample) -> None:
        self.sample, self._node.stamp, self._sampled_at = sample, sample.stamp, self._node.clock.seconds()
        if self.interlock.applies:
            sample = self._interlocked(sample)
        supervisor = self._steering.supervisor
        if sample.fresh_start:
            supervisor.reset()
        if self._pointing:
            self._pointing.attend(sample)
        if self._others:
            supervisor.command.torque[:] = self._others.applied(sample.measurement.wheel_speeds)
        prepared = self._steering.prepare(
            sample.measurement, sample.request or self._steering.request(self._sampled_at)
        )
        if self._relay:
            self._relay.publish(stamped(sample_message(prepared, supervisor.preparer.request), sample.stamp))
        self._answers.expect()
        self._open, self._commanded = True, False
        # The PID does not wait for a network that is out of command. That is then judged by its last answer.
        if self._node.options.speed != "max" and not supervisor.needs_answer:
            self._command()

    def _interlocked(self, sample: Sample) -> Sample:
        """The sample as the cycle may see it. After too long an outage this stops the run."""
        interlock, now, state = self.interlock, self._sampled_at, self._steering.supervisor.state
        measurement = sample.measurement
        interlock.watch(now, measurement.rate, measurement.wheel_speeds, self.feed.gyro_age(), state == State.BLIND)
        if interlock.held_up(now) and not self._node.clock.simulated:  # /clock leaps when a bag loops
            self._steering.stop("pid_fallback was held up")
        if interlock.driver_lost and state != State.STOPPED:
            self._steering.stop("the wheels' driver fell silent")
        if interlock.driver_lost and np.isnan(measurement.wheel_speeds[self.commands.real]).all():
            self.commands.release_speeds()
        if state == State.STOPPED:  # no wheel is driven, and the recording should show all that is read
            return sample
        rate, speeds = interlock.admit(measurement.rate, measurement.wheel_speeds)
        return sample._replace(measurement=measurement._replace(rate=rate, wheel_speeds=speeds))

    def _close(self) -> None:
        self._answer, self._open = self._answers.take(self.sample.stamp), False
        if not self._commanded:
            self._command()
        self._on_closed()

    @property
    def _stale(self) -> bool:
        return self._node.clock.seconds() - self._sampled_at > self._timeout

    def _command(self) -> None:
        """Real wheels are sent nothing before the first setpoint, and no answer to a sample from before a pause."""
        network = self._node.peers.get(NETWORK)
        command = self._steering.decide(self._answer, bool(network and network.ringing))
        self._commanded = True
        if self.interlock.applies and not self.interlock.engaged and self._steering.supervisor.state == State.CONTROL:
            self.interlock.engaged = True
            self._on_closed()  # so that the checkpoint is out before the first torque
        if self.commands.used or not self.commands.real.any() or self._steering.supervisor.state != State.STANDBY:
            over = self._stale or self.sample.stamp >= self._last_stamp
            self._send(self.sample.stamp, None if over else command, self.sample.measurement.wheel_speeds)

    def _send(self, stamp: int, command: Command | None, wheel_speeds: Floats) -> None:
        """A `command` of None drives nothing."""
        if command is None:
            command = self._steering.supervisor.withhold()
            self.commands.send(stamp, None, wheel_speeds)
        else:
            coils_alone = self._steering.supervisor.state != State.CONTROL and not command.torque.any()
            self.commands.send(stamp, None if coils_alone else command.torque, wheel_speeds, command.coils)
        if self.feed.magnetometer and command.coils is not None and not self._others:
            self.feed.magnetometer.coils_commanded(on=bool(command.coils.any()))
        if self._unloading:
            self._unloading.publish(stamped(set_fields(Unloading(), command), stamp))

    def zero_now(self) -> None:
        """After a stop, without waiting for the next sample."""
        if self._open and not self._commanded:
            self._command()
        elif self.commands.used and self.sample.stamp:
            self._send(self.sample.stamp + 1, None, self._unread.wheel_speeds)

    def check(self) -> None:
        """Now and then: a network may be gone, and a simulator that stalls leaves real wheels without readings."""
        if self._plant == "wheels" and self._stale and self.sample.stamp < self._last_stamp:
            self.feed.samples.append(Sample(self.sample.stamp + 1, self._unread, self.sample.request))
        self.proceed()

    def finish(self) -> None:
        if self.commands.used:
            stamp = self.sample.stamp + round(self._node.scenario.period * 1e9)
            self.commands.send_zeros(stamp, self._unread.wheel_speeds)
