"""The pointing cycle: the outer loop, and then a rate cycle or a bare rate loop.

cycle(parameters, state, measurement, target) -> (state, torque, Pointed(the rate loop's status, demand))
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Each, choose, clip, stack_trees
from neurosat_ros.control.contract import Measurement, Pilot
from neurosat_ros.control.cycle import Cycle
from neurosat_ros.control.guidance.slew import Gains, Target
from neurosat_ros.control.guidance.tuning import gains_for
from neurosat_ros.control.outer_loop import Demand, OuterParameters, OuterState, start_outer, steer
from neurosat_ros.control.rate_loop import RateLoop, RateParameters
from neurosat_ros.control.safety.arbiter import ArbiterParameters, ArbiterState
from neurosat_ros.control.safety.modes import State
from neurosat_ros.control.safety.status import COMMANDERS

FAILED, WORKING = 0.2, 0.5  # of its command: a wheel that gives less is not counted on, and one that gives more is


class PointingParameters(NamedTuple):
    outer: OuterParameters
    gains: Gains  # for the law that is meant to fly
    fallback_gains: Gains | None  # for the PID, in a cycle
    inner: Any


class PointingState(NamedTuple):
    outer: OuterState
    inner: Any


class Pointed(NamedTuple):
    status: Any  # the rate loop's
    demand: Demand


def _paced(gains: Gains, parameters: RateParameters) -> Gains:
    return gains._replace(step=gains.step * parameters.installation.period * parameters.installation.slowdown)


def arbiters_view(
    gains: Gains, fallback_gains: Gains, parameters: ArbiterParameters, state: ArbiterState
) -> tuple[Gains, Array, Array]:
    """The gains for whoever is in command, how far each wheel works, and whether the wheels are driven at all."""
    neural = state.trust.trusted & (parameters.mode == COMMANDERS.index("neural"))
    return choose(neural, gains, fallback_gains), state.monitor.working, state.monitor.state == int(State.CONTROL)


@dataclass(frozen=True)
class PointingCycle:
    inner: Cycle | RateLoop

    def _view(self, parameters: PointingParameters, state: Any) -> tuple[Gains, Array, Array]:
        inner, gains = parameters.inner, parameters.gains
        if isinstance(self.inner, Cycle) and parameters.fallback_gains:
            fallback = _paced(parameters.fallback_gains, inner.arbiter.pid)
            ours = _paced(gains, inner.network) if inner.network else fallback
            return arbiters_view(ours, fallback, inner.arbiter, state.arbiter)
        health = self.inner.law(inner).health(state.law) if isinstance(self.inner, RateLoop) else None
        working = 1.0 if health is None else clip((health - FAILED) / (WORKING - FAILED), 0.0, 1.0)
        return _paced(gains, inner), np.where(state.fresh, 1 + 0 * state.speeds, working), state.fresh | True

    def __call__(
        self, parameters: PointingParameters, state: PointingState, measurement: Measurement, target: Target
    ) -> tuple[PointingState, Array, Pointed]:
        gains, working, active = self._view(parameters, state.inner)
        outer, demand = steer(parameters.outer, gains, state.outer, measurement, target, working, active)
        seen = measurement._replace(rate=demand.rate)
        inner, torque, status = self.inner(parameters.inner, state.inner, seen, demand.reference)
        return PointingState(outer, inner), torque, Pointed(status, demand)


def pointing(pilot: Pilot, *outer: OuterParameters) -> Pilot:
    """The pointing cycle around a controller's `pilot` or a `supervised` one. Give one `outer`, or one a member."""
    step: Any = pilot.step
    if isinstance(step, Cycle):
        fallback = gains_for(step.arbiter.pid.kind)
        gains = gains_for(step.network.kind) if step.network else fallback, fallback
    else:
        gains = gains_for(step.kind), None  # type: ignore[assignment]
    plain = outer[0] if len(outer) == 1 else stack_trees(list(outer))
    parameters = PointingParameters(plain if len(outer) == 1 else Each(plain), *gains, pilot.parameters)  # type: ignore[arg-type]
    return Pilot(
        PointingCycle(step), parameters, lambda batch: PointingState(start_outer(plain, batch), pilot.start(batch))
    )
