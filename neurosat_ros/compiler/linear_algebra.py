"""Products and linear systems of traced arrays."""

from functools import partial
from typing import Any

import numpy as np

from neurosat_ros.arrays import Array
from neurosat_ros.compiler.graph import Matrix

SMALLEST_DENSE = 64  # entries; a smaller matrix is multiplied out term by term
NARROWEST_DENSE = 4  # rows or columns, which the C takes four at a time


def traced_among(*values: Any) -> Array:
    return next(value for value in values if hasattr(value, "graph"))


def _as_dense(traced: Array, array: Array) -> Matrix | None:
    """A large matrix that is constant or shared is multiplied by a loop, which is shorter and faster."""
    graph = traced.graph
    if array.ndim != 2 or min(array.shape) < NARROWEST_DENSE or array.size < SMALLEST_DENSE:
        return None
    rows, columns = array.shape
    if not isinstance(array, np.ndarray) and all(map(graph.values.__contains__, array.nodes.flat)):
        array = np.reshape([graph.values[node] for node in array.nodes.flat], array.shape)
    if isinstance(array, np.ndarray):
        is_sparse = 4 * np.count_nonzero(array) < array.size
        return None if is_sparse else Matrix("pool", graph.pooled(array), columns, 1, columns, rows)
    nodes = array.nodes
    first = int(nodes[0, 0])
    row_step = int(nodes[1, 0]) - first
    column_step = int(nodes[0, 1]) - first
    evenly_spaced = (nodes == first + row_step * np.arange(rows)[:, None] + column_step * np.arange(columns)).all()
    is_shared = graph.nodes[nodes.min()].operation == graph.nodes[nodes.max()].operation == "shared"
    if evenly_spaced and is_shared and min(row_step, column_step) > 0:
        return Matrix("shared", graph.nodes[first].data, row_step, column_step, columns, rows)
    return None


def matmul(left: Any, right: Any) -> Array:
    traced = traced_among(left, right)
    graph = traced.graph
    left, right = (each if hasattr(each, "ndim") else np.asarray(each) for each in (left, right))
    if left.dtype.kind == right.dtype.kind == "b":
        return matmul(left.astype(float), right) > 0
    if right.ndim == 1:
        return matmul(left, right[:, None])[..., 0][()]
    if left.ndim == 1:
        return matmul(left[None], right)[..., 0, :]
    if left.shape[-1] != right.shape[-2]:
        raise ValueError(f"matmul: the shapes {left.shape} and {right.shape} do not fit")
    if matrix := _as_dense(traced, right):
        vectors = left.size // matrix.rows
        products = graph.block("dense", traced.of_values(left).nodes.ravel().tolist(), matrix, vectors * matrix.columns)
        return traced.of_nodes(np.reshape(products, (*left.shape[:-1], -1)))
    if _as_dense(traced, left.swapaxes(-1, -2)):
        return matmul(right.swapaxes(-1, -2), left.T).swapaxes(-1, -2)
    total = traced.of_values(np.zeros((left.shape[-2], right.shape[-1])))
    for n in range(left.shape[-1]):
        total = traced.each(partial(graph.apply, "fma"), left[..., n, None], right[..., None, n, :], total)
    return total


def solve(matrix: Any, right: Any) -> Array:
    """Gauss-Jordan elimination, with each column's largest entry as its pivot."""
    matrix, right = map(traced_among(matrix, right).of_values, (matrix, right))
    if right.ndim == 1:
        return solve(matrix, right[:, None])[..., 0]
    size = matrix.shape[-1]
    batch = np.broadcast_shapes(matrix.shape[:-2], right.shape[:-2])
    both = np.concatenate([np.broadcast_to(each, (*batch, *each.shape[-2:])) for each in (matrix, right)], axis=-1)
    rows = [both[..., n, :] for n in range(size)]
    for n in range(size):
        for m in range(n + 1, size):
            larger = np.abs(rows[m][..., n, None]) > np.abs(rows[n][..., n, None])
            rows[n], rows[m] = np.where(larger, rows[m], rows[n]), np.where(larger, rows[n], rows[m])
        pivot = rows[n] * (1 / rows[n][..., n, None])
        rows = [pivot if m == n else row - row[..., n, None] * pivot for m, row in enumerate(rows)]
    return np.stack(rows, axis=-2)[..., size:]
