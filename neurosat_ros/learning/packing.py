"""Named weights as the one vector that an optimiser wants."""

from collections.abc import Iterable

import numpy as np

from neurosat_ros.arrays import Floats


class Packing:
    def __init__(self, weights: dict[str, Floats], keys: Iterable[str] | None = None) -> None:
        """Only `keys` are packed, if they are given; the others stay as they are."""
        self._weights, self._keys = dict(weights), list(weights if keys is None else keys)
        self._ends = np.cumsum([weights[key].size for key in self._keys])[:-1]

    def pack(self, arrays: dict[str, Floats]) -> Floats:
        return np.concatenate([arrays[key].ravel() for key in self._keys])

    def unpack(self, vector: Floats) -> dict[str, Floats]:
        parts = zip(self._keys, np.split(vector, self._ends), strict=True)
        return self._weights | {key: part.reshape(self._weights[key].shape) for key, part in parts}
