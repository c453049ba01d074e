"""The fields of a layout under names that C accepts: as a struct, and as offsets into the flat array."""

import re
import textwrap
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from typing import Any

from neurosat_ros.compiler.layout import Layout, Place, branches

# Some are of C++, which may include the header.
_KEYWORDS = """auto bool break case char class const continue default delete do double else enum extern false float for
    friend goto if inline int long new operator private public register restrict return short signed sizeof static
    struct switch template this true try typedef union unsigned virtual void volatile while"""


def _identifiers(names: Iterable[str]) -> list[str]:
    """Each differs from the others."""
    found: list[str] = []
    for name in names:
        name = re.sub(r"\W", "_", name, flags=re.ASCII)
        name = name if name[:1].isalpha() else f"item{name}"
        while name in found or name in _KEYWORDS.split():
            name += "_"
        found.append(name)
    return found


def _declaration(name: str, tree: Any) -> str | None:
    """None for a tree without numbers, as C has no empty arrays or structs."""
    if isinstance(tree, Place):
        sizes = "".join(f"[{size}]" for size in tree.shape if tree.shape != (1,))
        return f"float {name}{sizes};" + " /* 0 or 1 */" * tree.is_flag if tree.stop > tree.start else None
    members = _members(tree) if tree else ""
    return f"struct {{\n{members}\n}} {name};" if members else None


def _members(tree: Any) -> str:
    names, parts = zip(*branches(tree), strict=True)
    return textwrap.indent("\n".join(filter(None, map(_declaration, _identifiers(names), parts))), "    ")


def structure(layout: Layout) -> str:
    """`struct {...}`, whose nested fields of floats lie as the numbers of the layout's row do."""
    return f"struct {{\n{_members(layout.places)}\n}}"


class Offsets:
    """Names for the places in one of a function's arrays, such as `S_ESTIMATE_RATE + 2`."""

    def __init__(self, array: str, layout: Layout) -> None:
        self._fields = layout.fields()
        self._starts = [field.start for field in self._fields]
        paths = [tuple(field.name.split(".")) for field in self._fields]
        endings = Counter(path[n:] for path in paths for n in range(len(path)))

        def shortest_ending(path: tuple[str, ...]) -> tuple[str, ...]:
            """Of two keys at least, as the last alone says little."""
            return next((path[-n:] for n in range(2, len(path)) if endings[path[-n:]] == 1), path)

        self._names = _identifiers("_".join([array, *shortest_ending(path)]).upper() for path in paths)
        self._used: set[int] = set()

    def __call__(self, place: int) -> str:
        field = bisect_right(self._starts, place) - 1
        self._used.add(field)
        beyond = place - self._starts[field]
        return f"{self._names[field]} + {beyond}" if beyond else self._names[field]

    def enumeration(self) -> list[str]:
        """The declaration of the names that were used since the last."""
        entries = ", ".join(f"{self._names[n]}={self._starts[n]}" for n in sorted(self._used))
        self._used.clear()
        lines = [f"    {line}".replace("=", " = ") for line in textwrap.wrap(entries, 100)]
        return ["enum {", *lines, "};"] if lines else []
