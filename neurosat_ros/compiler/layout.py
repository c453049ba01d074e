"""A tree of arrays as one row of numbers."""

import math
from typing import Any

import numpy as np

from neurosat_ros.arrays import Floats, Table, leaves, tree_map
from neurosat_ros.compiler.tracer import Traced, TracedTable


class Layout:
    """Of trees like `example`, less its `leading` axes. A table is two numbers: where it starts, and its length."""

    def __init__(self, example: Any, leading: int = 0) -> None:
        self.size = 0
        self._places = tree_map(lambda leaf: self._place(leaf, leading), example)
        self._key = repr(self._places)

    def _place(self, leaf: Any, leading: int) -> list[Any]:
        if isinstance(leaf, Table):
            shape, kind = (2,), leaf.rows.shape[1]
        else:
            shape, kind = (
                np.shape(leaf)[leading:],
                "flag" if np.result_type(getattr(leaf, "dtype", float)).kind == "b" else "number",
            )
        start, self.size = self.size, self.size + math.prod(shape)
        return [slice(start, self.size), shape, kind]

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Layout) and self._key == other._key

    def views(self, rows: Any) -> Any:
        """The tree whose arrays are parts of `rows`, (..., size). Its flags are 0 or 1."""
        return tree_map(lambda place: rows[..., place[0]].reshape((*rows.shape[:-1], *place[1])), self._places)

    def values(self, rows: Any) -> Any:
        """The tree as a function is given it, from NumPy's rows or traced ones."""

        def typed(view: Any, place: list[Any]) -> Any:
            if isinstance(width := place[2], str):
                return view != 0 if width == "flag" else view.copy()
            if isinstance(view, Traced):
                return TracedTable(view[0], view[1], width)
            return Table(rows[int(view[0]) :][: int(view[1]) * width].reshape(-1, width))

        return tree_map(typed, self.views(rows), self._places)

    def pack(self, tree: Any, *leading: int) -> Floats:
        """(*leading, size), and after that the rows of any tables."""
        rows = np.empty((*leading, self.size))
        tables: list[Floats] = []
        for view, leaf in zip(leaves(self.views(rows)), leaves(tree), strict=True):
            if isinstance(leaf, Table):
                view[...] = self.size + sum(map(len, tables)), len(leaf.rows)
                tables.append(leaf.rows.ravel())
            else:
                view[...] = leaf
        return np.concatenate([rows, *tables]) if tables else rows
