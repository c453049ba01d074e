"""The steps of a Kalman filter whose measurements are some of its states. It knows nothing of satellites."""

from collections.abc import Callable
from functools import cache
from math import isqrt

import numpy as np

from neurosat_ros.arrays import Array

# Single precision keeps a covariance positive only if no step takes nearly all of a variance away.
LEAST_KEPT = 1e-4  # of a measured state's variance
INFLATION = 2e-6  # of each variance, a period


@cache
def _triangle(size: int) -> tuple[Array, Array, Array]:
    rows, columns = np.triu_indices(size)
    places = np.zeros((size, size), int)
    places[rows, columns] = places[columns, rows] = np.arange(len(rows))
    return rows, columns, places


def pack(matrix: Array) -> Array:
    """The upper triangle of a symmetric matrix. Compiled code then computes and stores no more than that."""
    rows, columns, _ = _triangle(matrix.shape[-1])
    return matrix[..., rows, columns]


def _places(packed: Array) -> Array:
    return _triangle(isqrt(2 * packed.shape[-1]))[2]


def unpack(packed: Array) -> Array:
    return packed[..., _places(packed)]


def variances(packed: Array) -> Array:
    return packed[..., _places(packed).diagonal()]


def _replaced(packed: Array, entries: Array, values: Array) -> Array:
    order = np.arange(packed.shape[-1])
    order[entries] = len(order) + np.arange(len(entries))
    return np.concatenate([packed, values], axis=-1)[..., order]


def add_variances(packed: Array, added: Array, states: Array) -> Array:
    """Add independent noise to the numbered `states`."""
    entries = _places(packed).diagonal()[states]
    return _replaced(packed, entries, packed[..., entries] * (1 + INFLATION) + added)


def add_leading(packed: Array, block: Array) -> Array:
    """Add a smaller packed covariance to that of the first states."""
    rows, columns, _ = _triangle(len(_places(block)))
    entries = _places(packed)[rows, columns]
    return _replaced(packed, entries, packed[..., entries] + block)


def propagate(packed: Array, transition: Callable[[Array], Array]) -> Array:
    """F P F', where `transition` applies F to each row of a matrix. States that F changes should come first."""
    once = transition(unpack(packed)).swapaxes(-1, -2)
    return pack(transition(once))


def update(
    mean: Array, packed: Array, states: Array, measured: Array, noise: Array, frozen: Array
) -> tuple[Array, Array]:
    """Take in a measurement of each of the numbered `states`, whose errors are independent with variance `noise`.

    As far as a state is `frozen`, from 0 to 1, its uncertainty is allowed for but it is not learnt (Schmidt's filter).
    """
    rows = packed[..., _places(packed)[states]]
    factors: list[Array] = []  # of the covariance that each measurement takes away
    for n, state in enumerate(states):
        row = rows[..., n, :]
        for earlier in factors:
            row = row - earlier * earlier[..., state, None]
        weight = 1 / np.sqrt((1 + LEAST_KEPT) * np.abs(row[..., state, None]) + noise[..., n, None])
        factors.append(row * weight)
        mean = mean + (1 - frozen) * factors[-1] * (weight * (measured[..., n, None] - mean[..., state, None]))
    taken = np.stack(factors, axis=-1)
    return mean, packed - pack(taken @ taken.swapaxes(-1, -2) * (1 - frozen[..., None] * frozen[..., None, :]))
