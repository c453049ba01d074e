"""Functions over arrays as C99 in single precision, with no heap, recursion or global state."""

import math
import re
import textwrap
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from neurosat_ros.arrays import tree_map
from neurosat_ros.compiler.graph import Graph
from neurosat_ros.compiler.layout import Layout
from neurosat_ros.compiler.statements import Block, Cell, Statements, Step
from neurosat_ros.compiler.tracer import Traced, flatten, lift

FEWEST_IN_A_LOOP = 3
_HELPERS = {
    "least": "static float least(float a, float b) { return a < b || a != a ? a : b; } /* passes a NaN on */",
    "most": "static float most(float a, float b) { return a > b || a != a ? a : b; }",
    "quick_tanh": """/* The continued fraction, within 3e-7 of tanh(x / 2), and the formula for the double angle. */
static float quick_tanh(float x)
{
    const float half = x > 9.0f ? 4.5f : x < -9.0f ? -4.5f : 0.5f * x, s = half * half;
    const float over = half * (34459425.0f + s * (4729725.0f + s * (135135.0f + s * (990.0f + s))));
    const float under = 34459425.0f + s * (16216200.0f + s * (945945.0f + s * (13860.0f + s * 45.0f)));
    return 2.0f * over * under / (over * over + under * under);
}""",
    "dense": """/* Each of some vectors times a matrix, which is stored by rows. */
static void dense(float *to, const float *from, const float *matrix, int vectors, int rows, int columns)
{
    for (int m = 0; m < vectors; m++, from += rows, to += columns) {
        int n = 0;
        for (; n + 4 <= columns; n += 4) {
            float a = 0.0f, b = 0.0f, c = 0.0f, d = 0.0f;
            for (int i = 0; i < rows; i++) {
                const float x = from[i], *w = matrix + i * columns + n;
                a += x * w[0], b += x * w[1], c += x * w[2], d += x * w[3];
            }
            to[n] = a, to[n + 1] = b, to[n + 2] = c, to[n + 3] = d;
        }
        for (; n < columns; n++) {
            to[n] = 0.0f;
            for (int i = 0; i < rows; i++) to[n] += from[i] * matrix[i * columns + n];
        }
    }
}""",
}


def literal(value: float) -> str:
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
        lines, depth = [f"float v[{statements.work}];", "(void)v, (void)in, (void)out;"], 0
        for text in (line for each in statements.steps for line in self._lines(each)):
            depth -= text == "}"
            lines.append("    " * depth + text.replace("tanhf(", "quick_tanh("))
            depth += text.endswith("{")
        body = textwrap.indent("\n".join(lines), "    ")
        self._functions.append(
            f"static void {name}(float *restrict s, const float *restrict in, float *restrict out)\n{{\n{body}\n}}"
        )
        self.work[name] = 4 * statements.work

    def _named(self, kind: str, entries: Iterable[str]) -> str:
        return self._tables.setdefault((kind, tuple(entries)), f"t{len(self._tables)}")

    def _column(self, entries: tuple[Any, ...]) -> str:
        """What the i-th of these cells or constants is."""
        if not isinstance(entries[0], Cell):
            texts = list(map(literal, entries))
            return texts[0] if len(set(texts)) == 1 else f"{self._named('float', texts)}[i]"
        places = np.array([cell.block.start + cell.place for cell in entries])
        start, array, steps = places[0], entries[0].block.array, set(np.diff(places).tolist())
        if len(steps) <= 1:
            return f"{array}[{start}{''.join(f' + {step} * i' for step in steps if step)}]".replace(" 1 * i", " i")
        pattern = places - places.min()
        scale = int(np.gcd.reduce(pattern))
        name = self._named(
            "unsigned char" if pattern.max() < 256 * scale else "unsigned short", map(str, pattern // scale)
        )
        return f"{array}[{places.min()} + {f'{scale} * ' * (scale > 1)}{name}[i]]"

    def _lines(self, step: Step) -> list[str]:
        if len(step.rows) < FEWEST_IN_A_LOOP:
            return [step.form.format(*(self._column((entry,)) for entry in row)) for row in step.rows]
        statement = step.form.format(*map(self._column, zip(*step.rows, strict=True)))
        return [f"for (int i = 0; i < {len(step.rows)}; i++) {statement}"]

    @property
    def text(self) -> str:
        code = "\n\n".join(self._functions)
        tables = [table(kind, name, entries) for (kind, entries), name in self._tables.items()]
        pool = [table("float", "pool", map(literal, np.frombuffer(b"".join(self._pool))))] * ("pool + " in code)
        helpers = [text for name, text in _HELPERS.items() if re.search(rf"\b{name}\(", code)]
        return "\n\n".join(["#include <math.h>", *helpers, *pool, "\n".join(tables), code])
