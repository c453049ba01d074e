"""The node that stands in for the satellite, or for all of it but some real wheels."""

import time
from collections import deque
from statistics import median

import numpy as np
from geometry_msgs.msg import PoseStamped
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState

from neurosat_ros.arrays import Floats
from neurosat_ros.errors import UserError
from neurosat_ros.msg import AttitudeRate, TrueState, WheelTorque
from neurosat_ros.nodes.feeds import WheelReadings, waiting_for
from neurosat_ros.nodes.member import OK, WARN, Member, Status, run_node
from neurosat_ros.nodes.messages import RELIABLE, rate_message, stamped, to_time
from neurosat_ros.nodes.pacing import LockStep, RealTime
from neurosat_ros.physics.signals import Nanos
from neurosat_ros.physics.vehicle import POSITION, QUATERNION, RATE, SPEEDS, VELOCITY
from neurosat_ros.simulation.simulator import Simulator
from neurosat_ros.telemetry.schemas import SIMULATED, stamp_of

CONTROLLERS = ("neurocontroller", "pid_fallback")


class SimulatorNode(Member):
    role = "simulator"

    def __init__(self) -> None:
        super().__init__()
        craft, manual = self.scenario.satellite, self.scenario.manual
        self._zero = self._torque = np.zeros(len(craft.wheels))
        Simulator([self.scenario]).step(self._zero[None])  # loads the compiled kernel before the clock runs
        self._simulator = Simulator([self.scenario])
        real = self.options.real_joints(craft)
        self._real, self._driver = np.isin(craft.joint_names, real), WheelReadings(self, real) if real else None
        self._pace = LockStep(self) if self.options.speed == "max" else RealTime(self, self.options.speed)
        listeners = (*CONTROLLERS[manual:], "recorder")
        self._setpoints = None if manual else self.publisher(AttitudeRate, "rate_setpoint", *listeners)
        self._wheels = self.publisher(JointState, "wheel_states", *listeners)
        self._rates = self.publisher(AttitudeRate, "rate", *listeners)
        self._attitudes = self.publisher(PoseStamped, "attitude", "recorder")
        self._truths = self.publisher(TrueState, "true_state", "recorder")
        self._clocks = self.publisher(Clock, "clock", "recorder")
        self.inbox.listen(WheelTorque, "wheel_torque", self._on_command, RELIABLE)
        self._answered = self._missed = 0
        self._sent_at = 0.0
        self._latencies: deque[float] = deque(maxlen=100)  # s from a rate sample to its command

    def refuse_rivals(self) -> None:
        self.refuse_twin("true_state")
        self._refuse_driver("rate")

    def _refuse_driver(self, *more: str) -> None:
        states = {"wheel_states", self.scenario.satellite.driver.states_topic} if self.options.plant == "sim" else ()
        for topic in (*states, *more):
            names = {name for name in self.other_publishers(topic) if name != self.role}
            if drivers := {name for name in names if not (self.stamp and name.startswith("_NODE_NAME_UNKNOWN"))}:
                raise UserError(
                    f"{min(drivers)} publishes {self.resolve_topic_name(topic)}, so a real driver may be listening. "
                    "Stop it, simulate in another namespace, or choose plant wheels or hardware"
                )

    def _on_command(self, message: WheelTorque) -> None:
        if stamp_of(message) == self.stamp > self._answered:
            self._latencies.append(time.monotonic() - self._sent_at)
        if len(message.torque) == len(self._zero) and np.isfinite(message.torque).all():
            self._torque, self._answered = np.array(message.torque), stamp_of(message)

    def _measured(self, now: float) -> Floats:
        speeds = np.full(len(self._zero), np.nan)
        if self._driver:
            speeds[self._real] = self._driver.speeds(now)
        return speeds

    def _publish_sample(self, measured: Floats) -> None:
        setpoint, rate, speeds = (part[0] for part in self._simulator.sample)
        self.stamp = self._epoch + self._simulator.time
        states = stamped(JointState(name=self.scenario.satellite.joint_names), self.stamp)
        states.header.frame_id, states.velocity = SIMULATED, np.where(self._real, measured, speeds).tolist()
        rate_sample = rate_message(self.stamp, rate)
        if self._setpoints:
            self._setpoints.publish(rate_message(self.stamp, setpoint))
        self._wheels.publish(states)
        self._sent_at = time.monotonic()
        self._rates.publish(rate_sample)
        self._shown = False

    def _publish_truth(self, times: Nanos, states: Floats) -> None:
        for offset, state in zip(times.tolist(), states, strict=True):
            truth = TrueState(quaternion=state[QUATERNION], rate=state[RATE], wheel_speeds=state[SPEEDS].tolist())
            truth.position, truth.velocity = state[POSITION], state[VELOCITY]
            self._truths.publish(stamped(truth, self._epoch + offset))

    def _publish_attitude(self) -> None:
        """Nothing in the loop waits for these, so they go out once the sample has been answered."""
        pose, state = stamped(PoseStamped(), self.stamp), self._simulator.plant.state[0]
        turn, place = pose.pose.orientation, pose.pose.position
        turn.x, turn.y, turn.z, turn.w = state[QUATERNION].tolist()
        place.x, place.y, place.z = state[POSITION].tolist()
        pose.header.frame_id = "inertial"
        self._attitudes.publish(pose)
        self._clocks.publish(Clock(clock=to_time(self.stamp)))
        self._shown = True

    def _begin(self, now: float) -> None:
        measured = self._measured(now)
        if self.all_ready and np.isfinite(measured[self._real]).all():
            if self._driver:
                self._simulator.adopt(self._real, measured)
            self._epoch = time.time_ns() // 10**6 * 10**6  # rqt_plot shows nothing of stamps that begin at zero
            self._publish_sample(measured)
            self._pace.sampled(now)
            self.tell_time(0)

    def _advance(self, now: float) -> None:
        simulator, measured = self._simulator, self._measured(now)
        self._missed += self._answered < self.stamp
        timeout = self.scenario.satellite.driver.stale_after(self.scenario.period) * 1e9
        torque = self._zero if self.stamp - self._answered >= timeout else self._torque
        real = np.where(np.isnan(measured), simulator.plant.state[0, SPEEDS], measured) if self._driver else None
        times, states = simulator.step(torque[None], real)
        self._publish_truth(times, states[0])
        if simulator.index > simulator.last_index:
            self.tell_time((self.stamp - self._epoch) / 1e9)
            self.ending = True
        else:
            self._publish_sample(measured)
            self._pace.sampled(now)

    def poll(self, now: float) -> float:
        if not self.stamp:
            self._begin(now)
            return now + 0.02 if not self.stamp else self._pace.due
        answered = self._answered >= self.stamp
        over = self._pace.over(now, answered)
        if not self._shown and (answered or over):
            self._publish_attitude()
        if over:
            self._advance(now)
        return self._pace.due

    def chores(self) -> None:
        if self.stamp and not self.ending:
            self._refuse_driver()
            self.tell_time(self._simulator.time / 1e9)

    def status(self) -> Status:
        values = {"time": self._simulator.time / 1e9, "missed_periods": self._missed}
        values |= {"latency_median": median(self._latencies)} if self._latencies else {}
        if self._driver and self._driver.unheard():
            topic = f"{self._driver.topic} ({', '.join(self._driver.unheard())})"
            return Status(WARN, waiting_for([topic], self.options.network), values)
        return Status(OK, "simulating" if self.stamp else "waiting for the other nodes", values)


def main() -> int:
    return run_node(SimulatorNode)
