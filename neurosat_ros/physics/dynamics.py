"""The equations of motion of a rigid body with balanced wheels.

With I the locked inertia, and g, J, W and T a wheel's axis, inertia, speed and net torque:

    (I - sum J g g') dw/dt = external - w x (I w + sum J W g) - sum T g
    dW/dt = T / J - g . dw/dt        dq/dt = q (w, 0) / 2        dv/dt = R(q) F / m
"""

from collections.abc import Callable

from neurosat_ros.arrays import Array, cross, dot, namespace, times
from neurosat_ros.physics.vehicle import QUATERNION, RATE, SPEEDS, VELOCITY, Vehicle


def momentum(vehicle: Vehicle, rate: Array, speeds: Array) -> Array:
    """Of body and wheels together, in the body frame."""
    return times(vehicle.inertia, rate) + times(vehicle.axes, vehicle.rotor * speeds)


def rotate(quaternion: Array, vector: Array) -> Array:
    """A body vector in the inertial frame."""
    twice = 2 * cross(quaternion[..., :3], vector)
    return vector + quaternion[..., 3:] * twice + cross(quaternion[..., :3], twice)


def spin_slope(vehicle: Vehicle, spin: Array, torque: Array, external: Array) -> Array:
    """The derivative of `spin`, which is the rate and the wheel speeds. `torque` lacks only viscous friction."""
    rate, speeds = spin[..., :3], spin[..., 3:]
    net = torque - vehicle.viscous * speeds
    load = external - cross(rate, momentum(vehicle, rate, speeds)) - times(vehicle.axes, net)
    turning = times(vehicle.free_inverse, load)
    return namespace(spin).concat(
        [turning, net / vehicle.rotor - times(vehicle.axes.swapaxes(-1, -2), turning)], axis=-1
    )


def state_slope(vehicle: Vehicle, state: Array, torque: Array, external: Array, push: Array) -> Array:
    """The derivative of a whole state. `push` is force over mass, in the body frame."""
    xp, quaternion, rate = namespace(state), state[..., QUATERNION], state[..., RATE]
    vector, scalar = quaternion[..., :3], quaternion[..., 3:]
    spin = spin_slope(vehicle, xp.concat([rate, state[..., SPEEDS]], axis=-1), torque, external)
    turn = [0.5 * (scalar * rate + cross(vector, rate)), -0.5 * dot(vector, rate)[..., None]]
    return xp.concat([*turn, spin[..., :3], state[..., VELOCITY], rotate(quaternion, push), spin[..., 3:]], axis=-1)


def runge_kutta(slope: Callable[[Array], Array], state: Array, step: Array) -> Array:
    first = slope(state)
    second = slope(state + step / 2 * first)
    third = slope(state + step / 2 * second)
    return state + step / 6 * (first + 2 * second + 2 * third + slope(state + step * third))
