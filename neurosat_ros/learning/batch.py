"""A batch of training episodes on the one rollout, to be flown again and again with other weights."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Each, Floats, stack_trees, tree_map
from neurosat_ros.control.contract import Law, Measurement, Request
from neurosat_ros.control.cycle import Cycle, CycleParameters, CycleState, PrepareParameters
from neurosat_ros.control.model import Scales
from neurosat_ros.control.rate_loop import Installation, RateLoop, RateParameters
from neurosat_ros.control.sensing.sense import SensingParameters
from neurosat_ros.control.system import ControlSystem
from neurosat_ros.learning.cost import Outcome
from neurosat_ros.simulation.record import Record
from neurosat_ros.simulation.rollout import Rollout
from neurosat_ros.simulation.rows import Timing
from neurosat_ros.spec.scenario import Scenario
from neurosat_ros.studies.monte_carlo.campaigns.metrics import settled_samples

STEPS = 3  # of the integrator a period, so that a short kick is seen to free a wheel; back-propagation has two
ATTITUDE_GAIN = 0.2  # a period, as the pointing loop has
ATTITUDE_NOISE = 1.0  # of the estimated attitude, in the angle that the gyro's noise makes in a period


class Episode(NamedTuple):
    scenario: Scenario
    scales: Scales
    installation: Installation
    time_scale: int  # see `Episodes`
    pointing: bool  # an attitude loop is closed around the law


class _Guidance(NamedTuple):
    request: Request
    gain: Array  # (1,) of the attitude loop; 0 for none
    rate_error: Array  # (3,) rad/s, the gyro's: the attitude loop has a star tracker, and sees the true turn
    bias: Array  # (3,) rad/s: the part of that which an attitude filter would take out
    noise: Array  # (3,) rad/s times periods


class _CascadeState(NamedTuple):
    inner: CycleState
    angle: Array  # (3,) rad/s times periods

    @property
    def last(self) -> Any:
        return self.inner.last


@dataclass(frozen=True)
class _Cascade:
    """A bare law's cycle inside a proportional attitude loop, for small angles."""

    inner: Cycle

    def start(self, parameters: CycleParameters, batch: int) -> _CascadeState:
        return _CascadeState(self.inner.start(parameters, batch), np.zeros((batch, 3)))

    def __call__(
        self, parameters: CycleParameters, state: _CascadeState, measurement: Measurement, given: _Guidance
    ) -> tuple[_CascadeState, Any]:
        error = given.request.rate - (measurement.rate - given.rate_error)
        angle = state.angle + error
        asked = given.request.rate + given.gain * (angle - error / 2 + given.noise)
        measurement = measurement._replace(rate=measurement.rate - given.bias)
        inner, outcome = self.inner(parameters, state.inner, measurement, given.request._replace(rate=asked))
        return _CascadeState(inner, angle), outcome


def _coarse(scenario: Scenario) -> Scenario:
    return scenario.model_copy(update={"step": scenario.period / STEPS})


def _keep(record: Record) -> tuple[Array, Array, Array]:
    return record.truth.rate, record.command.torque, record.truth.wheel_speeds


class Batch:
    """The episodes have as many samples and wheels, and one kind of driver and bearing."""

    def __init__(
        self, kind: type[Law], weights: Mapping[str, Floats], episodes: Sequence[Episode], differentiable: bool = False
    ) -> None:
        """Only the shapes of `weights` count."""
        scenarios = [_coarse(each.scenario) for each in episodes]
        installed = stack_trees([each.installation for each in episodes])
        sensing = stack_trees(
            [SensingParameters.of(each.scenario.satellite, each.scales.period, each.scales) for each in episodes]
        )
        marked: Any = Each(sensing), Each(installed)
        parameters = CycleParameters(
            PrepareParameters(marked[0]), RateParameters(tree_map(np.copy, dict(weights)), marked[1])
        )
        cascade: Any = _Cascade(Cycle(RateLoop(kind)))
        self._rollout = Rollout(ControlSystem(cascade, parameters), scenarios, _keep, differentiable=differentiable)
        self._first = tree_map(np.copy, self._rollout.state)

        samples = Timing(scenarios[0]).last_index
        drawn = self._rollout.script.draw(samples)
        self._setpoints, self._torque, self._tick = drawn.request.rate, installed.torque, installed.tick
        self._reach = np.array([[each.scales.reach * each.time_scale] for each in episodes])
        pointing = np.array([[each.pointing] for each in episodes])
        acceleration = np.where(pointing, np.gradient(self._setpoints, axis=0) / installed.period, np.nan)
        bias = drawn.rate_error.mean(axis=0) - sensing.gyro.bias
        noise = ATTITUDE_NOISE * (drawn.rate_error[::-1] - drawn.rate_error.mean(axis=0))
        constants = (
            np.broadcast_to(pointing * x, (samples, len(x), x.shape[1])) for x in (ATTITUDE_GAIN * pointing, bias)
        )
        guidance = _Guidance(
            Request(self._setpoints, acceleration), next(constants), drawn.rate_error, next(constants), noise
        )
        self._conditions = drawn._replace(request=guidance)  # type: ignore[arg-type]
        settled = [
            settled_samples([e.scenario], [e.scales], e.scales.period * e.time_scale, samples)[0] for e in episodes
        ]
        self._settled = 1.0 * np.transpose(settled)[..., None]
        self.at_rest = np.zeros(len(episodes))  # the share of the last flight in which a wheel stood still

    def fly(self, weights: Mapping[str, Floats]) -> Outcome:
        rollout: Any = self._rollout
        tree_map(np.copyto, rollout.state, self._first)
        tree_map(np.copyto, rollout.parameters.network.weights, dict(weights))
        rates, torques, speeds = rollout.run(self._conditions)
        self.at_rest = ((np.abs(speeds / self._tick) < 1e-4).any(axis=2) * self._settled[..., 0]).mean(axis=0)
        return Outcome((self._setpoints - rates) / self._reach, torques / self._torque, self._settled)

    def gradients(self, weights: Mapping[str, Floats]) -> tuple[Floats, dict[str, Floats]]:
        """Each episode's cost, and its slopes by the weights, which have the episode as their first axis."""
        outcome = self.fly(weights)
        by_errors, by_commands = outcome.slopes()
        slopes = -by_errors / self._reach, by_commands / self._torque, 0 * by_commands
        return outcome.costs(), self._rollout.gradient(slopes).network.weights
