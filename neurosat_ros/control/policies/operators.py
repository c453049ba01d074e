"""Every ONNX operator that a policy may use, as a function of NumPy's arrays or of traced ones.

A function takes the node's inputs in order, with None for one that is left out, and its attributes by name.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from neurosat_ros.arrays import Array
from neurosat_ros.control.policies.activations import ACTIVATIONS
from neurosat_ros.control.policies.recurrent import RECURRENT
from neurosat_ros.control.policies.shapes import SHAPING, whole


def gemm(
    a: Array, b: Array, c: Array | None = None, alpha: float = 1.0, beta: float = 1.0, transA: int = 0, transB: int = 0
) -> Array:
    product = alpha * ((a.T if transA else a) @ (b.T if transB else b))
    return product if c is None else product + beta * c


def divide(a: Array, b: Array) -> Array:
    """Whole numbers, which count sizes, are divided towards zero."""
    return (a / b).astype(a.dtype) if a.dtype.kind in "iu" else a / b


def clamp(x: Array, min: Array | None = None, max: Array | None = None) -> Array:
    x = x if min is None else np.maximum(x, min)
    return x if max is None else np.minimum(x, max)


def dropout(x: Array, ratio: Any = None, training_mode: Any = None, seed: int = 0) -> tuple[Array, Array]:
    if training_mode:
        raise ValueError("it is random in training mode; call eval() before the export")
    return x, np.ones(x.shape, bool)


def _reduction(
    function: Callable[..., Array], x: Array, axes: Any = None, keepdims: int = 1, noop_with_empty_axes: int = 0
) -> Array:
    chosen = () if axes is None else whole(axes)
    if noop_with_empty_axes and not chosen:
        return function(x[None], axis=0, keepdims=False)
    return function(x, axis=chosen or None, keepdims=bool(keepdims))


def rms_norm(x: Array, scale: Array, axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1) -> Array:
    mean_square = np.mean(x * x, axis=tuple(range(axis % x.ndim, x.ndim)), keepdims=True)
    return x * (1 / np.sqrt(mean_square + epsilon)) * scale


def layer_norm(x: Array, scale: Array, bias: Array | None = None, axis: int = -1, **options: Any) -> Array:
    mean = np.mean(x, axis=tuple(range(axis % x.ndim, x.ndim)), keepdims=True)
    normalised = rms_norm(x - mean, scale, axis, **options)
    return normalised if bias is None else normalised + bias


def batch_norm(
    x: Array, *per_channel: Array, epsilon: float = 1e-5, momentum: float = 0.9, training_mode: int = 0
) -> Array:
    if training_mode:
        raise ValueError("it is in training mode; call eval() before the export")
    scale, bias, mean, variance = (each.reshape(-1, *[1] * (x.ndim - 2)) for each in per_channel)
    return (x - mean) / np.sqrt(variance + epsilon) * scale + bias


def is_infinite(x: Array, detect_negative: int = 1, detect_positive: int = 1) -> Array:
    return ((x == -np.inf) & bool(detect_negative)) | ((x == np.inf) & bool(detect_positive))


_REDUCTIONS: dict[str, Callable[..., Array]] = {
    "ReduceL1": lambda x, **over: np.sum(np.abs(x), **over),
    "ReduceL2": lambda x, **over: np.sqrt(np.sum(x * x, **over)),
    "ReduceMax": np.max,
    "ReduceMean": np.mean,
    "ReduceMin": np.min,
    "ReduceProd": np.prod,
    "ReduceSum": np.sum,
    "ReduceSumSquare": lambda x, **over: np.sum(x * x, **over),
}
_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "Abs": np.abs,
    "Acos": np.arccos,
    "Add": np.add,
    "Asin": np.arcsin,
    "Asinh": lambda x: np.sign(x) * np.log(np.abs(x) + np.sqrt(x * x + 1)),
    "Atan": np.arctan,
    "Cast": lambda x, to: x.astype(to),  # the reader gives `to` as the name of a NumPy type
    "Ceil": np.ceil,
    "Clip": clamp,
    "Cos": np.cos,
    "Div": divide,
    "Exp": np.exp,
    "Floor": np.floor,
    "Log": np.log,
    "Max": lambda *each: reduce(np.maximum, each),
    "Mean": lambda *each: reduce(np.add, each) / len(each),
    "Min": lambda *each: reduce(np.minimum, each),
    "Mod": lambda a, b, fmod=0: np.sign(a) * (np.abs(a) % np.abs(b)) if fmod else a % b,
    "Mul": np.multiply,
    "Neg": np.negative,
    "Pow": np.power,
    "Reciprocal": lambda x: 1 / x,
    "Round": np.rint,
    "Sign": np.sign,
    "Sin": np.sin,
    "Sqrt": np.sqrt,
    "Sub": np.subtract,
    "Sum": lambda *each: reduce(np.add, each),
    "Tan": np.tan,
}
_LOGIC: dict[str, Callable[..., Any]] = {
    "And": np.logical_and,
    "Equal": np.equal,
    "Greater": np.greater,
    "GreaterOrEqual": np.greater_equal,
    "IsInf": is_infinite,
    "IsNaN": np.isnan,
    "Less": np.less,
    "LessOrEqual": np.less_equal,
    "Not": np.logical_not,
    "Or": np.logical_or,
    "Where": np.where,
}
_LAYERS: dict[str, Callable[..., Any]] = {
    "BatchNormalization": batch_norm,
    "Dropout": dropout,
    "Gemm": gemm,
    "LayerNormalization": layer_norm,
    "MatMul": np.matmul,
    "RMSNormalization": rms_norm,
}
OPERATORS: dict[str, Callable[..., Any]] = {
    **_LAYERS,
    **ACTIVATIONS,
    **RECURRENT,
    **SHAPING,
    **_ARITHMETIC,
    **_LOGIC,
    **{name: partial(_reduction, function) for name, function in _REDUCTIONS.items()},
}
