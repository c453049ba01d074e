"""Helpers for code that runs on NumPy arrays and torch tensors alike, with any leading batch axes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from array_api_compat import array_namespace
from numpy.typing import NDArray

Array = Any  # a NumPy array or a torch tensor
Floats = NDArray[np.float64]

_NUMPY = array_namespace(np.zeros(1))


def namespace(array: Array) -> Any:
    """The array API module of `array`. NumPy skips the look-up, which costs more than most operations on it."""
    return _NUMPY if isinstance(array, np.ndarray) else array_namespace(array)


def times(matrix: Array, vector: Array) -> Array:
    """(..., m, n) by (..., n) to (..., m)."""
    if isinstance(vector, np.ndarray):
        return np.einsum("...ij,...j->...i", matrix, vector)
    return (matrix * vector[..., None, :]).sum(-1)  # torch fuses this form, and not a product of tiny matrices


def dot(first: Array, second: Array) -> Array:
    return times(first[..., None, :], second)[..., 0]


def cross(first: Array, second: Array) -> Array:
    a, b = first, second
    parts = [a[..., i] * b[..., j] - a[..., j] * b[..., i] for i, j in ((1, 2), (2, 0), (0, 1))]
    return namespace(first).stack(parts, axis=-1)


def clip(value: Array, low: Array, high: Array) -> Array:
    """Both bounds are arrays, or both are numbers."""
    if isinstance(value, np.ndarray):
        return np.minimum(np.maximum(value, low), high)
    return value.clip(low, high)


def sigmoid(value: Array) -> Array:
    return 0.5 + 0.5 * namespace(value).tanh(0.5 * value)


def tree_map(function: Callable[..., Any], tree: Any, *others: Any) -> Any:
    """Apply `function` to each array of nested named tuples of one shape."""
    if isinstance(tree, tuple):
        return type(tree)(*(tree_map(function, *branches) for branches in zip(tree, *others, strict=True)))
    return function(tree, *others)


def stack_trees(trees: list[Any]) -> Any:
    """Named tuples of NumPy arrays to one with a leading batch axis."""
    return tree_map(lambda *leaves: np.array(leaves), *trees)
