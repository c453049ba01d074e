"""Functions over arrays as C99 in single precision, with no heap, recursion or global state."""

import inspect
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from neurosat_ros.arrays import leaves, tree_map
from neurosat_ros.compiler.c.helpers import PREAMBLE, helpers_for, literal, table
from neurosat_ros.compiler.c.loops import LoopWriter, Tables
from neurosat_ros.compiler.c.names import Offsets, structure
from neurosat_ros.compiler.c.stages import StagedGraph
from neurosat_ros.compiler.c.statements import CLOSE, OPEN, Block, Cell, Group, Statements
from neurosat_ros.compiler.layout import Layout
from neurosat_ros.compiler.tracer import Traced, flatten, lift

__all__ = ["Parameters", "Source", "literal", "structure", "table"]

_KEY = """/* Below, `s` is the state, `in` and `out` are the inputs and outputs, `p` is the parameters, and `v` is
   working memory. A name in capitals is where a field begins; a loop may run on into the next fields. The tables t0,
   t1 ... hold the places and constants of loops. A comment names the Python functions that a stage comes from. */"""


@dataclass(frozen=True)
class Parameters:
    """Marks the one tree among the constants that lies in the caller's memory, as `Layout(tree).pack(tree)` has it."""

    tree: Any


def _body(groups: Sequence[Group], writer: LoopWriter) -> Iterator[str]:
    depth, stage = 0, ""
    for group in groups:
        depth -= group.form == CLOSE
        indent = "    " * depth
        if group.stage and group.stage != stage:
            stage = group.stage
            yield f"\n{indent}/* {stage} */"
        yield from (indent + line for line in writer.lines(group))
        depth += group.form.endswith(OPEN)


class Source:
    """One file, whose functions share their tables of constants."""

    def __init__(self) -> None:
        self._functions: list[str] = []
        self._tables = Tables()
        self._pool: dict[bytes, int] = {}
        self.work: dict[str, int] = {}  # bytes of each function's working memory, which lies on the stack

    def add(
        self, name: str, step: Callable[[Any, Any, Any], Any], constants: Any, state: Layout, inputs: Layout
    ) -> None:
        """`step(constants, state, inputs) -> (state, outputs)` becomes `name(s, in, out)`, on floats.

        If a tree of the constants is marked as `Parameters`, it is `name(s, in, out, p)`.
        """
        graph = StagedGraph(inspect.currentframe())
        graph.pool = self._pool
        marked = [leaf.tree for leaf in leaves(constants) if isinstance(leaf, Parameters)]
        layouts = {"s": state, "in": inputs} | ({"p": Layout(*marked)} if marked else {})
        blocks = {array: Block(layout.size, array) for array, layout in layouts.items()}
        cells: dict[int, Cell] = {}
        trees = {}
        for array, layout in layouts.items():
            nodes = [graph.add("shared" if array == "p" else "own", (), n) for n in range(layout.size)]
            cells |= dict(zip(nodes, blocks[array].cells, strict=True))
            trees[array] = layout.values(Traced(graph, nodes))

        def traced(leaf: Any) -> Any:
            return trees["p"] if isinstance(leaf, Parameters) else Traced(graph, lift(graph, leaf))

        following, outputs = step(tree_map(traced, constants), trees["s"], trees["in"])
        layouts["out"] = Layout(tree_map(partial(lift, graph), outputs))
        results = flatten(graph, following, like=trees["s"]) + flatten(graph, outputs)
        statements = Statements(graph, cells, results, blocks["s"].cells + Block(layouts["out"].size, "out").cells)
        self._functions.append(self._function(name, statements, layouts))
        self.work[name] = 4 * statements.work

    def _function(self, name: str, statements: Statements, layouts: dict[str, Layout]) -> str:
        offsets = {array: Offsets(array, layout) for array, layout in layouts.items()}
        lines = list(_body(statements.groups, LoopWriter(self._tables, offsets)))
        names = [line for each in offsets.values() for line in each.enumeration()]
        may_be_unused = ", ".join(f"(void){array}" for array in ("v", *layouts))
        body = "\n".join([*names, f"float v[{statements.work}];", f"{may_be_unused};", *lines])
        arguments = "float *restrict s, const float *restrict in, float *restrict out"
        arguments += ", const float *restrict p" if "p" in layouts else ""
        return f"static void {name}({arguments})\n{{\n{textwrap.indent(body, '    ')}\n}}"

    @property
    def text(self) -> str:
        code = "\n\n".join(self._functions)
        pool = [table("float", "pool", map(literal, np.frombuffer(b"".join(self._pool))))] if "pool + " in code else []
        return "\n\n".join([PREAMBLE, *helpers_for(code), *pool, self._tables.text, _KEY, code])
