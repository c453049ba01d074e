"""What NumPy offers on a traced array, in terms of the graph's few operations. The tables at the end list all of it.

Each entry gives NumPy's result to rounding, also for infinities and NaN, and a new array wherever NumPy makes one.
"""

import inspect
from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import accumulate
from typing import Any

import numpy as np

from neurosat_ros import arrays
from neurosat_ros.arrays import Array
from neurosat_ros.compiler.graph import COMPARISONS, LOGICAL, MAPPED, NUMERIC
from neurosat_ros.compiler.linear_algebra import matmul, solve, traced_among

LARGEST_MULTIPLIED_POWER = 16  # beyond it, repeated products lose more than a few bits


def _is_flags(value: Any) -> bool:
    """An empty traced array has no node to tell its type by, and takes that of the others."""
    if hasattr(value, "graph") and not value.size:
        return True
    return (value.dtype if hasattr(value, "dtype") else np.asarray(value).dtype).kind == "b"


def _same_kind(traced: Array, values: Sequence[Any]) -> list[Array]:
    """Traced arrays that are all flags or all numbers, as NumPy promotes them."""
    kind = bool if all(map(_is_flags, values)) else float
    return [traced.of_values(value).astype(kind, copy=False) for value in values]


def _map(name: str, *operands: Any) -> Array:
    """A function of math.h. All of an array's numbers go through it in one loop."""
    traced = traced_among(*operands)
    graph = traced.graph
    columns = np.broadcast_arrays(*(traced.of_values(each).astype(float, copy=False).nodes for each in operands))
    rows = list(zip(*(column.ravel().tolist() for column in columns), strict=True))
    unknown = [row for row in dict.fromkeys(rows) if not all(node in graph.values for node in row)]
    nodes = [node for column in zip(*unknown, strict=True) for node in column]
    results = dict(zip(unknown, graph.block("map", nodes, name, len(unknown)), strict=True))
    with np.errstate(all="ignore"):
        for row in rows:
            if row not in results:
                results[row] = graph.constant(MAPPED[name](*(graph.values[node] for node in row)))
    return traced.of_nodes(np.reshape([results[row] for row in rows], columns[0].shape)[()])


def _power(base: Any, exponent: Any) -> Array:
    if np.ndim(exponent) or hasattr(exponent, "graph") or not 0 < abs(exponent) <= LARGEST_MULTIPLIED_POWER:
        return _map("pow", base, exponent)
    whole, fraction = divmod(abs(exponent), 1)
    if fraction not in (0, 0.5) or (fraction and exponent != 0.5 and base.graph.exact):  # (-inf)**1.5 is inf
        return _map("pow", base, exponent)
    factors = [base.astype(float)] * int(whole) + ([np.sqrt(base)] if fraction else [])
    product = reduce(np.multiply, factors)
    return 1 / product if exponent < 0 else product


def _remainder(a: Any, b: Any) -> Array:
    """C's remainder has the sign of `a`, and Python's that of `b`."""
    rest = _map("fmod", a, b)
    signed = np.where((rest < 0) == np.less(b, 0), rest, rest + b)
    return np.where(rest == 0, np.where(np.less(b, 0), -0.0, 0.0), signed)


def _floor_divide(a: Any, b: Any) -> Array:
    """Not the floor of the rounded quotient: 1 // 0.1 is 9."""
    rest = _map("fmod", a, b)
    quotient = (a - rest) / b - ((rest != 0) & ((rest < 0) != np.less(b, 0)))
    return arrays.stop_gradient(np.where(np.equal(b, 0), np.divide(a, b), np.floor(quotient + 0.5)))


def truncate(a: Array) -> Array:
    return np.where(a < 0, np.ceil(a), np.floor(a))


def _where(flag: Any, this: Any, other: Any) -> Array:
    traced = traced_among(flag, this, other)
    return traced.each(traced.graph.where, flag, *_same_kind(traced, (this, other)))


def _reduce(combine: Any, empty: Any, array: Array, axis: Any = None, *, keepdims: bool = False) -> Array:
    """`empty` is the result for no numbers, and its type that of every result."""
    axes = np.arange(array.ndim)[slice(None) if axis is None else np.ravel(axis)].tolist()
    rest = [size for n, size in enumerate(array.shape) if n not in axes]
    nodes = np.moveaxis(array.astype(type(empty)).nodes, axes, range(len(axes)))
    parts = [array.of_nodes(part) for part in nodes.reshape(-1, *rest)] if array.size else []
    while len(parts) > 4:  # in pairs, so that the processor can do several at once
        parts = [*map(combine, parts[::2], parts[1::2]), *parts[len(parts) // 2 * 2 :]]
    total = reduce(combine, parts) if parts else array.of_values(np.full(rest, empty))
    return np.expand_dims(total, tuple(axes)) if keepdims else total


def _max(array: Array, axis: Any = None, *, keepdims: bool = False) -> Array:
    return _reduce(np.maximum, False if _is_flags(array) else -np.inf, array, axis, keepdims=keepdims)


def _min(array: Array, axis: Any = None, *, keepdims: bool = False) -> Array:
    return _reduce(np.minimum, True if _is_flags(array) else np.inf, array, axis, keepdims=keepdims)


def _mean(array: Array, axis: Any = None, *, keepdims: bool = False) -> Array:
    total = np.sum(array, axis, keepdims=keepdims)
    return total / (array.size / total.size)


def _norm(array: Array, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Array:
    of_vectors = array.ndim == 1 or isinstance(axis, int)
    if ord is None or (of_vectors and ord == 2):
        return np.sqrt(np.sum(array * array, axis, keepdims=keepdims))
    if not of_vectors or ord not in (1, np.inf):
        array.graph.refuse(f"it uses np.linalg.norm of the order {ord}")
    return (np.sum if ord == 1 else np.max)(np.abs(array.astype(float)), axis, keepdims=keepdims)


def _cumsum(array: Array, axis: int | None = None) -> Array:
    rows = array.ravel() if axis is None else np.moveaxis(array, axis, 0)
    return np.stack(list(accumulate(rows.astype(float))), axis or 0)


def _argmin(array: Array, axis: int | None = None) -> Array:
    """The first of the least, or the first NaN."""
    rows = array.ravel() if axis is None else np.moveaxis(array, axis, -1)
    places = np.arange(rows.shape[-1])
    is_least = (rows <= np.min(rows, axis=-1, keepdims=True)) | np.isnan(rows)
    return np.min(np.where(is_least, places, places[-1]), axis=-1)


def _clip(array: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Array:
    low = min if a_min is None else a_min
    high = max if a_max is None else a_max
    raised = np.copy(array) if low is None else np.maximum(array, low)
    return raised if high is None else np.minimum(raised, high)


def _round(array: Array, decimals: int = 0) -> Array:
    scale = 10.0 ** abs(decimals)
    return np.rint(array * scale) / scale if decimals >= 0 else np.rint(array / scale) * scale


def _nan_to_num(array: Array, *, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Array:
    largest = np.finfo(float).max
    array = np.where(array == np.inf, largest if posinf is None else posinf, array)
    array = np.where(array == -np.inf, -largest if neginf is None else neginf, array)
    return np.where(np.isnan(array), nan, array)


def _filled(array: Array, fill_value: Any, dtype: Any = None) -> Array:
    filled = np.broadcast_to(array.of_values(fill_value), array.shape)
    return filled.astype(array.dtype if dtype is None else dtype)


def _dot(a: Any, b: Any) -> Array:
    if max(np.ndim(a), np.ndim(b)) > 2:
        traced_among(a, b).graph.refuse("it uses np.dot on more than two axes, where @ would compile")
    return matmul(a, b) if np.ndim(a) and np.ndim(b) else np.multiply(a, b)


def _cross(a: Any, b: Any) -> Array:
    traced = traced_among(a, b)
    if (np.shape(a)[-1], np.shape(b)[-1]) != (3, 3):
        traced.graph.refuse("it uses np.cross on vectors that do not have three parts")
    return arrays.cross(traced.of_values(a), traced.of_values(b))


def _diag(array: Array) -> Array:
    return array.diagonal() if array.ndim == 2 else np.where(np.eye(len(array), dtype=bool), array, False)


def _diff(array: Array, *, axis: int = -1) -> Array:
    rows = np.moveaxis(array, axis, 0)
    return np.moveaxis((np.not_equal if _is_flags(array) else np.subtract)(rows[1:], rows[:-1]), 0, axis)


def _join(function: Callable[..., Any], parts: Sequence[Any], axis: int | None = 0) -> Array:
    traced = traced_among(*parts)
    takes_axis = function.__name__ in ("stack", "concatenate")
    nodes = [part.nodes for part in _same_kind(traced, parts)]
    return traced.of_nodes(function(nodes, axis) if takes_axis else function(nodes))


def apply_ufunc(traced: Array, ufunc: np.ufunc, operands: Sequence[Any]) -> Array:
    if ufunc in _ON_FLAGS and all(map(_is_flags, operands)):
        ufunc = _ON_FLAGS[ufunc]
    if ufunc in PRIMITIVES:
        return traced.each(partial(traced.graph.apply, PRIMITIVES[ufunc]), *operands)
    if ufunc.__name__ in COMPOSED:
        return COMPOSED[ufunc.__name__](*(np.asarray(x) if isinstance(x, list | tuple) else x for x in operands))
    traced.graph.refuse(f"it uses np.{ufunc.__name__}" + " on numbers that are no flags" * (ufunc in _ON_FLAGS))


def apply_function(traced: Array, function: Any, given: Sequence[Any], named: dict[str, Any]) -> Any:
    if function in REARRANGING and given and "out" not in named:
        return traced.of_nodes(function(traced.of_values(given[0]).nodes, *given[1:], **named))
    if function not in FUNCTIONS:
        traced.graph.refuse(f"it uses np.{function.__name__}")
    try:
        return FUNCTIONS[function](*given, **named)
    except TypeError:
        try:
            inspect.signature(FUNCTIONS[function]).bind(*given, **named)
        except TypeError:
            traced.graph.refuse(f"it uses np.{function.__name__} with these arguments")
        raise


PRIMITIVES: dict[Any, str] = {ufunc: name for name, ufunc in (NUMERIC | COMPARISONS | LOGICAL).items()}
PRIMITIVES[np.absolute] = "fabs"
# What these mean when all operands are flags. The bitwise ones are traced for flags alone.
_ON_FLAGS: dict[Any, Any] = {
    **dict.fromkeys((np.add, np.maximum, np.fmax, np.bitwise_or), np.logical_or),
    **dict.fromkeys((np.multiply, np.minimum, np.fmin, np.bitwise_and), np.logical_and),
    np.bitwise_xor: np.logical_xor,
    np.invert: np.logical_not,
}
# By name, so that `erf` needs no import of SciPy.
COMPOSED: dict[str, Callable[..., Any]] = {
    **{function.__name__: partial(_map, name) for name, function in MAPPED.items()},
    "power": _power,
    "remainder": _remainder,
    "floor_divide": _floor_divide,
    "matmul": matmul,
    "greater": lambda a, b: np.less(b, a),
    "greater_equal": lambda a, b: np.less_equal(b, a),
    "not_equal": lambda a, b: ~np.equal(a, b),
    "logical_xor": lambda a, b: np.logical_not(a) != np.logical_not(b),
    "isnan": lambda a: a != a,
    "isinf": lambda a: np.abs(a) == np.inf,
    "isfinite": lambda a: np.abs(a) < np.inf,
    "fmin": lambda a, b: np.where(np.less_equal(a, b) | np.isnan(b), a, b),
    "fmax": lambda a, b: np.where(np.less_equal(b, a) | np.isnan(b), a, b),
    "sign": lambda a: np.where(a > 0, 1.0, np.where(a < 0, -1.0, a.detach() + 0.0)),
    "ceil": lambda a: -np.floor(-a.astype(float)),
    "trunc": truncate,
    "positive": lambda a: a.each(a.graph.number, a),
    "square": lambda a: a.astype(float) * a,
    "reciprocal": lambda a: 1 / a,
    **dict.fromkeys(("radians", "deg2rad"), lambda a: a * (np.pi / 180)),
    **dict.fromkeys(("degrees", "rad2deg"), lambda a: a * (180 / np.pi)),
}
# These move numbers about and compute nothing, so NumPy itself can apply them to the nodes.
REARRANGING = {np.reshape, np.ravel, np.copy, np.swapaxes, np.moveaxis, np.transpose, np.broadcast_to, np.expand_dims}
REARRANGING |= {np.squeeze, np.roll, np.flip, np.repeat, np.tile, np.diagonal, np.take, np.delete}
FUNCTIONS: dict[Any, Callable[..., Any]] = {
    **{each: partial(_join, each) for each in (np.stack, np.concatenate, np.hstack, np.vstack, np.column_stack)},
    np.append: lambda arr, values, axis=None: np.concatenate([arr, values], axis),
    np.where: _where,
    np.sum: partial(_reduce, np.add, 0.0),
    np.prod: partial(_reduce, np.multiply, 1.0),
    np.any: partial(_reduce, np.logical_or, False),
    np.all: partial(_reduce, np.logical_and, True),
    np.max: _max,
    np.min: _min,
    np.mean: _mean,
    np.linalg.norm: _norm,
    np.cumsum: _cumsum,
    np.diff: _diff,
    np.argmin: _argmin,
    np.argmax: lambda array, axis=None: _argmin(-array.astype(float), axis),
    np.clip: _clip,
    np.round: _round,
    np.nan_to_num: _nan_to_num,
    np.zeros_like: lambda array, dtype=None: _filled(array, 0, dtype),
    np.ones_like: lambda array, dtype=None: _filled(array, 1, dtype),
    np.full_like: _filled,
    np.shape: lambda array: array.shape,
    np.ndim: lambda array: array.ndim,
    np.size: lambda array: array.size,
    np.dot: _dot,
    np.cross: _cross,
    np.outer: lambda a, b: np.ravel(a)[:, None] * np.ravel(b),
    np.diag: _diag,
    np.trace: lambda array: array.diagonal().sum(-1),
    np.linalg.solve: solve,
    np.linalg.inv: lambda matrix: solve(matrix, np.eye(matrix.shape[-1])),
}
