"""The pointing cycle: the outer loop, and then a rate cycle or a bare rate loop.

cycle(parameters, state, measurement, target) -> (state, torque, Pointed(the rate loop's status, demand))
"""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Each, choose, clip, stack_trees, tree_map
from neurosat_ros.control.contract import Measurement, Pilot
from neurosat_ros.control.cycle import Cycle
from neurosat_ros.control.guidance.slew import Gains, Target
from neurosat_ros.control.guidance.tuning import gains_for
from neurosat_ros.control.outer_loop import Demand, OuterParameters, OuterState, start_outer, steer
from neurosat_ros.control.rate_loop import FAILED, RateParameters
from neurosat_ros.control.safety.modes import State
from neurosat_ros.control.safety.status import COMMANDERS, Report

WORKING = 0.5  # of its command: a wheel that gives more is counted on in full


class PointingParameters(NamedTuple):
    outer: OuterParameters
    gains: Gains  # for the law that is meant to fly
    fallback_gains: Gains | None  # for the PID, in a cycle
    inner: Any


class PointingState(NamedTuple):
    outer: OuterState
    inner: Any
    report: Report | None  # the last, of a cycle


class Pointed(NamedTuple):
    status: Any  # the rate loop's
    demand: Demand


def law_step(parameters: RateParameters) -> Array:
    """(1,): the time in which a law acts, s."""
    return parameters.installation.period * parameters.installation.slowdown


def _paced(gains: Gains, parameters: RateParameters) -> Gains:
    return gains._replace(step=law_step(parameters))


def situation(report: Report, gains: Gains, fallback_gains: Gains) -> tuple[Gains, Array, Array]:
    """The gains for whoever is in command, how far each wheel works, and whether the wheels are driven at all."""
    neural = report.commander == COMMANDERS.index("neural")
    return choose(neural, gains, fallback_gains), report.health, report.state == int(State.CONTROL)


@dataclass(frozen=True)
class PointingCycle:
    inner: Any  # a `Cycle` or a `RateLoop`
    points: ClassVar[bool] = True

    def _situation(self, parameters: PointingParameters, state: PointingState) -> tuple[Gains, Array, Array]:
        inner, gains, memory = parameters.inner, parameters.gains, state.inner
        if state.report and parameters.fallback_gains:
            fallback = _paced(parameters.fallback_gains, inner.arbiter.pid)
            return situation(state.report, _paced(gains, inner.network) if inner.network else fallback, fallback)
        health = self.inner.law(inner).health(memory.law)
        working = 1.0 if health is None else clip((health - FAILED) / (WORKING - FAILED), 0.0, 1.0)
        return _paced(gains, inner), np.where(memory.fresh, 1 + 0 * memory.speeds, working), memory.fresh | True

    def __call__(
        self, parameters: PointingParameters, state: PointingState, measurement: Measurement, target: Target
    ) -> tuple[PointingState, Array, Pointed]:
        gains, working, active = self._situation(parameters, state)
        outer, demand = steer(parameters.outer, gains, state.outer, measurement, target, working, active)
        seen = measurement._replace(rate=demand.rate)
        inner, torque, status = self.inner(parameters.inner, state.inner, seen, demand.reference)
        if state.report:  # coils and thrusters stop in the very period in which the wheels do
            on = status.state == int(State.CONTROL)
            demand = Demand(*demand[:2], *tree_map(lambda shares: on * shares, demand[2:]))
        return PointingState(outer, inner, state.report and status), torque, Pointed(status, demand)


def no_report(batch: int, wheels: int) -> Report:
    """What the outer loop goes by before the first sample."""
    zero = np.zeros((batch, 1))
    return Report(zero + State.STANDBY, zero, zero, zero, zero > 0, np.ones((batch, wheels)))


def pointing(pilot: Pilot, *outer: OuterParameters) -> Pilot:
    """The pointing cycle around a controller's `pilot` or a `supervised` one. Give one `outer`, or one a member."""
    step: Any = pilot.step
    supervised, plain = isinstance(step, Cycle), outer[0] if len(outer) == 1 else stack_trees(list(outer))
    law = (step.network or step.arbiter.pid) if supervised else step
    marked: Any = plain if len(outer) == 1 else Each(plain)

    def start(batch: int) -> PointingState:
        report = no_report(batch, plain.rotors.shape[-1]) if supervised else None
        return PointingState(start_outer(plain, batch), pilot.start(batch), report)

    gains = gains_for(law.kind.name), gains_for("pid") if supervised else None
    return Pilot(PointingCycle(step), PointingParameters(marked, *gains, pilot.parameters), start)
