"""The world for a controller that is elsewhere: a sample, a command, and one period later the next sample."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neurosat_ros.arrays import Array, Each, Floats, join, leaves, split, tree_map, when
from neurosat_ros.compiler.loop import Loop
from neurosat_ros.control.contract import Command, Measurement
from neurosat_ros.physics.plant import Motion, follow_speeds
from neurosat_ros.physics.signals import Nanos
from neurosat_ros.physics.state import State, require_finite
from neurosat_ros.physics.surroundings import Surroundings
from neurosat_ros.physics.vehicle import NO_LAG
from neurosat_ros.simulation.rows import Timing
from neurosat_ros.simulation.world import Conditions, Script, World, WorldState, act, move, sense
from neurosat_ros.spec.scenario import Scenario

_BLOCK = 256  # samples whose noise and setpoints are drawn at once
_UNLIMITED = 1e9  # N m or rad/s, of a real wheel, whose own limits show in its speed


class RateSample(NamedTuple):
    setpoint: Floats  # (batch, 3) rad/s
    rate: Floats  # (batch, 3) rad/s, as measured
    wheel_speeds: Floats  # (batch, wheels) rad/s, as measured


class _Given(NamedTuple):
    next: Conditions  # of the next sample
    answer: Command  # to this one
    real_speeds: Array  # (wheels,) rad/s at the next sample; NaN for a wheel that is simulated
    answered: Array  # (1,) a flag; without it the world stands still, and is only measured


class _Waiting(NamedTuple):
    """The world at a sample."""

    world: WorldState
    measured: Array  # the wheels' speeds
    surroundings: Surroundings | None
    answered: WorldState  # at the sample before, for the output rows since


def _period(shared: Any, own: Any, last: _Waiting, given: _Given) -> tuple[_Waiting, Measurement]:
    world = join(shared, own)

    def fly(waiting: _Waiting) -> _Waiting:
        answered = act(world, waiting.world, given.answer, waiting.measured, waiting.surroundings)
        answered = answered._replace(motion=follow_speeds(answered.motion, given.real_speeds))
        return waiting._replace(world=move(world, answered, answered.motion.time + world.period), answered=answered)

    waiting = when(given.answered, fly, last)
    measurement = sense(world, waiting.world.motion, given.next)
    return waiting._replace(measured=measurement.wheel_speeds, surroundings=given.next.surroundings), measurement


def _row(shared: Any, own: Any, state: WorldState, time: Array) -> tuple[WorldState, State]:
    state = move(join(shared, own), state, time)
    return state, state.motion.state


def _with_servos(world: World) -> World:
    """With a flag for each wheel that says whether it follows a speed, as `adopt` may yet set one."""
    craft = world.plant.craft.tree  # type: ignore[attr-defined]
    if craft.vehicle.servo is None:
        craft = craft._replace(vehicle=craft.vehicle._replace(servo=np.zeros_like(craft.vehicle.rotor, bool)))
    return world._replace(plant=world.plant._replace(craft=Each(craft)))  # type: ignore[arg-type]


class Simulator:
    """The scenarios share their number of wheels and their timing. `plant.state` is the true state.

    Where they need the outer loop, or it is asked for, `request` and `measurement` hold the rest of each sample.
    """

    def __init__(self, scenarios: Sequence[Scenario], outer_loop: bool = False) -> None:
        self._script, self._timing = Script(scenarios, outer_loop=outer_loop), Timing(scenarios[0])
        self.index, self.period, self.last_index = 0, self._timing.period, self._timing.last_index
        self._block, self._next_block = self._script.draw(_BLOCK), self._script.draw(_BLOCK)
        world, start = _with_servos(self._script.world), self._script.start
        constants, first = split(world, len(scenarios)), tree_map(lambda block: block[0], self._block)
        idle = np.zeros_like(start.motion.state.wheel_speeds)
        coils, thrusters = (each and np.zeros(each.tree.shape[::2]) for each in (world.dipoles, world.thrust))
        given = _Given(first, Command(idle, coils, thrusters), idle + np.nan, np.zeros((len(scenarios), 1), bool))
        self._loop = Loop(_period, (), *constants, _Waiting(start, idle, first.surroundings, start), given)
        self._rows = Loop(_row, (), *constants, start, first.until) if self._timing.row_period % self.period else None
        self.plant: Motion = self._loop.state.world.motion
        self.measurement: Measurement = self._loop.outputs
        self._real = np.zeros(idle.shape[-1], bool)
        self._advance()

    @property
    def time(self) -> int:
        """Of the present sample, ns."""
        return self.index * self.period

    @property
    def request(self) -> Any:
        return tree_map(lambda block: block[self.index % _BLOCK], self._block.request)

    @property
    def next_setpoint(self) -> Floats:
        place = (self.index + 1) % _BLOCK
        return np.asarray((self._block if place else self._next_block).request.rate[place])

    def unload(self, coils: ArrayLike, thrusters: ArrayLike) -> None:
        """Shares of each one's limit, from this sample on. Those that are not given for each are zero."""
        answer = self._loop.inputs.answer
        for view, shares in ((answer.coils, coils), (answer.thrusters, thrusters)):
            if view is not None:
                view[:] = np.clip(np.nan_to_num(shares), -1, 1) if np.shape(shares)[-1:] == view.shape[-1:] else 0

    def _advance(self) -> None:
        """To the sample `index`."""
        place = self.index % _BLOCK
        if self.index and not place:
            self._block, self._next_block = self._next_block, self._script.draw(_BLOCK)
        if not place:
            self._copies = list(zip(leaves(self._loop.inputs.next), leaves(self._block), strict=True))
        for view, block in self._copies:
            view[:] = block[place]
        self._loop.advance()
        measured = self.measurement
        self.sample = RateSample(self._block.request.rate[place], measured.rate.copy(), measured.wheel_speeds.copy())

    def adopt(self, real: NDArray[np.bool_], speeds: Floats) -> None:
        """Before the first step: these wheels are real ones, now at these speeds, and are simulated no more."""
        self._real = real
        for loop in filter(None, (self._loop, self._rows)):
            plant = loop.own.plant
            vehicle = plant.craft.vehicle
            for ideal in (vehicle.coulomb, vehicle.breakaway, vehicle.viscous, *plant.delays):
                ideal[:, real] = 0
            vehicle.servo[:, real] = True
            vehicle.gain[:, real] = 1
            vehicle.lag[:, real] = NO_LAG
            vehicle.max_torque[:, real] = vehicle.max_speed[:, real] = _UNLIMITED
        self.plant.state.wheel_speeds[:, real] = speeds[real]
        self._advance()

    def step(self, torque: Floats, real_speeds: Floats | None = None) -> tuple[Nanos, State]:
        """Answer the present sample, and go to the next.

        `real_speeds` are those of adopted wheels at the next sample. Returns the output rows that fall from
        this sample up to the next: times, and true states (batch, rows, ...).
        """
        given, (times, rows) = self._loop.inputs, self._timing.instants(self.index, 1)
        given.answer.torque[:] = torque
        given.answered[:] = True
        if real_speeds is not None:
            given.real_speeds[:] = np.where(self._real, real_speeds, np.nan)
        self.index += 1
        self._advance()
        require_finite(self.plant.state, self.time / 1e9)
        return times[rows], self._states_at(times[rows])

    def _states_at(self, times: Nanos) -> State:
        """In the period that has just been flown."""
        answered = self._loop.state.answered
        if self._rows is None:
            return tree_map(lambda array: array[:, None, :][:, : len(times)].copy(), answered.motion.state)
        tree_map(np.copyto, self._rows.state, answered)
        return tree_map(lambda array: array.swapaxes(0, 1), self._rows.run(times[:, None, None]))
