"""Functions over arrays as C99 in single precision, with no heap, recursion or global state."""

import math
import re
import textwrap
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any

import numpy as np

from neurosat_ros.arrays import tree_map
from neurosat_ros.compiler.graph import Graph
from neurosat_ros.compiler.layout import Layout
from neurosat_ros.compiler.statements import Block, Cell, Statements, Step
from neurosat_ros.compiler.tracer import Traced, flatten, lift

FEWEST_IN_A_LOOP = 3
LONG_RUN = 14  # statements, whose entries in a table take as much flash as a loop does
_PREAMBLE = """#include <math.h>

#if defined(__FAST_MATH__) || defined(_M_FP_FAST) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "This code tests for NaN. Leave out -ffast-math, -Ofast and -ffinite-math-only. For Keil, add -ffp-mode=full."
#endif"""
_HELPERS = {
    "least": "static float least(float a, float b) { return a < b || a != a ? a : b; } /* passes a NaN on */",
    "most": "static float most(float a, float b) { return a > b || a != a ? a : b; }",
    "at_most": "static inline float at_most(float a, float bound) { return a > bound ? bound : a; }",
    "at_least": "static inline float at_least(float a, float bound) { return a < bound ? bound : a; }",
    "quick_tanh": """/* The continued fraction, within 3e-7 of tanh(x / 2), and the formula for the double angle. */
static float quick_tanh(float x)
{
    const float half = x > 9.0f ? 4.5f : x < -9.0f ? -4.5f : 0.5f * x, s = half * half;
    const float over = half * (34459425.0f + s * (4729725.0f + s * (135135.0f + s * (990.0f + s))));
    const float under = 34459425.0f + s * (16216200.0f + s * (945945.0f + s * (13860.0f + s * 45.0f)));
    return 2.0f * over * under / (over * over + under * under);
}""",
}
_DENSE = """/* Each of {0} vectors times a matrix stored by rows, four columns at a time. The last four may overlap. */
static void dense_{0}(float *to, const float *from, const float *matrix, int rows, int columns)
{{
    for (int next = 0; next < columns; next += 4) {{
        const int n = next + 4 > columns ? columns - 4 : next;
        const float *w = matrix + n;
        float {1};
        for (const float *x = from; x < from + rows; x++, w += columns) {{
            {2}
        }}
        {3}
    }}
}}"""


def _dense(vectors: int) -> str:
    sums = [(f"{letter}{n}", m, n) for m, letter in enumerate("abcd"[:vectors]) for n in range(4)]
    adding = "\n            ".join(f"{name} += x[{m} * rows] * w[{n}];" for name, m, n in sums)
    storing = "\n        ".join(f"to[{m} * columns + n + {n}] = {name};" for name, m, n in sums)
    return _DENSE.format(vectors, ", ".join(f"{name} = 0.0f" for name, _, _ in sums), adding, storing)


_HELPERS |= {f"dense_{vectors}": _dense(vectors) for vectors in range(1, 5)}


def literal(value: float) -> str:
    if abs(value) == np.finfo(float).max:  # as `np.nan_to_num` puts for infinity
        value = math.copysign(np.finfo(np.float32).max, value)
    with np.errstate(over="ignore"):
        single = np.float32(value)
    if not math.isfinite(single):
        return "NAN" if single != single else "(-INFINITY)" if single < 0 else "INFINITY"
    text = np.format_float_scientific(abs(single), trim="0").replace("e+00", "") + "f"
    return f"(-{text})" if single < 0 else text


def table(kind: str, name: str, entries: Iterable[str]) -> str:
    text = textwrap.fill(
        ", ".join(entries), 118, initial_indent="    ", subsequent_indent="    ", break_on_hyphens=False
    )
    return f"static const {kind} {name}[] = {{\n{text}\n}};"


def _entry(column: tuple[Any, ...], tables: dict[str, dict[tuple[str, ...], int]]) -> str:
    """The i-th of these cells or constants. What follows no rule is added to `tables`, as a column of its kind."""

    def look_up(kind: str, entries: Iterable[str]) -> str:
        columns = tables.setdefault(kind, {})
        return f"<{kind}>[{columns.setdefault(tuple(entries), len(columns))}]"

    if not isinstance(column[0], Cell):
        texts = list(map(literal, column))
        return texts[0] if len(set(texts)) == 1 else look_up("float", texts)
    places = np.array([cell.block.start + cell.place for cell in column])
    array, steps, pattern = column[0].block.array, set(np.diff(places).tolist()), places - places.min()
    if len(steps) <= 1:
        return f"{array}[{places[0]}{''.join(f' + {step} * i' for step in steps if step)}]".replace(" 1 * i", " i")
    scale = int(np.gcd.reduce(pattern))
    index = look_up("unsigned char" if pattern.max() < 256 * scale else "unsigned short", map(str, pattern // scale))
    return f"{array}[{places.min()} + {f'{scale} * ' * (scale > 1)}{index}]"


def _repetition(step: Step) -> tuple[int, list[int]]:
    """How often the first rows come again, as for each wheel, and by how much each cell moves on each time."""
    numbers = np.array(
        [[x.block.start + x.place if isinstance(x, Cell) else x for x in row] for row in step.rows], float
    )
    cells = np.array([isinstance(x, Cell) for x in step.rows[0]], bool)
    if len(numbers) >= LONG_RUN and np.isfinite(numbers).all() and np.diff(numbers[:, cells], n=2, axis=0).any():
        for turns in (n for n in range(len(numbers) // FEWEST_IN_A_LOOP, 1, -1) if len(numbers) % n == 0):
            moves = np.diff(numbers.reshape(turns, -1, len(cells)), axis=0)
            if (moves == moves[0, 0] * cells).all():
                return turns, moves[0, 0].astype(int).tolist()
    return 1, [0] * len(cells)


def _split(step: Step) -> list[Step]:
    """A long run whose cells lie at even distances is a loop of its own, as it then needs no table of places."""
    places = np.array([[x.block.start + x.place for x in row if isinstance(x, Cell)] for row in step.rows])
    uneven = np.diff(places, n=2, axis=0) != 0
    ends = [0, *np.flatnonzero(uneven.any(axis=1)) + 2, len(places)]
    least = LONG_RUN * places.shape[1] / max(1, uneven.any(axis=0).sum())
    runs = [(start, end) for start, end in pairwise(ends) if least <= end - start]
    rest = [row for n, row in enumerate(step.rows) if not any(start <= n < end for start, end in runs)]
    return [Step(step.form, rows) for rows in [*(step.rows[start:end] for start, end in runs), rest] if rows]


class Source:
    """One file, whose functions share their tables of constants."""

    def __init__(self) -> None:
        self._functions: list[str] = []
        self._tables: dict[tuple[str, tuple[str, ...]], str] = {}
        self._pool: dict[bytes, int] = {}
        self.work: dict[str, int] = {}  # bytes of each function's working memory, which lies on the stack

    def add(
        self, name: str, step: Callable[[Any, Any, Any], Any], constants: Any, state: Layout, inputs: Layout
    ) -> None:
        """`step(constants, state, inputs) -> (state, outputs)` becomes `name(state, inputs, outputs)`, on floats."""
        graph = Graph()
        graph.pool = self._pool
        nodes = [[graph.add("own") for _ in range(layout.size)] for layout in (state, inputs)]
        trees = [layout.values(Traced(graph, each)) for layout, each in zip((state, inputs), nodes, strict=True)]
        following, outputs = step(tree_map(lambda array: Traced(graph, lift(graph, array)), constants), *trees)
        results = flatten(graph, following, like=trees[0]) + flatten(graph, outputs)
        counts = {"s": state.size, "in": inputs.size, "out": len(results) - state.size}
        held, given, found = (
            [Cell(block, n) for n in range(block.size)] for block in map(Block, counts.values(), counts)
        )
        statements = Statements(
            graph, dict(zip([*nodes[0], *nodes[1]], held + given, strict=True)), results, held + found
        )
        lines, depth = [f"float v[{statements.work}];", "(void)v, (void)s, (void)in, (void)out;"], 0
        for text in (line for each in statements.steps for line in self._lines(each)):
            depth -= text == "}"
            lines.append("    " * depth + text.replace("tanhf(", "quick_tanh("))
            depth += text.endswith("{")
        body = textwrap.indent("\n".join(lines), "    ")
        self._functions.append(
            f"static void {name}(float *restrict s, const float *restrict in, float *restrict out)\n{{\n{body}\n}}"
        )
        self.work[name] = 4 * statements.work

    def _lines(self, step: Step) -> list[str]:
        turns, strides = _repetition(step)
        if turns == 1 and len(parts := _split(step)) > 1:
            return [line for part in parts for line in self._lines(part)]
        if len(step.rows) < FEWEST_IN_A_LOOP:
            return [step.form.format(*(_entry((each,), {}) for each in row)) for row in step.rows]
        tables: dict[str, dict[tuple[str, ...], int]] = {}
        rows = step.rows[: len(step.rows) // turns]
        entries = [_entry(column, tables) for column in zip(*rows, strict=True)]
        statement = step.form.format(
            *(f"{x[:-1]} + {n} * j]" if n else x for x, n in zip(entries, strides, strict=True))
        )
        for kind, columns in tables.items():  # one table of each kind, as each takes flash and a register to find
            texts = tuple(entry for row in zip(*columns, strict=True) for entry in row)
            name = self._tables.setdefault((kind, texts), f"t{len(self._tables)}")
            statement = statement.replace(f"<{kind}>[", f"{name}[{len(columns)} * i + ")
        outer = f"for (int j = 0; j < {turns}; j++) " * (turns > 1)
        return [f"{outer}for (int i = 0; i < {len(rows)}; i++) {statement}".replace("[1 * i + 0]", "[i]")]

    @property
    def text(self) -> str:
        code = "\n\n".join(self._functions)
        tables = [table(kind, name, entries) for (kind, entries), name in self._tables.items()]
        pool = [table("float", "pool", map(literal, np.frombuffer(b"".join(self._pool))))] * ("pool + " in code)
        helpers = [text for name, text in _HELPERS.items() if re.search(rf"\b{name}\(", code)]
        return "\n\n".join([_PREAMBLE, *helpers, *pool, "\n".join(tables), code])
