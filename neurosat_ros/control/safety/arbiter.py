"""Who commands the wheels: the network, the PID, a blend of them, or nobody. The PID steps on every sample."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, choose, clip, largest
from neurosat_ros.control.contract import Measurement, Reference, readable
from neurosat_ros.control.guidance.governor import within_rate_limit
from neurosat_ros.control.rate_loop import RateLoop, RateParameters, RateState
from neurosat_ros.control.runtime.controller import Controller
from neurosat_ros.control.safety.history import pending
from neurosat_ros.control.safety.limits import allow_for_failure, hold_rate, speed_bounds
from neurosat_ros.control.safety.modes import State
from neurosat_ros.control.safety.monitor import Monitor, Rules, assess, start_monitor
from neurosat_ros.control.safety.status import COMMANDERS, Cause, Report
from neurosat_ros.control.safety.trust import Trust, review, start_trust
from neurosat_ros.spec.options import Mode
from neurosat_ros.spec.satellite import Satellite

HANDOVER = 0.75  # of the last difference between network and PID that each period after a takeover keeps
LARGEST_OFFSET = 0.5  # of full torque, of that difference
SPIN_DOWN = 0.2  # of a wheel's speed that one period takes off, on quick and quiet hardware
_NOBODY, _PID, _NEURAL, _HYBRID = range(len(COMMANDERS))


class ArbiterParameters(NamedTuple):
    pid: RateParameters
    rules: Rules
    mode: Array  # (1,) its place in COMMANDERS
    authority: Array  # (1,)
    rate_effect: Array | None  # (3, wheels) rad/s for a tick, if there is a rate limit

    @classmethod
    def of(cls, pid: Controller, satellite: Satellite, mode: Mode, authority: float) -> "ArbiterParameters":
        effect = np.linalg.pinv(pid.scales.to_axes, 1e-10) @ pid.scales.model.effect
        numbers = np.array([[COMMANDERS.index(mode)], [authority]], float)
        limited = effect if satellite.rate_limit < np.inf else None
        return cls(pid.pilot.parameters, Rules.of(satellite, pid.scales), numbers[0], numbers[1], limited)


class ArbiterState(NamedTuple):
    monitor: Monitor
    trust: Trust
    pid: RateState  # its `applied` is the last command
    offset: Array  # (wheels,) see HANDOVER
    distrust: Array  # (1,) the `Cause` for which the network last lost command


class Proposal(NamedTuple):
    """The network's answer to a sample."""

    torque: Array  # (wheels,) N m; NaN if it is invalid
    late: Array  # (1,) a flag
    judged: Array  # (1,) a flag; if it is not set there is no answer, and the network's standing stays as it is


@dataclass(frozen=True)
class Arbiter:
    pid: RateLoop

    def start(self, parameters: ArbiterParameters, batch: int) -> ArbiterState:
        pid = self.pid.start(parameters.pid, batch)
        monitor = start_monitor(parameters.pid.installation.model.latency[0], *pid.applied.shape)
        return ArbiterState(monitor, start_trust(batch), pid, pid.applied, np.zeros((batch, 1)))

    def __call__(
        self,
        parameters: ArbiterParameters,
        last: ArbiterState,
        measurement: Measurement,
        reference: Reference,
        proposal: Proposal,
    ) -> tuple[ArbiterState, Array, Report]:
        ours, mode = parameters.pid.installation, parameters.mode
        monitor, found = assess(
            parameters.rules, ours, last.monitor, measurement, reference, last.pid.applied / ours.torque
        )
        controlling = monitor.state == int(State.CONTROL)
        spinning_down = controlling & (False if reference.spin_down is None else reference.spin_down)
        free = controlling & (found.cause == int(Cause.NONE)) & ~spinning_down
        seen = measurement._replace(rate_valid=measurement.rate_valid & controlling)
        memory, torque, limited = self.pid(parameters.pid, last.pid, seen, reference)
        pid = np.where(readable(torque), torque / ours.torque, 0)

        failed = proposal.judged & (proposal.late | ~np.isfinite(proposal.torque).all(axis=-1, keepdims=True))
        network = np.where(proposal.judged & ~failed, clip(proposal.torque / ours.torque, -1, 1), pid)
        situation = found.situation._replace(error=found.situation.error * free)
        verdict = review(ours.model, last.trust, situation, network, pid, failed)
        trust, trusted, losing = choose(proposal.judged, verdict, (last.trust, last.trust.trusted, failed))
        distrust = np.where(losing, Cause.LOSING, last.distrust)
        distrust = np.where(failed, np.where(proposal.late, Cause.LATE, Cause.INVALID), distrust)
        displaced = losing & last.trust.trusted & (mode != _PID)  # the PID's integral has followed a wrong command

        commanding, offset = (
            controlling & trusted & (mode != _PID) & ~spinning_down,
            HANDOVER * last.offset * ~displaced,
        )
        network = np.where(
            mode == _HYBRID, pid + clip(network - pid, -parameters.authority, parameters.authority), network
        )
        command, on_its_way = np.where(commanding, network, pid + offset), pending(monitor.history)
        braking = -SPIN_DOWN / parameters.rules.pace * monitor.speeds
        command = np.where(spinning_down, braking / np.maximum(largest(np.abs(braking)), 1), command)
        eased = command * np.minimum(largest(found.ceiling) / np.maximum(largest(np.abs(command)), 1e-9), 1)
        command = np.where(found.cause == int(Cause.TESTING), eased, command)
        low, high = speed_bounds(ours.model.top, monitor.speeds, on_its_way, parameters.rules.braked)
        bounds = np.maximum(low, -found.ceiling), np.minimum(high, found.ceiling)
        command, health = clip(command, *bounds), found.situation.working
        if parameters.rate_effect is not None:
            estimated = self.pid.law(parameters.pid).health(memory.law)
            effect = parameters.rate_effect * clip(health if estimated is None else estimated, 0, 1)[..., None, :]
            outlook, limit = (effect, monitor.rate, on_its_way), ours.governor.rate_limit
            error = within_rate_limit(reference.rate, limit) - monitor.rate
            command, limit = allow_for_failure(command, ours.model.spare, error, *outlook, limit)
            command = hold_rate(command, bounds, *outlook, limit)

        torque = np.where(controlling, command * ours.torque, 0)
        offset = np.where(commanding, clip(command - pid, -LARGEST_OFFSET, LARGEST_OFFSET), offset)
        memory = memory._replace(applied=torque, fresh=memory.fresh | displaced | spinning_down)
        cause = np.where(spinning_down, Cause.SPIN_DOWN, np.where(commanding | (mode == _PID), Cause.NONE, distrust))
        commander = np.where(commanding, mode, np.where(controlling, _PID, _NOBODY))
        report = Report(
            monitor.state, commander, np.where(found.cause > 0, found.cause, cause), monitor.culprit, limited, health
        )
        return ArbiterState(monitor, trust, memory, offset, distrust), torque, report
