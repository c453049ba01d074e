"""A tree of arrays as one row of numbers."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from neurosat_ros.arrays import Floats, Table, leaves, tree_map
from neurosat_ros.compiler.tracer import Traced, TracedTable

CACHED = 2**16  # numbers that fit a core's own cache


@dataclass(frozen=True)
class Place:
    """Of one array in the row. A table is two numbers there: where its rows start, and how many there are."""

    start: int
    stop: int
    shape: tuple[int, ...]
    is_flag: bool = False
    table_width: int | None = None


class Field(NamedTuple):
    name: str  # the keys that lead to it, joined by dots
    start: int
    shape: tuple[int, ...]


def branches(tree: Any) -> list[tuple[str, Any]]:
    """The name and the tree of each branch of a tuple or a dictionary, in the order of the row."""
    if isinstance(tree, dict):
        return [(str(key), tree[key]) for key in sorted(tree)]
    return list(zip(getattr(tree, "_fields", map(str, range(len(tree)))), tree, strict=True))


def _fields(tree: Any, path: tuple[str, ...]) -> Iterator[Field]:
    if isinstance(tree, Place):
        yield Field(".".join(path), tree.start, tree.shape)
    elif tree is not None:
        for name, branch in branches(tree):
            yield from _fields(branch, (*path, name))


class Layout:
    """Of trees like `example`, less its `leading` axes. `places` is that tree with a `Place` for each array."""

    def __init__(self, example: Any, leading: int = 0) -> None:
        self.size = 0
        self.places = tree_map(lambda leaf: self._place(leaf, leading), example)
        self._key = repr(self.places)

    def _place(self, leaf: Any, leading: int) -> Place:
        start = self.size
        if isinstance(leaf, Table):
            self.size += 2
            return Place(start, self.size, (2,), table_width=leaf.rows.shape[1])
        shape = np.shape(leaf)[leading:]
        self.size += math.prod(shape)
        return Place(start, self.size, shape, is_flag=np.result_type(getattr(leaf, "dtype", float)).kind == "b")

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Layout) and self._key == other._key

    def fields(self) -> list[Field]:
        """Those that hold any numbers, in the order of the row."""
        return [field for field in _fields(self.places, ()) if math.prod(field.shape)]

    def views(self, rows: Any) -> Any:
        """The tree whose arrays are parts of `rows`, (..., size). Its flags are 0 or 1."""
        return tree_map(lambda place: _view(rows, place), self.places)

    def values(self, rows: Any) -> Any:
        """The tree as a function is given it, from NumPy's rows or traced ones."""

        def value(place: Place) -> Any:
            view, width = _view(rows, place), place.table_width
            if width is None:
                return view != 0 if place.is_flag else view.copy()
            if isinstance(view, Traced):
                return TracedTable(view[0], view[1], width)
            start, count = view.astype(int)
            return Table(rows[start : start + count * width].reshape(-1, width))

        return tree_map(value, self.places)

    def pack(self, tree: Any, *leading: int) -> Floats:
        """(*leading, size), and after that the rows of any tables."""
        rows = np.empty((*leading, self.size))
        tables: list[Floats] = []
        pairs = []
        for place, leaf in zip(leaves(self.places), leaves(tree), strict=True):
            if isinstance(leaf, Table):
                tables.append(leaf.rows.ravel())
                leaf = self.size + sum(map(len, tables[:-1])), len(leaf.rows)
            pairs.append((_view(rows, place), leaf))
        if leading and rows.size > CACHED:
            _fill_in_blocks(pairs, max(1, CACHED // rows[0].size))
        else:
            for view, leaf in pairs:
                view[...] = leaf
        return np.concatenate([rows, *tables]) if tables else rows


def _fill_in_blocks(pairs: list[tuple[Floats, Any]], block: int) -> None:
    """Each array is a few numbers of every row, so a block of rows stays in the cache until all have been written."""
    pairs = [(view, np.broadcast_to(leaf, view.shape)) for view, leaf in pairs]
    for first in range(0, len(pairs[0][0]), block):
        for view, values in pairs:
            view[first : first + block] = values[first : first + block]


def _view(rows: Any, place: Place) -> Any:
    return rows[..., place.start : place.stop].reshape((*rows.shape[:-1], *place.shape))
