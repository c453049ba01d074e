"""The world for a controller that is elsewhere: a sample, a command, and one period later the next sample."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neurosat_ros.arrays import Array, Each, Floats, choose, join, split, tree_map
from neurosat_ros.compiler.loop import Loop
from neurosat_ros.control.contract import Measurement
from neurosat_ros.physics.plant import Motion, send
from neurosat_ros.physics.signals import Nanos
from neurosat_ros.physics.state import State, require_finite
from neurosat_ros.physics.surroundings import Surroundings
from neurosat_ros.simulation.rows import Timing
from neurosat_ros.simulation.world import Conditions, Script, drive, move, outside_load, sense
from neurosat_ros.spec.scenario import Scenario

_BLOCK = 256  # samples whose noise and setpoints are drawn at once


class Sample(NamedTuple):
    setpoint: Floats  # (batch, 3) rad/s
    rate: Floats  # (batch, 3) rad/s, as measured
    wheel_speeds: Floats  # (batch, wheels) rad/s, as measured


class _Given(NamedTuple):
    next: Conditions  # of the next sample, but `until` and `sampled` are of this stretch
    surroundings: Surroundings | None  # of this period
    coils: Array | None  # shares
    thrusters: Array | None
    torque: Array
    measured: Array  # the wheels' speeds at this sample
    real_speeds: Array  # NaN for a wheel that is simulated


def _step(shared: Any, own: Any, last: tuple[Motion, Any, Any], given: _Given) -> Any:
    world = join(shared, own)
    driver, command = drive(world, last[1], given.torque, given.measured)
    command = np.where(np.isnan(given.real_speeds), command, given.real_speeds)
    load = outside_load(world, last[0], given.surroundings, given.coils, given.thrusters)
    motion, driver, load = choose(given.next.sampled, (send(last[0], command), driver, load), last)
    motion = move(world, motion, given.next.until, load)
    return (motion, driver, load), sense(world, motion, given.next)


class Simulator:
    """The scenarios share their number of wheels and their timing. `plant.state` is the true state.

    Where they need the outer loop, or it is asked for, `request` and `measurement` hold the rest of each sample.
    """

    def __init__(self, scenarios: Sequence[Scenario], outer_loop: bool = False) -> None:
        self._script, self._timing = Script(scenarios, outer_loop=outer_loop), Timing(scenarios[0])
        self.index, self.period, self.last_index = 0, self._timing.period, self._timing.last_index
        self._block, motion, world = self._script.draw(_BLOCK), self._script.motion, self._script.world
        self._next_block = self._script.draw(_BLOCK)
        craft = world.plant.craft.tree  # type: ignore[attr-defined]
        if craft.vehicle.servo is None:  # `adopt` may yet need one
            craft = craft._replace(vehicle=craft.vehicle._replace(servo=motion.effects.motors > 0))
        world = world._replace(plant=world.plant._replace(craft=Each(craft)))  # type: ignore[arg-type]
        first = tree_map(lambda block: block[0], self._block)._replace(sampled=motion.time > 0)
        coils, thrusters = (each and np.zeros(each.tree.shape[::2]) for each in (world.dipoles, world.thrust))
        given = _Given(
            first,
            first.surroundings,
            coils,
            thrusters,
            motion.effects.motors,
            motion.effects.motors,
            motion.effects.motors + np.nan,
        )
        state = motion, self._script.driver, self._script.load
        self._loop = Loop(_step, (), *split(world, len(scenarios)), state, given)
        self.plant: Motion = self._loop.state[0]
        self._real = np.zeros(motion.effects.motors.shape[-1], bool)
        self._advance([0])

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
        for view, shares in ((self._loop.inputs.coils, coils), (self._loop.inputs.thrusters, thrusters)):
            if view is not None:
                view[:] = np.clip(np.nan_to_num(shares), -1, 1) if np.shape(shares)[-1:] == view.shape[-1:] else 0

    def _advance(self, stops: Sequence[int]) -> list[State]:
        """The states on the way. The last stop is the sample `index`."""
        given, place, states = self._loop.inputs, self.index % _BLOCK, []
        if self.index and not place:
            self._block, self._next_block = self._next_block, self._script.draw(_BLOCK)
        if given.surroundings:
            tree_map(np.copyto, given.surroundings, given.next.surroundings)
        given.next.rate_error[:], given.next.speed_error[:] = (
            self._block.rate_error[place],
            self._block.speed_error[place],
        )
        if given.surroundings or self._script.outer_loop:
            tree_map(lambda view, block: np.copyto(view, block[place]), given.next[5:], self._block[5:])
        for stop in stops:
            states.append(self.plant.state.copy())
            given.next.until[:] = stop
            self._loop.advance()
            given.next.sampled[:] = False
        self.measurement: Measurement = self._loop.outputs
        rate, given.measured[:] = self.measurement[:2]
        self.sample = Sample(self._block.request.rate[place], rate.copy(), given.measured.copy())
        return states

    def adopt(self, real: NDArray[np.bool_], speeds: Floats) -> None:
        """Before the first step: these wheels are real ones, now at these speeds, and are simulated no more."""
        craft, self._real = self._loop.own.plant.craft, real
        vehicle = craft.vehicle
        for ideal in (vehicle.coulomb, vehicle.breakaway, vehicle.viscous, *self._loop.own.plant.delays):
            ideal[:, real] = 0
        vehicle.servo[:, real], vehicle.gain[:, real], vehicle.lag[:, real] = True, 1, 1e-18
        vehicle.max_torque[:, real] = vehicle.max_speed[:, real] = 1e9
        self.plant.state.wheel_speeds[:, real] = speeds[real]
        self._advance([0])

    def step(self, torque: Floats, real_speeds: Floats | None = None) -> tuple[Nanos, State]:
        """Answer the present sample, and go to the next.

        `real_speeds` are those of adopted wheels at the next sample. Returns the output rows that fall from
        this sample up to the next: times, and true states (batch, rows, ...).
        """
        given, (times, rows) = self._loop.inputs, self._timing.instants(self.index, 1)
        given.torque[:], given.next.sampled[:] = torque, True
        if real_speeds is not None:
            given.real_speeds[:] = np.where(self._real, real_speeds, np.nan)
        self.index += 1
        states = self._advance([*times[1:], self.time])
        require_finite(self.plant.state, self.time / 1e9)
        return times[rows], tree_map(lambda *each: np.array(each)[rows].swapaxes(0, 1), *states)
