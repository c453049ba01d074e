"""An array that records what is done to it. NumPy's own functions accept it, and do the indexing and broadcasting."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from neurosat_ros.arrays import choose, leaves, tree_map
from neurosat_ros.compiler.graph import COMPARISONS, FALSE, FLAGS, LOGICAL, NUMERIC, Body, Graph, Matrix

SMALLEST_DENSE = 64  # entries; a smaller matrix is multiplied out term by term
MOST_TURNS = 1000  # of a loop that is differentiated, or written as C


class Untraceable(TypeError):
    """The function needs the value of an array, or uses a part of NumPy that has no trace."""


def lift(graph: Graph, value: Any) -> Any:
    """The nodes of a traced array, or of constants."""
    if isinstance(value, Traced):
        return value.nodes
    array = np.asarray(value)
    return np.array([graph.constant(each) for each in array.ravel().tolist()], int).reshape(array.shape)


class Traced(np.lib.mixins.NDArrayOperatorsMixin):
    dtype = np.dtype(float)

    def __init__(self, graph: Graph, nodes: Any) -> None:
        self.graph, self.nodes = graph, np.asarray(nodes, int)
        self.shape, self.ndim, self.size = self.nodes.shape, self.nodes.ndim, self.nodes.size

    def __len__(self) -> int:
        return len(self.nodes)

    def __getitem__(self, key: Any) -> "Traced":
        return Traced(self.graph, self.nodes[key])

    def __setitem__(self, key: Any, value: Any) -> None:
        self.nodes[key] = lift(self.graph, value)

    def __bool__(self, *_: Any, **__: Any) -> Any:
        raise Untraceable("the value of an array is not known while it is traced: use `where`")

    __array__ = __float__ = __int__ = __bool__

    def __getattr__(self, name: str) -> Any:
        if name in ("reshape", "swapaxes", "transpose", "ravel", "flatten", "squeeze", "copy", "diagonal"):
            return lambda *given, **named: Traced(self.graph, getattr(self.nodes, name)(*given, **named))
        if name in ("sum", "prod", "mean", "max", "min", "any", "all", "argmin", "argmax", "cumsum", "clip", "round"):
            return partial(getattr(np, name), self)
        if name in ("T", "mT"):
            return self.transpose() if name == "T" else self.swapaxes(-1, -2)
        raise AttributeError(name)

    def detach(self) -> "Traced":
        return self.each(partial(self.graph.apply, "detach"), self) if self.graph.unrolled else self

    def astype(self, kind: Any) -> "Traced":
        return self.each({"b": self.graph.truth, "f": self.graph.number}[np.dtype(kind).kind], self)

    def each(self, operation: Callable[..., int], *operands: Any) -> "Traced":
        arrays = [lift(self.graph, operand) for operand in operands]
        with np.errstate(all="ignore"):  # constants are folded
            return Traced(self.graph, np.frompyfunc(operation, len(arrays), 1)(*arrays))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, out: Any = None) -> Any:
        if method == "__call__" and ufunc in _PRIMITIVES:
            result = self.each(partial(self.graph.apply, _PRIMITIVES[ufunc]), *operands)
        elif method == "__call__" and ufunc in _COMPOSED:
            result = _COMPOSED[ufunc](*operands)
        else:
            raise Untraceable(f"numpy.{ufunc.__name__} cannot be traced")
        if out:
            out[0][...] = result
        return result

    def __array_function__(self, function: Any, types: Any, given: Any, named: Any) -> Any:
        if function in _FUNCTIONS:
            return _FUNCTIONS[function](*given, **named)
        if function not in _REARRANGING:
            raise Untraceable(f"numpy.{function.__name__} cannot be traced")
        first = given[0].nodes if isinstance(given[0], Traced) else [lift(self.graph, each) for each in given[0]]
        return Traced(self.graph, function(first, *given[1:], **named))

    def iterate(self, body: Callable[[Any], tuple[Any, Any]], tree: Any) -> Any:
        """See `arrays.iterate`."""
        graph, flag = self.graph, self.astype(bool)
        if graph.unrolled or flag.nodes.item() == FALSE:
            for _ in range(MOST_TURNS):
                if flag.nodes.item() == FALSE:
                    return tree
                following, again = body(tree)
                tree, flag = choose(flag, following, tree), flag & again
            raise Untraceable("a loop that is differentiated needs a fixed count")
        firsts = tree_map(lambda leaf: Traced(graph, lift(graph, leaf)), tree)
        operands = (flag.nodes.item(), *flatten(graph, firsts))
        outer, known, graph.order, graph.known = graph.order, graph.known, [], dict(graph.known)
        carried = [graph.add("carried") for _ in operands[1:]]
        following, again = body(_unflatten(firsts, carried))
        results, going_on = flatten(graph, following, like=firsts), graph.truth(lift(graph, again).item())
        inside, graph.order, graph.known = graph.order, outer, known
        loop = graph.add("loop", operands, Body(inside, carried, results, going_on))
        lasts = [
            operands[1 + n] if node == results[n] else graph.add("pick", (loop,), n) for n, node in enumerate(carried)
        ]
        return _unflatten(firsts, lasts)


def flatten(graph: Graph, tree: Any, like: Any = None) -> list[int]:
    """The nodes of a tree as numbers, each array broadcast to its shape in `like`."""
    arrays = tree_map(partial(lift, graph), tree)
    if like is not None:
        arrays = tree_map(lambda model, array: np.broadcast_to(array, model.shape), like, arrays)
    return [graph.number(node) for array in leaves(arrays) for node in array.ravel().tolist()]


def _unflatten(like: Any, nodes: list[int]) -> Any:
    remaining = iter(nodes)

    def leaf(model: Traced) -> Traced:
        array = Traced(model.graph, np.reshape([next(remaining) for _ in range(model.size)], model.shape))
        return array.astype(bool) if model.size and model.graph.nodes[model.nodes.flat[0]][0] in FLAGS else array

    return tree_map(leaf, like)


@dataclass(frozen=True)
class TracedTable:
    """An `arrays.Table`, whose rows lie among the shared numbers."""

    start: Traced
    count: Traced
    width: int

    def row(self, index: Any) -> Traced:
        address = self.start + self.width * np.where(index > 0, np.minimum(np.floor(index), self.count - 1), 0)
        return Traced(address.graph, address.graph.block("fetch", [address.nodes.item()], self.width, self.width))


def call_foreign(address: Traced, numbers: Any, results: int) -> Traced:
    """Of a pure function in machine code, `void (const double *numbers, double *results)`."""
    return Traced(
        address.graph, address.graph.block("foreign", flatten(address.graph, (address, numbers)), results, results)
    )


def _any_traced(*arrays: Any) -> Traced:
    return next(array for array in arrays if isinstance(array, Traced))


def _map(name: str, ufunc: np.ufunc, array: Traced) -> Traced:
    graph, nodes = array.graph, array.astype(float).nodes.ravel().tolist()
    unknown = [node for node in dict.fromkeys(nodes) if node not in graph.values]
    results = dict(zip(unknown, graph.block("map", unknown, name, len(unknown)), strict=True))
    with np.errstate(all="ignore"):
        found = [results.get(node) or graph.constant(ufunc(graph.values[node])) for node in nodes]
    return Traced(graph, np.reshape(found, array.shape))


def _matrix(graph: Graph, array: Any) -> Matrix | None:
    """A large matrix that is constant or shared is multiplied by a loop, which is shorter and faster."""
    if array.ndim != 2 or min(array.shape) < 4 or array.size < SMALLEST_DENSE:
        return None
    if isinstance(array, Traced) and all(map(graph.values.__contains__, array.nodes.flat)):
        array = np.reshape([graph.values[node] for node in array.nodes.flat], array.shape)
    if isinstance(array, np.ndarray):
        if 4 * np.count_nonzero(array) < array.size:
            return None
        start = graph.pool.setdefault(array.astype(float).tobytes(), sum(map(len, graph.pool)) // 8)
        return Matrix("pool", start, array.shape[1], 1, *array.shape[::-1])
    nodes, first = array.nodes, int(array.nodes[0, 0])
    steps = int(nodes[1, 0] - first), int(nodes[0, 1] - first)
    regular = (nodes == first + np.tensordot(steps, np.indices(nodes.shape), 1)).all()
    shared = graph.nodes[nodes.min()][0] == graph.nodes[nodes.max()][0] == "shared"
    return (
        Matrix("shared", graph.nodes[first][2], *steps, *array.shape[::-1])
        if regular and shared and min(steps) > 0
        else None
    )


def _matmul(left: Any, right: Any) -> Traced:
    traced = _any_traced(left, right)
    graph = traced.graph
    if right.ndim == 1:
        return _matmul(left, right[:, None])[..., 0]
    if left.ndim == 1:
        return _matmul(left[None], right)[..., 0, :]
    if left.shape[-1] != right.shape[-2]:
        raise ValueError(f"matmul: the shapes {left.shape} and {right.shape} do not fit")
    if matrix := _matrix(graph, right):
        products = graph.block("dense", flatten(graph, left), matrix, left.size // matrix.rows * matrix.columns)
        return Traced(graph, np.reshape(products, (*left.shape[:-1], -1)))
    if left.ndim == 2 and _matrix(graph, left.T):
        return _matmul(right.swapaxes(-1, -2), left.T).swapaxes(-1, -2)
    total = traced.each(graph.number, np.zeros((left.shape[-2], right.shape[-1])))
    for n in range(left.shape[-1]):
        total = traced.each(partial(graph.apply, "fma"), left[..., n, None], right[..., None, n, :], total)
    return total


def _reduce(combine: Any, empty: Any, array: Any, axis: Any = None, keepdims: bool = False) -> Any:
    axes = np.arange(array.ndim)[slice(None) if axis is None else np.ravel(axis)].tolist()
    rest = [size for n, size in enumerate(array.shape) if n not in axes]
    parts = list(np.moveaxis(array, axes, range(len(axes))).reshape(-1, *rest)) if array.size else []
    while len(parts) > 4:  # in pairs, so that the processor can do several at once
        parts = [*map(combine, parts[::2], parts[1::2]), *parts[len(parts) // 2 * 2 :]]
    total = reduce(combine, parts) if parts else Traced(array.graph, lift(array.graph, np.full(rest, empty)))
    total = total.astype(type(empty))
    return np.expand_dims(total, tuple(axes)) if keepdims else total


def _argmin(array: Any, axis: int) -> Traced:
    places = np.arange(array.shape[axis])
    rows = np.moveaxis(array, axis, -1)
    return np.min(np.where(rows <= np.min(rows, axis=-1, keepdims=True), places, places[-1]), axis=-1)


def _solve(matrix: Any, right: Any) -> Any:
    """Gauss-Jordan elimination, with each column's largest entry as its pivot."""
    if right.ndim == 1:
        return _solve(matrix, right[:, None])[..., 0]
    size, batch = matrix.shape[-1], np.broadcast_shapes(matrix.shape[:-2], right.shape[:-2])
    both = np.concatenate([np.broadcast_to(each, (*batch, *each.shape[-2:])) for each in (matrix, right)], axis=-1)
    rows = [both[..., n, :] for n in range(size)]
    for n in range(size):
        for m in range(n + 1, size):
            larger = np.abs(rows[m][..., n, None]) > np.abs(rows[n][..., n, None])
            rows[n], rows[m] = np.where(larger, rows[m], rows[n]), np.where(larger, rows[n], rows[m])
        pivot = rows[n] * (1 / rows[n][..., n, None])
        rows = [pivot if m == n else row - row[..., n, None] * pivot for m, row in enumerate(rows)]
    return np.stack(rows, axis=-2)[..., size:]


def _power(base: Any, exponent: Any) -> Any:
    if np.ndim(exponent) or isinstance(exponent, Traced) or exponent % 0.5 or not 0 < abs(exponent) <= 16:
        size = np.where(exponent == 0, 1.0, np.exp(exponent * np.log(np.abs(base))))
        return np.where(base < 0, np.where(exponent % 1 == 0, size * (1 - 2 * (exponent % 2)), np.nan), size)
    if exponent < 0:
        return 1 / _power(base, -exponent)
    return reduce(np.multiply, [base] * int(exponent) + [np.sqrt(base)] * bool(exponent % 1))


def _arctan2(y: Any, x: Any) -> Any:
    angle = np.arctan(np.where((x == 0) & (y == 0), 0, y / np.abs(x)))
    return np.where(x < 0, np.where(y < 0, -np.pi, np.pi) - angle, angle)


def _filled(array: Traced, value: Any, dtype: Any = None) -> Traced:
    return Traced(array.graph, lift(array.graph, np.full(array.shape, value, dtype)))


_PRIMITIVES = {ufunc: name for name, ufunc in (NUMERIC | COMPARISONS | LOGICAL).items()}
_PRIMITIVES |= {np.absolute: "fabs", np.bitwise_and: "and", np.bitwise_or: "or", np.invert: "not"}
_MAPPED = "exp expm1 tanh log log1p sin cos tan arcsin arccos arctan"
_COMPOSED: dict[Any, Callable[..., Any]] = {
    **{getattr(np, name): partial(_map, name.replace("arc", "a"), getattr(np, name)) for name in _MAPPED.split()},
    np.greater: lambda a, b: np.less(b, a),
    np.greater_equal: lambda a, b: np.less_equal(b, a),
    np.not_equal: lambda a, b: ~np.equal(a, b),
    np.isnan: lambda a: a != a,
    np.isfinite: lambda a: np.abs(a) < np.inf,
    np.sign: lambda a: np.where(a > 0, 1.0, np.where(a < 0, -1.0, a)),
    np.ceil: lambda a: -np.floor(-a),
    np.positive: lambda a: a,
    np.square: lambda a: a * a,
    np.hypot: lambda a, b: np.sqrt(a * a + b * b),
    np.floor_divide: lambda a, b: np.floor(a / b),
    np.remainder: lambda a, b: a - b * np.floor(a / b),
    np.power: _power,
    np.arctan2: _arctan2,
    np.matmul: _matmul,
}
_REARRANGING = {np.stack, np.concatenate, np.hstack, np.vstack, np.reshape, np.swapaxes, np.moveaxis, np.transpose}
_REARRANGING |= {np.broadcast_to, np.expand_dims, np.squeeze, np.roll, np.flip, np.repeat, np.tile, np.diagonal}
_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.where: lambda *arrays: (traced := _any_traced(*arrays)).each(traced.graph.where, *arrays),
    np.sum: partial(_reduce, np.add, 0.0),
    np.prod: partial(_reduce, np.multiply, 1.0),
    np.any: partial(_reduce, np.logical_or, False),
    np.all: partial(_reduce, np.logical_and, True),
    np.max: partial(_reduce, np.maximum, -np.inf),
    np.min: partial(_reduce, np.minimum, np.inf),
    np.mean: lambda a, *given, **named: (total := np.sum(a, *given, **named)) / (a.size / total.size),
    np.linalg.norm: lambda a, *, axis=None, keepdims=False: np.sqrt(np.sum(a * a, axis, keepdims=keepdims)),
    np.cumsum: lambda a, axis: (a.swapaxes(axis, -1) @ np.tri(a.shape[axis]).T).swapaxes(axis, -1),
    np.argmin: _argmin,
    np.argmax: lambda a, axis: _argmin(-a, axis),
    np.clip: lambda a, low, high: np.minimum(np.maximum(a, low), high),
    np.round: np.rint,
    np.zeros_like: lambda a, dtype=float: _filled(a, 0, dtype),
    np.ones_like: lambda a, dtype=float: _filled(a, 1, dtype),
    np.full_like: _filled,
    np.shape: lambda a: a.shape,
    np.ndim: lambda a: a.ndim,
    np.linalg.solve: _solve,
}
