"""The one closed loop: a pilot joined to the world, compiled, for any batch of scenarios."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from neurosat_ros.arrays import Array, choose, join, split, tree_map
from neurosat_ros.compiler.gradient import Differentiable
from neurosat_ros.compiler.loop import Loop
from neurosat_ros.control.actuation.speed_command import Speeds
from neurosat_ros.control.contract import Measurement, Pilot
from neurosat_ros.control.outer_loop import Demand, OuterParameters
from neurosat_ros.control.pointing import Pointed, pointing
from neurosat_ros.physics.plant import Motion, send
from neurosat_ros.physics.state import State
from neurosat_ros.simulation.world import Conditions, Script, drive, move, outside_load, sense
from neurosat_ros.spec.scenario import Scenario


class Record(NamedTuple):
    """Of one sample."""

    truth: State
    measurement: Measurement
    torque: Array  # (wheels,) N m
    status: Any  # the pilot's
    reference: Any  # as in `Conditions`
    demand: Demand | None  # the outer loop's, if there is one


class Flying(NamedTuple):
    motion: Motion
    driver: Speeds | None
    pilot: Any
    load: Array | None  # (6,) see `outside_load`


def everything(record: Record) -> Record:
    return record


def outer_parameters(scenario: Scenario) -> OuterParameters:
    return OuterParameters.of(scenario.satellite, scenario.period, *scenario.unloaders)


def fly_period(step: Any, keep: Any, shared: Any, own: Any, last: Flying, now: Conditions) -> tuple[Flying, Any]:
    world, parameters = join(shared, own)
    measurement = sense(world, last.motion, now)
    pilot, torque, status = step(parameters, last.pilot, measurement, now.reference)
    driver, command = drive(world, last.driver, torque, measurement.wheel_speeds)
    status, demand = status if isinstance(status, Pointed) else (status, None)
    shares = (demand.coils, demand.thrusters) if demand else (None, None)
    load = outside_load(world, last.motion, now.surroundings, *shares)
    flying = Flying(send(last.motion, command), driver, pilot, last.load if load is None else load)
    if now.sampled is not None:
        flying = choose(now.sampled, flying, last)
    flying = flying._replace(motion=move(world, flying.motion, now.until, flying.load))
    return flying, keep(Record(last.motion.state, measurement, torque, status, now.reference, demand))


class Rollout:
    """`keep` chooses from each `Record` what `fly` returns. It is compiled in, so it is a module's own function.

    A `rough` plant is faster and less exact. A `differentiable` rollout has one, and gives `gradient`. Where the
    scenarios need the outer loop, it is put around the pilot, and `parameters` and `state` are the pointing cycle's.
    """

    def __init__(
        self,
        pilot: Pilot,
        scenarios: Sequence[Scenario],
        keep: Callable[[Record], Any] = everything,
        rough: bool = False,
        differentiable: bool = False,
    ) -> None:
        self.script, batch = Script(scenarios, rough or differentiable), len(scenarios)
        if self.script.outer_loop and not getattr(pilot.step, "points", False):
            alike = all((s.satellite, s.period) == (scenarios[0].satellite, scenarios[0].period) for s in scenarios)
            pilot = pointing(pilot, *map(outer_parameters, scenarios[:1] if alike else scenarios))
        self._fixed, self._differentiable = (pilot.step, keep), differentiable
        state = Flying(self.script.motion, self.script.driver, pilot.start(batch), self.script.load)
        self._trees = *split((self.script.world, pilot.parameters), batch), state
        self._loop: Any = None

    def run(self, conditions: Conditions) -> Any:
        """As `fly`, under conditions that the caller drew from `script`, and may have changed."""
        if self._loop is None:
            given = fly_period, self._fixed, *self._trees, tree_map(lambda array: array[0], conditions)
            self._loop = Differentiable(*given) if self._differentiable else Loop(*given, traced=None)
        return self._loop.run(conditions)

    def fly(self, samples: int) -> Any:
        """The next so many samples, as arrays whose axes are (samples, batch, ...). Flags come as 0 or 1."""
        return self.run(self.script.draw(samples))

    @property
    def state(self) -> Flying:
        """Views, once it has flown."""
        return self._loop.state if self._loop else self._trees[2]

    @property
    def parameters(self) -> Any:
        """The pilot's shared ones: views, once it has flown, which may be written to between two stretches."""
        return self._loop.shared[1] if self._loop else self._trees[0][1]

    def gradient(self, slopes: Any) -> Any:
        """From a cost's slopes by what the last stretch returned, to its slopes by `parameters`, for each member."""
        return self._loop.gradient(slopes)[1]
