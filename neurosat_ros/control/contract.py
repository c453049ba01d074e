"""What goes into a control cycle, and what a law must give, so that it can be flown, trained and compared."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats
from neurosat_ros.control.model import Model, Reading

LARGEST_READING = 1e6  # beyond it a number is as bad as a NaN


def readable(values: Array) -> Array:
    """(..., n) to the flag that all are numbers."""
    return (np.abs(values) < LARGEST_READING).all(axis=-1, keepdims=True)


class Measurement(NamedTuple):
    """One sample of the sensors, in SI units and the body frame. A value whose flag is not set means nothing."""

    rate: Array  # (3,) rad/s
    wheel_speeds: Array  # (wheels,) rad/s
    rate_valid: Array  # (1,)
    wheels_valid: Array  # (wheels,)
    attitude: Array | None = None  # (4,) x, y, z, w; body to inertial
    attitude_valid: Array | None = None  # (1,)
    field: Array | None = None  # (3,) T
    field_valid: Array | None = None  # (1,)

    @classmethod
    def of(cls, rate: Array, speeds: Array, attitude: Array | None = None, field: Array | None = None) -> "Measurement":
        """From readings in which a missing one is NaN."""
        more = [part for each in (attitude, field) for part in (each, None if each is None else readable(each))]
        return cls(rate, speeds, readable(rate), np.abs(speeds) < LARGEST_READING, *more)


class Reference(NamedTuple):
    """What the rate loop is to follow."""

    rate: Array  # (3,) rad/s; NaN while nothing is asked
    acceleration: Array | None = None  # (3,) rad/s^2; where it is NaN or left out, the rate is differenced
    torque: Array | None = None  # (3,) N m on the body from outside, as far as it is known in advance
    spin_down: Array | None = None  # (1,) a flag: bring the wheels to rest, and let the body take their momentum


class Pilot(NamedTuple):
    """Anything that commands the wheels once a period, as a pure function.

    `step(parameters, state, measurement, reference)` gives the next state, the wheels' torques and a status. It is
    compiled once for each value that it equals. `start(batch)` gives the first state.
    """

    step: Callable[[Any, Any, Measurement, Any], tuple[Any, Array, Any]]
    parameters: Any
    start: Callable[[int], Any]


Gains = Mapping[str, Array]


def gains(**values: float) -> dict[str, Floats]:
    """Each is an array, so that a search can give every member of a batch its own."""
    return {key: np.array([value]) for key, value in values.items()}


class Law(ABC):
    """Pure functions over dimensionless arrays (see `model`). A state is a named tuple of arrays, batch axes first."""

    name: ClassVar[str]
    version: ClassVar[int] = 1  # a model records it; raise it when stored weights would mean something else
    # The latency (periods) and noise (reaches or ticks) that the law is made for. Where the satellite file states
    # more, the law is given every few samples, averaged; or, if it asks for every sample, told its `slowdown`.
    latency: ClassVar[float] = 1.5
    noise: ClassVar[float] = 0.05
    tachometers: ClassVar[bool] = False  # whether their noise counts too, or the gyro's alone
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
    def migrate(cls, weights: Mapping[str, Floats], version: int) -> dict[str, Floats] | None:
        """The weights of an earlier `version`, as this one needs them; None if that cannot be done."""
        return None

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

    def check(self, model: Model) -> None:  # noqa: B027 - most laws fly any satellite
        """Raise a `UserError` if these weights cannot fly this satellite. It is called once, and is not compiled."""

    @abstractmethod
    def start(self, model: Model, reading: Reading) -> Any:
        """The state before the first sample, which is `reading`."""

    @abstractmethod
    def advance(self, model: Model, state: Any, reading: Reading) -> tuple[Array, Any]:
        """Each wheel's normalised torque, and the next state."""

    def health(self, state: Any) -> Array | None:
        """Each wheel's delivered over commanded torque, if the law estimates it."""
        return None
