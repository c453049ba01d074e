"""The one closed loop: a control system joined to the world, compiled, for any batch of scenarios."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from neurosat_ros.arrays import Array, join, split, tree_map, when
from neurosat_ros.compiler.gradient import Differentiable
from neurosat_ros.compiler.loop import Loop
from neurosat_ros.control.actuation.speed_command import Speeds
from neurosat_ros.control.contract import Command, Measurement, Request, Status
from neurosat_ros.control.cycle import Cycle, CycleState
from neurosat_ros.control.pointing import PointingParameters
from neurosat_ros.control.system import ControlSystem
from neurosat_ros.physics.plant import Motion, send
from neurosat_ros.physics.state import State
from neurosat_ros.physics.surroundings import Surroundings
from neurosat_ros.simulation.world import Conditions, Script, drive, move, outside_load, sense
from neurosat_ros.spec.scenario import Scenario


class Record(NamedTuple):
    """Of one instant. Between two samples, all that the cycle gives is as of the earlier one."""

    truth: State
    measurement: Measurement
    request: Request
    command: Command
    status: Status
    attitude: Array | None  # (4,) as estimated; see `Estimate`
    surroundings: Surroundings | None


class Flying(NamedTuple):
    motion: Motion
    driver: Speeds | None
    control: CycleState
    load: Array | None  # (6,) see `outside_load`


def everything(record: Record) -> Record:
    return record


def pointing_parameters(scenario: Scenario) -> PointingParameters:
    return PointingParameters.of(scenario.satellite, scenario.period, *scenario.unloaders)


def fly_period(cycle: Cycle, keep: Any, shared: Any, own: Any, last: Flying, now: Conditions) -> tuple[Flying, Any]:
    world, parameters = join(shared, own)
    measurement = sense(world, last.motion, now)

    def control(flying: Flying) -> Flying:
        state, outcome = cycle(parameters, flying.control, measurement, now.request)
        command = outcome.command
        driver, sent = drive(world, flying.driver, command.torque, measurement.wheel_speeds)
        load = outside_load(world, flying.motion, now.surroundings, command.coils, command.thrusters)
        return Flying(send(flying.motion, sent), driver, state, flying.load if load is None else load)

    flying = control(last) if now.sampled is None else when(now.sampled, control, last)
    outcome = flying.control.last
    record = Record(
        truth=last.motion.state,
        measurement=measurement,
        request=now.request,
        command=outcome.command,
        status=outcome.status,
        attitude=outcome.attitude,
        surroundings=now.surroundings,
    )
    return flying._replace(motion=move(world, flying.motion, now.until, flying.load)), keep(record)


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
        state = Flying(self.script.motion, self.script.driver, system.start(batch), self.script.load)
        self._trees = *split((self.script.world, system.parameters), batch), state
        self._loop: Any = None

    def run(self, conditions: Conditions) -> Any:
        """As `fly`, under conditions that the caller drew from `script`, and may have changed."""
        if self._loop is None:
            given = fly_period, self._fixed, *self._trees, tree_map(lambda array: array[0], conditions)
            self._loop = Differentiable(*given) if self._differentiable else Loop(*given)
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
        """The cycle's shared ones: views, once it has flown, which may be written to between two stretches."""
        return self._loop.shared[1] if self._loop else self._trees[0][1]

    def gradient(self, slopes: Any) -> Any:
        """From a cost's slopes by what the last stretch returned, to its slopes by `parameters`, for each member."""
        return self._loop.gradient(slopes)[1]
