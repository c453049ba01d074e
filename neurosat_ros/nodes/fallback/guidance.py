"""pid_fallback's outer loop: from a sample and an attitude to point at, to what both controllers follow."""

import numpy as np

from neurosat_ros.arrays import Floats
from neurosat_ros.control.guidance.slew import Target
from neurosat_ros.control.guide import Guide
from neurosat_ros.control.outer_loop import OuterParameters
from neurosat_ros.control.pointing import law_step
from neurosat_ros.control.runtime.controller import Controller
from neurosat_ros.msg import ControlSample
from neurosat_ros.nodes.fallback.steering import NO_ATTITUDE, Steering
from neurosat_ros.nodes.lifecycle.graph_node import GraphNode
from neurosat_ros.nodes.link.samples import Sample
from neurosat_ros.physics.quaternions import between

UNSIGHTED = 5.0  # s without a reading of the attitude, or three of the tracker's periods, until that is reported


class Guidance:
    """Coils and thrusters are simulated, so on hardware nothing unloads."""

    def __init__(self, node: GraphNode, steering: Steering, pid: Controller) -> None:
        plan, simulated = node.scenario, node.options.plant != "hardware"
        unloaders = plan.unloaders if simulated else (False, False)
        parameters = OuterParameters.of(plan.satellite, plan.period, *unloaders)
        self.guide = Guide(parameters, law_step(pid.pilot.parameters).item())
        self._peers, self._steering, self._law = node.peers, steering, ("", 0.0)
        self._patience = max(UNSIGHTED, 3 * (plan.satellite.tracker.period or plan.period)) * 1e9
        self.target, self._sighted, self._stamp = NO_ATTITUDE, 0, 0

    def follow(self, sample: Sample, setpoint: Floats) -> tuple[Sample, ControlSample]:
        """The sample as the controllers are to see it, and the same as a message that lacks the wheels and a stamp."""
        guide, steering, network = self.guide, self._steering, self._peers.get("neurocontroller")
        if sample.fresh_start:
            guide.reset()
        if network and network.law and (network.law, network.law_step) != self._law:
            self._law = network.law, network.law_step
            guide.expect(*self._law)
        self.target, self._stamp = steering.attitude if sample.setpoint is None else sample.target, sample.stamp
        if np.isfinite(sample.attitude[0]) or sample.fresh_start:
            self._sighted = sample.stamp
        target = Target(self.target, setpoint, sample.acceleration, sample.spin_down or steering.spin_down)
        guide.step(sample.rate, sample.wheel_speeds, sample.attitude, sample.field, target, steering.supervisor.report)

        rate, (reference, *known, _), coils, thrusters = guide.demand
        acceleration, torque = map(np.asarray, known)
        message = ControlSample(setpoint=np.nan_to_num(reference), rate=rate, guided=True, acceleration=acceleration)
        message.known_torque, message.attitude = torque, guide.attitude
        message.target, message.target_rate = self.target, np.nan_to_num(setpoint)
        message.coils, message.thrusters = ([] if shares is None else shares.tolist() for shares in (coils, thrusters))
        return sample._replace(setpoint=reference, rate=rate, acceleration=acceleration, known_torque=torque), message

    @property
    def error(self) -> float:
        """From the estimate to the target, rad; NaN without either."""
        return float(np.linalg.norm(between(self.guide.attitude, self.target)))

    @property
    def hindrance(self) -> str:
        """Why the target is not being pointed at, or not by a fresh reading."""
        if np.isnan(self.target[0]):
            return ""
        if self._stamp - self._sighted > self._patience:
            unread = np.isnan(self.guide.attitude[0])
            return "the attitude is not read, so " + ("the body is held at rest" if unread else "the gyro alone points")
        return "the wheels cannot hold the momentum, so the rate is only damped" * bool(self.guide.state.tumbling[0])
