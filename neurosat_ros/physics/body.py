"""The equations of motion of a rigid body with balanced wheels.

With I the locked inertia, and g, J, W and T a wheel's axis, inertia, speed and net torque:

    (I - sum J g g') dw/dt = external - w x (I w + sum J W g) - sum T g
    dW/dt = T / J - g . dw/dt        dq/dt = q (w, 0) / 2        dv/dt = R(q) F / m

On a bearing, `external` includes its torque. A table takes up all torque but that about its axis.
"""

from collections.abc import Callable

import numpy as np

from neurosat_ros.arrays import Array, Tree, cross, dot, times, tree_map
from neurosat_ros.physics.effects.bearing import pivot_torque
from neurosat_ros.physics.quaternions import to_inertial
from neurosat_ros.physics.state import State
from neurosat_ros.physics.vehicle import Vehicle


def momentum(vehicle: Vehicle, state: State) -> Array:
    """Of body and wheels together, in the body frame."""
    return times(vehicle.inertia, state.rate) + times(vehicle.axes, vehicle.rotor * state.wheel_speeds)


def state_slope(vehicle: Vehicle, state: State, torque: Array, external: Array, push: Array) -> State:
    """The derivative of a state. The wheels' `torque` lacks only viscous friction; `push` is force over mass."""
    rate, vector, scalar = state.rate, state.attitude[..., :3], state.attitude[..., 3:]
    net = torque - vehicle.viscous * state.wheel_speeds
    if vehicle.pivot is not None:
        external = external + pivot_torque(vehicle.pivot, state.attitude, rate)
    load = external - times(vehicle.axes, net) - cross(rate, momentum(vehicle, state))
    acceleration = times(vehicle.free_inverse, load)
    turn = [0.5 * (scalar * rate + cross(vector, rate)), -0.5 * dot(vector, rate)[..., None]]
    return State(
        attitude=np.concatenate(turn, axis=-1),
        rate=acceleration,
        wheel_speeds=net * (1 / vehicle.rotor) - times(vehicle.axes.swapaxes(-1, -2), acceleration),
        position=state.velocity,
        velocity=None if state.velocity is None else to_inertial(state.attitude, push),
    )


def runge_kutta(slope: Callable[[Tree], Tree], state: Tree, step: Array) -> Tree:
    """One step of the classical fourth-order method, for any tree of arrays."""

    def ahead(span: Array, change: Tree) -> Tree:
        return tree_map(lambda value, rate: value + span * rate, state, change)

    first = slope(state)
    second = slope(ahead(step / 2, first))
    third = slope(ahead(step / 2, second))
    fourth = slope(ahead(step, third))
    return ahead(step / 6, tree_map(lambda a, b, c, d: a + 2 * b + 2 * c + d, first, second, third, fourth))
