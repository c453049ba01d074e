"""The control cycle, in three phases. They are pure functions, and the only wiring between its parts.

    prepare(Measurement, Request)          -> Estimate, Reference    sensing, attitude filter, guidance, unloading
    propose(Estimate, Reference)           -> Proposal               the network, with its own filter
    decide(Estimate, Reference, Proposal)  -> Command, Status        PID, arbiter, limits, states

The rollout and the C call all three, through `Cycle`. The ROS nodes share them out between two processes.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from neurosat_ros.arrays import Array
from neurosat_ros.control.actuation.speed_hold import HoldParameters, SpeedHold, hold_speeds, start_hold
from neurosat_ros.control.actuation.unloading import idle_unloaders
from neurosat_ros.control.contract import (
    Command,
    Decision,
    Estimate,
    Measurement,
    Proposal,
    Reference,
    Request,
    Status,
    readable,
)
from neurosat_ros.control.model import Scales
from neurosat_ros.control.pointing import GainSchedule, PointingParameters, PointingState, point, start_pointing
from neurosat_ros.control.safety.arbiter import Arbiter, ArbiterParameters, ArbiterState, enter, unchecked
from neurosat_ros.control.safety.modes import Event, State, after
from neurosat_ros.control.safety.status import start_status
from neurosat_ros.control.sensing.sense import SensingParameters, SensingState, sense, start_sensing
from neurosat_ros.spec.satellite import Satellite


class Network(Protocol):
    """Whatever proposes torques, such as a law in its `RateLoop`. It is compiled once for each value that it equals."""

    def start(self, parameters: Any, batch: int) -> Any:
        """The state before the first sample."""

    def __call__(self, parameters: Any, state: Any, estimate: Estimate, reference: Reference) -> tuple[Any, Proposal]:
        """The next state, and its answer."""


class PrepareParameters(NamedTuple):
    sensing: SensingParameters
    hold: HoldParameters | None = None  # None in training, where the wheels are never held
    pointing: PointingParameters | None = None  # None in a cycle that follows rates alone
    gains: GainSchedule | None = None  # likewise

    @classmethod
    def of(cls, satellite: Satellite, period: float) -> "PrepareParameters":
        scales = Scales.of(satellite, period)
        return cls(SensingParameters.of(satellite, period, scales), HoldParameters.of(satellite, scales))


class PrepareState(NamedTuple):
    sensing: SensingState
    hold: SpeedHold | None
    pointing: PointingState | None


class Prepared(NamedTuple):
    estimate: Estimate
    reference: Reference


def start_prepare(parameters: PrepareParameters, batch: int) -> PrepareState:
    pointing = parameters.pointing and start_pointing(parameters.pointing, batch)
    hold = parameters.hold and start_hold(batch, parameters.sensing.enabled.shape[-1])
    return PrepareState(start_sensing(parameters.sensing, batch), hold, pointing)


def prepare(
    parameters: PrepareParameters, state: PrepareState, measurement: Measurement, request: Request, last: Decision
) -> tuple[PrepareState, Prepared]:
    """`last` is what was decided a period ago."""
    sensing, estimate = sense(parameters.sensing, state.sensing, measurement, last.command.torque)

    pointing = None
    reference = Reference(request.rate, request.acceleration, request.known_torque, request.spin_down)
    if parameters.pointing and parameters.gains and state.pointing:
        pointing, estimate, reference = point(
            parameters.pointing, parameters.gains, state.pointing, estimate, request, last.status
        )

    hold = None
    if parameters.hold and state.hold:
        hold, torque = hold_speeds(parameters.hold, state.hold, estimate, _holding(estimate, reference, last.status))
        reference = reference._replace(holding_torque=torque)
    return PrepareState(sensing, hold, pointing), Prepared(estimate, reference)


def _holding(estimate: Estimate, reference: Reference, last: Status) -> Array:
    """The flag that the wheels are to keep their speeds. Wheels that are not driven have none to keep."""
    unsteered = ~estimate.sufficient | (False if reference.detumble is None else reference.detumble)
    driven = readable(reference.rate)
    return driven & ((last.state == int(State.BLIND)) | ((last.state == int(State.CONTROL)) & unsteered))


def propose(network: Network, parameters: Any, state: Any, prepared: Prepared) -> tuple[Any, Proposal]:
    return network(parameters, state, prepared.estimate, prepared.reference)


def decide(
    arbiter: Arbiter, parameters: ArbiterParameters, state: ArbiterState, prepared: Prepared, proposal: Proposal | None
) -> tuple[ArbiterState, Decision]:
    """`proposal` is None where the PID flies alone."""
    return arbiter(parameters, state, prepared.estimate, prepared.reference, proposal)


class CycleParameters(NamedTuple):
    prepare: PrepareParameters
    network: Any  # of the `Network`'s own kind
    arbiter: ArbiterParameters | None = None


class Outcome(NamedTuple):
    """Of one period."""

    command: Command
    status: Status
    attitude: Array | None = None  # (4,) see `Estimate`
    target: Array | None = None  # (4,) see `Reference`
    target_rate: Array | None = None  # (3,) likewise


class CycleState(NamedTuple):
    prepare: PrepareState
    network: Any
    arbiter: ArbiterState | None
    last: Outcome  # whoever changes its torque on the way to the wheels sets that here


def _start_outcome(parameters: PrepareParameters, batch: int) -> Outcome:
    wheels = parameters.sensing.enabled.shape[-1]
    torque, status = np.zeros((batch, wheels)), start_status(batch, wheels)
    if not parameters.pointing:
        return Outcome(Command(torque), status)
    idle = idle_unloaders(parameters.pointing.unloading, batch)
    unknown = np.full((batch, 4), np.nan)
    outcome = Outcome(Command(torque, idle.coils, idle.thrusters), status, unknown)
    return outcome._replace(target=unknown, target_rate=unknown[:, :3]) if parameters.pointing.aim.roll else outcome


@dataclass(frozen=True)
class Cycle:
    network: Network | None  # without one, the PID flies alone
    arbiter: Arbiter | None = None  # without one, the law is bare: as it is trained, compared, and stepped from Python

    def start(self, parameters: CycleParameters, batch: int) -> CycleState:
        return CycleState(
            start_prepare(parameters.prepare, batch),
            self.network and self.network.start(parameters.network, batch),
            self.arbiter.start(parameters.arbiter, batch) if self.arbiter and parameters.arbiter else None,
            _start_outcome(parameters.prepare, batch),
        )

    def __call__(
        self, parameters: CycleParameters, state: CycleState, measurement: Measurement, request: Request
    ) -> tuple[CycleState, Outcome]:
        last = Decision(state.last.command, state.last.status)
        prepare_state, prepared = prepare(parameters.prepare, state.prepare, measurement, request, last)

        network_state, proposal = None, None
        if self.network:
            network_state, proposal = propose(self.network, parameters.network, state.network, prepared)

        arbiter_state = None
        if self.arbiter and parameters.arbiter and state.arbiter:
            arbiter_state, decision = decide(self.arbiter, parameters.arbiter, state.arbiter, prepared, proposal)
        else:
            assert proposal
            decision = unchecked(prepared.estimate, prepared.reference, proposal)

        estimate, reference = prepared
        outcome = Outcome(decision.command, decision.status, estimate.attitude, reference.target, reference.target_rate)
        return CycleState(prepare_state, network_state, arbiter_state, outcome), outcome


def handle(state: CycleState, stop: Array) -> CycleState:
    """Between two samples: `stop` where the flag is set, and otherwise `arm`."""
    assert state.arbiter
    following = after(after(state.arbiter.monitor.state, Event.STOP, stop), Event.ARM, ~stop)
    arbiter, status = enter(state.arbiter, state.last.status, following)
    return state._replace(arbiter=arbiter, last=state.last._replace(status=status))
