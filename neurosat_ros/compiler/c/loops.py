"""A group of like statements as C. Where there are enough, they become a loop, which takes far less flash."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from string import ascii_lowercase
from typing import Any, NamedTuple

import numpy as np

from neurosat_ros.compiler.c.helpers import literal, table
from neurosat_ros.compiler.c.statements import NEAR, Cell, Group

FEWEST_IN_A_LOOP = 3
LONG_RUN = 10  # statements, whose entries in a table take as much flash as a loop does
FEWEST_FOR_POINTERS = 3  # turns of a loop, which repay setting up its pointers


class Tables:
    """The constants and the places that follow no rule. Equal tables are stored once."""

    def __init__(self) -> None:
        self._names: dict[tuple[str, tuple[str, ...]], str] = {}

    def name_of(self, kind: str, entries: tuple[str, ...]) -> str:
        return self._names.setdefault((kind, entries), f"t{len(self._names)}")

    @property
    def text(self) -> str:
        return "\n".join(table(kind, name, entries) for (kind, entries), name in self._names.items())


class Access(NamedTuple):
    """`array[start + moving]`, where `moving` depends on the loop's counters, or is empty."""

    array: str
    start: int
    moving: str


def _times(factor: int, term: str) -> str:
    return "" if factor == 0 else f" + {term}" if factor == 1 else f" {'+-'[factor < 0]} {abs(factor)} * {term}"


def _repetition(group: Group) -> tuple[int, list[int]]:
    """How often the first rows come again, as for each wheel, and by how much each cell moves on each time."""
    numbers = np.array([[x.place if isinstance(x, Cell) else x for x in row] for row in group.rows], float)
    is_cell = np.array([isinstance(x, Cell) for x in group.rows[0]], bool)
    count = len(numbers)
    if count >= LONG_RUN and np.isfinite(numbers).all() and np.diff(numbers[:, is_cell], n=2, axis=0).any():
        for turns in (n for n in range(count // FEWEST_IN_A_LOOP, 1, -1) if count % n == 0):
            moves = np.diff(numbers.reshape(turns, -1, len(is_cell)), axis=0)
            if (moves == moves[0, 0] * is_cell).all():
                return turns, moves[0, 0].astype(int).tolist()
    return 1, [0] * len(is_cell)


def _even_runs(group: Group) -> list[Group]:
    """A long run whose cells lie at even distances is a loop of its own, as it then needs no table of places."""
    places = np.array([[x.place for x in row if isinstance(x, Cell)] for row in group.rows])
    uneven = np.diff(places, n=2, axis=0) != 0
    ends = [0, *np.flatnonzero(uneven.any(axis=1)) + 2, len(places)]
    shortest = LONG_RUN * places.shape[1] / max(1, uneven.any(axis=0).sum())
    runs = [range(start, end) for start, end in pairwise(ends) if shortest <= end - start]
    rest = [n for n in range(len(places)) if not any(n in run for run in runs)]
    return [group._replace(rows=[group.rows[n] for n in run]) for run in [*runs, rest] if run]


class LoopWriter:
    """`offsets` gives, for an array with named fields, the text for a place in it."""

    def __init__(self, tables: Tables, offsets: Mapping[str, Callable[[int], str]]) -> None:
        self._tables, self._offsets = tables, offsets
        self._columns: dict[str, dict[tuple[str, ...], int]] = {}  # of the loop in hand, by their C type

    def lines(self, group: Group) -> list[str]:
        turns, strides = _repetition(group)
        if turns == 1 and len(parts := _even_runs(group)) > 1:
            return [line for part in parts for line in self.lines(part)]
        if len(group.rows) < FEWEST_IN_A_LOOP:
            return [group.form.format(*(self._text(self._entry([x], 0)) for x in row)) for row in group.rows]

        self._columns = defaultdict(dict)
        rows = group.rows[: len(group.rows) // turns]
        entries = list(map(self._entry, zip(*rows, strict=True), strides))
        pointers, texts = self._share_pointers(entries) if len(group.rows) >= FEWEST_FOR_POINTERS else ([], None)
        statement = group.form.format(*(texts or map(self._text, entries)))
        head = f"for (int j = 0; j < {turns}; j++) " * (turns > 1) + f"for (int i = 0; i < {len(rows)}; i++)"
        lines = (
            [f"{head} {{", *(f"    {x}" for x in (*pointers, statement)), "}"] if pointers else [f"{head} {statement}"]
        )
        return [self._with_tables(line) for line in lines]

    def _entry(self, column: Sequence[Any], stride: int) -> Access | str:
        """The i-th of these cells or constants. The cells move on by `stride` with each j."""
        if not isinstance(column[0], Cell):
            texts = tuple(map(literal, column))
            return texts[0] if len(set(texts)) == 1 else self._look_up("float", texts)
        places = np.array([cell.place for cell in column])
        steps = set(np.diff(places).tolist()) or {0}
        if len(steps) == 1:
            return Access(column[0].block.array, int(places[0]), _times(steps.pop(), "i") + _times(stride, "j"))
        pattern = places - places.min()
        scale = int(np.gcd.reduce(pattern))
        kind = "unsigned char" if pattern.max() < 256 * scale else "unsigned short"
        index = self._look_up(kind, tuple(map(str, pattern // scale)))
        return Access(column[0].block.array, int(places.min()), _times(scale, index) + _times(stride, "j"))

    def _look_up(self, kind: str, entries: tuple[str, ...]) -> str:
        """A mark for `_with_tables`, as a table's name depends on all of its columns."""
        columns = self._columns[kind]
        return f"<{kind}>[{columns.setdefault(entries, len(columns))}]"

    def _with_tables(self, line: str) -> str:
        """A loop has one table of each type, as each takes flash and a register to find."""
        for kind, columns in self._columns.items():
            name = self._tables.name_of(kind, tuple(entry for row in zip(*columns, strict=True) for entry in row))
            line = line.replace(f"<{kind}>[", f"{name}[{len(columns)} * i + ")
        return line.replace("[1 * i + 0]", "[i]")

    def _index(self, access: Access) -> str:
        return (self._offsets.get(access.array, str)(access.start) + access.moving).removeprefix("0 + ")

    def _text(self, entry: Access | str) -> str:
        return f"{entry.array}[{self._index(entry)}]" if isinstance(entry, Access) else entry

    def _share_pointers(self, entries: list[Access | str]) -> tuple[list[str], list[str]]:
        """Declarations, and each entry's text. Cells that move together are each one instruction from one pointer."""
        families: list[list[Access]] = []
        for access in sorted({entry for entry in entries[1:] if isinstance(entry, Access) and entry.moving}):
            for family in families:
                first = family[0]
                if (first.array, first.moving) == (access.array, access.moving) and access.start - first.start < NEAR:
                    family.append(access)
                    break
            else:
                families.append([access])
        declarations: list[str] = []
        texts: dict[Access | str, str] = {}
        for letter, family in zip(ascii_lowercase, (each for each in families if len(each) > 1), strict=False):
            first = family[0]
            declarations.append(f"const float *p{letter} = &{self._text(first)};")
            texts |= {access: f"p{letter}[{access.start - first.start}]" for access in family}
        return declarations, [self._text(entries[0]), *(texts.get(x) or self._text(x) for x in entries[1:])]
