"""A user's policy, ready to fly wherever a `Controller` does."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from neurosat_ros.arrays import Floats, tree_map
from neurosat_ros.control.cycle import Cycle, CycleParameters, PrepareParameters
from neurosat_ros.control.guidance.tuning import gains_for
from neurosat_ros.control.model import Scales
from neurosat_ros.control.pointing import GainSchedule
from neurosat_ros.control.policies.network import Network
from neurosat_ros.control.policies.policy_loop import PolicyLoop, PolicyParameters
from neurosat_ros.control.runtime.controller import Controller
from neurosat_ros.control.system import ControlSystem
from neurosat_ros.spec.satellite import Satellite


class PolicyController(Controller):
    """`step` gives the policy's bare action as torque. It sees a reading that is missing as zero, and flies on."""

    def __init__(
        self, name: str, network: Network, weights: Mapping[str, Floats], satellite: Satellite, period: float
    ) -> None:
        self.decimation = 1
        self.scales = Scales.of(satellite, period)
        self.law_step = period * self.scales.time_scale  # its episodes ask no more than a loop this slow could do
        parameters = PolicyParameters.of(weights, satellite, period)
        system = ControlSystem(
            Cycle(PolicyLoop(network)),
            CycleParameters(PrepareParameters.of(satellite, period), parameters),
            GainSchedule(gains_for(name, self.law_step)),
        )
        self._adopt(name, system, satellite, period)

    @property
    def state(self) -> Any:
        """Its memories, each as a vector."""
        return None if self._batch is None else tree_map(np.copy, self._stepper.state.network.memory)

    def health_in(self, state: Any) -> None:
        return None
