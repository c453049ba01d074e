"""Functions over arrays as C99 in single precision, with no heap, recursion or global state."""

import inspect
import re
import textwrap
from collections import Counter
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

SMALLEST_FUNCTION, LARGEST_FUNCTION = 16, 48  # groups of statements, in the function of a stage
_PARAMETERS = {
    "s": "float *restrict s",
    "in": "const float *restrict in",
    "out": "float *restrict out",
    "p": "const float *restrict p",
    "v": "float *restrict v",
}
_KEY = """/* Below, `s` is the state, `in` and `out` are the inputs and outputs, `p` is the parameters, and `v` is
   working memory. A name in capitals is where a field begins; a loop may run on into the next fields. The tables t0,
   t1 ... hold the places and constants of loops. A comment names the Python functions that a stage comes from. */"""


@dataclass(frozen=True)
class Parameters:
    """Marks the one tree among the constants that lies in the caller's memory, as `Layout(tree).pack(tree)` has it."""

    tree: Any


def _in_parts(groups: Sequence[Group]) -> Iterator[list[Group]]:
    """Each line that opens or closes a block alone, and the rest in runs that end where a stage does."""
    part: list[Group] = []
    for group in groups:
        is_control = group.form == CLOSE or group.form.endswith(OPEN)
        next_stage = len(part) >= SMALLEST_FUNCTION and group.stage not in ("", part[-1].stage)
        if part and (is_control or next_stage or len(part) >= LARGEST_FUNCTION):
            yield part
            part = []
        if is_control:
            yield [group]
        else:
            part.append(group)
    if part:
        yield part


def _commented(groups: Sequence[Group], writer: LoopWriter) -> Iterator[str]:
    stage = ""
    for group in groups:
        if group.stage not in ("", stage):
            stage = group.stage
            yield f"/* {stage} */"
        yield from writer.lines(group)


def _definition(head: str, lines: Sequence[str], offsets: dict[str, Offsets]) -> str:
    names = [line for each in offsets.values() for line in each.enumeration()]
    return head + "\n{\n" + textwrap.indent("\n".join([*names, *lines]), "    ") + "\n}"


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
        self._write(name, statements, layouts)
        self.work[name] = 4 * statements.work

    def _write(self, name: str, statements: Statements, layouts: dict[str, Layout]) -> None:
        """The function, after those of its stages. A C compiler makes better code of many short functions."""
        offsets = {array: Offsets(array, layout) for array, layout in layouts.items()}
        own_offsets = {array: Offsets(array, layout) for array, layout in layouts.items()}
        lines = [f"float v[{statements.work}];", ", ".join(f"(void){array}" for array in ("v", *layouts)) + ";"]
        depth = 0
        for part in _in_parts(statements.groups):
            depth -= part[0].form == CLOSE
            if len(part) < SMALLEST_FUNCTION // 2:
                written = list(_commented(part, LoopWriter(self._tables, own_offsets)))
            else:
                written = [self._write_stage(part, offsets)]
            lines += ["    " * depth + line for line in written]
            depth += part[0].form.endswith(OPEN)
        parameters = ", ".join(_PARAMETERS[array] for array in _PARAMETERS if array in layouts)
        self._functions.append(_definition(f"static void {name}({parameters})", lines, own_offsets))

    def _write_stage(self, groups: Sequence[Group], offsets: dict[str, Offsets]) -> str:
        """Returns its call. It is named after the stage with the most statements."""
        lines = list(_commented(groups, LoopWriter(self._tables, offsets)))
        code = "\n".join(line for line in lines if not line.startswith("/*"))
        arrays = [array for array in _PARAMETERS if re.search(rf"\b{array}(\[| \+ )", code)]
        stage = Counter(group.stage for group in groups if group.stage for _ in group.rows).most_common(1)
        path = stage[0][0].split(" > ") if stage else ["copy"]
        name = re.sub(r"[_.]+", "_", f"stage{len(self._functions)}_{path[-1]}")
        parameters = ", ".join(map(_PARAMETERS.__getitem__, arrays))
        self._functions.append(_definition(f"STAGE {name}({parameters})", lines, offsets))
        return f"{name}({', '.join(arrays)});" + f" /* {' > '.join(path[:-1])} */" * (len(path) > 1)

    @property
    def text(self) -> str:
        code = "\n\n".join(self._functions)
        pool = [table("float", "pool", map(literal, np.frombuffer(b"".join(self._pool))))] if "pool + " in code else []
        return "\n\n".join([PREAMBLE, *helpers_for(code), *pool, self._tables.text, _KEY, code])
