"""A batch of episodes through the compiled rollout, as they would fly: with the limits and the fallback."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats, tree_map
from neurosat_ros.control.contract import Request, readable
from neurosat_ros.control.guidance.slew import seen_from
from neurosat_ros.control.models.c_library import FlightCode
from neurosat_ros.control.models.loading import make_controller, model_for
from neurosat_ros.control.models.model_file import ModelFile
from neurosat_ros.control.safety.status import COMMANDERS, Cause, Commander
from neurosat_ros.errors import UserError
from neurosat_ros.physics.quaternions import inverse, product, rotation_vector
from neurosat_ros.physics.signals import Nanos
from neurosat_ros.simulation.record import Record
from neurosat_ros.simulation.rollout import Rollout
from neurosat_ros.simulation.schedule import Schedule
from neurosat_ros.simulation.world import Look
from neurosat_ros.spec.options import Mode
from neurosat_ros.spec.scenario import Scenario
from neurosat_ros.studies.monte_carlo.requirements.instants import Instants
from neurosat_ros.studies.monte_carlo.study import program_digest

INSTANTS_AT_ONCE = 100_000  # of all episodes together: some tens of megabytes, and no faster if it is more
LEAST_INSTANTS_AT_ONCE = 400  # of each episode; with fewer, the work between two parts would dominate
MOST_AS_LOOKS = 4  # instants to a period; each look is more code to compile, so more are flown by `run_through`


class Observed(NamedTuple):
    """What is kept of each instant. An error is the target less the true state, in the body frame."""

    rate_error: Array  # (3,) rad/s
    wheel_speeds: Array  # (wheels,) rad/s, true
    torque: Array  # (wheels,) N m, as commanded; this and the next two are of the samples alone
    commander: Array  # (1,) a `Commander`
    cause: Array  # (1,)
    attitude_error: Array | None = None  # (3,) rad, a rotation vector; where there are targets; 0 under a rate
    knowledge_error: Array | None = None  # (3,) rad: the estimate less the truth, at the samples; NaN with no estimate
    attitude: Array | None = None  # (4,) true


@dataclass(frozen=True)
class _Observer:
    """From a `Record` to what is `Observed`. Its fields are the parts that few requirements need."""

    knowledge: bool
    attitude: bool

    def __call__(self, record: Record) -> Observed:
        truth, request, status = record.truth, record.request, record.status
        rate_error = request.rate - truth.rate
        attitude_error = knowledge_error = None
        if request.attitude is not None:
            turn, target_rate, _ = seen_from(truth.attitude, truth.rate, request._replace(acceleration=request.rate))
            pointing = readable(request.attitude)
            rate_error = np.where(pointing, target_rate - truth.rate, rate_error)
            attitude_error = np.where(pointing, turn, 0)
        if self.knowledge:
            if record.attitude is None:
                raise UserError("this controller does not tell its estimate, so its knowledge cannot be judged")
            knowledge_error = rotation_vector(product(inverse(truth.attitude), record.attitude))
        return Observed(
            rate_error=rate_error,
            wheel_speeds=truth.wheel_speeds,
            torque=record.command.torque,
            commander=status.commander,
            cause=status.cause,
            attitude_error=attitude_error,
            knowledge_error=knowledge_error,
            attitude=truth.attitude if self.attitude else None,
        )


class Trace(NamedTuple):
    """A part of a batch's flight. It begins at a sample."""

    first: int  # the number of its first instant
    times: Nanos  # (instants,)
    observed: Observed  # each is (components, episodes, instants), or (components, episodes, samples)
    out_of_command: Array  # (episodes, samples) flags: the fallback has the wheels, or nobody; and not as asked
    fallback: Array  # (episodes, samples) flags: those at which it is the fallback
    stopped: Array  # (episodes, samples) flags: those at which a safety rule has taken the wheels from every law


def _with_looks(rollout: Rollout, samples: int, times: Nanos, requests: Request) -> list[Observed]:
    """For each instant of a period, its arrays of (samples, episodes, components)."""
    per_period = (len(times) - 1) // samples
    looks = tuple(
        Look(times[part:-1:per_period, None, None], tree_map(itemgetter(slice(part, None, per_period)), requests))
        for part in range(1, per_period)
    )
    return list(rollout.run(rollout.script.draw(samples)._replace(looks=looks)))


def _observe(rollout: Rollout, samples: int, times: Nanos, schedule: Schedule) -> Observed:
    """The next so many samples, as (components, episodes, instants). `times` ends with that of the sample after."""
    per_period = (len(times) - 1) // samples
    if per_period == 1:
        return tree_map(np.transpose, rollout.fly(samples))
    requests = tree_map(lambda array: array.swapaxes(0, 1), schedule.at(times[None, :-1]))
    if per_period > MOST_AS_LOOKS:
        looks = Look(times[:-1, None, None], requests)
        return tree_map(np.transpose, rollout.run_through(rollout.script.draw(samples), looks))

    def interleaved(*parts: Floats) -> Floats:
        joined = np.stack([part.T for part in parts], axis=-1)
        return joined.reshape(*joined.shape[:2], -1)

    return tree_map(interleaved, *_with_looks(rollout, samples, times, requests))


@dataclass(frozen=True)
class FlightSoftware:
    """A controller with its fallback, and who of them is to command."""

    controller: ModelFile
    fallback: ModelFile
    mode: Mode

    @classmethod
    def of(cls, source: str, scenario: Scenario, mode: Mode) -> "FlightSoftware":
        model = model_for(source, scenario.satellite, scenario.period)
        if model.method == "pid":
            return cls(model, model, "pid")
        mode = model.mode if isinstance(model, FlightCode) else mode
        return cls(model, model_for("pid", scenario.satellite, scenario.period), mode)

    @property
    def idle(self) -> bool:
        """Whether the mode gives the wheels to the fallback, so that the controller never flies."""
        return self.mode == "pid" and self.controller.method != "pid" and not isinstance(self.controller, FlightCode)

    def _rollout(self, scenarios: Sequence[Scenario]) -> Rollout:
        craft, period = scenarios[0].satellite, scenarios[0].period
        fallback = make_controller(self.fallback, craft, period)
        controller = fallback if self.idle else make_controller(self.controller, craft, period)
        system = controller.system.supervised(fallback.system, craft, self.mode)
        judged = {need.error for need in scenarios[0].requirements}
        return Rollout(system, scenarios, _Observer(knowledge="knowledge" in judged, attitude="keep_out" in judged))

    def program(self, scenarios: Sequence[Scenario], instants: Instants) -> str:
        """See `program_digest`."""
        rollout = self._rollout(scenarios)
        next(self._fly(rollout, instants, samples_at_once=1))
        return program_digest([rollout], with_parameters=not isinstance(self.controller, FlightCode))

    def fly(self, scenarios: Sequence[Scenario], instants: Instants) -> Iterator[Trace]:
        """The scenarios share their setpoints."""
        at_once = max(INSTANTS_AT_ONCE // len(scenarios), LEAST_INSTANTS_AT_ONCE)
        return self._fly(self._rollout(scenarios), instants, max(at_once // instants.per_period, 1))

    def _fly(self, rollout: Rollout, instants: Instants, samples_at_once: int) -> Iterator[Trace]:
        per_period = instants.per_period
        schedule = Schedule([instants.scenario], rollout.script.outer_loop)
        for sample in range(0, instants.samples, samples_at_once):
            samples = min(samples_at_once, instants.samples - sample)
            first = sample * per_period
            times = instants.times(first, first + samples * per_period + 1)
            count = min(len(times) - 1, instants.count - first)
            yield self._trace(first, times[:count], _observe(rollout, samples, times, schedule), per_period)

    def _trace(self, first: int, times: Nanos, rows: Observed, per_period: int) -> Trace:
        of_samples = ("torque", "commander", "cause", "knowledge_error")
        arrays: dict[str, Any] = {
            name: np.ascontiguousarray(array[..., : len(times) : per_period if name in of_samples else 1])
            for name, array in rows._asdict().items()
            if array is not None
        }
        observed = Observed(**arrays)
        commander = observed.commander[0]
        asked_for = np.isin(observed.cause[0], (Cause.SPIN_DOWN, Cause.DETUMBLE))
        out_of_command = (commander != COMMANDERS.index(self.mode)) & ~asked_for
        fallback = out_of_command & (commander == Commander.PID)
        stopped = np.isin(observed.cause[0], (Cause.RUNAWAY, Cause.FROZEN_GYRO))
        return Trace(first, times, observed, out_of_command, fallback, stopped)
