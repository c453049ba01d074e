"""The equations of motion of a rigid body with balanced wheels.

With I the locked inertia, and g, J, W and T a wheel's axis, inertia, speed and net torque:

    (I - sum J g g') dw/dt = external - w x (I w + sum J W g) - sum T g
    dW/dt = T / J - g . dw/dt        dq/dt = q (w, 0) / 2        dv/dt = R(q) F / m

On a bearing, `external` includes its torque. A table takes up all torque but that about its axis. Of a satellite with
modes, these are the equations of the mean motion: see `effects.modes`.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Tree, cross, dot, times, tree_map
from neurosat_ros.physics.effects.bearing import pivot_torque
from neurosat_ros.physics.quaternions import to_inertial
from neurosat_ros.physics.state import State
from neurosat_ros.physics.vehicle import Vehicle


class Forcing(NamedTuple):
    wheels: Array  # (wheels,) N m; it lacks only viscous friction
    external: Array  # (3,) N m
    push: Array  # (3,) force over mass
    wobble: Array = 0.0  # (3,) rad/s by which the hub turns faster than the mean motion


def momentum(vehicle: Vehicle, state: State) -> Array:
    """Of body and wheels together, in the body frame."""
    return times(vehicle.inertia, state.rate) + times(vehicle.axes, vehicle.rotor * state.wheel_speeds)


def rotor_torques(vehicle: Vehicle, state: State, forcing: Forcing) -> Array:
    return forcing.wheels - vehicle.viscous * state.wheel_speeds


def body_torque(vehicle: Vehicle, state: State, forcing: Forcing) -> Array:
    """The right side of the first equation."""
    rate, external = state.rate + forcing.wobble, forcing.external
    if vehicle.pivot is not None:
        external = external + pivot_torque(vehicle.pivot, state.attitude, rate)
    reaction = times(vehicle.axes, rotor_torques(vehicle, state, forcing))
    return external - reaction - cross(rate, momentum(vehicle, state))


def state_slope(vehicle: Vehicle, state: State, forcing: Forcing) -> State:
    acceleration = times(vehicle.free_inverse, body_torque(vehicle, state, forcing))
    spin_up = rotor_torques(vehicle, state, forcing) * (1 / vehicle.rotor)
    half_rate, vector, scalar = 0.5 * (state.rate + forcing.wobble), state.attitude[..., :3], state.attitude[..., 3:]
    turn = [scalar * half_rate + cross(vector, half_rate), -dot(vector, half_rate)[..., None]]
    return State(
        attitude=np.concatenate(turn, axis=-1),
        rate=acceleration,
        wheel_speeds=spin_up - times(vehicle.axes.swapaxes(-1, -2), acceleration),
        position=state.velocity,
        velocity=None if state.velocity is None else to_inertial(state.attitude, forcing.push),
    )


def ahead(state: Tree, span: Array, slope: Tree) -> Tree:
    """Euler's step."""
    return tree_map(lambda value, change: value + span * change, state, slope)


def runge_kutta(slope: Callable[[Tree, float], Tree], state: Tree, step: Array) -> Tree:
    """One step of the classical fourth-order method. `slope` is also told what share of the step has passed."""
    first = slope(state, 0.0)
    second = slope(ahead(state, step / 2, first), 0.5)
    third = slope(ahead(state, step / 2, second), 0.5)
    fourth = slope(ahead(state, step, third), 1.0)
    return ahead(state, step / 6, tree_map(lambda a, b, c, d: a + 2 * b + 2 * c + d, first, second, third, fourth))
