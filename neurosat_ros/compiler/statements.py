"""A graph as statements on numbers in memory, with like statements in groups, and memory that is used again.

A flight computer has little flash and RAM. A group can be written as one loop, which is far shorter than its members.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from neurosat_ros.compiler.graph import FALSE, FLAGS, OF_TWO, ONE, ZERO, Body, Graph, Untraceable

SMALL, NEAR = 12, 256  # a small block lies among the first numbers, which a Cortex-M reaches in one instruction
_FORMS = {
    "add": "({} + {})", "sub": "({} - {})", "mul": "({} * {})", "div": "({} / {})", "neg": "(-{})",
    "fma": "({} * {} + {})", "min": "least({}, {})", "max": "most({}, {})", "where": "({} ? {} : {})",
    "lt": "({} < {})", "le": "({} <= {})", "eq": "({} == {})", "and": "({} && {})", "or": "({} || {})", "not": "(!{})",
}  # fmt: skip


@dataclass(eq=False)
class Block:
    """Numbers side by side: an argument, or a part of the working memory, `v`, from step `first` to step `last`."""

    size: int
    array: str = "v"
    start: int = 0
    first: int = -1
    last: int = -1


class Cell(NamedTuple):
    block: Block
    place: int


class Step(NamedTuple):
    """A `form` with a {} for each entry of a row, to be done for each of `rows`. An entry is a cell or a constant."""

    form: str
    rows: list[list[Any]]


class Statements:
    """The results replace the numbers of their `places`, as if all at once."""

    def __init__(self, graph: Graph, cells: dict[int, Cell], results: Sequence[int], places: Sequence[Cell]) -> None:
        self._graph, self._cells = graph, dict(cells)
        self._needed, self._deferred = graph.schedule(results)
        bodies = [data for kind, _, data in map(graph.nodes.__getitem__, self._needed) if kind == "loop"]
        self._uses = Counter([*results, *(node for body in bodies for node in (*body.results, body.again))])
        self._uses.update(operand for node in self._needed for operand in graph.nodes[node][1])
        self.steps: list[Step] = []
        self._waiting: dict[int, tuple[str, list[Any]]] = {}  # nodes that do not depend on one another
        self._region(graph.order, self._writable(cells, places))
        self._assign(places, results)
        self.work = self._allocate()

    @staticmethod
    def _writable(cells: dict[int, Cell], places: Sequence[Cell]) -> set[int]:
        written = set(places)
        return {node for node, cell in cells.items() if cell in written}

    def _expression(self, node: int, row: list[Any], top: bool = False) -> str:
        operation, operands, data = self._graph.nodes[node]
        if node in (ZERO, ONE) or operation == "flag":
            return str(int(data)) + ".0f" * (operation == "const")
        if not (top or node in self._deferred):
            if node in self._waiting:
                self._flush()
            row.append(data if operation == "const" else self._cells[node])
            return "({} != 0.0f)" if operation in FLAGS else "{}"
        if operation == "pick":
            _, mapped, operation = self._graph.nodes[operands[0]]
            operands = mapped[data :: len(mapped) // 2] if operation in OF_TWO else (mapped[data],)
        form = _FORMS.get(operation, f"{operation}f({', '.join(['{}'] * len(operands))})")
        if operation in ("min", "max") and operands[1] in self._graph.values:
            form = "at_most({}, {})" if operation == "min" else "at_least({}, {})"
        return form.format(*(self._expression(operand, row) for operand in operands))

    def _statement(self, node: int, top: bool = False) -> tuple[str, list[Any]]:
        row: list[Any] = []
        return f"{{}} = {self._expression(node, row, top)};", row

    def _emit(self, statements: Iterable[tuple[Any, tuple[str, list[Any]]]]) -> None:
        """Each has its cell, or a node, which is given one."""
        groups: dict[Any, list[Any]] = {}
        for to, (form, row) in statements:
            arrays = (entry.block.array if isinstance(entry, Cell) else None for entry in (to, *row))
            groups.setdefault((form, *arrays), []).append([to, *row])
        for (form, array, *_), rows in groups.items():
            block = Block(len(rows))
            for place, row in enumerate(rows if array is None else ()):
                self._cells[row[0]] = row[0] = Cell(block, place)
            self.steps.append(Step(form, rows))

    def _flush(self) -> None:
        waiting, self._waiting = self._waiting, {}
        self._emit(waiting.items())

    def _store(self, places: Sequence[Cell], nodes: Sequence[int]) -> None:
        self._flush()
        self._emit(zip(places, map(self._statement, nodes), strict=True))

    def _assign(self, places: Sequence[Cell], nodes: Sequence[int]) -> None:
        self._flush()
        changed = {
            to: self._statement(node) for to, node in zip(places, nodes, strict=True) if self._cells.get(node) != to
        }
        read = {entry for to, (_, row) in changed.items() for entry in row if entry != to}
        clashing = [to for to in changed if to in read]
        staged = Block(len(clashing))
        self._emit((Cell(staged, n), changed[to]) for n, to in enumerate(clashing))
        self._emit(pair for pair in changed.items() if pair[0] not in read)
        self._emit((to, ("{} = {};", [Cell(staged, n)])) for n, to in enumerate(clashing))

    def _region(self, nodes: list[int], writable: set[int]) -> None:
        """A loop may work in place on a `writable` node that nothing else uses."""
        results: dict[int, list[Cell]] = {}
        for node in filter(self._needed.__contains__, nodes):
            operation, operands, data = self._graph.nodes[node]
            if operation == "pick" and operands[0] in results:
                self._cells[node] = results[operands[0]][data]
            elif operation == "dense":
                given, product = Block(len(operands)), Block(len(operands) // data.rows * data.columns)
                self._store([Cell(given, n) for n in range(given.size)], operands)
                for first in range(0, vectors := given.size // data.rows, 4):
                    sizes = f"pool + {data.start}, {data.rows}, {data.columns}"
                    cells = [Cell(product, first * data.columns), Cell(given, first * data.rows)]
                    self.steps.append(Step(f"dense_{min(4, vectors - first)}(&{{}}, &{{}}, {sizes});", [cells]))
                results[node] = [Cell(product, n) for n in range(product.size)]
            elif operation == "loop":
                results[node] = self._loop(operands, data, writable)
            elif operation == "python":
                raise Untraceable(self._graph.callbacks[data[0]].reason)
            elif operation in ("fetch", "foreign"):
                raise Untraceable("a table or a call of other code cannot be written as C")
            elif operands and operation != "map" and node not in self._deferred:
                statement = self._statement(node, top=True)
                self._waiting[node] = statement

    def _loop(self, operands: tuple[int, ...], body: Body, writable: set[int]) -> list[Cell]:
        self._flush()
        firsts = operands[1:]
        in_place = [node in writable and self._uses[node] == 1 for node in firsts]
        copies, flag = Block(in_place.count(False)), Cell(Block(1), 0)
        spare = (Cell(copies, n) for n in range(copies.size))
        cells = [self._cells[node] if same else next(spare) for node, same in zip(firsts, in_place, strict=True)]
        self._assign([flag, *cells], operands)
        self._cells.update(zip(body.carried, cells, strict=True))
        self.steps.append(Step("if ({} != 0.0f) {{" if body.again == FALSE else "while ({} != 0.0f) {{", [[flag]]))
        self._region(body.nodes, set(body.carried))
        self._assign([flag, *cells], [body.again, *body.results])
        self.steps.append(Step("}}", [[]]))
        return cells

    def _allocate(self) -> int:
        """Give each block of `v` its start, and return how many numbers that takes."""
        blocks: dict[Block, None] = {}
        loops: list[int] = []
        for number, (form, rows) in enumerate(self.steps):
            for block in {entry.block: None for row in rows for entry in row if isinstance(entry, Cell)}:
                block.first, block.last, blocks[block] = number if block.first < 0 else block.first, number, None
            if form.endswith("{{"):
                loops.append(number)
            elif form == "}}":
                began = loops.pop()
                for block in blocks:
                    block.last = number if block.first < began <= block.last else block.last
        placed: list[Block] = []
        for block in sorted((block for block in blocks if block.array == "v"), key=lambda block: -block.size):
            block.start = 0 if block.size <= SMALL else NEAR
            for other in sorted(
                (x for x in placed if x.first <= block.last and block.first <= x.last), key=lambda x: x.start
            ):
                if other.start < block.start + block.size and block.start < other.start + other.size:
                    block.start = other.start + other.size
            placed.append(block)
        return max([1, *(block.start + block.size for block in placed)])
