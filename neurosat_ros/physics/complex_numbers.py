"""Complex numbers as pairs of real arrays, since the compiler traces only real ones."""

from typing import Any, NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, times


class Complex(NamedTuple):
    """An operand on the right may also be a real array."""

    real: Array
    imag: Array

    @classmethod
    def of(cls, numbers: Any) -> "Complex":
        """From NumPy's own."""
        return cls(np.real(numbers), np.imag(numbers))

    @classmethod
    def from_real(cls, real: Array) -> "Complex":
        return cls(real, np.zeros_like(real))

    @classmethod
    def from_imag(cls, imag: Array) -> "Complex":
        return cls(np.zeros_like(imag), imag)

    def __add__(self, other: "Complex") -> "Complex":  # type: ignore[override]
        return Complex(self.real + other.real, self.imag + other.imag)

    def __sub__(self, other: "Complex") -> "Complex":
        return Complex(self.real - other.real, self.imag - other.imag)

    def __mul__(self, other: Any) -> "Complex":
        if not isinstance(other, Complex):
            return Complex(self.real * other, self.imag * other)
        return Complex(
            self.real * other.real - self.imag * other.imag,
            self.real * other.imag + self.imag * other.real,
        )

    def __matmul__(self, other: "Complex") -> "Complex":
        return Complex(
            self.real @ other.real - self.imag @ other.imag,
            self.real @ other.imag + self.imag @ other.real,
        )

    def at(self, index: Any) -> "Complex":
        return Complex(self.real[index], self.imag[index])

    def conjugate(self) -> "Complex":
        return Complex(self.real, -self.imag)

    def squared_size(self) -> Array:
        return self.real * self.real + self.imag * self.imag

    def exp(self) -> "Complex":
        return Complex(np.cos(self.imag), np.sin(self.imag)) * np.exp(self.real)

    def sum(self) -> "Complex":
        """Along the last axis."""
        return Complex(self.real.sum(axis=-1), self.imag.sum(axis=-1))


def real_product(matrix: Complex, vector: Complex) -> Array:
    """The real part of (..., m, n) by (..., n)."""
    return times(matrix.real, vector.real) - times(matrix.imag, vector.imag)
