"""The sines of a scenario's `disturbances`, one about each axis."""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array
from neurosat_ros.physics.complex_numbers import Complex
from neurosat_ros.physics.waves import Exponential, Wave


class Sines(NamedTuple):
    amplitude: Array  # (3,) N m
    frequency: Array  # (3,) rad/s
    phase: Array  # (3,) rad

    def later(self, seconds: Array) -> "Sines":
        return self._replace(phase=self.phase + self.frequency * seconds)

    def phasors(self) -> Complex:
        """(3,) N m; the torques are their real parts."""
        return Complex(np.sin(self.phase), -np.cos(self.phase)) * self.amplitude

    def shape(self, step: Array) -> Exponential:
        return Exponential.of(Complex.from_imag(self.frequency * step))


def sine_wave(phasors: Complex, shape: Exponential) -> Wave:
    return Wave(phasors.at(np.s_[..., None, :]) * np.eye(3), shape)
