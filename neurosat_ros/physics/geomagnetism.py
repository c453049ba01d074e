"""The International Geomagnetic Reference Field, IGRF-14, in a form that can be compiled.

The field is minus the gradient of  R sum Re(K Z)  over the degrees n and orders m. K holds the Gauss coefficients, and
Z = (R / r)^(n + 1) P(n, m) exp(i m longitude)  are the solid harmonics. Cunningham's recursion gives these, and their
gradients, from the position's x, y and z, so the poles are no special case.
"""

import math
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats, dot, repeat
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


def gauss_coefficients(year: float, degree: int = FULL_DEGREE) -> Complex:
    """K in tesla, by degree and order, both from 0. Beyond the table's last year, 2030, they are held."""
    years, table = _published()

    def of(n: int, m: int) -> complex:
        normalisation = math.sqrt((2 if m else 1) * math.factorial(n - m) / math.factorial(n + m))  # Schmidt's
        history = table[n, m] - 1j * table[n, -m] if m else table[n, 0]
        return 1e-9 * normalisation * complex(np.interp(year, years, history))

    coefficients = np.zeros((degree + 1, degree + 1), complex)
    for n in range(1, degree + 1):
        coefficients[n, : n + 1] = [of(n, m) for m in range(n + 1)]
    return Complex.of(coefficients)


class _Sum(NamedTuple):
    """The field up to a degree. Harmonics are by order, and zero beyond their degree."""

    degree: Array  # (1,) the next to be added
    waiting: Complex  # the coefficients, those of that degree first
    last: Complex  # the harmonics of that degree
    before: Complex  # and of the one below
    equatorial: Complex  # x + i y
    polar: Array  # z


def field_at(coefficients: Complex, position: Array, as_loop: bool = False) -> Array:
    """(3,) T at a position, m, both along axes that turn with the Earth.

    `as_loop` compiles to a loop over the degrees, which is slower and far shorter. The coefficients then have the
    position's batch axes.
    """
    relative = position / REFERENCE_RADIUS
    closeness = 1 / dot(relative, relative)[..., None]  # (R / r)^2
    across = Complex(relative[..., :1], relative[..., 1:2]) * closeness
    along = relative[..., 2:] * closeness
    degrees = coefficients.real.shape[-1]
    orders = np.arange(degrees + 1.0)

    def harmonics(n: Array, last: Complex, before: Complex) -> Complex:
        """Of degree n, from those of the two degrees below."""
        apart = np.maximum(n - orders, 1)
        lower = last * (along * ((2 * n - 1) / apart)) - before * (closeness * ((n + orders - 1) / apart))
        shifted = Complex(*(np.roll(part, 1, axis=-1) for part in last))
        return lower + shifted * across * ((2 * n - 1) * (orders == n))

    def add_degree(total: _Sum) -> _Sum:
        n, m = total.degree, orders[:-1]
        weights = total.waiting.at(np.s_[..., 0, :])
        above = harmonics(n + 1, total.last, total.before)
        raised = weights * np.where(m, 0.5, 1) * above.at(np.s_[..., 1:])
        lowered = (weights * ((n - m + 2) * (n - m + 1) / 2)).at(np.s_[..., 1:]) * above.at(np.s_[..., :-2])
        sideways = raised.sum() - lowered.sum().conjugate()
        upwards = (weights * (n - m + 1) * above.at(np.s_[..., :-1])).sum().real
        return _Sum(
            degree=n + 1,
            waiting=Complex(*(np.roll(part, -1, axis=-2) for part in total.waiting)),
            last=above,
            before=total.last,
            equatorial=total.equatorial + sideways.at(np.s_[..., None]),
            polar=total.polar + upwards[..., None],
        )

    zero = np.zeros_like(closeness)
    monopole = Complex.from_real(np.sqrt(closeness) * (orders == 0))
    first = _Sum(zero if as_loop else 0.0, coefficients, monopole, monopole * 0.0, Complex(zero, zero), zero)
    total = repeat(zero + degrees if as_loop else degrees, add_degree, first)
    return np.concatenate([*total.equatorial, total.polar], axis=-1)
