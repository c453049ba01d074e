"""Bending and slosh, in hybrid coordinates.

With J the inertia less the rotors', T the net torque, and D, w and z the modes' couplings, frequencies and dampings:

    J dw/dt + D e'' = T        e'' + 2 z w e' + w^2 e + D' dw/dt = 0

The mean rate, that of the hub plus inverse(J) D e', obeys the equations of a rigid body. So the integrator carries
that, and the deflections e are a linear system that T drives:

    (1 - D' inverse(J) D) e'' + 2 z w e' + w^2 e = -D' inverse(J) T

Its eigenvectors part it into complex amplitudes, each of which `waves` steps exactly. The hub's turn about the mean
motion, -inverse(J) D e, acts back through the attitude and the gyroscopic torque.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats, times, tree_map
from neurosat_ros.physics.complex_numbers import Complex, real_product
from neurosat_ros.physics.state import State
from neurosat_ros.physics.vehicle import Vehicle, free_inverse
from neurosat_ros.physics.waves import LinearSystem
from neurosat_ros.spec.satellite import Satellite


class Modes(NamedTuple):
    """Each output is the real part of its matrix times the amplitudes."""

    system: LinearSystem
    deflection: Complex  # (modes, amplitudes) to sqrt(kg) m
    hub_angle: Complex  # (3, amplitudes) to rad, from the mean motion
    hub_rate: Complex  # (3, amplitudes) to rad/s; likewise
    mobility: Array  # (amplitudes,) 1 / (kg m^2): the size of the hub's acceleration by a torque, through each

    @classmethod
    def of(cls, satellites: Sequence[Satellite]) -> "Modes | None":
        """Of a batch. Members with fewer modes than others are filled up with some that nothing excites."""
        if not any(satellite.modes for satellite in satellites):
            return None
        return tree_map(_stack_padded, *map(_diagonalised, satellites))

    def at_rest(self) -> Complex:
        return Complex.from_real(np.zeros_like(self.mobility))


def _stack_padded(*arrays: Floats) -> Floats:
    stacked = np.zeros((len(arrays), *np.max([array.shape for array in arrays], axis=0)))
    for place, array in zip(stacked, arrays, strict=True):
        place[tuple(map(slice, array.shape))] = array
    return stacked


def _diagonalised(satellite: Satellite) -> Modes:
    count, held = len(satellite.modes), 2 * np.pi * satellite.mode_frequencies
    to_hub = -free_inverse(satellite) @ satellite.mode_couplings
    inverse_mass = np.linalg.inv(np.eye(count) + satellite.mode_couplings.T @ to_hub)
    # The states are w e and e', which are alike in size however stiff the mode is.
    matrix = np.zeros((2 * count, 2 * count))
    matrix[:count, count:] = np.diag(held)
    matrix[count:, :count] = -inverse_mass * held
    matrix[count:, count:] = -inverse_mass * 2 * satellite.mode_dampings * held
    poles, shapes = np.linalg.eig(matrix)
    gain = np.linalg.solve(shapes, np.vstack([np.zeros((count, 3)), inverse_mass @ to_hub.T]))
    kept = poles.imag >= 0  # one of a conjugate pair stands for both
    poles, gain = poles[kept], gain[kept]
    shapes = shapes[:, kept] * np.where(poles.imag > 0, 2, 1)
    deflection, hub_rate = shapes[:count] / held[:, None], to_hub @ shapes[count:]
    return Modes(
        system=LinearSystem(Complex.of(poles), Complex.of(gain)),
        deflection=Complex.of(deflection),
        hub_angle=Complex.of(to_hub @ deflection),
        hub_rate=Complex.of(hub_rate),
        mobility=np.linalg.norm(hub_rate, axis=0) * np.linalg.norm(gain, axis=1),
    )


def free_frequencies(satellite: Satellite) -> Floats:
    """(modes,) Hz, rising: those at which the satellite rings in flight, where its hub is free to turn."""
    couplings, held = satellite.mode_couplings, satellite.mode_frequencies
    mass = np.eye(len(held)) - couplings.T @ free_inverse(satellite) @ couplings
    return np.sqrt(np.linalg.eigvalsh(np.linalg.inv(mass) * np.outer(held, held)))


def _faster_by(vehicle: Vehicle, state: State, rate: Array) -> State:
    """The rotors keep their spin in space."""
    speeds = state.wheel_speeds - times(vehicle.axes.swapaxes(-1, -2), rate)
    return state._replace(rate=state.rate + rate, wheel_speeds=speeds)


def mean_motion(vehicle: Vehicle, modes: Modes, amplitudes: Complex, hub: State) -> State:
    """The hub's attitude, with the rate and the wheel speeds that the same momentum would give a rigid body."""
    return _faster_by(vehicle, hub, -real_product(modes.hub_rate, amplitudes))._replace(deflections=None)


def hub_motion(vehicle: Vehicle, modes: Modes, amplitudes: Complex, mean: State) -> State:
    hub = _faster_by(vehicle, mean, real_product(modes.hub_rate, amplitudes))
    return hub._replace(deflections=real_product(modes.deflection, amplitudes))
