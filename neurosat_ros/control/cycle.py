"""The control cycle: the network's law proposes, and the arbiter, with the PID, the limits and the modes, disposes.

    cycle(parameters, state, measurement, reference) -> (state, torque, report)

The nodes run the same two parts in two processes.
"""

from dataclasses import dataclass
from typing import NamedTuple

from neurosat_ros.arrays import Array
from neurosat_ros.control.contract import Measurement, Pilot, Reference
from neurosat_ros.control.rate_loop import RateLoop, RateParameters, RateState
from neurosat_ros.control.runtime.controller import Controller
from neurosat_ros.control.safety.arbiter import Arbiter, ArbiterParameters, ArbiterState, Proposal
from neurosat_ros.control.safety.status import Report
from neurosat_ros.spec.options import AUTHORITY, Mode
from neurosat_ros.spec.satellite import Satellite


class CycleParameters(NamedTuple):
    network: RateParameters | None
    arbiter: ArbiterParameters


class CycleState(NamedTuple):
    network: RateState | None
    arbiter: ArbiterState


@dataclass(frozen=True)
class Cycle:
    network: RateLoop | None  # the PID may fly alone
    arbiter: Arbiter

    def __call__(
        self, parameters: CycleParameters, state: CycleState, measurement: Measurement, reference: Reference
    ) -> tuple[CycleState, Array, Report]:
        memory, applied, unset = state.network, state.arbiter.pid.applied, measurement.rate_valid & False
        proposal = Proposal(applied, late=unset, judged=unset)
        if self.network and parameters.network and memory:
            memory, torque, _ = self.network(
                parameters.network, memory._replace(applied=applied), measurement, reference
            )
            proposal = Proposal(torque, late=unset, judged=~unset)
        decided, torque, report = self.arbiter(parameters.arbiter, state.arbiter, measurement, reference, proposal)
        return CycleState(memory, decided), torque, report


def supervised(
    network: Controller | None, pid: Controller, satellite: Satellite, mode: Mode, authority: float = AUTHORITY
) -> Pilot:
    """The cycle for this satellite."""
    if network and network.whole:
        return network.pilot
    arbiter, ours = Arbiter(pid.rate_loop), ArbiterParameters.of(pid, satellite, mode if network else "pid", authority)

    def start(batch: int) -> CycleState:
        return CycleState(network.pilot.start(batch) if network else None, arbiter.start(ours, batch))

    if network is None:
        return Pilot(Cycle(None, arbiter), CycleParameters(None, ours), start)
    return Pilot(Cycle(network.rate_loop, arbiter), CycleParameters(network.pilot.parameters, ours), start)
