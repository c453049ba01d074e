"""What a control law must give, so that it can be flown, trained and compared with the others."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from neurosat_ros.arrays import Array, Floats
from neurosat_ros.control.model import Model, Reading


def gains(**values: float) -> dict[str, Floats]:
    """Each is an array, so that a search can give every member of a batch its own."""
    return {key: np.array([value]) for key, value in values.items()}


class Law(ABC):
    """Pure functions over dimensionless arrays (see `model`). A state is a named tuple of arrays, batch axes first."""

    name: ClassVar[str]
    # The latency (periods) and noise (reaches or ticks) that the law is made for. Where the satellite file states
    # more, the law is given every few samples, averaged; or, if it asks for every sample, told its `slowdown`.
    latency: ClassVar[float] = 1.5
    noise: ClassVar[float] = 0.05
    every_sample: ClassVar[bool] = False
    online_gain: ClassVar[str | None] = None  # the rate of a law that learns in flight
    start_gains: ClassVar[Mapping[str, Floats]] = {}  # positive; a search for better ones starts here

    def __init__(self, weights: Mapping[str, Array], slowdown: Array = 1.0) -> None:
        self.weights, self.slowdown = weights, slowdown

    @classmethod
    def new_weights(cls, rng: np.random.Generator, wheels: int = 3) -> dict[str, Floats]:
        """Untrained weights."""
        return dict(cls.start_gains)

    @classmethod
    def unlearnt(cls, trained: Mapping[str, Floats], wheels: int) -> dict[str, Floats]:
        """The weights of this method without its learning, to show what the learning is worth."""
        if cls.online_gain:
            return {**trained, cls.online_gain: np.zeros(1)}
        return cls.new_weights(np.random.default_rng(0), wheels)

    @classmethod
    def shapes(cls, weights: Mapping[str, Floats], wheels: int) -> dict[str, tuple[int, ...]]:
        """The arrays that a model file with these `weights` must hold."""
        return {key: array.shape for key, array in cls.new_weights(np.random.default_rng(0), wheels).items()}

    @abstractmethod
    def start(self, model: Model, reading: Reading) -> Any:
        """The state before the first sample, which is `reading`."""

    @abstractmethod
    def advance(self, model: Model, state: Any, reading: Reading) -> tuple[Array, Any]:
        """Shares of each wheel's torque, and the next state."""

    def health(self, state: Any) -> Array | None:
        """Each wheel's delivered over commanded torque, if the law estimates it."""
        return None
