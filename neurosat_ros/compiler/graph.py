"""A function as a list of operations on single numbers, with constants folded and nothing computed twice.

Every rule is exact in IEEE arithmetic but two: zero has no sign, and zero times anything is zero, even times a NaN.
"""

import hashlib
import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

NUMERIC: dict[str, Callable[..., Any]] = {
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide, "min": np.minimum, "max": np.maximum,
    "neg": np.negative, "fabs": np.fabs, "sqrt": np.sqrt, "floor": np.floor, "rint": np.rint,
    "fma": lambda a, b, c: a * b + c, "detach": lambda a: a,
}  # fmt: skip
COMPARISONS: dict[str, Callable[..., Any]] = {"lt": np.less, "le": np.less_equal, "eq": np.equal}
LOGICAL: dict[str, Callable[..., Any]] = {"and": np.logical_and, "or": np.logical_or, "not": np.logical_not}
FLAGS = {"flag", *COMPARISONS, *LOGICAL}
_FOLD = NUMERIC | COMPARISONS | LOGICAL
DEEPEST = 24  # operations in one expression
ZERO, ONE, FALSE, TRUE = range(4)  # the first nodes of every graph


class Matrix(NamedTuple):
    """Where a matrix lies among the `shared` numbers or in the `pool` of constants."""

    home: str
    start: int
    row_step: int
    column_step: int
    columns: int
    rows: int


class Body(NamedTuple):
    """Of a loop, whose operands are its first flag and the first values of its `carried` nodes."""

    nodes: list[int]
    carried: list[int]
    results: list[int]
    again: int


class Graph:
    """A node is (operation, operands, data), and is known by its place in `nodes`.

    Beside the operations above there are `const`, `flag` and `where`; the arguments `shared`, `own` and `carried`;
    and those with many results, each read by a `pick`: `map` (a function of math.h), `dense` (vectors times a
    `Matrix`), `fetch` (a table's row), `foreign` (a call) and `loop`. `outer` adds to a gradient, and has no result.
    """

    def __init__(self, unrolled: bool = False) -> None:
        self.nodes: list[tuple[str, tuple[int, ...], Any]] = []
        self.order: list[int] = []  # the nodes of the loop's body that is being traced, or of the function
        self.known: dict[Any, int] = {}
        self.values: dict[int, Any] = {}  # of the constants
        self.pool: dict[bytes, int] = {}  # constant matrices, and where each starts
        self.unrolled = unrolled  # loops are written out, as differentiation needs
        for value in (0.0, 1.0, False, True):
            self.constant(value)

    def add(self, operation: str, operands: tuple[int, ...] = (), data: Any = None) -> int:
        self.order.append(len(self.nodes))
        self.nodes.append((operation, operands, data))
        return len(self.nodes) - 1

    def once(self, operation: str, operands: tuple[int, ...] = (), data: Any = None) -> int:
        key = operation, operands, data
        if (node := self.known.get(key)) is None:
            node = self.known[key] = self.add(*key)
        return node

    def constant(self, value: Any) -> int:
        flag = isinstance(value, bool | np.bool_)
        value = bool(value) if flag else math.nan if value != value else float(value) + 0.0
        node = self.once("flag" if flag else "const", (), value)
        self.values[node] = value
        return node

    def block(self, operation: str, operands: Iterable[int], data: Any, results: int) -> list[int]:
        node = self.once(operation, tuple(map(self.number, operands)), data)
        return [self.once("pick", (node,), index) for index in range(results)]

    def number(self, node: int) -> int:
        return self.where(node, ONE, ZERO) if self.nodes[node][0] in FLAGS else node

    def truth(self, node: int) -> int:
        operation, operands, _ = self.nodes[node]
        if operation == "where" and operands[1:] == (ONE, ZERO):
            return operands[0]
        return node if operation in FLAGS else self.apply("not", self.apply("eq", node, ZERO))

    def where(self, flag: int, this: int, other: int) -> int:
        flag = self.truth(flag)
        if flag in (TRUE, FALSE) or this == other:
            return other if flag == FALSE else this
        if self.nodes[this][0] in FLAGS and self.nodes[other][0] in FLAGS:
            unset = self.apply("and", self.apply("not", flag), other)
            return self.apply("or", self.apply("and", flag, this), unset)
        return self.once("where", (flag, self.number(this), self.number(other)))

    def apply(self, operation: str, *given: int) -> int:
        operands = tuple(map(self.truth if operation in LOGICAL else self.number, given))
        if operands[0] in self.values and all(each in self.values for each in operands):
            with np.errstate(all="ignore"):
                return self.constant(_FOLD[operation](*(self.values[each] for each in operands)))
        if min(operands) <= TRUE and (simpler := self._simplify(operation, *operands)) is not None:
            return simpler
        return self.once(operation, operands)

    def _simplify(self, operation: str, a: int, b: int = -1, c: int = -1) -> int | None:
        if operation == "fma":
            return self.apply("add", self.apply("mul", a, b), c)
        if operation == "sub":
            return a if b == ZERO else self.apply("neg", b) if a == ZERO else None
        if operation == "div":
            return a if b == ONE or a == ZERO else None
        identities = {"add": (ZERO, None), "mul": (ONE, ZERO), "and": (TRUE, FALSE), "or": (FALSE, TRUE)}
        neutral, absorbing = identities.get(operation, (None, None))
        return absorbing if absorbing in (a, b) else b if a == neutral else a if b == neutral else None

    def digest(self, results: Iterable[int]) -> str:
        """A hash of all that was traced. It is the same in every process, whatever the processor and the batch."""
        return hashlib.sha256(repr((self.nodes, list(results))).encode() + b"".join(self.pool)).hexdigest()[:32]

    def schedule(self, roots: Iterable[int]) -> tuple[set[int], set[int]]:
        """The nodes that the roots need, and those of them that are best computed where they are used.

        Those are used once, in the same loop. They then stay in a register, and do not wait in memory for their turn.
        """
        users: dict[int, list[int]] = {}
        waiting = [(root, -1) for root in roots]
        while waiting:
            node, user = waiting.pop()
            if node not in users:
                operation, operands, data = self.nodes[node]
                waiting += [(each, node) for each in operands]
                waiting += (
                    [(each, data.nodes[-1]) for each in (*data.results, data.again)] if operation == "loop" else []
                )
            users.setdefault(node, []).append(user)
        loops = {inner: node for node in users if self.nodes[node][0] == "loop" for inner in self.nodes[node][2].nodes}
        depths: dict[int, int] = {}
        for node in sorted(users):
            (operation, operands, _), (user, *others) = self.nodes[node], users[node]
            if (operation in _FOLD or operation == "where") and not others and loops.get(node) == loops.get(user):
                depths[node] = (1 + max(depths.get(each, 0) for each in operands)) % DEEPEST
        return set(users), {node for node, depth in depths.items() if depth}
