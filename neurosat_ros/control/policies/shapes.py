"""ONNX's operators that rearrange numbers, and compute none.

A parameter has the standard's name, so that it takes an attribute of an old operator set or an operand of a new one.
"""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from neurosat_ros.arrays import Array


def whole(numbers: Any) -> tuple[int, ...]:
    return tuple(int(each) for each in np.ravel(numbers))


def _along(x: Array, axis: int, key: Any) -> Array:
    return x[(*[slice(None)] * (axis % x.ndim), key)]


def reshape(x: Array, shape: Any, allowzero: int = 0) -> Array:
    return x.reshape([size if size or allowzero else x.shape[n] for n, size in enumerate(whole(shape))])


def slice_of(x: Array, starts: Any, ends: Any, axes: Any = None, steps: Any = None) -> Array:
    count = np.size(starts)
    axes = range(count) if axes is None else whole(axes)
    steps = [1] * count if steps is None else whole(steps)
    for axis, start, end, step in zip(axes, whole(starts), whole(ends), steps, strict=True):
        x = _along(x, axis, slice(max(start, -x.shape[axis]), end, step))
    return x


def split(x: Array, split: Any = None, axis: int = 0, num_outputs: int = 1) -> tuple[Array, ...]:
    sizes = [math.ceil(x.shape[axis] / num_outputs)] * num_outputs if split is None else whole(split)
    return tuple(_along(x, axis, slice(start, end)) for start, end in pairwise(np.cumsum([0, *sizes])))


def pad(x: Array, pads: Any, value: Any = None, axes: Any = None, mode: Any = "constant") -> Array:
    axes = range(x.ndim) if axes is None else whole(axes)
    for axis, before, after in zip(axes, whole(pads)[: len(axes)], whole(pads)[len(axes) :], strict=True):
        size = x.shape[axis]
        places = np.arange(-before, size + after)
        if mode == "constant":
            inside = ((places >= 0) & (places < size)).reshape(-1, *[1] * (x.ndim - 1 - axis % x.ndim))
            x = np.where(inside, _along(x, axis, places.clip(0, size - 1)), 0 if value is None else value)
        else:
            kept = np.arange(max(-before, 0), size + min(after, 0))
            x = _along(x, axis, np.pad(kept, (max(before, 0), max(after, 0)), mode))
    return x


def _elements(indices: Array, axis: int) -> tuple[Array, ...]:
    """The key that takes `indices` along one axis, and each entry's own place along the others."""
    key = list(np.indices(indices.shape))
    key[axis] = indices
    return tuple(key)


def _coordinates(indices: Array) -> tuple[Array, ...]:
    """The key that takes a place for each row of `indices`."""
    return tuple(np.moveaxis(indices, -1, 0))


def gather_coordinates(x: Array, indices: Array, batch_dims: int = 0) -> Array:
    return x[(*np.indices(indices.shape[:-1])[:batch_dims], *_coordinates(indices))]


def _assigned(x: Array, key: tuple[Array, ...], updates: Array, reduction: str = "none") -> Array:
    """A copy of `x` after `x[key] = updates`."""
    if reduction != "none":
        raise ValueError(f"the reduction {reduction!r} is not supported")
    sources = np.arange(x.size).reshape(x.shape)
    sources[key] = x.size + np.arange(updates.size).reshape(updates.shape)
    return np.concatenate([x.reshape(-1), updates.reshape(-1)])[sources]


def scatter_elements(x: Array, indices: Array, updates: Array, axis: int = 0, **options: str) -> Array:
    return _assigned(x, _elements(indices, axis), updates, **options)


def scatter_coordinates(x: Array, indices: Array, updates: Array, **options: str) -> Array:
    return _assigned(x, _coordinates(indices), updates, **options)


SHAPING: dict[str, Callable[..., Any]] = {
    "Concat": lambda *parts, axis: np.concatenate(parts, axis=axis),
    "ConstantOfShape": lambda shape, value=0.0: np.full(whole(shape), np.ravel(value)[0]),
    "Expand": lambda x, shape: np.broadcast_to(x, np.broadcast_shapes(x.shape, whole(shape))),
    "Flatten": lambda x, axis=1: x.reshape(math.prod(x.shape[:axis]), -1),
    "Gather": lambda x, indices, axis=0: _along(x, axis, indices),
    "GatherElements": lambda x, indices, axis=0: x[_elements(indices, axis)],
    "GatherND": gather_coordinates,
    "Identity": lambda x: x,
    "Pad": pad,
    "Range": np.arange,
    "Reshape": reshape,
    "ScatterElements": scatter_elements,
    "ScatterND": scatter_coordinates,
    "Shape": lambda x, start=0, end=None: np.array(x.shape[start:end], np.int64),
    "Size": lambda x: np.array(x.size),
    "Slice": slice_of,
    "Split": split,
    "Squeeze": lambda x, axes=None: np.squeeze(x, None if axes is None else whole(axes)),
    "Tile": lambda x, repeats: np.tile(x, whole(repeats)),
    "Transpose": lambda x, perm=None: np.transpose(x, perm),
    "Unsqueeze": lambda x, axes: np.expand_dims(x, whole(axes)),
}
