"""A batch of episodes in flight: a period as one compiled function, from a state and an action to the next state.

reward = -log(1 + |e|^2 / SMALL^2) - CHATTER mean((action - last action)^2),   e the true rate error in reaches
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats, clip, dot, join, split, tree_map
from neurosat_ros.compiler.function import CompiledFunction, as_rows
from neurosat_ros.control.contract import Command
from neurosat_ros.control.policies.observation import Units, observe
from neurosat_ros.errors import UserError
from neurosat_ros.learning.environment.task import Task
from neurosat_ros.physics.plant import Motion
from neurosat_ros.simulation.rows import Timing
from neurosat_ros.simulation.world import Conditions, Script, World, WorldState, act, move, sense
from neurosat_ros.spec.scenario import Scenario

SMALL = 0.1  # reaches; below it the reward is quadratic, and above it logarithmic, so a slew does not drown the rest
CHATTER = 0.1  # the cost of a change of full torque on every wheel
BLOCK = 512  # periods whose noise and setpoints are drawn at once


class State(NamedTuple):
    world: WorldState
    measured_speeds: Array
    last_action: Array


class Info(NamedTuple):
    """All in rad/s. A reading is NaN in a dropout."""

    setpoint: Array
    rate: Array
    wheel_speeds: Array
    true_rate: Array


def _sample(world: World, units: Units, motion: Motion, now: Conditions, last_action: Array) -> tuple[Array, Info]:
    measurement = sense(world, motion, now)
    info = Info(now.request.rate, measurement.rate, measurement.wheel_speeds, motion.state.rate)
    return observe(units, info.setpoint, measurement, last_action), info


def _period(shared: Any, own: Any, variables: tuple[State, Array], given: Conditions) -> tuple[Any, ...]:
    """`given` has the end and the surroundings of this period, and the setpoint and the errors of the next sample."""
    world, units = join(shared, own)
    last, action = variables
    action = clip(action, -1.0, 1.0)
    answered = act(world, last.world, Command(action * units.max_torque), last.measured_speeds, given.surroundings)
    moved = move(world, answered, given.until)
    observation, info = _sample(world, units, moved.motion, given, action)
    error = (info.setpoint - info.true_rate) * (1 / (SMALL * units.reach))
    change = action - last.last_action
    reward = -np.log(1 + dot(error, error)) - CHATTER / action.shape[-1] * dot(change, change)
    return State(moved, info.wheel_speeds, action), observation, reward[..., None], info


class Flights:
    """Episodes that begin and end together. Only `differentiable` ones have the rough plant; see `start_plant`.

    `period(state, action, flights.next_given())` gives the next state, the observation, the reward and the `Info`.
    """

    def __init__(self, task: Task, scenarios: Sequence[Scenario], differentiable: bool = False) -> None:
        size = len(scenarios)
        self.steps = Timing(scenarios[0]).last_index
        self.steps = self.steps_left = min(self.steps, task.max_steps or self.steps)
        script = Script(scenarios, rough=differentiable)
        constants = split((script.world, task.units), size)
        start = script.draw(1)
        first = tree_map(lambda array: array[0], start)
        idle = np.zeros((size, task.wheels))
        world, units = join(*constants)
        self.first_observation, self.first_info = _sample(world, units, script.start.motion, first, idle)
        state = State(script.start, self.first_info.wheel_speeds, idle)
        self.first_state = as_rows(state, size)
        self.period = CompiledFunction(_period, (), *constants, (state, idle), first, differentiable)
        self._script = script
        self._block = start
        self._given = self._draw_block()

    def _draw_block(self) -> list[Floats]:
        """What is given in each of the next periods, the last first."""
        count = max(1, min(BLOCK, self.steps_left))
        last, block = self._block, self._script.draw(count)
        self._block = block
        until, surroundings = tree_map(
            lambda before, now: np.concatenate([before[-1:], now[:-1]]),
            (last.until, last.surroundings),
            (block.until, block.surroundings),
        )
        rows = as_rows(block._replace(until=until, surroundings=surroundings), count, len(self.first_state))
        return list(rows[::-1])

    def next_given(self) -> Floats:
        if not self.steps_left:
            raise UserError("the episode has ended; call reset() to begin another")
        self._given = self._given or self._draw_block()
        self.steps_left -= 1
        return self._given.pop()
