"""What passes between the phases of the control cycle, and what a law must give to be flown, trained and compared.

All is in SI units and the body frame. The shapes are those of one satellite, and a batch puts its axes in front.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats
from neurosat_ros.control.model import Model, Reading

LARGEST_READING = 1e6  # beyond it a number is as bad as a NaN


def readable(values: Array) -> Array:
    """(..., n) to the flag that all are numbers."""
    return (np.abs(values) < LARGEST_READING).all(axis=-1, keepdims=True)


class Measurement(NamedTuple):
    """One sample of the sensors. A reading that is missing is NaN, and a sensor that is not there is None."""

    rate: Array  # (3,) rad/s
    wheel_speeds: Array  # (wheels,) rad/s
    attitude: Array | None = None  # (4,) x, y, z, w; body to inertial
    field: Array | None = None  # (3,) T
    averaged: Array | None = None  # (1,) readings of the gyro that `rate` is the mean of, if not as the file says
    sun_directions: Array | None = None  # (3 * fine sun sensors,) a unit vector from each in turn
    sun_cosines: Array | None = None  # (photodiodes,)
    # What the flight computer works out from the time and the orbit, in the inertial frame.
    model_sun: Array | None = None  # (3,) a unit vector towards the Sun, also in eclipse
    model_field: Array | None = None  # (3,) T
    position: Array | None = None  # (3,) m, from the Earth's centre


class Request(NamedTuple):
    """What the user asks for. A part that is never asked for is None."""

    rate: Array  # (3,) rad/s, in the frame of `attitude` if there is one; NaN while nothing is asked
    acceleration: Array | None = None  # (3,) rad/s^2, of that; where it is NaN, the rate is differenced
    attitude: Array | None = None  # (4,) of either sign; NaN while a rate alone is asked
    known_torque: Array | None = None  # (3,) N m on the body from outside, as far as it is known in advance
    spin_down: Array | None = None  # (1,) a flag: bring the wheels to rest, and let the body take their momentum
    detumble: Array | None = None  # (1,) a flag: slow the body by the coils alone
    free_axis: Array | None = None  # (3,) a unit vector of the body, if the roll of `attitude` about it is free


class Estimate(NamedTuple):
    """What the sensors say, as every law and safety rule is told it. Rates and speeds are finite."""

    rate: Array  # (3,) rad/s, less the gyro's bias
    wheel_speeds: Array  # (wheels,) rad/s, without spikes; the last good one, of a wheel that is not read
    speed_changes: Array  # (wheels,) rad/s, since the last sample
    health: Array  # (wheels,) from 0, for a wheel that gives no torque or is not usable, to 1
    wheels_read: Array  # (wheels,) flags
    wheels_usable: Array  # (wheels,) flags: read, and in use
    sufficient: Array  # (1,) a flag: the gyro is read, and so are wheels that turn the body about every axis
    saturated: Array  # (1,) a flag: the gyro is at the end of its range, so the true rate may be any higher
    applied: Array  # (wheels,) N m, the command of the period that has just ended
    measurement: Measurement  # as it came, but for the gyro's mean, which is carried forward
    attitude: Array | None = None  # (4,) in a cycle that points; NaN until it has been found


class Reference(NamedTuple):
    """What guidance gives the laws to follow, and what it wants of the coils and thrusters."""

    rate: Array  # (3,) rad/s; NaN while nothing is asked
    acceleration: Array | None = None  # (3,) rad/s^2; where it is NaN, the rate is differenced
    known_torque: Array | None = None  # (3,) N m: the request's, and that of coils, thrusters and a bearing
    spin_down: Array | None = None  # (1,) see `Request`
    coils: Array | None = None  # (coils,) shares of each one's dipole
    thrusters: Array | None = None  # (thrusters,) shares of each one's force
    cause: Array | None = None  # (1,) a `Cause`, if this is not what was asked
    cone: Array | None = None  # (1,) the number of the keep-out cone, if the cause is about one
    detumble: Array | None = None  # (1,) see `Request`
    holding_torque: Array | None = None  # (wheels,) N m that keeps each wheel's speed, for when no law can fly
    target: Array | None = None  # (4,) the attitude that was asked, with the roll that was chosen for it
    target_rate: Array | None = None  # (3,) rad/s, in its frame


class Proposal(NamedTuple):
    """A law's answer to a sample."""

    torque: Array  # (wheels,) N m; NaN if it is invalid
    late: Array  # (1,) a flag: it did not come in time
    limited: Array  # (1,) a flag: the rate is out of reach, and the nearest one is followed
    ringing: Array  # (1,) a flag: the law has found itself oscillating, and has backed off


class Command(NamedTuple):
    """What goes to the actuators."""

    torque: Array  # (wheels,) N m
    coils: Array | None = None  # (coils,) shares of each one's dipole
    thrusters: Array | None = None  # (thrusters,) shares of each one's force


class Status(NamedTuple):
    """Who commands the wheels, and why. `safety/status.py` puts it in words."""

    state: Array  # (1,) a `State`
    commander: Array  # (1,) a `Commander`
    cause: Array  # (1,) a `Cause`
    culprit: Array  # (1,) of a runaway (see `runaway.Finding`), or a keep-out cone's number, or -1
    limited: Array  # (1,) a flag: the setpoint is out of reach
    health: Array  # (wheels,) from 0, for a wheel that gives no torque or no reading, to 1
    ringing: Array  # (1,) a flag: the law in command has found itself oscillating, and has backed off


class Decision(NamedTuple):
    command: Command
    status: Status


Gains = Mapping[str, Array]


def gains(**values: float) -> dict[str, Floats]:
    """Each is an array, so that a search can give every member of a batch its own."""
    return {key: np.array([value]) for key, value in values.items()}


class SlewGains(NamedTuple):
    """Of the attitude loop around a law; see `guidance.slew.Gains`. These suit a law with a third of the PID's gain.

    `python benchmarks/tune_pointing.py LAW` searches for better ones. Keep `jerk` a little above what it finds: with
    too little for the `brake` and `push`, a slew swings about its target.
    """

    gain: float = 0.04
    lead: float = 2.0
    brake: float = 0.4
    push: float = 0.6
    approach: float = 0.3
    jerk: float = 0.2


class Law(ABC):
    """Pure functions over dimensionless arrays (see `model`). A state is a named tuple of arrays, batch axes first."""

    name: ClassVar[str]
    version: ClassVar[int] = 1  # a model records it; raise it when stored weights would mean something else
    # The latency (periods) and noise (reaches or ticks) that the law is made for. Where the satellite file states
    # more, the law is given every few samples, averaged; or, if it asks for every sample, told its `time_scale`.
    latency: ClassVar[float] = 1.5
    noise: ClassVar[float] = 0.05
    tachometers: ClassVar[bool] = False  # whether their noise counts too, or the gyro's alone
    every_sample: ClassVar[bool] = False
    slew_gains: ClassVar[SlewGains] = SlewGains()
    online_gain: ClassVar[str | None] = None  # the rate of a law that learns in flight
    start_gains: ClassVar[Mapping[str, Floats]] = {}  # positive; a search for better ones starts here

    def __init__(self, weights: Mapping[str, Array], time_scale: Array = 1.0) -> None:
        self.weights = weights
        self.hardware_time_scale = time_scale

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

    def ringing(self, state: Any) -> Array | None:
        """A flag, if the law watches for it: it has found itself oscillating, and has backed off."""
        return None
