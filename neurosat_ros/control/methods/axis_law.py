"""What the methods share: each sees three like axes, and commands a change of rate a period about each.

The gyroscopic torque is cancelled and the command is shared among the wheels here, which leaves each axis an
integrator behind a lag and a delay. One set of weights serves all three.
"""

from abc import abstractmethod
from typing import Any, NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, clip, times
from neurosat_ros.control.actuation.allocation import Plan, allocate, start_plan, update_plan
from neurosat_ros.control.contract import Law
from neurosat_ros.control.model import Model, Reading, gyroscopic

DEPTH = 4  # commands remembered
BAND = 0.15  # reaches; a larger error adds no more than this to the total
INTEGRAL = 0.035  # of the total, for the methods that have no other answer to a steady load
LARGEST_TOTAL = 12.0  # reaches times periods
SATURATED = 0.8  # reaches a period: under a larger command the total rests
LATE = 2.0  # periods from a command to its effect, as these methods assume
FARTHEST = 1.5  # reaches that the rate can change in that time


class Signals(NamedTuple):
    """Each is (3,), in reaches and periods, but for the histories, which are (3, some) and newest first."""

    error: Array
    slope: Array  # of the setpoint
    curvature: Array
    total: Array  # of the errors so far
    changes: Array  # of the rate; the last two
    commands: Array  # as applied; the last DEPTH

    @property
    def feed(self) -> Array:
        """The command that keeps up with the setpoint, two periods late."""
        return self.slope + LATE * self.curvature

    @property
    def error_change(self) -> Array:
        """Without the kick of a step in the setpoint."""
        return self.slope - self.changes[..., 0]


class Senses(NamedTuple):
    signals: Signals
    rate: Array
    turning: Array


class State(NamedTuple):
    senses: Senses
    plan: Plan
    memory: Any


def pushed(history: Array, newest: Array) -> Array:
    return np.concatenate([newest[..., None], history[..., :-1]], axis=-1)


def next_signals(last: Signals, error: Array, slope: Array, curvature: Array, change: Array, command: Array) -> Signals:
    total = clip(last.total + clip(error, -BAND, BAND) * (np.abs(command) < SATURATED), -LARGEST_TOTAL, LARGEST_TOTAL)
    return Signals(error, slope, curvature, total, pushed(last.changes, change), pushed(last.commands, command))


def start_signals(zero: Array) -> Signals:
    return Signals(zero, zero, zero, zero, np.stack([zero] * 2, axis=-1), np.stack([zero] * DEPTH, axis=-1))


def start_senses(reading: Reading) -> Senses:
    return Senses(start_signals(0 * reading.rate), reading.rate, 0 * reading.rate)


def sense(model: Model, last: Senses, reading: Reading) -> Senses:
    reference, error = reading.reference, reading.goal - reading.rate
    command = times(model.effect, reading.applied) + last.turning
    signals = next_signals(
        last.signals, error, reference.acceleration, reference.jerk, reading.rate - last.rate, command
    )
    # Cancelling the torque of the measured rate, a delay too late, would drive nutation. So it is the coming rate's.
    coming = reading.rate + clip(error + LATE * reference.acceleration, -FARTHEST, FARTHEST)
    return Senses(signals, reading.rate, times(gyroscopic(model, reading.rate, reading.speeds), coming) + reading.known)


def layer(matrix: Array, inputs: Array) -> Array:
    """(outputs, inputs) weights on each axis's inputs. A search may give the weights a batch axis of their own."""
    return times(matrix[..., None, :, :], inputs)


class AxisLaw(Law):
    latency = 1.7

    def first_memory(self, zero: Array) -> Any:
        """What the method itself remembers. `zero` is (3,)."""
        return zero

    @abstractmethod
    def act(self, signals: Signals, memory: Any) -> tuple[Array, Any]:
        """The command, (3,), and the next memory."""

    def start(self, model: Model, reading: Reading) -> State:
        return State(start_senses(reading), start_plan(reading.speeds), self.first_memory(0 * reading.rate))

    def advance(self, model: Model, state: State, reading: Reading) -> tuple[Array, State]:
        senses = sense(model, state.senses, reading)
        command, memory = self.act(senses.signals, state.memory)
        plan = update_plan(model, state.plan, reading, senses.signals.error, reading.speeds)
        return allocate(model, plan, -senses.turning, command, reading.speeds, reading.valid), State(
            senses, plan, memory
        )
