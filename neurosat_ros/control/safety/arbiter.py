"""Who commands the wheels: the network, the PID, a blend of them, or nobody. The PID steps on every sample.

Commands are normalised torques until the last stage.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, any_of, choose, clip, largest, tree_map
from neurosat_ros.control.contract import Command, Decision, Estimate, Proposal, Reference, Status, readable
from neurosat_ros.control.guidance.shaping import shaping_time
from neurosat_ros.control.model import Model, Scales
from neurosat_ros.control.rate_loop import RateLoop, RateParameters, RateState
from neurosat_ros.control.safety.limiter import limit
from neurosat_ros.control.safety.modes import State
from neurosat_ros.control.safety.monitor import Monitor, Rules, assess, cause_in, start_monitor
from neurosat_ros.control.safety.status import COMMANDERS, NO_CULPRIT, OF_A_CONE, Cause, Commander
from neurosat_ros.control.safety.trust import Situation, Trust, Verdict, judge, start_trust
from neurosat_ros.control.structure import SHAPING_LAGS
from neurosat_ros.spec.options import Mode
from neurosat_ros.spec.satellite import Satellite

HANDOVER = 0.75  # of the last difference between network and PID that each period after a takeover keeps
LARGEST_OFFSET = 0.5  # of full torque, of that difference
SPIN_DOWN = 0.2  # of a wheel's speed that one period takes off, on quick and quiet hardware


class ArbiterParameters(NamedTuple):
    pid: RateParameters
    rules: Rules
    mode: Array  # (1,) the `Commander` that is meant to be in command
    authority: Array  # (1,) of full torque: the most that the network may add to the PID's command in `hybrid`

    @classmethod
    def of(cls, pid: RateParameters, satellite: Satellite, mode: Mode, authority: float) -> "ArbiterParameters":
        scales = Scales.of(satellite, pid.installation.period.item())
        return cls(
            pid=pid,
            rules=Rules.of(satellite, scales),
            mode=np.array([COMMANDERS.index(mode)], float),
            authority=np.array([authority], float),
        )


class ArbiterState(NamedTuple):
    monitor: Monitor
    trust: Trust
    pid: RateState
    offset: Array  # (wheels,) see HANDOVER


@dataclass(frozen=True)
class Arbiter:
    pid: RateLoop

    def start(self, parameters: ArbiterParameters, batch: int) -> ArbiterState:
        pid = self.pid.start(parameters.pid, batch)
        monitor = start_monitor(
            parameters.rules, parameters.pid.installation.model.latency[0], batch, pid.torque.shape[-1]
        )
        return ArbiterState(monitor, start_trust(batch), pid, 0 * pid.torque)

    def __call__(
        self,
        parameters: ArbiterParameters,
        last: ArbiterState,
        estimate: Estimate,
        reference: Reference,
        proposal: Proposal | None,
    ) -> tuple[ArbiterState, Decision]:
        units = parameters.pid.installation

        # Watch the sensors and the wheels.
        monitor, assessment = assess(parameters.rules, units, last.monitor, estimate, reference)
        controlling = monitor.state == int(State.CONTROL)
        spinning_down = controlling & (False if reference.spin_down is None else reference.spin_down)
        detumbling = controlling & (False if reference.detumble is None else reference.detumble)

        # Run the PID.
        seen = estimate._replace(sufficient=estimate.sufficient & controlling)
        pid_state, fallback = self.pid(parameters.pid, last.pid, seen, reference)
        pid = np.where(readable(fallback.torque), fallback.torque / units.torque, 0)

        # Judge the network. An error is its own only while it is free to remove it, and `arm` gives it a new start.
        free = controlling & (assessment.cause == int(Cause.NONE)) & ~spinning_down & ~detumbling
        situation = assessment.situation._replace(error=assessment.situation.error * free)
        situation = _allow_for_shaping(units.model, situation, proposal)
        trust = choose(last.monitor.state == int(State.STANDBY), tree_map(_first, start_trust(1)), last.trust)
        trust, verdict = judge(units, trust, situation, proposal, pid)
        wanted = parameters.mode != int(Commander.PID)
        commanding = controlling & wanted & verdict.trusted & ~spinning_down & ~detumbling
        displaced = wanted & verdict.displaced  # the PID's integral has then followed a wrong command

        # Choose a command, and keep it within the limits.
        offset = HANDOVER * last.offset * ~displaced
        command = np.where(commanding, _blend(parameters, verdict, pid), pid + offset)
        command = np.where(spinning_down, _braking(parameters.rules, situation.speeds), command)
        command = limit(parameters.rules, units, monitor, assessment, estimate, reference, command)

        state = ArbiterState(
            monitor=monitor,
            trust=trust,
            pid=pid_state._replace(fresh=pid_state.fresh | displaced | spinning_down | detumbling),
            offset=np.where(commanding, clip(command - pid, -LARGEST_OFFSET, LARGEST_OFFSET), offset),
        )
        ringing = fallback.ringing if proposal is None else np.where(commanding, proposal.ringing, fallback.ringing)
        # A target that is out of reach says more than that the network was losing it.
        explained = (trust.cause == int(Cause.LOSING)) & _out_of_reach(reference)
        cause = _first_cause(
            assessment.cause,
            spinning_down * int(Cause.SPIN_DOWN),
            (wanted & ~commanding & ~detumbling & ~explained) * trust.cause,
            reference.cause,
            ringing * int(Cause.RINGING),
        )
        status = Status(
            state=monitor.state,
            commander=np.where(commanding, parameters.mode, controlling * int(Commander.PID)),
            cause=cause,
            culprit=_culprit(reference, cause, monitor.culprit),
            limited=fallback.limited | _out_of_reach(reference),
            health=estimate.health,
            ringing=ringing,
        )
        return state, Decision(_released(monitor.state, reference, command * units.torque), status)


def _released(state: Array, reference: Reference, torque: Array) -> Command:
    """What the actuators get in this `State`. When blind, the wheels keep their speeds and the coils detumble."""
    controlling = state == int(State.CONTROL)
    blind = (state == int(State.BLIND)) & readable(reference.rate)
    holding = blind | (controlling & (False if reference.detumble is None else reference.detumble))
    return Command(
        torque=np.where(holding, _holding_torque(reference), np.where(controlling, torque, 0)),
        coils=None if reference.coils is None else (controlling | blind) * reference.coils,
        thrusters=None if reference.thrusters is None else controlling * reference.thrusters,
    )


def _holding_torque(reference: Reference) -> Array:
    return 0.0 if reference.holding_torque is None else reference.holding_torque


def _first(batch: Array) -> Array:
    return batch[0]


def _allow_for_shaping(model: Model, situation: Situation, proposal: Proposal | None) -> Situation:
    """A law that shapes a step begins it gently, which is not feeble."""
    shaping = shaping_time(model.structure.shaping, proposal.ringing if proposal else False, situation.time_scale)
    return situation._replace(time_scale=situation.time_scale + SHAPING_LAGS * shaping)


def _blend(parameters: ArbiterParameters, verdict: Verdict, pid: Array) -> Array:
    correction = clip(verdict.command - pid, -parameters.authority, parameters.authority)
    return np.where(parameters.mode == int(Commander.HYBRID), pid + correction, verdict.command)


def _braking(rules: Rules, speeds: Array) -> Array:
    braking = -SPIN_DOWN / rules.time_scale * speeds
    return braking / np.maximum(largest(np.abs(braking)), 1)


def _out_of_reach(reference: Reference) -> Array:
    return False if reference.cause is None else reference.cause == int(Cause.OUT_OF_REACH)


def _culprit(reference: Reference, cause: Array, otherwise: Array) -> Array:
    if reference.cone is None:
        return otherwise
    return np.where(any_of(cause == np.array(OF_A_CONE)), reference.cone, otherwise)


def _first_cause(*causes: Array | None) -> Array:
    """The first that is not `Cause.NONE`."""
    found: Array = 0.0
    for cause in reversed(causes):
        if cause is not None:
            found = np.where(cause > 0, cause, found)
    return found


def unchecked(estimate: Estimate, reference: Reference, proposal: Proposal) -> Decision:
    """What a bare law asks for, as it asks for it."""
    zero = 0.0 * proposal.limited
    cause = _first_cause(reference.cause, proposal.ringing * int(Cause.RINGING))
    status = Status(
        state=zero + int(State.CONTROL),
        commander=zero + int(Commander.NEURAL),
        cause=cause,
        culprit=_culprit(reference, cause, zero + NO_CULPRIT),
        limited=proposal.limited | _out_of_reach(reference),
        health=estimate.health,
        ringing=proposal.ringing,
    )
    torque = (
        proposal.torque
        if reference.detumble is None
        else np.where(reference.detumble, _holding_torque(reference), proposal.torque)
    )
    return Decision(Command(torque, reference.coils, reference.thrusters), status)


def enter(last: ArbiterState, status: Status, state: Array) -> tuple[ArbiterState, Status]:
    """Go into this `State` between two samples, as after `stop`, `arm` or a restart."""
    unchanged = state == last.monitor.state
    culprit = np.where(unchanged, last.monitor.culprit, NO_CULPRIT)
    cause = cause_in(state, culprit, if_blind=Cause.NO_READING, in_control=unchanged * status.cause)
    commander = (unchanged & (state == int(State.CONTROL))) * status.commander
    status = status._replace(state=state, commander=commander, cause=cause, culprit=culprit)
    return last._replace(monitor=last.monitor._replace(state=state, culprit=culprit)), status
