"""An array that records what is done to it. NumPy's own functions accept it, and do the indexing and broadcasting.

A traced array holds the numbers of a graph's nodes. Either all of them are flags, as in an array of `bool`, or none
is. `operations.py` lists what can be done to it, and all else raises `Untraceable`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn

import numpy as np

from neurosat_ros.arrays import choose, leaves, tree_map
from neurosat_ros.compiler import operations
from neurosat_ros.compiler.graph import FALSE, Body, Graph

MOST_UNROLLED = 1000  # turns of a loop that is differentiated
_REARRANGING_METHODS = {"reshape", "swapaxes", "transpose", "ravel", "flatten", "squeeze", "copy", "diagonal", "repeat"}
_COMPUTING_METHODS = {"sum", "prod", "mean", "max", "min", "any", "all", "argmin", "argmax", "cumsum", "clip", "round"}
_COMPUTING_METHODS |= {"dot", "trace", "take"}


def lift(graph: Graph, value: Any) -> Any:
    """The nodes of a traced array, or of constants."""
    if isinstance(value, Traced):
        return value.nodes
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        graph.refuse(f"it computes with values of the type {array.dtype}")
    return np.array([graph.constant(each) for each in array.ravel().tolist()], int).reshape(array.shape)


class Traced(np.lib.mixins.NDArrayOperatorsMixin):
    def __init__(self, graph: Graph, nodes: Any) -> None:
        self.graph = graph
        self.nodes = np.asarray(nodes, int)
        self.shape, self.ndim, self.size = self.nodes.shape, self.nodes.ndim, self.nodes.size
        self._is_scalar = not self.ndim and not isinstance(nodes, np.ndarray)  # which `+=` replaces, as in NumPy

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(bool if self.size and self.graph.is_flag(self.nodes.item(0)) else float)

    def of_nodes(self, nodes: Any) -> "Traced":
        return Traced(self.graph, nodes)

    def of_values(self, value: Any) -> "Traced":
        """`value` as an array of the same graph."""
        return value if isinstance(value, Traced) else Traced(self.graph, lift(self.graph, value))

    def each(self, operation: Callable[..., int], *operands: Any) -> "Traced":
        """Apply a function of nodes to the operands, which are broadcast together."""
        arrays = [lift(self.graph, operand) for operand in operands]
        first = len(self.graph.nodes)
        with np.errstate(all="ignore"):  # constants are folded
            nodes = np.frompyfunc(operation, len(arrays), 1)(*arrays)
        self.graph.end_statement(first)
        return Traced(self.graph, nodes)

    def __len__(self) -> int:
        return len(self.nodes)

    def __getitem__(self, key: Any) -> "Traced":
        return Traced(self.graph, self.nodes[key])

    def __setitem__(self, key: Any, value: Any) -> None:
        self.nodes[key] = self.of_values(value).astype(self.dtype).nodes

    def __bool__(self) -> NoReturn:
        self.graph.refuse("it branches on a value, where np.where would compile")

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        self.graph.refuse("it indexes by values, or puts them into an array of its own, where np.stack would compile")

    def __float__(self, *_: Any) -> NoReturn:
        self.graph.refuse("it makes a Python number or a text of a value")

    __int__ = __index__ = __complex__ = __round__ = __trunc__ = __str__ = __format__ = __float__

    def __getattr__(self, name: str) -> Any:
        if name in _REARRANGING_METHODS:
            return lambda *given, **named: Traced(self.graph, getattr(self.nodes, name)(*given, **named))
        if name in _COMPUTING_METHODS:
            return partial(self._method, getattr(np, name))
        if name in ("T", "mT"):
            return self.transpose() if name == "T" else self.swapaxes(-1, -2)
        if not name.startswith("_") and hasattr(np.ndarray, name):
            self.graph.refuse(f"it uses an array's `{name}`")
        raise AttributeError(name)

    def __copy__(self, *_: Any) -> "Traced":
        return self.copy()

    __deepcopy__ = __copy__

    def detach(self) -> "Traced":
        """See `arrays.stop_gradient`."""
        return self.each(partial(self.graph.apply, "detach"), self) if self.graph.unrolled else self

    def astype(self, dtype: Any, copy: bool = True) -> "Traced":
        dtype = np.dtype(dtype)
        if dtype == self.dtype:
            return self.copy() if copy else self
        if dtype.kind == "b":
            return self.each(self.graph.truth, self)
        if dtype not in (np.float64, np.int64):
            self.graph.refuse(f"it converts values to {dtype}")
        return self.each(self.graph.number, self) if self.dtype.kind == "b" else operations.truncate(self)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, out: Any = None, **options: Any) -> Any:
        if method != "__call__":
            self.graph.refuse(f"it uses np.{ufunc.__name__}.{method}")
        if options:
            self.graph.refuse(f"it gives np.{ufunc.__name__} the option `{next(iter(options))}`")
        result = operations.apply_ufunc(self, ufunc, operands)
        if out is None or getattr(out[0], "_is_scalar", False):
            return result
        if not isinstance(out[0], Traced):
            self.__array__()
        out[0][...] = result
        return out[0]

    def __array_function__(self, function: Any, types: Any, given: Any, named: Any) -> Any:
        return operations.apply_function(self, function, given, named)

    def _method(self, function: Any, *given: Any, **named: Any) -> Any:
        return operations.apply_function(self, function, (self, *given), named)

    def iterate(self, body: Callable[[Any], tuple[Any, Any]], tree: Any) -> Any:
        """See `arrays.iterate`."""
        graph, flag = self.graph, self.astype(bool)
        if graph.unrolled or flag.nodes.item() == FALSE:
            return flag._unroll(body, tree)
        firsts = tree_map(self.of_values, tree)
        first_nodes = flatten(graph, firsts)
        with graph.region() as inside:
            carried = [graph.add("carried") for _ in first_nodes]
            following, again = body(_unflatten(firsts, carried))
            results = flatten(graph, following, like=firsts)
            going_on = graph.truth(lift(graph, again).item())
        loop = graph.add("loop", (flag.nodes.item(), *first_nodes), Body(inside, carried, results, going_on))
        lasts = [
            first_nodes[n] if results[n] == carried[n] else graph.add("pick", (loop,), n) for n in range(len(carried))
        ]
        return _unflatten(firsts, lasts)

    def _unroll(self, body: Callable[[Any], tuple[Any, Any]], tree: Any) -> Any:
        flag = self
        for _ in range(MOST_UNROLLED):
            if flag.nodes.item() == FALSE:
                return tree
            following, again = body(tree)
            tree = choose(flag, following, tree)
            flag = np.logical_and(flag, again)
        self.graph.refuse(f"a loop that is differentiated needs a fixed count below {MOST_UNROLLED}")


def flatten(graph: Graph, tree: Any, like: Any = None) -> list[int]:
    """The nodes of a tree as numbers, each array broadcast to its shape in `like`."""
    arrays = tree_map(partial(lift, graph), tree)
    if like is not None:
        arrays = tree_map(lambda model, array: np.broadcast_to(array, model.shape), like, arrays)
    return [graph.number(node) for array in leaves(arrays) for node in array.ravel().tolist()]


def _unflatten(like: Any, nodes: list[int]) -> Any:
    remaining = iter(nodes)

    def leaf(model: Traced) -> Traced:
        array = model.of_nodes(np.reshape([next(remaining) for _ in range(model.size)], model.shape))
        return array.astype(model.dtype, copy=False)

    return tree_map(leaf, like)


@dataclass(frozen=True)
class TracedTable:
    """An `arrays.Table`, whose rows lie among the shared numbers."""

    start: Traced
    count: Traced
    width: int

    def row(self, index: Any) -> Traced:
        address = self.start + self.width * np.where(index > 0, np.minimum(np.floor(index), self.count - 1), 0)
        return address.of_nodes(address.graph.block("fetch", [address.nodes.item()], self.width, self.width))


def call_foreign(address: Traced, numbers: Any, results: int) -> Traced:
    """Call a pure function in machine code, `void (const double *numbers, double *results)`."""
    operands = flatten(address.graph, (address, numbers))
    return address.of_nodes(address.graph.block("foreign", operands, results, results))
