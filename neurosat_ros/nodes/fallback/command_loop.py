"""pid_fallback's work on each sample: pass it on, wait for the network, and command the wheels."""

from collections.abc import Callable

import numpy as np

from neurosat_ros.control.safety.modes import State
from neurosat_ros.msg import ControlSample
from neurosat_ros.nodes.drivers.commands import CommandPublisher
from neurosat_ros.nodes.drivers.interlock import Interlock
from neurosat_ros.nodes.fallback.answers import Answers
from neurosat_ros.nodes.fallback.guidance import Guidance
from neurosat_ros.nodes.fallback.steering import NONE, Steering
from neurosat_ros.nodes.lifecycle.graph_node import GraphNode
from neurosat_ros.nodes.lifecycle.placement import relayed
from neurosat_ros.nodes.link.messages import stamped
from neurosat_ros.nodes.link.samples import DriverFeed, Sample, SimulatorFeed

FOLLOWERS = ("neurocontroller", "recorder")


class CommandLoop:
    def __init__(
        self, node: GraphNode, steering: Steering, guidance: Guidance | None, on_closed: Callable[[], None]
    ) -> None:
        self._node, self._steering, self._guidance, self._on_closed = node, steering, guidance, on_closed
        craft, self._plant = node.scenario.satellite, node.options.plant
        self.feed = (DriverFeed if self._plant == "hardware" else SimulatorFeed)(node, self.proceed)
        self.commands = CommandPublisher(node, "simulator", "watchdog", *FOLLOWERS)
        self.interlock = Interlock(craft, node.scenario.period, self.commands.real.tolist())
        self._answers = Answers(node, self.proceed)
        listeners = (*FOLLOWERS, *["simulator"] * any(node.scenario.unloaders))
        self._relay = node.peers.publisher(ControlSample, "sample", *listeners) if relayed(node.scenario) else None
        self.sample = Sample(0, None, NONE, np.full(len(craft.wheels), np.nan), True)  # the newest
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
        setpoint = self._steering.setpoint_for(sample.setpoint, self._sampled_at)
        if self._guidance:
            sample, message = self._guidance.follow(sample, setpoint)
            setpoint = NONE if sample.setpoint is None else sample.setpoint
        elif self._relay:
            message = ControlSample(setpoint=np.nan_to_num(setpoint), rate=sample.rate)
        if self._relay:
            message.wheel_speeds = sample.wheel_speeds.tolist()
            self._relay.publish(stamped(message, sample.stamp))
        self._answers.expect()
        self._steering.prepare(setpoint, *sample[2:7], sample.spin_down)
        self._open, self._commanded = True, False
        if self._node.options.speed != "max" and not self._steering.supervisor.network_in_command[0]:
            self._command()

    def _interlocked(self, sample: Sample) -> Sample:
        """The sample as the cycle may see it. After too long an outage this stops the run."""
        interlock, now, state = self.interlock, self._sampled_at, self._steering.supervisor.state
        interlock.watch(now, sample.rate, sample.wheel_speeds, self.feed.gyro_age(), state == State.BLIND)
        if interlock.held_up(now) and not self._node.clock.simulated:  # /clock leaps when a bag loops
            self._steering.stop("pid_fallback was held up")
        if interlock.driver_lost and state != State.STOPPED:
            self._steering.stop("the wheels' driver fell silent")
        if interlock.driver_lost and np.isnan(sample.wheel_speeds[self.commands.real]).all():
            self.commands.release_speeds()
        if state == State.STOPPED:  # no wheel is driven, and the recording should show all that is read
            return sample
        rate, speeds = interlock.admit(sample.rate, sample.wheel_speeds)
        return sample._replace(rate=rate, wheel_speeds=speeds)

    def _close(self) -> None:
        answer, self._open = self._answers.take(self.sample.stamp), False
        self._steering.supervisor.review(None if answer is None else answer[None])
        if not self._commanded:
            self._command()
        self._on_closed()

    @property
    def _stale(self) -> bool:
        return self._node.clock.seconds() - self._sampled_at > self._timeout

    def _command(self) -> None:
        """Real wheels are sent nothing before the first setpoint, and no answer to a sample from before a pause."""
        torque, self._commanded = self._steering.torque(), True
        if self.interlock.applies and not self.interlock.engaged and self._steering.supervisor.state == State.CONTROL:
            self.interlock.engaged = True
            self._on_closed()  # so that the checkpoint is out before the first torque
        if self.commands.used or self._plant == "sim" or self._steering.supervisor.state != State.STANDBY:
            over = self._stale or self.sample.stamp >= self._last_stamp
            self.commands.send(self.sample.stamp, None if over else torque, self.sample.wheel_speeds)

    def zero_now(self) -> None:
        """After a stop, without waiting for the next sample."""
        if self._open and not self._commanded:
            self._command()
        elif self.commands.used and self.sample.stamp:
            self.commands.send(self.sample.stamp + 1, None, self.sample.wheel_speeds * np.nan)

    def check(self) -> None:
        """Now and then: a network may be gone, and a simulator that stalls leaves real wheels without readings."""
        if self._plant == "wheels" and self._stale and self.sample.stamp < self._last_stamp:
            unread, stamp = self.sample.wheel_speeds * np.nan, self.sample.stamp + 1
            self.feed.samples.append(Sample(stamp, self.sample.setpoint, NONE, unread, False))
        self.proceed()

    def finish(self) -> None:
        if self.commands.used:
            stamp = self.sample.stamp + round(self._node.scenario.period * 1e9)
            self.commands.send_zeros(stamp, self.sample.wheel_speeds * np.nan)
