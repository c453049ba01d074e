"""How pid_fallback's pointing is going, for its status and its markers."""

import numpy as np

from neurosat_ros.arrays import Floats
from neurosat_ros.control.guidance.tuning import gains_for
from neurosat_ros.control.runtime.phases import Supervisor
from neurosat_ros.nodes.lifecycle.graph_node import GraphNode
from neurosat_ros.nodes.link.samples import Sample
from neurosat_ros.physics.quaternions import between

UNSIGHTED = 5.0  # s without a reading of the attitude, or three of the tracker's periods, until that is reported


class Pointing:
    def __init__(self, node: GraphNode, supervisor: Supervisor) -> None:
        plan = node.scenario
        self._peers, self._supervisor, self._law = node.peers, supervisor, ("", 0.0)
        self._timeout = max(UNSIGHTED, 3 * (plan.satellite.tracker.period or plan.period)) * 1e9
        self._sighted = self._stamp = 0
        self._has_other_sensors = bool(plan.satellite.sun_sensors) and node.options.plant != "hardware"
        self.attitude: Floats = np.asarray(supervisor.preparer.prepared.estimate.attitude)  # both are views
        rolled = supervisor.preparer.prepared.reference.target
        self.target: Floats = np.asarray(supervisor.preparer.request.attitude if rolled is None else rolled)
        self.attitude[:] = self.target[:] = np.nan

    def attend(self, sample: Sample) -> None:
        """Before each sample. Slews are planned for the law that the neurocontroller says it flies."""
        network = self._peers.get("neurocontroller")
        if network and network.law and (network.law, network.law_step) != self._law:
            self._law = network.law, network.law_step
            self._supervisor.expect(gains_for(*self._law))
        self._stamp, reading = sample.stamp, sample.measurement.attitude
        if sample.fresh_start or (reading is not None and np.isfinite(reading[0])):
            self._sighted = sample.stamp

    @property
    def error(self) -> float:
        """From the estimate to the target, rad; NaN without either."""
        return float(np.linalg.norm(between(self.attitude, self.target)))

    @property
    def hindrance(self) -> str:
        """Why the target is not being pointed at by a fresh reading. With no attitude at all, the status says why."""
        if self._has_other_sensors or np.isnan(self.target[0]) or self._stamp - self._sighted <= self._timeout:
            return ""
        return "" if np.isnan(self.attitude[0]) else "the attitude is not read, so the gyro points"
