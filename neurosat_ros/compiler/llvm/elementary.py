"""Functions of math.h for a vector at a time, which is several times as fast as calls of the C library."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial
from math import factorial, inf, log, nan, pi, sqrt
from sys import float_info

import numpy as np

from neurosat_ros.compiler.llvm.text import Function, Operand, Value

LARGEST_ANGLE = 1e6  # rad; up to here a multiple of each part of pi / 2 below is exact
_HALF_PI = Fraction("1.57079632679489661923132169163975144209858469968755")
_LN2_HIGH, _LN2_LOW = 0.693147180369123816490, 1.90821492927058770002e-10  # the first times an integer is exact
_ROUNDING = 1.5 * 2**52  # adding it rounds to an integer, which is then in the low bits
_MANTISSA, _BIAS = 52, 1023  # of a double: its bits, and what is added to its exponent
_EXP_RANGE = -708.0, 709.0  # beyond it exp is taken as zero or infinite
_TANH_IS_ONE = 40.0  # as twice its argument


def _bits(code: Function, number: Value) -> Value:
    return code.cast("bitcast", number, number.type.of("i64"))


def _number(code: Function, bits: Value) -> Value:
    return code.cast("bitcast", bits, bits.type.of("double"))


def _where(code: Function, test: str, tested: Value, bound: float, this: Operand, other: Operand) -> Value:
    return code.select(code.compare(f"fcmp {test}", tested, bound), this, other)


def _polynomial(code: Function, x: Value, coefficients: Sequence[float]) -> Value:
    """From the constant up. Horner's rule runs on the even and the odd terms apart, which halves the wait."""
    square = code.binary("fmul", x, x)
    halves: list[Operand] = []
    for terms in (coefficients[::2], coefficients[1::2]):
        total: Operand = terms[-1]
        for term in terms[-2::-1]:
            total = code.multiply_add(total, square, term)
        halves.append(total)
    return code.multiply_add(halves[1], x, halves[0])


def _exponential_less(code: Function, x: Value, less: float, top: float) -> Value:
    """exp(x) - less = 2^k (1 + p(r)) - less, with x = k ln 2 + r. x is first brought within the range, up to `top`."""
    x = _where(code, "ogt", x, top, top, x)
    x = _where(code, "olt", x, _EXP_RANGE[0], _EXP_RANGE[0], x)
    rounded = code.multiply_add(x, 1 / log(2), _ROUNDING + _BIAS)
    k = code.binary("fsub", rounded, _ROUNDING + _BIAS)
    r = code.multiply_add(k, -_LN2_LOW, code.multiply_add(k, -_LN2_HIGH, x))
    rest = _polynomial(code, r, [1 / factorial(n) for n in range(2, 14)])
    p = code.multiply_add(code.binary("fmul", r, r), rest, r)
    power = _number(code, code.binary("shl", _bits(code, rounded), _MANTISSA))
    return code.multiply_add(power, p, code.binary("fsub", power, less) if less else power)


def _exp(code: Function, x: Value, less: float) -> Value:
    low, high = _EXP_RANGE
    result = _where(code, "olt", x, low, 0.0 - less, _exponential_less(code, x, less, high))
    return _where(code, "ogt", x, high, inf, result)


def _tanh(code: Function, x: Value) -> Value:
    grown = _exponential_less(code, code.binary("fadd", x, x), 1.0, _TANH_IS_ONE)
    return code.binary("fdiv", grown, code.binary("fadd", grown, 2.0))


def _log(code: Function, x: Value) -> Value:
    """log(x) = k ln 2 + 2 atanh(s), with x = 2^k m, m within a factor of root 2 of 1, and s = (m - 1) / (m + 1)."""
    lowest_m, rounding = (int(np.float64(each).view(np.int64)) for each in (sqrt(0.5), _ROUNDING))
    is_subnormal = code.compare("fcmp olt", x, float_info.min)  # it has no exponent to read, so it is scaled up
    bits = _bits(code, code.binary("fmul", x, code.select(is_subnormal, 2.0**54, 1.0)))
    exponent = code.binary("ashr", code.binary("sub", bits, lowest_m), _MANTISSA)
    m = _number(code, code.binary("sub", bits, code.binary("shl", exponent, _MANTISSA)))
    shifted_k = _number(code, code.binary("add", exponent, rounding))
    k = code.binary("fsub", shifted_k, code.select(is_subnormal, _ROUNDING + 54, _ROUNDING))
    s = code.binary("fdiv", code.binary("fsub", m, 1.0), code.binary("fadd", m, 1.0))
    series = _polynomial(code, code.binary("fmul", s, s), [2 / n for n in range(1, 22, 2)])
    result = code.multiply_add(k, _LN2_HIGH, code.multiply_add(s, series, code.binary("fmul", k, _LN2_LOW)))
    result = _where(code, "oeq", x, inf, inf, result)
    result = _where(code, "oeq", x, 0.0, -inf, result)
    return _where(code, "ult", x, 0.0, nan, result)


def _parts_of_half_pi() -> list[float]:
    """Each but the last has 33 bits."""
    parts = [Fraction(int(_HALF_PI * 2**bits), 2**bits) for bits in (32, 65, 98)]
    return [float(b - a) for a, b in zip([Fraction(0), *parts], [*parts, _HALF_PI], strict=True)]


def _sine(code: Function, x: Value, quarter_turns: int) -> Value:
    """sin(x + quarter_turns pi / 2), from the sine or the cosine of r, with x = k pi / 2 + r."""
    rounded = code.multiply_add(x, 2 / pi, _ROUNDING)
    k = code.binary("fsub", rounded, _ROUNDING)
    r = x
    for part in _parts_of_half_pi():
        r = code.multiply_add(k, -part, r)
    square = code.binary("fmul", r, r)
    odd = _polynomial(code, square, [(-1) ** n / factorial(2 * n + 1) for n in range(1, 9)])
    even = _polynomial(code, square, [(-1) ** n / factorial(2 * n) for n in range(1, 9)])
    sine = code.multiply_add(code.binary("fmul", r, square), odd, r)
    cosine = code.multiply_add(square, even, 1.0)
    quadrant = code.binary("add", _bits(code, rounded), quarter_turns)
    size = code.select(code.compare("icmp eq", code.binary("and", quadrant, 1), 0), sine, cosine)
    sign = code.binary("shl", code.binary("and", quadrant, 2), 62)
    return _number(code, code.binary("xor", _bits(code, size), sign))


VECTORISED: dict[str, Callable[[Function, Value], Value]] = {
    "exp": partial(_exp, less=0.0),
    "expm1": partial(_exp, less=1.0),
    "tanh": _tanh,
    "log": _log,
    "sin": partial(_sine, quarter_turns=0),
    "cos": partial(_sine, quarter_turns=1),
}
PERIODIC = {"sin", "cos"}  # beyond `LARGEST_ANGLE` the C library must compute these
