"""A control cycle with its parameters for one satellite: what is flown, stepped, and written as C."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from neurosat_ros.arrays import Each, stack_trees, tree_map
from neurosat_ros.control.contract import Measurement, Request
from neurosat_ros.control.cycle import Cycle, CycleParameters, CycleState
from neurosat_ros.control.pointing import GainSchedule, PointingParameters
from neurosat_ros.control.rate_loop import RateLoop
from neurosat_ros.control.safety.arbiter import Arbiter, ArbiterParameters
from neurosat_ros.spec.options import AUTHORITY, Mode
from neurosat_ros.spec.satellite import Satellite


def _missing(sensors: Any, width: int) -> Any:
    """The readings of as many sensors as that array has numbers, if it is not None."""
    return None if sensors is None else np.full((1, width * len(sensors)), np.nan)


@dataclass(frozen=True)
class ControlSystem:
    """It begins as a bare law that follows rates. `supervised` and `pointing` each give one that does more."""

    cycle: Cycle
    parameters: CycleParameters  # parts of them may be `Each`
    gains: GainSchedule | None = None  # of the slews that suit its laws, if it is to point

    def start(self, batch: int) -> CycleState:
        unmarked = tree_map(lambda leaf: leaf.tree if isinstance(leaf, Each) else leaf, self.parameters)
        return self.cycle.start(unmarked, batch)

    def example_inputs(self) -> tuple[Measurement, Request]:
        """For a batch of one: every part that this cycle can be given, each as it is while it is missing."""
        prepare = self.parameters.prepare
        vector, quaternion = np.full((1, 3), np.nan), np.full((1, 4), np.nan)
        measurement = Measurement(vector, np.full((1, prepare.sensing.enabled.shape[-1]), np.nan))
        request = Request(vector, acceleration=vector, spin_down=np.zeros((1, 1), bool))
        if not prepare.pointing:
            return measurement, request._replace(known_torque=np.zeros((1, 3)))
        pointing, sun = prepare.pointing, prepare.pointing.filter.sun
        measurement = measurement._replace(
            attitude=quaternion,
            field=vector if pointing.unloading.coils or pointing.filter.field else None,
            sun_directions=_missing(sun and sun.fine_noise, 3),
            sun_cosines=_missing(sun and sun.diode_noise, 1),
            model_sun=vector if sun or pointing.aim.roll else None,
            model_field=vector if pointing.filter.field else None,
            position=vector if sun or pointing.aim.roll else None,
        )
        return measurement, request._replace(
            attitude=quaternion,
            detumble=np.zeros((1, 1), bool) if pointing.unloading.coils else None,
            free_axis=vector if pointing.aim.roll else None,
        )

    def supervised(
        self, pid: "ControlSystem", satellite: Satellite, mode: Mode, authority: float = AUTHORITY
    ) -> "ControlSystem":
        """With the fallback `pid`, the limits and the states. In the mode `pid`, this one's law is left out."""
        fallback = pid.cycle.network
        assert isinstance(fallback, RateLoop) and self.gains and pid.gains
        arbiter = ArbiterParameters.of(pid.parameters.network, satellite, mode, authority)
        network, weights = (None, None) if mode == "pid" else (self.cycle.network, self.parameters.network)
        return ControlSystem(
            Cycle(network, Arbiter(fallback)),
            CycleParameters(pid.parameters.prepare, weights, arbiter),
            GainSchedule(self.gains.network, pid.gains.network),
        )

    def pointing(self, members: Sequence[PointingParameters]) -> "ControlSystem":
        """With the attitude filter, slews and unloading. Give parameters for all of a batch, or for each member."""
        parameters: Any = members[0] if len(members) == 1 else Each(stack_trees(list(members)))
        prepare = self.parameters.prepare._replace(pointing=parameters, gains=self.gains)
        return replace(self, parameters=self.parameters._replace(prepare=prepare))
