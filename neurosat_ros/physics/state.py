"""The true state of a satellite, as arrays with any leading axes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats, leaves, stack_trees, tree_map
from neurosat_ros.errors import UserError
from neurosat_ros.spec.scenario import Scenario


class State(NamedTuple):
    attitude: Array  # (4,) x, y, z, w; body to inertial
    rate: Array  # (3,) rad/s, of the hub, in the body frame
    wheel_speeds: Array  # (wheels,) rad/s, relative to the body
    position: Array | None = None  # (3,) m, inertial; how far thrusters have moved it, if it has any
    velocity: Array | None = None  # (3,) m/s; likewise
    deflections: Array | None = None  # (modes,) sqrt(kg) m, if it has any

    def at(self, index: Any) -> "State":
        """Part of a batch or of a flight: every array indexed alike."""
        return tree_map(lambda array: array[index], self)

    def copy(self) -> "State":
        return tree_map(np.copy, self)


def initial_state(scenarios: Sequence[Scenario]) -> State:
    def of(scenario: Scenario) -> State:
        start, satellite = scenario.initial, scenario.truth
        free = satellite.free_axes
        origin = np.zeros(3) if satellite.thrusters else None
        return State(
            attitude=np.array(start.quaternion),
            rate=free @ free.T @ start.rate,
            wheel_speeds=np.array(start.wheel_speeds or [0.0] * len(satellite.wheels), float),
            position=origin,
            velocity=origin,
        )

    return stack_trees([of(scenario) for scenario in scenarios])


def require_finite(states: State, times: Floats | float) -> None:
    """`times`, s, go with the first axis of the states. A flight that is lost stays so, and its last state tells."""
    if np.isfinite(states.rate[-1] if np.ndim(times) else states.rate).all():
        return
    finite = np.isfinite(np.concatenate(leaves(states), axis=-1)).all(axis=-1)
    time = np.broadcast_to(times, finite.shape)[finite.argmin()]
    raise UserError(
        f"by {time:g} s the satellite moves too fast to simulate; "
        "check the units of its inertia, torques, friction and speeds"
    )
