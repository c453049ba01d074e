"""The small functions that the generated statements call. A file holds those that it uses."""

import math
import re
import textwrap
from collections.abc import Iterable

import numpy as np

REGISTERS = 32  # of a Cortex-M's floating-point unit
TILE_OVERHEAD = 4  # instructions for each turn of a product's inner loop
TANH_STEPS, TANH_LIMIT = 8, 9  # entries of its table for each unit; and beyond the limit tanh rounds to 1

PREAMBLE = """#include <math.h>
#include <stdint.h>

#if defined(__FAST_MATH__) || defined(_M_FP_FAST) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "This code tests for NaN. Leave out -ffast-math, -Ofast and -ffinite-math-only. For Keil, add -ffp-mode=full."
#endif

#ifdef __GNUC__
#define STAGE static __attribute__((noinline)) void
#else
#define STAGE static void
#endif"""


def literal(value: float) -> str:
    if abs(value) == np.finfo(float).max:  # as `np.nan_to_num` puts for infinity
        value = math.copysign(np.finfo(np.float32).max, value)
    with np.errstate(over="ignore"):
        single = np.float32(value)
    if not math.isfinite(single):
        return "NAN" if single != single else "(-INFINITY)" if single < 0 else "INFINITY"
    is_plain = single == 0 or 1e-3 <= abs(single) < 1e6
    text = (np.format_float_positional if is_plain else np.format_float_scientific)(abs(single), trim="0") + "f"
    return f"(-{text})" if single < 0 else text


def table(kind: str, name: str, entries: Iterable[str]) -> str:
    lines = textwrap.wrap(", ".join(entries), 114, break_on_hyphens=False)
    return "\n    ".join([f"static const {kind} {name}[] = {{", *lines]) + "\n};"


_TANH_ENTRIES = TANH_STEPS * TANH_LIMIT
_FUNCTIONS = {
    "least": "static float least(float a, float b) { return a < b || a != a ? a : b; } /* passes a NaN on */",
    "most": "static float most(float a, float b) { return a > b || a != a ? a : b; }",
    "at_most": "static inline float at_most(float a, float bound) { return a > bound ? bound : a; }",
    "at_least": "static inline float at_least(float a, float bound) { return a < bound ? bound : a; }",
    "quick_tanh": table(
        "float", "tanh_table", map(literal, np.tanh(np.arange(-_TANH_ENTRIES, _TANH_ENTRIES + 1) / TANH_STEPS))
    )
    + f"""

/* tanh(a + d) from the table's tanh(a) and the series for a small d. It is within 3e-7. */
static float quick_tanh(float x)
{{
    if (!(fabsf(x) < {TANH_LIMIT}.0f)) return x > 0.0f ? 1.0f : x < 0.0f ? -1.0f : x;
    const int n = (int)({TANH_STEPS}.0f * x + {_TANH_ENTRIES}.5f) - {_TANH_ENTRIES};
    const float a = tanh_table[n + {_TANH_ENTRIES}], d = x - {1 / TANH_STEPS}f * (float)n;
    const float b = d - 0.333f * d * d * d;
    return (a + b) / (1.0f + a * b);
}}""",
    "quick_exp": """/* 2^k exp(r) with x = k ln 2 + r, by Pade's approximant. It is within 3e-7 of its result. */
static float quick_exp(float x)
{
    if (!(fabsf(x) < 87.0f)) return expf(x);
    const int32_t biased = (int32_t)(1.442695f * x + 127.5f);
    const float k = (float)(biased - 127), r = x - 0.693359375f * k + 2.1219444e-4f * k, square = r * r;
    const float odd = r * (60.0f + square), even = 120.0f + 12.0f * square;
    const union { int32_t bits; float number; } power = {biased << 23};
    return power.number * (1.0f + (odd + odd) / (even - odd));
}""",
    "quick_log": """/* k ln 2 + 2 atanh((m - 1) / (m + 1)), with x = 2^k m. It is within 3e-7 of its result. */
static float quick_log(float x)
{
    union { float number; uint32_t bits; } m = {x};
    if (m.bits - 0x00800000u >= 0x7f000000u) return logf(x); /* zero, subnormal, negative, infinite or NaN */
    const int32_t k = (int32_t)((m.bits + 0x004afb0du) >> 23) - 127;
    m.bits -= (uint32_t)k << 23;
    const float s = (m.number - 1.0f) / (m.number + 1.0f), square = s * s;
    return 0.6931472f * (float)k + s * (2.0f + square * (0.6666672f + square * (0.39977f + square * 0.2987f)));
}""",
}
QUICK = {"tanh": "quick_tanh", "exp": "quick_exp", "log": "quick_log"}  # each takes half the library's instructions

_DENSE = """/* {vectors} interleaved vectors times a matrix, {width} columns at a time. The last may overlap. */
static void {name}(float *to, const float *from, const float *matrix, int row_step, int rows, int columns)
{{
    for (int next = 0; next < columns; next += {width}) {{
        const int n = next + {width} > columns ? columns - {width} : next;
        const float *w = matrix + {column_step} * n, *x = from, *end = from + {vectors} * rows;
        float {zeros}, *y = to + n;
        do {{
            {adding}
            x += {vectors}, w += row_step;
        }} while (x != end);
        {storing}
    }}
}}"""


def dense_name(vectors: int, columns: int, column_step: int) -> str:
    """Of the product whose tile of sums fits the registers, and takes the fewest instructions for so many columns."""

    def instructions(width: int) -> int:
        return math.ceil(columns / width) * (vectors * width + vectors + width + TILE_OVERHEAD)

    widths = [width for width in (4, 6, 8, 12) if width <= columns and vectors * (width + 1) + 2 <= REGISTERS]
    return f"dense_{vectors}_{min(widths, key=instructions)}_{column_step}"


def _dense(name: str) -> str:
    vectors, width, column_step = map(int, name.split("_")[1:])
    letters = "abcd"[:vectors]
    adding = (
        " ".join(f"{letter}{n} += x[{m}] * w[{n * column_step}];" for m, letter in enumerate(letters))
        for n in range(width)
    )
    storing = (" ".join(f"y[{n}] = {letter}{n};" for n in range(width)) for letter in letters)
    return _DENSE.format(
        name=name,
        vectors=vectors,
        width=width,
        column_step=column_step,
        zeros=",\n              ".join(", ".join(f"{letter}{n} = 0.0f" for n in range(width)) for letter in letters),
        adding="\n            ".join(adding),
        storing="\n        y += columns;\n        ".join(storing),
    )


def helpers_for(code: str) -> list[str]:
    called = set(re.findall(r"(\w+)\(", code))
    products = sorted(name for name in called if re.fullmatch(r"dense(_\d+){3}", name))
    return [*(text for name, text in _FUNCTIONS.items() if name in called), *map(_dense, products)]
