"""Pole placement on a neural model whose units are linear until they saturate.

While the same units stay saturated, the network is exactly a linear difference equation. With q a period's delay:

    A rate = B command + constant        A = (1 - q)(1 - a q)        B = q (b0 + b1 q + b2 q^2 + b3 q^3)

Each period that equation is read off, and P and Q are solved from  (1 - q) A P + B Q = the polynomial of POLES.
The law is  (1 - q) P command = R setpoint - Q rate.  Its factor (1 - q) cancels the constant.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats, clip, dot
from neurosat_ros.control.laws.layers import Weights, dense, new_dense
from neurosat_ros.control.methods.axis_law import DEPTH, AxisLaw, Signals

HIDDEN_UNITS = 5
POLES = (0.85, 0.55, 0.3)  # and the rest at zero; R cancels the first, which then only rejects loads
_WANTED = np.pad(np.poly(POLES), (0, 3))


def model_inputs(change: Array, commands: Array) -> Array:
    return np.concatenate([change[..., None], commands], axis=-1)


def predict(weights: Weights, inputs: Array) -> Array:
    """The next change of rate, from the last, and from DEPTH commands that begin with the one about to be sent."""
    return dense(weights, "output", clip(dense(weights, "hidden", inputs), -1.0, 1.0))[..., 0]


def linearise(weights: Weights, inputs: Array) -> Array:
    """a, b0, b1, b2 and b3."""
    linear = np.abs(dense(weights, "hidden", inputs)) < 1
    return (linear * weights["output.weight"][:, 0]) @ weights["hidden.weight"].T


def place_poles(equation: Array) -> tuple[Array, Array]:
    """P without its leading 1, and Q: three coefficients each."""
    a, b = equation[..., 0], equation[..., 1:]
    left = np.stack([1 + 0 * a, -2 - a, 1 + 2 * a, -a], axis=-1)  # (1 - q) A
    sylvester = np.stack([part @ np.eye(4, 6, shift) for part in (left, b) for shift in range(3)], axis=-1)
    known = _WANTED[1:] - np.concatenate([left[..., 1:], 0 * left[..., 1:]], axis=-1)
    # A saturated model may have no gain at all; the small ridge then gives a gentle law, and otherwise does nothing.
    normal = sylvester.swapaxes(-1, -2) @ sylvester + 1e-12 * np.eye(6)
    solution = np.linalg.solve(normal, sylvester.swapaxes(-1, -2) @ known[..., None])[..., 0]
    return solution[..., :3], solution[..., 3:]


class Memory(NamedTuple):
    error: Array  # (3,) the last
    lead: Array  # (3,) what was added to the last setpoint


class PiecewiseLinear(AxisLaw):
    name = "piecewise-linear"

    @classmethod
    def new_weights(cls, rng: np.random.Generator, wheels: int = 3) -> dict[str, Floats]:
        return new_dense(rng, "hidden", 1 + DEPTH, HIDDEN_UNITS, 0.8) | new_dense(rng, "output", HIDDEN_UNITS, 1)

    def first_memory(self, zero: Array) -> Memory:
        return Memory(zero, zero)

    def act(self, signals: Signals, memory: Memory) -> tuple[Array, Memory]:
        commands, change, earlier = signals.commands, signals.changes[..., 0], signals.changes[..., 1]
        held = np.concatenate([commands[..., :1], commands[..., :-1]], axis=-1)
        equation = linearise(self.weights, model_inputs(change, held))
        p, q = place_poles(equation)

        # The closed loop lags its setpoint by a known time, so it is given the setpoint that much ahead.
        delay = 1 + dot(equation[..., 1:], np.arange(DEPTH)) / clip(equation[..., 1:].sum(-1), 0.1, 10.0)
        lag = delay + sum(pole / (1 - pole) for pole in POLES[1:])
        lead = lag * signals.slope + (lag**2 / 3) * signals.curvature
        before = memory.error - change + memory.lead  # the last setpoint, less the present rate
        asked = q.sum(-1) * (signals.error + lead - POLES[0] * before) / (1 - POLES[0])
        damping = (q[..., 1] + q[..., 2]) * change + q[..., 2] * earlier
        command = commands[..., 0] - dot(p, commands[..., :-1] - commands[..., 1:]) + asked + damping
        return clip(command, -1.5, 1.5), Memory(signals.error, lead)
