"""What is known of a flight at one instant: at a sample, or between two.

An instant between the samples follows a copy of the world, so that asking for it does not change the flight.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, choose, dot, join
from neurosat_ros.compiler.layout import Layout
from neurosat_ros.control.contract import Command, Measurement, Request, Status, readable
from neurosat_ros.control.cycle import Outcome
from neurosat_ros.physics.quaternions import inverse, product, to_body, turned, unit
from neurosat_ros.physics.state import State
from neurosat_ros.physics.surroundings import Surroundings
from neurosat_ros.simulation.world import Look, WorldState, move


class Record(NamedTuple):
    """Between two samples, all that the cycle gives is as of the earlier one."""

    truth: State
    request: Request  # with the roll that the cycle chose, where that is free
    command: Command
    status: Status
    attitude: Array | None  # (4,) as estimated; see `Estimate`
    measurement: Measurement | None = None  # at a sample
    surroundings: Surroundings | None = None  # likewise


Keep = Callable[[Record], Any]


class Answered(NamedTuple):
    """A sample, from which the plant can be followed to the next."""

    world: WorldState
    outcome: Outcome


def _with_chosen_roll(request: Request, outcome: Outcome, age: Array) -> Request:
    """The pointed axis stays exactly as it is asked. Only the roll about it is the cycle's, of `age` seconds ago."""
    if outcome.target is None or outcome.target_rate is None or request.attitude is None or request.free_axis is None:
        return request
    axis = request.free_axis
    turn = product(inverse(request.attitude), turned(outcome.target, outcome.target_rate * age))
    roll = unit(np.concatenate([axis * dot(axis, turn[..., :3])[..., None], turn[..., 3:]], axis=-1))
    rolling = axis * dot(axis, outcome.target_rate - request.rate)[..., None]
    chosen = readable(roll)
    return request._replace(
        attitude=np.where(chosen, product(request.attitude, roll), request.attitude),
        rate=np.where(chosen, to_body(roll, request.rate) + rolling, request.rate),
    )


def record_of(state: WorldState, outcome: Outcome, request: Request) -> Record:
    """`outcome` is that of the last sample."""
    age = (state.motion.time - state.motion.sent_at) * 1e-9
    request = _with_chosen_roll(request, outcome, age)
    return Record(state.motion.state, request, outcome.command, outcome.status, outcome.attitude)


class Instant(NamedTuple):
    look: Look
    sample: Array  # the last `Answered`, as one row of numbers
    first: Array  # (1,) a flag: no earlier instant follows that sample


def follow(keep: Keep, layout: Layout, shared: Any, own: Any, last: WorldState, now: Instant) -> tuple[WorldState, Any]:
    """A step of a loop that flies the plant alone, through any instants. `layout` is that of a sample's row."""
    sample: Answered = layout.values(now.sample)
    state = move(join(shared, own), choose(now.first, sample.world, last), now.look.time)
    return state, keep(record_of(state, sample.outcome, now.look.request))
