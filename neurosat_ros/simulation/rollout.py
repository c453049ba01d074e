"""The one closed loop: a control system joined to the world, compiled, for any batch of scenarios."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from neurosat_ros.arrays import Array, dot, join, split, tree_map, when
from neurosat_ros.compiler.gradient import Differentiable
from neurosat_ros.compiler.loop import Loop
from neurosat_ros.control.contract import Command, Measurement, Request, Status, readable
from neurosat_ros.control.cycle import Cycle, CycleState, Outcome
from neurosat_ros.control.pointing import PointingParameters
from neurosat_ros.control.system import ControlSystem
from neurosat_ros.physics.plant import Motion
from neurosat_ros.physics.quaternions import inverse, product, to_body, turned, unit
from neurosat_ros.physics.state import State
from neurosat_ros.physics.surroundings import Surroundings
from neurosat_ros.simulation.world import Conditions, Script, World, WorldState, act, move, sense
from neurosat_ros.spec.scenario import Scenario


class Record(NamedTuple):
    """Of one instant. Between two samples, all that the cycle gives is as of the earlier one."""

    truth: State
    measurement: Measurement
    request: Request  # with the roll that the cycle chose, where that is free
    command: Command
    status: Status
    attitude: Array | None  # (4,) as estimated; see `Estimate`
    surroundings: Surroundings | None


class Flying(NamedTuple):
    world: WorldState  # at the next sample
    control: CycleState
    between: WorldState | None = None  # at the next instant, where there are some between the samples


def everything(record: Record) -> Record:
    return record


def pointing_parameters(scenario: Scenario) -> PointingParameters:
    return PointingParameters.of(scenario.satellite, scenario.period, *scenario.unloaders)


def _with_chosen_roll(request: Request, outcome: Outcome, age: Array) -> Request:
    """The pointed axis stays exactly as it is asked. Only the roll about it is the cycle's, of `age` seconds ago."""
    axis = request.free_axis
    if outcome.target is None or outcome.target_rate is None or request.attitude is None or axis is None:
        return request
    turn = product(inverse(request.attitude), turned(outcome.target, outcome.target_rate * age))
    roll = unit(np.concatenate([axis * dot(axis, turn[..., :3])[..., None], turn[..., 3:]], axis=-1))
    rolling = axis * dot(axis, outcome.target_rate - request.rate)[..., None]
    chosen = readable(roll)
    return request._replace(
        attitude=np.where(chosen, product(request.attitude, roll), request.attitude),
        rate=np.where(chosen, to_body(roll, request.rate) + rolling, request.rate),
    )


def _record(world: World, motion: Motion, outcome: Outcome, now: Conditions, age: Array) -> Record:
    """`age` is the time since the sample, s."""
    return Record(
        truth=motion.state,
        measurement=sense(world, motion, now),
        request=_with_chosen_roll(now.request, outcome, age),
        command=outcome.command,
        status=outcome.status,
        attitude=outcome.attitude,
        surroundings=now.surroundings,
    )


def fly_period(cycle: Cycle, keep: Any, shared: Any, own: Any, last: Flying, now: Conditions) -> tuple[Flying, Any]:
    """Instants between the samples follow a copy of the world, so that asking for them does not change the flight.

    They come as steps of their own, in any number; or, which is faster for a few, as the `looks` of a sample.
    """
    world, parameters = join(shared, own)

    def take_sample(flying: Flying) -> Flying:
        measurement = sense(world, flying.world.motion, now)
        control, outcome = cycle(parameters, flying.control, measurement, now.request)
        answered = act(world, flying.world, outcome.command, measurement.wheel_speeds, now.surroundings)
        end = now.until if now.sampled is None else answered.motion.time + world.period
        return Flying(move(world, answered, end), control, answered)

    if now.sampled is not None:
        flying = when(now.sampled, take_sample, last)
        between = cast(WorldState, flying.between)
        age = (between.motion.time - between.motion.sent_at) / 1e9
        kept = keep(_record(world, between.motion, flying.control.last, now, age))
        until = np.where(now.until < flying.world.motion.time, now.until, 0)  # the next sample brings a new copy
        return flying._replace(between=move(world, between, until)), kept

    flying = take_sample(last)
    outcome, between = flying.control.last, cast(WorldState, flying.between)
    kept = [keep(_record(world, last.world.motion, outcome, now, 0.0))]
    for look in now.looks:
        between = move(world, between, look.time)
        age = (look.time - last.world.motion.time) / 1e9
        kept.append(keep(_record(world, between.motion, outcome, now._replace(request=look.request), age)))
    return flying._replace(between=None), tuple(kept) if now.looks else kept[0]


class Rollout:
    """`keep` chooses from each `Record` what `fly` returns. It is compiled in, so it is a module's own function.

    A `rough` plant is faster and less exact. A `differentiable` rollout has one, and gives `gradient`. Where the
    scenarios need the stages of pointing, they are added to the system.
    """

    def __init__(
        self,
        system: ControlSystem,
        scenarios: Sequence[Scenario],
        keep: Callable[[Record], Any] = everything,
        rough: bool = False,
        differentiable: bool = False,
    ) -> None:
        self.script, batch = Script(scenarios, rough or differentiable), len(scenarios)
        if self.script.outer_loop:
            alike = all((s.satellite, s.period) == (scenarios[0].satellite, scenarios[0].period) for s in scenarios)
            system = system.pointing([pointing_parameters(each) for each in (scenarios[:1] if alike else scenarios)])
        self._fixed, self._differentiable = (system.cycle, keep), differentiable
        state = Flying(self.script.start, system.start(batch))
        self._trees = *split((self.script.world, system.parameters), batch), state
        self._loop: Any = None

    def run(self, conditions: Conditions) -> Any:
        """As `fly`, under conditions that the caller drew from `script`, and may have changed."""
        if self._loop is None:
            if conditions.sampled is not None:
                self._trees = *self._trees[:2], self._trees[2]._replace(between=self.script.start)
            given = fly_period, self._fixed, *self._trees, tree_map(lambda array: array[0], conditions)
            self._loop = Differentiable(*given) if self._differentiable else Loop(*given)
        return self._loop.run(conditions)

    def fly(self, samples: int) -> Any:
        """The next so many samples, as arrays whose axes are (samples, batch, ...). Flags come as 0 or 1."""
        return self.run(self.script.draw(samples))

    @property
    def loop(self) -> Loop:
        """The compiled loop, once it has flown."""
        return self._loop

    @property
    def state(self) -> Flying:
        """Views, once it has flown."""
        return self._loop.state if self._loop else self._trees[2]

    @property
    def parameters(self) -> Any:
        """The cycle's shared ones: views, once it has flown, which may be written to between two stretches."""
        return self._loop.shared[1] if self._loop else self._trees[0][1]

    def gradient(self, slopes: Any) -> Any:
        """From a cost's slopes by what the last stretch returned, to its slopes by `parameters`, for each member."""
        return self._loop.gradient(slopes)[1]
