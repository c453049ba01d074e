"""A graph as statements on numbers in memory, with like statements in groups, and memory that is used again.

A flight computer has little flash and RAM. A group can be written as one loop, which is far shorter than its members.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from neurosat_ros.compiler.c.helpers import QUICK, dense_name
from neurosat_ros.compiler.c.stages import StagedGraph
from neurosat_ros.compiler.graph import FALSE, FLAGS, OF_TWO, ONE, ZERO, Body, Matrix, Untraceable

NEAR = 256  # numbers after an address that a Cortex-M reaches in one instruction
SMALL = 12  # numbers; a block of no more lies among the first `NEAR` of the working memory
VECTORS_AT_ONCE = 4  # in a product with a matrix
_FORMS = {
    "add": "({} + {})", "sub": "({} - {})", "mul": "({} * {})", "div": "({} / {})", "neg": "(-{})",
    "fma": "({} * {} + {})", "min": "least({}, {})", "max": "most({}, {})", "where": "({} ? {} : {})",
    "lt": "({} < {})", "le": "({} <= {})", "eq": "({} == {})", "and": "({} && {})", "or": "({} || {})", "not": "(!{})",
}  # fmt: skip
_BOUNDED = {"min": "at_most({}, {})", "max": "at_least({}, {})"}  # by a constant, which needs no test for NaN
_HOMES = {"pool": "pool", "shared": "p"}
OPEN, CLOSE = "{{", "}}"  # of a block of C, in a form


@dataclass(eq=False)
class Block:
    """Numbers side by side: an argument, or a part of the working memory, `v`, from group `first` to group `last`."""

    size: int
    array: str = "v"
    start: int = 0
    first: int = -1
    last: int = -1

    @property
    def cells(self) -> list["Cell"]:
        return [Cell(self, n) for n in range(self.size)]


class Cell(NamedTuple):
    block: Block
    offset: int

    @property
    def place(self) -> int:
        """In its array, once the blocks have their starts."""
        return self.block.start + self.offset


class Statement(NamedTuple):
    """An assignment. Its form has a {} for where the result goes, and one for each entry: a cell or a constant."""

    form: str
    entries: list[Any]
    stage: str


class Group(NamedTuple):
    """A form, to be done for each of `rows`, in any order."""

    form: str
    rows: list[list[Any]]
    stage: str


class Statements:
    """`cells` are those of the arguments' nodes. The results replace the numbers in their `places`, all at once.

    `groups` is the program, and `work` the size of the working memory.
    """

    def __init__(
        self, graph: StagedGraph, cells: dict[int, Cell], results: Sequence[int], places: Sequence[Cell]
    ) -> None:
        self._graph = graph
        self._cells = dict(cells)
        self._needed, self._inlined = graph.schedule(results)
        self._stages = graph.stages(self._needed)
        self._uses = Counter(results)
        for operation, operands, data in map(graph.nodes.__getitem__, self._needed):
            self._uses.update([*operands, *data.results, data.again] if operation == "loop" else operands)
        self._waiting: dict[int, Statement] = {}  # by their nodes, which do not depend on one another
        self.groups: list[Group] = []

        written = set(places)
        self._region(graph.order, writable={node for node, cell in cells.items() if cell in written})
        self._assign(places, results)
        self.work = _allocate(self.groups)

    def _expression(self, node: int, entries: list[Any], compute: bool = False) -> str:
        """Its form. What the form's {} stand for is added to `entries`."""
        operation, operands, data = self._graph.nodes[node]
        if node in (ZERO, ONE) or operation == "flag":
            return f"{int(data)}.0f" if operation == "const" else str(int(data))
        if not (compute or node in self._inlined):
            if node in self._waiting:
                self._flush()
            entries.append(data if operation == "const" else self._cells[node])
            return "({} != 0.0f)" if operation in FLAGS else "{}"
        if operation == "pick":
            _, mapped, operation = self._graph.nodes[operands[0]]
            operands = mapped[data :: len(mapped) // 2] if operation in OF_TWO else (mapped[data],)
        forms = [self._expression(operand, entries) for operand in operands]
        if operation in _BOUNDED and operands[1] in self._graph.values:
            return _BOUNDED[operation].format(*map(_bare, forms))
        if operation in _FORMS:
            return _FORMS[operation].format(*(map(_bare, forms) if operation in _BOUNDED else forms))
        return f"{QUICK.get(operation, operation + 'f')}({', '.join(map(_bare, forms))})"

    def _statement(self, node: int, compute: bool = False) -> Statement:
        entries: list[Any] = []
        form = f"{{}} = {_bare(self._expression(node, entries, compute))};"
        return Statement(form, entries, self._stages[node] if compute or node in self._inlined else "")

    def _emit(self, statements: Iterable[tuple[Cell | int, Statement]]) -> None:
        """Each comes with the cell for its result, or with its node, which is then given a cell."""
        alike: dict[Any, Group] = {}
        for to, (form, entries, stage) in statements:
            row = [to, *entries]
            arrays = (entry.block.array if isinstance(entry, Cell) else None for entry in row)
            alike.setdefault((form, *arrays), Group(form, [], stage)).rows.append(row)
        for group in alike.values():
            if not isinstance(group.rows[0][0], Cell):
                for row, cell in zip(group.rows, Block(len(group.rows)).cells, strict=True):
                    self._cells[row[0]] = cell
                    row[0] = cell
            self.groups.append(group)

    def _flush(self) -> None:
        waiting, self._waiting = self._waiting, {}
        self._emit(waiting.items())

    def _assign(self, places: Sequence[Cell], nodes: Sequence[int]) -> None:
        """A result whose place another reads comes later. If one of the later ones reads it, it is put aside first."""
        self._flush()
        changed = {
            to: self._statement(node) for to, node in zip(places, nodes, strict=True) if self._cells.get(node) != to
        }
        later = _read_by_others(changed)
        clashing = _read_by_others(later)
        aside = dict(zip(clashing, Block(len(clashing)).cells, strict=True))
        self._emit((aside[to], statement) for to, statement in clashing.items())
        self._emit(pair for pair in changed.items() if pair[0] not in later)
        self._emit(pair for pair in later.items() if pair[0] not in clashing)
        self._emit((to, Statement("{} = {};", [aside[to]], "")) for to in clashing)

    def _region(self, nodes: list[int], writable: set[int]) -> None:
        """A loop may work in place on a `writable` node that nothing else uses."""
        results: dict[int, list[Cell]] = {}
        for node in filter(self._needed.__contains__, nodes):
            operation, operands, data = self._graph.nodes[node]
            if operation == "pick" and operands[0] in results:
                self._cells[node] = results[operands[0]][data]
            elif operation == "dense":
                results[node] = self._dense(operands, data, self._stages[node])
            elif operation == "loop":
                results[node] = self._loop(operands, data, writable, self._stages[node])
            elif operation == "python":
                raise Untraceable(self._graph.callbacks[data[0]].reason)
            elif operation in ("fetch", "foreign"):
                raise Untraceable("a table or a call of other code cannot be written as C")
            elif operands and operation != "map" and node not in self._inlined:
                statement = self._statement(node, compute=True)  # which may flush those that wait
                self._waiting[node] = statement

    def _dense(self, operands: tuple[int, ...], matrix: Matrix, stage: str) -> list[Cell]:
        vectors = len(operands) // matrix.rows
        products = Block(vectors * matrix.columns).cells
        for first in range(0, vectors, VECTORS_AT_ONCE):
            count = min(VECTORS_AT_ONCE, vectors - first)
            given = Block(count * matrix.rows).cells
            interleaved = [cell for vector in range(count) for cell in given[vector::count]]
            self._assign(interleaved, operands[first * matrix.rows :][: len(given)])
            name = dense_name(count, matrix.columns, matrix.column_step)
            sizes = f"{_HOMES[matrix.home]} + {matrix.start}, {matrix.row_step}, {matrix.rows}, {matrix.columns}"
            arguments = [products[first * matrix.columns], given[0]]
            self.groups.append(Group(f"{name}(&{{}}, &{{}}, {sizes});", [arguments], stage))
        return products

    def _loop(self, operands: tuple[int, ...], body: Body, writable: set[int], stage: str) -> list[Cell]:
        self._flush()
        firsts = operands[1:]
        in_place = [node in writable and self._uses[node] == 1 for node in firsts]
        copies = iter(Block(in_place.count(False)).cells)
        cells = [self._cells[node] if same else next(copies) for node, same in zip(firsts, in_place, strict=True)]
        flag = Cell(Block(1), 0)
        self._assign([flag, *cells], operands)
        self._cells.update(zip(body.carried, cells, strict=True))
        keyword = "if" if body.again == FALSE else "while"
        self.groups.append(Group(f"{keyword} ({{}} != 0.0f) {OPEN}", [[flag]], stage))
        self._region(body.nodes, set(body.carried))
        self._assign([flag, *cells], [body.again, *body.results])
        self.groups.append(Group(CLOSE, [[]], ""))
        return cells


def _read_by_others(statements: dict[Cell, Statement]) -> dict[Cell, Statement]:
    read = {entry for to, statement in statements.items() for entry in statement.entries if entry != to}
    return {to: statement for to, statement in statements.items() if to in read}


def _bare(form: str) -> str:
    """Without the brackets around the whole."""
    return form[1:-1] if form.startswith("(") else form


def _mark_lifetimes(groups: Sequence[Group]) -> list[Block]:
    """Returns the blocks of the working memory. One that a loop uses from before lives to the loop's end."""
    blocks: dict[Block, None] = {}
    open_loops: list[int] = []
    for number, (form, rows, _) in enumerate(groups):
        for block in {entry.block: None for row in rows for entry in row if isinstance(entry, Cell)}:
            if block not in blocks:
                block.first = number
                blocks[block] = None
            block.last = number
        if form.endswith(OPEN):
            open_loops.append(number)
        elif form == CLOSE:
            began = open_loops.pop()
            for block in blocks:
                if block.first < began <= block.last:
                    block.last = number
    return [block for block in blocks if block.array == "v"]


def _allocate(groups: Sequence[Group]) -> int:
    """Give each block, the largest first, the lowest start that is free while it lives. Returns the memory's size."""
    placed: list[Block] = []
    for block in sorted(_mark_lifetimes(groups), key=lambda block: -block.size):
        block.start = 0 if block.size <= SMALL else NEAR
        alive = [other for other in placed if other.first <= block.last and block.first <= other.last]
        for other in sorted(alive, key=lambda other: other.start):
            if other.start < block.start + block.size and block.start < other.start + other.size:
                block.start = other.start + other.size
        placed.append(block)
    return max([1, *(block.start + block.size for block in placed)])
