"""A function as a list of operations on single numbers, with constants folded and nothing computed twice.

Every simplification is exact in IEEE arithmetic but two: zero has no sign, and zero times anything is zero, even times
a NaN. They spare the work on the zeros of sparse matrices. A user's law is traced `exactly`, without these two.
"""

import hashlib
import math
import traceback
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, NoReturn

import numpy as np

NUMERIC: dict[str, Callable[..., Any]] = {
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide, "min": np.minimum, "max": np.maximum,
    "neg": np.negative, "fabs": np.fabs, "sqrt": np.sqrt, "floor": np.floor, "rint": np.rint,
    "fma": lambda a, b, c: a * b + c, "detach": lambda a: a,
}  # fmt: skip
COMPARISONS: dict[str, Callable[..., Any]] = {"lt": np.less, "le": np.less_equal, "eq": np.equal}
LOGICAL: dict[str, Callable[..., Any]] = {"and": np.logical_and, "or": np.logical_or, "not": np.logical_not}
# The functions of math.h, by their names there.
MAPPED: dict[str, Callable[..., Any]] = {
    "exp": np.exp, "expm1": np.expm1, "log": np.log, "log1p": np.log1p, "log2": np.log2, "log10": np.log10,
    "sin": np.sin, "cos": np.cos, "tan": np.tan, "asin": np.arcsin, "acos": np.arccos, "atan": np.arctan,
    "sinh": np.sinh, "cosh": np.cosh, "tanh": np.tanh, "cbrt": np.cbrt, "erf": math.erf,
    "pow": np.power, "atan2": np.arctan2, "fmod": np.fmod, "hypot": np.hypot, "copysign": np.copysign,
}  # fmt: skip
OF_TWO = {"pow", "atan2", "fmod", "hypot", "copysign"}
FLAGS = {"flag", *COMPARISONS, *LOGICAL}  # the operations whose result is true or false
ELEMENTARY = {"where", *NUMERIC, *COMPARISONS, *LOGICAL}  # those with one result, which take an instruction or a few
DEEPEST = 24  # operations in one expression
ZERO, ONE, FALSE, TRUE = range(4)  # the first nodes of every graph
_FOLD = NUMERIC | COMPARISONS | LOGICAL
_NEUTRAL = {"add": ZERO, "mul": ONE, "and": TRUE, "or": FALSE}
_ABSORBING = {"mul": ZERO, "and": FALSE, "or": TRUE}


class Untraceable(TypeError):
    """The function needs the value of an array, or uses a part of NumPy that has no trace."""


class Node(NamedTuple):
    """Beside the `ELEMENTARY` operations there are these.

    | Operation | Is | Its data |
    |---|---|---|
    | const, flag | a constant | the value |
    | shared, own | an argument that all members of a batch share, or one that each has for itself | its place |
    | carried | a value that a loop hands from one turn to the next | |
    | map | a function of math.h on each operand, or on the first half and the second | its name |
    | dense | vectors times a matrix | a `Matrix` |
    | fetch | a table's row | its width |
    | foreign | a call of machine code | how many results |
    | python | a call of Python | its place in `callbacks`, and how many results |
    | loop | turns while a flag is set | a `Body` |
    | pick | one of the results of the six above | which |
    | outer | an addition to a matrix's gradient, with no result | a `Matrix` |
    """

    operation: str
    operands: tuple[int, ...]
    data: Any


class Matrix(NamedTuple):
    """Where a matrix lies among the `shared` numbers or in the `pool` of constants."""

    home: str
    start: int
    row_step: int
    column_step: int
    columns: int
    rows: int

    @property
    def transposed(self) -> "Matrix":
        return Matrix(self.home, self.start, self.column_step, self.row_step, self.rows, self.columns)


class Body(NamedTuple):
    """Of a loop, whose operands are its first flag and the first values of its `carried` nodes."""

    nodes: list[int]
    carried: list[int]
    results: list[int]  # the next values of `carried`
    again: int  # the next flag


class Refusal(NamedTuple):
    reason: str
    stack: traceback.StackSummary


class Schedule(NamedTuple):
    needed: set[int]
    inlined: set[int]  # used once, in the same loop: computed where they are used, so that they stay in a register


class Graph:
    """A node is known by its place in `nodes`."""

    def __init__(self, unrolled: bool = False) -> None:
        self.nodes: list[Node] = []
        self.order: list[int] = []  # the nodes of the loop's body that is being traced, or of the function
        self.statement_of: dict[int, int] = {}  # nodes that one operation on an array made, to the first of them
        self.values: dict[int, Any] = {}  # of the constants
        self.pool: dict[bytes, int] = {}  # constant matrices, and where each starts
        self.callbacks: list[Any] = []  # see `python_call`
        self.refusals: list[Refusal] = []  # kept, as the traced code may catch the exception and go on
        self.unrolled = unrolled  # loops are written out, as differentiation needs
        self.exact = False
        self._known: dict[tuple[str, tuple[int, ...], Any], int] = {}
        self._flags: set[int] = set()
        for value in (0.0, 1.0, False, True):
            self.constant(value)

    def refuse(self, reason: str) -> NoReturn:
        self.refusals.append(Refusal(reason, traceback.extract_stack()))
        raise Untraceable(reason)

    @contextmanager
    def exactly(self) -> Iterator[None]:
        before, self.exact = self.exact, True
        try:
            yield
        finally:
            self.exact = before

    @contextmanager
    def region(self) -> Iterator[list[int]]:
        """The nodes of a loop's body. They may never be computed, so nothing after the loop reuses them."""
        order, known = self.order, self._known
        self.order, self._known = [], dict(known)
        try:
            yield self.order
        finally:
            self.order, self._known = order, known

    def add(self, operation: str, operands: tuple[int, ...] = (), data: Any = None) -> int:
        node = len(self.nodes)
        self.nodes.append(Node(operation, operands, data))
        self.order.append(node)
        if operation in FLAGS:
            self._flags.add(node)
        return node

    def once(self, operation: str, operands: tuple[int, ...] = (), data: Any = None) -> int:
        """As `add`, unless the graph has that node already."""
        key = operation, operands, data
        if (node := self._known.get(key)) is None:
            node = self._known[key] = self.add(operation, operands, data)
        return node

    def end_statement(self, first: int) -> None:
        """The nodes from `first` on were made by one operation on an array."""
        self.statement_of.update(dict.fromkeys(range(first, len(self.nodes)), first))

    def constant(self, value: Any) -> int:
        if isinstance(value, bool | np.bool_):
            operation, value = "flag", bool(value)
        elif self.exact and value == 0 and math.copysign(1, value) < 0:
            return self.once("neg", (ZERO,))  # as a key, -0.0 equals 0.0
        else:
            operation, value = "const", math.nan if value != value else float(value) + 0.0
        node = self.once(operation, (), value)
        self.values[node] = value
        return node

    def pooled(self, matrix: np.ndarray) -> int:
        """Where a constant matrix starts in the pool."""
        return self.pool.setdefault(matrix.astype(float).tobytes(), sum(map(len, self.pool)) // 8)

    def block(self, operation: str, operands: Iterable[int], data: Any, results: int) -> list[int]:
        """The results of an operation that has many."""
        node = self.once(operation, tuple(map(self.number, operands)), data)
        return [self.once("pick", (node,), index) for index in range(results)]

    def is_flag(self, node: int) -> bool:
        return node in self._flags

    def number(self, node: int) -> int:
        return self.where(node, ONE, ZERO) if node in self._flags else node

    def truth(self, node: int) -> int:
        if node in self._flags:
            return node
        operation, operands, _ = self.nodes[node]
        if operation == "where" and operands[1:] == (ONE, ZERO):
            return operands[0]
        return self.apply("not", self.apply("eq", node, ZERO))

    def where(self, flag: int, this: int, other: int) -> int:
        flag = self.truth(flag)
        if flag in (TRUE, FALSE) or this == other:
            return other if flag == FALSE else this
        if this in self._flags and other in self._flags:
            unset = self.apply("and", self.apply("not", flag), other)
            return self.apply("or", self.apply("and", flag, this), unset)
        return self.once("where", (flag, self.number(this), self.number(other)))

    def apply(self, operation: str, *operands: int) -> int:
        if operation in LOGICAL:
            operands = tuple(map(self.truth, operands))
        elif not self._flags.isdisjoint(operands):
            operands = tuple(map(self.number, operands))
        if operands[0] in self.values and all(each in self.values for each in operands):
            with np.errstate(all="ignore"):
                return self.constant(_FOLD[operation](*(self.values[each] for each in operands)))
        if min(operands) <= TRUE and (simpler := self._simplify(operation, *operands)) is not None:
            return simpler
        return self.once(operation, operands)

    def _simplify(self, operation: str, a: int, b: int = -1, c: int = -1) -> int | None:
        """One of the operands is 0, 1, false or true."""
        if self.exact and ZERO in (a, b, c):
            return None
        if operation == "fma":
            return self.apply("add", self.apply("mul", a, b), c)
        if operation == "sub" and ZERO in (a, b):
            return a if b == ZERO else self.apply("neg", b)
        if operation == "div" and (b == ONE or a == ZERO):
            return a
        if _ABSORBING.get(operation) in (a, b):
            return _ABSORBING[operation]
        if _NEUTRAL.get(operation) in (a, b):
            return b if a == _NEUTRAL[operation] else a
        return None

    def digest(self, results: Iterable[int]) -> str | None:
        """A hash of all that was traced or is called. It is the same whatever the process, processor and batch."""
        called = [callback.digest for callback in self.callbacks]
        if None in called:
            return None
        text = repr((list(map(tuple, self.nodes)), list(results), called))
        return hashlib.sha256(text.encode() + b"".join(self.pool)).hexdigest()[:32]

    def users(self, roots: Iterable[int], known: Container[int] = ()) -> dict[int, list[int]]:
        """For each node that the roots need, the nodes that use it. A root's user is -1. `known` ones need nothing."""
        users: dict[int, list[int]] = {}
        waiting = [(root, -1) for root in roots]
        while waiting:
            node, user = waiting.pop()
            if node in users:
                users[node].append(user)
                continue
            users[node] = [user]
            if node in known:
                continue
            operation, operands, data = self.nodes[node]
            waiting += [(each, node) for each in operands]
            if operation == "loop":
                waiting += [(each, data.nodes[-1]) for each in (*data.results, data.again)]  # used inside the loop
        return users

    def schedule(self, roots: Iterable[int]) -> Schedule:
        users = self.users(roots)
        loops = [node for node in users if self.nodes[node].operation == "loop"]
        loop_of = {inner: loop for loop in loops for inner in self.nodes[loop].data.nodes}
        depths: dict[int, int] = {}
        for node in sorted(users):
            operation, operands, _ = self.nodes[node]
            if operation in ELEMENTARY and len(users[node]) == 1 and loop_of.get(node) == loop_of.get(users[node][0]):
                depths[node] = (1 + max(depths.get(each, 0) for each in operands)) % DEEPEST
        return Schedule(set(users), {node for node, depth in depths.items() if depth})
