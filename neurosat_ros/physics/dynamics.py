"""The equations of motion of a rigid body with balanced wheels.

With I the locked inertia, and g, J, W and T a wheel's axis, inertia, speed and net torque:

    (I - sum J g g') dw/dt = external - w x (I w + sum J W g) - sum T g
    dW/dt = T / J - g . dw/dt        dq/dt = q (w, 0) / 2        dv/dt = R(q) F / m

On a bearing, `external` includes  offset x weight - drag w.  A table's own bearing takes up all torque but that about
its axis.
"""

from collections.abc import Callable

import numpy as np

from neurosat_ros.arrays import Array, cross, dot, times
from neurosat_ros.physics.quaternions import to_inertial
from neurosat_ros.physics.vehicle import QUATERNION, RATE, SPEEDS, VELOCITY, Pivot, Vehicle


def momentum(vehicle: Vehicle, rate: Array, speeds: Array) -> Array:
    """Of body and wheels together, in the body frame."""
    return times(vehicle.inertia, rate) + times(vehicle.axes, vehicle.rotor * speeds)


def pivot_torque(pivot: Pivot, quaternion: Array, rate: Array) -> Array:
    """Of gravity, along inertial -z, and of the bearing's drag."""
    x, y, z, w = (quaternion[..., n] for n in range(4))
    up = np.stack([2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)], axis=-1)
    return cross(up, pivot.weight) - pivot.drag * rate


def state_slope(vehicle: Vehicle, state: Array, torque: Array, external: Array, push: Array | None) -> Array:
    """The derivative of a state. The wheels' `torque` lacks only viscous friction; `push` is force over mass."""
    quaternion, rate, speeds = state[..., QUATERNION], state[..., RATE], state[..., SPEEDS]
    vector, scalar, net = quaternion[..., :3], quaternion[..., 3:], torque - vehicle.viscous * speeds
    if vehicle.pivot is not None:
        external = external + pivot_torque(vehicle.pivot, quaternion, rate)
    load = external - times(vehicle.axes, net) - cross(rate, momentum(vehicle, rate, speeds))
    turning = times(vehicle.free_inverse, load)
    spinning = net * (1 / vehicle.rotor) - times(vehicle.axes.swapaxes(-1, -2), turning)
    turn = [0.5 * (scalar * rate + cross(vector, rate)), -0.5 * dot(vector, rate)[..., None]]
    moving = [0 * rate] * 2 if push is None else [state[..., VELOCITY], to_inertial(quaternion, push)]
    return np.concatenate([*turn, turning, *moving, spinning], axis=-1)


def runge_kutta(slope: Callable[[Array], Array], state: Array, step: Array) -> Array:
    first = slope(state)
    second = slope(state + step / 2 * first)
    third = slope(state + step / 2 * second)
    return state + step / 6 * (first + 2 * second + 2 * third + slope(state + step * third))
