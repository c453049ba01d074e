"""C structs that follow from named tuples of arrays by their field names, and lie in rows of numbers in their order."""

import inspect
import math
import re
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from neurosat_ros.compiler.c_source import literal

_COUNTS = {"wheel_speeds": "WHEELS", "torque": "WHEELS", "health": "WHEELS", "coils": "COILS", "thrusters": "THRUSTERS"}
_ALWAYS_ARRAYS = {*_COUNTS, "sun_cosines"}  # even on a satellite that has only one


def block(lines: list[str], depth: int = 1) -> str:
    return "\n".join("    " * depth + line for line in lines)


def enumeration(prefix: str, names: Iterable[str]) -> str:
    text = ", ".join(f"{prefix}_{name.upper()}" for name in names)
    return f"enum {{\n{block(textwrap.wrap(text, 116))}\n}};"


class Member(NamedTuple):
    """An array of floats, or an `int` for a flag or a code."""

    name: str
    start: int  # in the row
    example: Any  # for a batch of one

    @property
    def size(self) -> int:
        return math.prod(self.example.shape[1:])

    @property
    def is_array(self) -> bool:
        return self.size > 1 or self.name in _ALWAYS_ARRAYS

    @property
    def length(self) -> str:
        return f"NEUROSAT_{_COUNTS[self.name]}" if self.name in _COUNTS else str(self.size)

    @property
    def declaration(self) -> str:
        return f"float {self.name}[{self.length}]" if self.is_array else f"int {self.name}"


def _remarks(kind: type) -> dict[str, str]:
    """What the Python source says after each field, less its shape and what only a reader of Python can follow."""
    found = re.findall(r"^    (\w+): [^#\n]*# (?:\([^)]*\) ?)?(.*)", inspect.getsource(kind), re.MULTILINE)
    return {name: text for name, text in found if text and "`" not in text}


@dataclass(frozen=True)
class Struct:
    """In the methods, `owner` is what stands before a member's name, such as `request->`."""

    name: str
    members: tuple[Member, ...]
    kind: type

    @classmethod
    def of(cls, name: str, example: Any, start: int = 0) -> "Struct":
        """A field that is None is left out."""
        members = []
        for field, array in example._asdict().items():
            if array is not None:
                members.append(Member(field, start, array))
                start += members[-1].size
        return cls(name, tuple(members), type(example))

    @property
    def size(self) -> int:
        return sum(member.size for member in self.members)

    def get(self, name: str) -> Member | None:
        return next((member for member in self.members if member.name == name), None)

    def only(self, other: "Struct") -> "Struct":
        """With those members alone that the other has too, each still at its own place in the row."""
        return replace(self, members=tuple(member for member in self.members if other.get(member.name)))

    @property
    def declaration(self) -> str:
        remarks = _remarks(self.kind)
        lines = [
            f"{member.declaration};" + (f" /* {remarks[member.name]} */" if member.name in remarks else "")
            for member in self.members
        ]
        return f"typedef struct {{\n{block(lines)}\n}} {self.name};"

    @property
    def initialiser(self) -> str:
        """With the example's values."""
        lines = []
        for member in self.members:
            values = ", ".join(map(literal, np.ravel(member.example).astype(float)))
            lines.append(f".{member.name} = {f'{{{values}}}' if member.is_array else int(member.example.item())},")
        return f"{{\n{block(lines, 2)}\n    }}"

    def to_row(self, row: str, owner: str) -> list[str]:
        return [
            f"copy({row} + {member.start}, {owner}{member.name}, {member.length});"
            if member.is_array
            else f"{row}[{member.start}] = (float){owner}{member.name};"
            for member in self.members
        ]

    def from_row(self, row: str, owner: str) -> list[str]:
        return [
            f"copy({owner}{member.name}, {row} + {member.start}, {member.length});"
            if member.is_array
            else f"{owner}{member.name} = (int){row}[{member.start}];"
            for member in self.members
        ]
