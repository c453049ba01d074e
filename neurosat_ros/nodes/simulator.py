"""The node that stands in for the satellite, or for all of it but some real wheels."""

import time
from collections import deque
from statistics import median
from typing import Any

import numpy as np

from neurosat_ros.arrays import Floats
from neurosat_ros.errors import UserError
from neurosat_ros.msg import Unloading, WheelTorque
from neurosat_ros.nodes.drivers.held_speeds import plausible
from neurosat_ros.nodes.drivers.readings import WheelReadings, waiting_for
from neurosat_ros.nodes.fallback.checkpoints import CheckpointKeeper
from neurosat_ros.nodes.lifecycle.graph_node import GraphNode
from neurosat_ros.nodes.lifecycle.placement import guided
from neurosat_ros.nodes.lifecycle.process import run_node
from neurosat_ros.nodes.lifecycle.reporter import OK, WARN, Diagnosis
from neurosat_ros.nodes.lifecycle.viewer import Viewer
from neurosat_ros.nodes.link.messages import RELIABLE
from neurosat_ros.nodes.link.pacing import LockStep, RealTime
from neurosat_ros.nodes.link.state_publisher import StatePublisher
from neurosat_ros.simulation.simulator import Simulator
from neurosat_ros.telemetry.schemas import stamp_of


class SimulatorNode(GraphNode):
    role = "simulator"

    def __init__(self) -> None:
        super().__init__()
        self._craft, speed = self.scenario.satellite, self.options.speed
        self._zero = self._torque = np.zeros(len(self._craft.wheels))
        self._simulator = Simulator([self.scenario], guided(self.scenario))
        self._driver = WheelReadings(self) if self.options.plant == "wheels" else None
        self._timing = LockStep(self, self._advance) if speed == "max" else RealTime(self, speed, self._advance)
        self._topics, self._keeper = StatePublisher(self), CheckpointKeeper(self)
        self.create_subscription(WheelTorque, "wheel_torque", self._on_command, RELIABLE)
        self._unloaded = (
            0 if any(self.scenario.unloaders) else np.inf
        )  # the stamp that coils and thrusters last answered
        if not self._unloaded:
            self.create_subscription(Unloading, "unloading", self._on_unloading, RELIABLE)
        self._viewer = Viewer(self)
        self.peers.on_beat = self._check_progress
        self._answered = self._shown = self._missed = 0
        self._latencies: deque[float] = deque(maxlen=100)  # s from a rate sample to its command

    def start(self) -> bool:
        self.refuse_twin()
        self._refuse_driver("rate")
        return super().start()

    def _refuse_driver(self, *more: str) -> None:
        for topic in (*({"wheel_states", self._craft.driver.states_topic} if not self._driver else ()), *more):
            if drivers := set(self.other_publishers(topic, unnamed=not self.stamp)) - {self.role}:
                raise UserError(
                    f"{min(drivers)} publishes {self.resolve_topic_name(topic)}, so a real driver may be listening. "
                    "Stop it, simulate in another namespace, or choose plant wheels or hardware"
                )

    def _on_command(self, message: WheelTorque) -> None:
        if stamp_of(message) == self.stamp > self._answered:
            self._latencies.append(time.monotonic() - self._sent_at)
        if self.stamp and len(message.torque) == len(self._zero) and np.isfinite(message.torque).all():
            self._torque, self._answered = np.array(message.torque), stamp_of(message)
            self._show()
            self._check_progress()

    def _on_unloading(self, message: Unloading) -> None:
        self._simulator.unload(message.coils, message.thrusters)
        self._unloaded = stamp_of(message)
        self._check_progress()

    def _check_progress(self) -> None:
        if self.stamp and not self.ending:
            self._timing.check(min(self._answered, self._unloaded) >= self.stamp)

    def _show(self) -> None:
        """Nothing in the loop waits for the attitude, so it goes out once the sample has been answered."""
        if self._shown != self.stamp:
            self._topics.attitude(self.stamp, self._simulator.plant.state.at(0))
            self._shown = self.stamp

    def _sample(self, measured: Floats | None, *truth: Any) -> None:
        """The true states since the last sample go out while the controllers read the first parts of this one."""
        rate = self._simulator.sample.rate[0]
        speeds = self._simulator.sample.wheel_speeds[0]
        speeds = np.where(self._driver.real, measured, speeds) if self._driver and measured is not None else speeds
        self.stamp = self._epoch + self._simulator.time
        self._timing.sampled()
        self._topics.pointing(self.stamp, self._simulator)
        self._topics.wheels(self.stamp, speeds)
        if truth:
            self._topics.truth(*truth)
        self._sent_at = self._topics.rate(self.stamp, rate)

    def _begin(self) -> None:
        measured = plausible(self._craft, self._driver.speeds()) if self._driver else None
        if self._driver and measured is not None:
            if np.isnan(measured[self._driver.real]).any():
                return
            self._simulator.adopt(self._driver.real, measured)
        self._epoch = time.time_ns() // 10**6 * 10**6  # rqt_plot shows nothing of stamps that begin at zero
        self._topics.epoch = self._epoch
        self._topics.setpoint(self._epoch, self._simulator.sample.setpoint[0])
        self._sample(measured)

    def _advance(self) -> None:
        simulator, measured, real = self._simulator, self._driver.speeds() if self._driver else None, None
        if measured is not None:
            real = plausible(self._craft, measured)
            real = np.where(np.isnan(real), simulator.plant.state.wheel_speeds[0], real)
        self._show()
        if simulator.index < simulator.last_index:  # the controllers can read it while the plant is stepped
            self._topics.setpoint(self.stamp + simulator.period, simulator.next_setpoint[0])
        self._missed += self._answered < self.stamp
        stale = self.stamp - self._answered >= self._craft.driver.stale_after(self.scenario.period) * 1e9
        if stale:
            simulator.unload([], [])
        times, states = simulator.step((self._zero if stale else self._torque)[None], real)
        if simulator.index > simulator.last_index:
            self._topics.truth(self._epoch + times, states.at(0))
            self.reporter.tell_time((self.stamp - self._epoch) / 1e9)
            self.ending = True
        else:
            self._sample(measured, self._epoch + times, states.at(0))

    def chores(self) -> None:
        if not self.stamp and self.peers.all_ready and self._viewer.ready():
            self._begin()
        if self.stamp and not self.ending:
            self._refuse_driver()
            self._check_progress()
            self.reporter.tell_time(self._simulator.time / 1e9)

    def diagnose(self) -> Diagnosis:
        values = {"time": self._simulator.time / 1e9, "missed_periods": self._missed}
        values |= {"latency_median": median(self._latencies)} if self._latencies else {}
        if self._driver and not self.stamp:
            if missing := self._driver.missing():
                return Diagnosis(WARN, waiting_for(missing, self.options.network), values)
            if wrong := self._driver.missing(np.isnan(plausible(self._craft, self._driver.speeds()))):
                return Diagnosis(WARN, f"{wrong[0]} is stale, or far beyond max_speed: is it in rad/s?", values)
        return Diagnosis(OK, "simulating" if self.stamp else "waiting for the other nodes", values)


def main() -> int:
    return run_node(SimulatorNode)
