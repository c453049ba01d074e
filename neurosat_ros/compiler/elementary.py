"""Functions of math.h as LLVM's text, for a vector at a time. That is several times as fast as calls of the C library.

Each gives the body of a loop that reads vector %i of %source, and writes that of %to.
"""

from math import factorial, inf, log, nan, pi, sqrt
from sys import float_info

import numpy as np

from neurosat_ros.compiler.llvm_text import WIDE, WIDTH, literal, load, multiply_add, put

_WHOLE = f"<{WIDTH} x i64>"
_LN2_HIGH, _LN2_LOW = 0.693147180369123816490, 1.90821492927058770002e-10  # the first times an integer is exact
_HALF_PI = 1.57079632673412561417, 6.07710050630396597660e-11, 2.02226624879595063154e-21  # in parts of 33 bits
_LARGEST_ANGLE = 1e6  # rad; up to here, the count of quadrants times a part of 33 bits is exact
_ROUNDING = 1.5 * 2**52  # adding it rounds to an integer, which is then in the low bits


def _fma(result: str, *operands: str | float) -> str:
    return multiply_add(result, WIDE, *operands)


def _replace(result: str, test: str, tested: str, bound: float, then: float, otherwise: str | float) -> str:
    other = otherwise if isinstance(otherwise, str) else literal(otherwise, WIDE)
    flag = f"{result}.c = fcmp {test} {WIDE} {tested}, {literal(bound, WIDE)}"
    return f"{flag}\n{result} = select <{WIDTH} x i1> {result}.c, {WIDE} {literal(then, WIDE)}, {WIDE} {other}"


def _polynomial(x: str, coefficients: list[float], p: str = "%p") -> list[str]:
    """By Horner's rule, into `p` with a 0 after it."""
    last = len(coefficients) - 2
    return [
        _fma(f"{p}{n}", f"{p}{n + 1}" if n < last else coefficients[-1], x, coefficients[n])
        for n in range(last, -1, -1)
    ]


def _exponential(name: str) -> list[str]:
    """exp(x) = 2^k (1 + p(r)), with x = k ln 2 + r."""
    top, shift = 40.0 if name == "tanh" else 709.0, _ROUNDING + 1023
    lines = [
        _fma("%y", "%given", 2.0 if name == "tanh" else 1.0, 0.0),
        _replace("%z", "ogt", "%y", top, top, "%y"),
        _replace("%x", "olt", "%z", -708.0, -708.0, "%z"),
        _fma("%t", "%x", 1 / log(2), shift),
        _fma("%k", "%t", 1.0, -shift),
        _fma("%q", "%k", -_LN2_HIGH, "%x"),
        _fma("%r", "%k", -_LN2_LOW, "%q"),
        *_polynomial("%r", [1 / factorial(n) for n in range(1, 14)]),
        f"%p = fmul {WIDE} %p0, %r",
        f"%bits = bitcast {WIDE} %t to {_WHOLE}",
        f"%up = shl {_WHOLE} %bits, splat (i64 52)",
        f"%s = bitcast {_WHOLE} %up to {WIDE}",
        _fma("%less", "%s", 1.0, 0.0 if name == "exp" else -1.0),
        _fma("%e", "%s", "%p", "%less"),
    ]
    if name == "tanh":
        return [*lines, _fma("%d", "%e", 1.0, 2.0), f"%result = fdiv {WIDE} %e, %d"]
    least = _replace("%f", "olt", "%y", -708.0, 0.0 if name == "exp" else -1.0, "%e")
    return [*lines, least, _replace("%result", "ogt", "%y", top, inf, "%f")]


def _logarithm() -> list[str]:
    """log(x) = k ln 2 + 2 atanh(s), with x = 2^k m, m within a factor of root 2 of 1, and s = (m - 1) / (m + 1)."""
    lowest, rounding = (np.float64(each).view(np.int64) for each in (sqrt(0.5), _ROUNDING))
    return [
        _replace("%lift", "olt", "%given", float_info.min, 2.0**54, 1.0),  # a subnormal number has no exponent to read
        _replace("%offset", "olt", "%given", float_info.min, -_ROUNDING - 54, -_ROUNDING),
        f"%x = fmul {WIDE} %given, %lift",
        f"%bits = bitcast {WIDE} %x to {_WHOLE}",
        f"%above = sub {_WHOLE} %bits, splat (i64 {lowest})",
        f"%power = ashr {_WHOLE} %above, splat (i64 52)",
        f"%up = shl {_WHOLE} %power, splat (i64 52)",
        f"%rest = sub {_WHOLE} %bits, %up",
        f"%m = bitcast {_WHOLE} %rest to {WIDE}",
        f"%low = add {_WHOLE} %power, splat (i64 {rounding})",
        f"%t = bitcast {_WHOLE} %low to {WIDE}",
        _fma("%k", "%t", 1.0, "%offset"),
        _fma("%less", "%m", 1.0, -1.0),
        _fma("%more1", "%m", 1.0, 1.0),
        f"%s = fdiv {WIDE} %less, %more1",
        f"%square = fmul {WIDE} %s, %s",
        *_polynomial("%square", [2 / n for n in range(1, 22, 2)]),
        f"%fine = fmul {WIDE} %k, {literal(_LN2_LOW, WIDE)}",
        _fma("%q", "%s", "%p0", "%fine"),
        _fma("%e", "%k", _LN2_HIGH, "%q"),
        _replace("%f", "oeq", "%given", inf, inf, "%e"),
        _replace("%g", "oeq", "%given", 0.0, -inf, "%f"),
        _replace("%result", "ult", "%given", 0.0, nan, "%g"),
    ]


def _circular(name: str) -> list[str]:
    """With x = k pi/2 + r, the sine is sin r, cos r, -sin r or -cos r by the quadrant k. The cosine is one ahead."""
    high, middle, low = _HALF_PI
    return [
        _fma("%t", "%given", 2 / pi, _ROUNDING),
        _fma("%k", "%t", 1.0, -_ROUNDING),
        _fma("%r1", "%k", -high, "%given"),
        _fma("%r2", "%k", -middle, "%r1"),
        _fma("%r", "%k", -low, "%r2"),
        f"%square = fmul {WIDE} %r, %r",
        f"%cube = fmul {WIDE} %square, %r",
        *_polynomial("%square", [(-1) ** n / factorial(2 * n + 1) for n in range(1, 9)], "%odd"),
        _fma("%sine", "%cube", "%odd0", "%r"),
        *_polynomial("%square", [(-1) ** n / factorial(2 * n) for n in range(9)], "%even"),
        f"%bits = bitcast {WIDE} %t to {_WHOLE}",
        f"%quadrant = add {_WHOLE} %bits, splat (i64 {int(name == 'cos')})",
        f"%swapped = trunc {_WHOLE} %quadrant to <{WIDTH} x i1>",
        f"%size = select <{WIDTH} x i1> %swapped, {WIDE} %even0, {WIDE} %sine",
        f"%half = lshr {_WHOLE} %quadrant, splat (i64 1)",
        f"%negative = trunc {_WHOLE} %half to <{WIDTH} x i1>",
        f"%opposite = fneg {WIDE} %size",
        f"%result = select <{WIDTH} x i1> %negative, {WIDE} %opposite, {WIDE} %size",
    ]


def _beyond_range(name: str) -> str:
    """A function's whole body, which puts the C library's result in the place of each that is of too large an angle."""
    lines = [
        "entry:\nbr label %turn\nturn:\n%i = phi i64 [0, %entry], [%next, %onward]",
        load("%x", "double", "%source", "%i", "double"),
        "%size = call double @llvm.fabs.f64(double %x)",
        f"%far = fcmp ogt double %size, {literal(_LARGEST_ANGLE, 'double')}",
        "br i1 %far, label %mend, label %onward\nmend:",
        f"%y = call double @llvm.{name}.f64(double %x)",
        put("%y", "double", "%to", "%i", "double"),
        "br label %onward\nonward:\n%next = add i64 %i, 1\n%more = icmp slt i64 %next, %n",
        "br i1 %more, label %turn, label %done\ndone:\nret void",
    ]
    return "\n".join(lines)


def _body(lines: list[str]) -> str:
    return "\n".join([load("%given", WIDE, "%source", "%i", WIDE), *lines, put("%result", WIDE, "%to", "%i", WIDE)])


VECTORISED = {name: _body(_exponential(name)) for name in ("exp", "expm1", "tanh")} | {"log": _body(_logarithm())}
VECTORISED |= {name: _body(_circular(name)) for name in ("sin", "cos")}
BEYOND_RANGE = {name: _beyond_range(name) for name in ("sin", "cos")}
