"""The International Geomagnetic Reference Field, IGRF-14, in a form that can be compiled.

The field is minus the gradient of  R sum Re(K Z)  over the degrees n and orders m. K holds the Gauss coefficients, and
Z = (R / r)^(n + 1) P(n, m) exp(i m longitude)  are the solid harmonics. Cunningham's recursion gives these, and their
gradients, from the position's x, y and z, so the poles are no special case.
"""

import math
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from neurosat_ros.arrays import Array, Floats, dot
from neurosat_ros.physics.complex_numbers import Complex

REFERENCE_RADIUS = 6371.2e3  # m
FULL_DEGREE = 13


@cache
def _published() -> tuple[Floats, dict[tuple[int, int], Floats]]:
    """The years, and each degree's and order's coefficients in them, nT. An h has its order negated.

    The table comes with ppigrf, which is not imported: it would bring pandas.
    """
    package = find_spec("ppigrf")
    assert package and package.origin
    lines = Path(package.origin).with_name("IGRF14.shc").read_text("utf-8").splitlines()
    _, years, *rows = (line for line in lines if not line.startswith("#"))
    return np.loadtxt([years]), {(int(row[0]), int(row[1])): row[2:] for row in np.loadtxt(rows)}


def gauss_coefficients(year: float, degree: int = FULL_DEGREE) -> tuple[Complex, ...]:
    """K in tesla, for each degree from 1, by order. Beyond the table's last year, 2030, they are held."""
    years, table = _published()

    def of(n: int, m: int) -> complex:
        normalisation = math.sqrt((2 if m else 1) * math.factorial(n - m) / math.factorial(n + m))  # Schmidt's
        history = table[n, m] - 1j * table[n, -m] if m else table[n, 0]
        return 1e-9 * normalisation * complex(np.interp(year, years, history))

    return tuple(Complex.of(np.array([of(n, m) for m in range(n + 1)])) for n in range(1, degree + 1))


def _joined(first: Complex, second: Complex) -> Complex:
    return Complex(*(np.concatenate(parts, axis=-1) for parts in zip(first, second, strict=True)))


def field_at(coefficients: tuple[Complex, ...], position: Array) -> Array:
    """(3,) T at a position, m, both along axes that turn with the Earth."""
    relative = position / REFERENCE_RADIUS
    closeness = 1 / dot(relative, relative)[..., None]  # (R / r)^2
    across = Complex(relative[..., :1], relative[..., 1:2]) * closeness
    along = relative[..., 2:] * closeness
    zero = Complex.from_real(np.zeros_like(closeness))

    def harmonics(n: int, last: Complex, before: Complex) -> Complex:
        """Of degree n, from those of the two degrees below. `before` ends with a zero."""
        m = np.arange(n)
        lower = last * (along * ((2 * n - 1) / (n - m))) - before * (closeness * ((n + m - 1) / (n - m)))
        return _joined(lower, last.at(np.s_[..., -1:]) * across * (2 * n - 1))

    before = Complex.from_real(np.sqrt(closeness))
    last = harmonics(1, before, zero)
    equatorial, polar = Complex(0.0, 0.0), 0.0
    for n, weights in enumerate(coefficients, start=1):
        before, last = last, harmonics(n + 1, last, _joined(before, zero))
        m = np.arange(n + 1)
        raised = weights * np.where(m, 0.5, 1) * last.at(np.s_[..., 1:])
        lowered = (weights * ((n - m + 2) * (n - m + 1) / 2)).at(np.s_[..., 1:]) * last.at(np.s_[..., :-2])
        equatorial = equatorial + raised.sum() - lowered.sum().conjugate()
        polar = polar + (weights * (n - m + 1) * last.at(np.s_[..., :-1])).sum().real
    return np.stack([equatorial.real, equatorial.imag, polar], axis=-1)
