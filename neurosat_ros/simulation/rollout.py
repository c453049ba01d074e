"""The one closed loop: a control system joined to the world, compiled, for any batch of scenarios."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from neurosat_ros.arrays import join, split, tree_map
from neurosat_ros.compiler.gradient import Differentiable
from neurosat_ros.compiler.loop import Loop
from neurosat_ros.control.cycle import Cycle, CycleState
from neurosat_ros.control.pointing import PointingParameters
from neurosat_ros.control.system import ControlSystem
from neurosat_ros.simulation.record import Answered, Instant, Keep, Record, follow, record_of
from neurosat_ros.simulation.world import Conditions, Look, Script, WorldState, act, move, sense
from neurosat_ros.spec.scenario import Scenario


class Flying(NamedTuple):
    world: WorldState
    control: CycleState


def everything(record: Record) -> Record:
    return record


def pointing_parameters(scenario: Scenario) -> PointingParameters:
    return PointingParameters.of(scenario.satellite, scenario.period, *scenario.unloaders)


def fly_period(
    cycle: Cycle, keep: Keep | None, shared: Any, own: Any, last: Flying, now: Conditions
) -> tuple[Flying, Any]:
    """It gives what is kept of the sample and of its `looks`; or, without `keep`, the sample as `Answered`."""
    world, parameters = join(shared, own)
    measurement = sense(world, last.world.motion, now)
    control, outcome = cycle(parameters, last.control, measurement, now.request)
    state = act(world, last.world, outcome.command, measurement.wheel_speeds, now.surroundings)
    flying = Flying(move(world, state, now.until), control)
    if keep is None:
        return flying, Answered(state, outcome)

    record = record_of(state, outcome, now.request)
    kept = [keep(record._replace(measurement=measurement, surroundings=now.surroundings))]
    for look in now.looks:
        state = move(world, state, look.time)
        kept.append(keep(record_of(state, outcome, look.request)))
    return flying, tuple(kept) if now.looks else kept[0]


def _first(rows: Any) -> Any:
    return tree_map(lambda array: array[0], rows)


class Rollout:
    """`keep` chooses from each `Record` what `fly` returns. It is compiled in, so it is a module's own function.

    A `rough` plant is faster and less exact. A `differentiable` rollout has one, and gives `gradient`. Where the
    scenarios need the stages of pointing, they are added to the system.
    """

    def __init__(
        self,
        system: ControlSystem,
        scenarios: Sequence[Scenario],
        keep: Keep = everything,
        rough: bool = False,
        differentiable: bool = False,
    ) -> None:
        self.script, batch = Script(scenarios, rough or differentiable), len(scenarios)
        if self.script.outer_loop:
            alike = all((s.satellite, s.period) == (scenarios[0].satellite, scenarios[0].period) for s in scenarios)
            system = system.pointing([pointing_parameters(each) for each in (scenarios[:1] if alike else scenarios)])
        self._cycle, self._keep, self._differentiable = system.cycle, keep, differentiable
        state = Flying(self.script.start, system.start(batch))
        self._trees = *split((self.script.world, system.parameters), batch), state
        self._loop: Any = None
        self._follower: Loop | None = None

    def _compile(self, keep: Keep | None, conditions: Conditions) -> None:
        given = fly_period, (self._cycle, keep), *self._trees, _first(conditions)
        self._loop = Differentiable(*given) if self._differentiable else Loop(*given)

    def run(self, conditions: Conditions) -> Any:
        """As `fly`, under conditions that the caller drew from `script`, and may have changed."""
        if self._loop is None:
            self._compile(self._keep, conditions)
        return self._loop.run(conditions)

    def run_through(self, conditions: Conditions, looks: Look) -> Any:
        """In place of `run`, for all of a flight: what is kept at any rising instants of these periods.

        The arrays of `looks` are (instants, 1 or batch, ...), and the scenarios share their period. The plant is flown
        again through the instants. For up to four a period, `Conditions.looks` are faster.
        """
        if self._loop is None:
            self._compile(None, conditions)
        loop, count = self._loop, len(conditions.until)
        samples = np.empty((count, loop.batch, loop.output_layout.size))
        loop.bind(loop.input_layout.pack(conditions, count, loop.batch), samples)()
        places = np.searchsorted(conditions.until[:, 0, 0], looks.time[:, 0, 0], "right")
        instants = Instant(looks, samples[places], np.diff(places, prepend=-1)[:, None, None] > 0)
        if self._follower is None:
            constants = split(self.script.world, loop.batch)
            fixed = self._keep, loop.output_layout
            self._follower = Loop(follow, fixed, *constants, self.script.start, _first(instants))
        return self._follower.run(instants)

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
