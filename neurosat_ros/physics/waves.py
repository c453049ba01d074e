"""Torques that change within a step of the integrator, and the exact answer of a linear system to them.

Let u run from 0 to 1 through a step of h seconds. A wave is a torque Re(c exp(y u)): a motor's lag, a wheel's imbalance
or a sine. However fast it is, the body gains the right rate and angle from the line with its mean and first moment,

    mean + tilt (u - 1/2)        mean = Re(c M)        tilt = 12 Re(c ((exp(y) - M) / y - M / 2))        M = D(0, y)

and a state with  dz/dt = p z + b c exp(y u)  ends the step at  exp(p h) z + h b c D(p h, y),  where

    D(x, y) = (exp(y) - exp(x)) / (y - x)

This is exponential time differencing. It lets a step be far longer than a mode's swing or a wheel's turn.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, times
from neurosat_ros.physics.complex_numbers import Complex, real_product

CLOSE = 1e-4  # between two exponents, below which D is taken by its limit; either way it is right to 1e-9
_ROWS, _COLUMNS = np.s_[..., :, None], np.s_[..., None, :]


def _quotient(top: Complex, bottom: Complex, limit: Complex) -> Complex:
    """`limit` stands in where the bottom is close to zero."""
    square = bottom.squared_size()
    close = square < CLOSE**2
    quotient = top * (bottom.conjugate() * (1 / np.maximum(square, CLOSE**2)))
    return Complex(np.where(close, limit.real, quotient.real), np.where(close, limit.imag, quotient.imag))


def _divided_difference(x: Complex, exp_x: Complex, y: Complex, exp_y: Complex) -> Complex:
    return _quotient(exp_y - exp_x, y - x, limit=(exp_x + exp_y) * 0.5)


class Exponential(NamedTuple):
    """exp(exponent u) through one step."""

    exponent: Complex
    end: Complex  # its value at u = 1
    mean: Complex

    @classmethod
    def of(cls, exponent: Complex) -> "Exponential":
        zero, one = Complex(0.0, 0.0), Complex(1.0, 0.0)
        end = exponent.exp()
        return cls(exponent, end, _divided_difference(zero, one, exponent, end))

    @property
    def tilt(self) -> Complex:
        limit = self.mean * 0.5 + self.exponent * (1 / 12)
        return (_quotient(self.end - self.mean, self.exponent, limit) - self.mean * 0.5) * 12


class Wave(NamedTuple):
    torque: Complex  # (3, terms) N m on the body, at the start of the step
    shape: Exponential  # (terms,)

    @property
    def mean(self) -> Array:
        """(3,) N m"""
        return real_product(self.torque, self.shape.mean)

    @property
    def tilt(self) -> Array:
        """(3,) N m"""
        return real_product(self.torque, self.shape.tilt)


class LinearSystem(NamedTuple):
    """dz/dt = poles z + gain T, with T the net torque on the body."""

    poles: Complex  # (states,) or (1,), 1/s
    gain: Complex  # (states, 3)

    def stepped(self, step: Array) -> "SteppedSystem":
        return SteppedSystem(Exponential.of(self.poles * step), self.gain * step[..., None])


class SteppedSystem(NamedTuple):
    """Its states after one step are the sum of `free` and `forced`."""

    decay: Exponential
    gain: Complex  # times the step

    def forced(self, mean_torque: Array) -> Complex:
        return self.decay.mean * Complex(times(self.gain.real, mean_torque), times(self.gain.imag, mean_torque))

    def free(self, states: Complex, waves: Sequence[Wave]) -> Complex:
        """What is left of the states, and what the waves add beyond their means."""
        felt = sum((self._felt(wave) for wave in waves), Complex(0.0, 0.0))
        return self.decay.end * states + (self.gain * felt).sum() - self.forced(sum(wave.mean for wave in waves))

    def _felt(self, wave: Wave) -> Complex:
        """(poles, 3) N m: its integral through the step, weighted by how much of each instant is left at the end.

        The wave is half of  c exp(y u)  and half of the conjugate of that.
        """
        x, exp_x = self.decay.exponent.at(_ROWS), self.decay.end.at(_ROWS)
        y, exp_y = wave.shape.exponent.at(_COLUMNS), wave.shape.end.at(_COLUMNS)
        forwards = _divided_difference(x, exp_x, y, exp_y)
        backwards = _divided_difference(x, exp_x, y.conjugate(), exp_y.conjugate())
        real, imag = (0.5 * part.swapaxes(-1, -2) for part in wave.torque)
        return (forwards + backwards) @ Complex.from_real(real) + (forwards - backwards) @ Complex.from_imag(imag)
