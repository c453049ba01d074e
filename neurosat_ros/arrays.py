"""Helpers for code that runs on NumPy arrays and traced arrays alike, with any leading batch axes.

A tree is an array, None, or a tuple or dictionary of trees. A flag or a count has the batch's axes, and one of size 1.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = Any  # a NumPy array, or an array that the compiler is tracing
Floats = NDArray[np.float64]
Tree = TypeVar("Tree")


def times(matrix: Array, vector: Array) -> Array:
    """(..., m, n) by (..., n) to (..., m)."""
    if isinstance(matrix, np.ndarray) and isinstance(vector, np.ndarray):
        return np.einsum("...ij,...j->...i", matrix, vector)
    return (matrix @ vector[..., None])[..., 0]


def dot(first: Array, second: Array) -> Array:
    return times(first[..., None, :], second)[..., 0]


def cross(first: Array, second: Array) -> Array:
    return first[..., [1, 2, 0]] * second[..., [2, 0, 1]] - first[..., [2, 0, 1]] * second[..., [1, 2, 0]]


def norm(vector: Array) -> Array:
    """(..., n) to (..., 1)."""
    return dot(vector, vector)[..., None] ** 0.5


def largest(values: Array) -> Array:
    """(..., n) to (..., 1)."""
    return np.max(values, axis=-1, keepdims=True)


def any_of(flags: Array) -> Array:
    """(..., n) to a flag."""
    return flags.any(axis=-1, keepdims=True)


def clip(value: Array, low: Array, high: Array) -> Array:
    return np.minimum(np.maximum(value, low), high)


def ramp(value: Array, span: tuple[float, float]) -> Array:
    """0 up to the span's start, and 1 from its end."""
    return clip((value - span[0]) / (span[1] - span[0]), 0.0, 1.0)


def sigmoid(value: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(0.5 * value)


def stop_gradient(value: Array) -> Array:
    """The same value, which training takes for a constant."""
    return value.detach() if hasattr(value, "detach") else value


def solve(matrix: Array, right: Array) -> Array:
    """(..., n, n) and (..., n, columns) to the solution, (..., n, columns). A singular matrix gives no finite one."""
    try:
        return np.linalg.solve(matrix, right)
    except np.linalg.LinAlgError:  # it must not end the other members of the batch
        singular = (np.linalg.slogdet(matrix)[0] == 0)[..., None, None]
        return np.where(singular, np.nan, np.linalg.solve(np.where(singular, np.eye(matrix.shape[-1]), matrix), right))


@dataclass(frozen=True)
class Table:
    """Rows to look up. Compiled code does not depend on how many there are."""

    rows: Floats

    def row(self, index: Array) -> Array:
        """`index` is a count."""
        return self.rows[np.nan_to_num(index[..., 0]).clip(0, len(self.rows) - 1).astype(int)]


def tree_map(function: Callable[..., Any], tree: Any, *others: Any) -> Any:
    """Apply `function` to each array of trees of one form."""
    if isinstance(tree, tuple):
        branches = [tree_map(function, *each) for each in zip(tree, *others, strict=True)]
        return type(tree)(*branches) if hasattr(tree, "_fields") else tuple(branches)
    if isinstance(tree, dict):
        return {key: tree_map(function, tree[key], *(other[key] for other in others)) for key in sorted(tree)}
    return None if tree is None else function(tree, *others)


def leaves(tree: Any) -> list[Any]:
    found: list[Any] = []
    tree_map(found.append, tree)
    return found


def stack_trees(trees: list[Any]) -> Any:
    """Trees of NumPy arrays to one with a leading batch axis."""
    return tree_map(lambda *arrays: np.array(arrays), *trees)


@dataclass(frozen=True)
class Each:
    """Marks a tree of parameters whose first axis is the batch. All other parameters are shared by its members."""

    tree: Any


def split(parameters: Any, batch: int) -> tuple[Any, Any]:
    """Two trees of one form: what is shared, and what is marked `Each`. The arrays that one lacks are empty."""

    def shared(leaf: Any) -> Any:
        return tree_map(lambda _: np.zeros(0), leaf.tree) if isinstance(leaf, Each) else leaf

    def own(leaf: Any) -> Any:
        return leaf.tree if isinstance(leaf, Each) else np.zeros((batch, 0))

    return tree_map(shared, parameters), tree_map(own, parameters)


def join(shared: Any, own: Any) -> Any:
    return tree_map(lambda common, each: each if np.shape(common) == (0,) else common, shared, own)


def choose(flag: Array, these: Tree, others: Tree) -> Tree:
    """`these` for the members of the batch whose flag is set, and `others` for the rest."""

    def pick(this: Array, other: Array) -> Array:
        axes = max(np.ndim(this), np.ndim(other)) - flag.ndim + 1
        return np.where(flag.reshape((*flag.shape[:-1], *[1] * axes)), this, other)

    return tree_map(pick, these, others)


def iterate(flag: Array, body: Callable[[Tree], tuple[Tree, Array]], tree: Tree) -> Tree:
    """While its flag is set, `body` gives a member of the batch its next tree and its next flag."""
    if hasattr(flag, "iterate"):
        return flag.iterate(body, tree)
    while flag.any():
        following, again = body(tree)
        tree, flag = choose(flag, following, tree), flag & again
    return tree


def when(flag: Array, change: Callable[[Tree], Tree], tree: Tree) -> Tree:
    """`choose(flag, change(tree), tree)`, at no cost while no flag is set."""
    return iterate(flag, lambda tree: (change(tree), False), tree)


def repeat(count: Array, body: Callable[[Tree], Tree], tree: Tree) -> Tree:
    """Apply `body` so many times. A count that is an `int` is compiled as that many copies, and an array as a loop."""
    if isinstance(count, int):
        for _ in range(count):
            tree = body(tree)
        return tree
    return iterate(count > 0, lambda pair: ((body(pair[0]), pair[1] - 1), pair[1] > 1), (tree, count))[0]
