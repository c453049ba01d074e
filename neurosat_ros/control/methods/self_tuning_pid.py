"""A PID whose three gains a network sets anew each period.

    Kp, Ki, Kd = two hidden layers of four units (error, its change, the setpoint's slope)

The weights are found by African vultures optimisation, on the closed loop.
"""

import numpy as np

from neurosat_ros.arrays import Array, Floats, clip, dot, sigmoid
from neurosat_ros.control.methods.axis_law import AxisLaw, Signals, layer

LARGEST = np.array([1.2, 0.25, 1.2])  # Kp, Ki and Kd


def _with_bias(inputs: Array) -> Array:
    return np.concatenate([inputs, 1 + 0 * inputs[..., :1]], axis=-1)


class SelfTuningPid(AxisLaw):
    name = "self-tuning-pid"

    @classmethod
    def new_weights(cls, rng: np.random.Generator, wheels: int = 3) -> dict[str, Floats]:
        return {
            name: rng.uniform(-0.5, 0.5, shape)
            for name, shape in (("first", (4, 4)), ("second", (4, 5)), ("gains", (3, 5)))
        }

    def gains(self, signals: Signals) -> Array:
        """(3, 3): Kp, Ki and Kd of each axis. The inputs are sizes, so that both directions are treated alike."""
        w = self.weights
        seen = clip(np.abs(np.stack([signals.error, signals.error_change, signals.slope], axis=-1)), 0.0, 3.0)
        hidden = np.tanh(layer(w["second"], _with_bias(np.tanh(layer(w["first"], _with_bias(seen))))))
        return LARGEST * sigmoid(layer(w["gains"], _with_bias(hidden)))

    def act(self, signals: Signals, memory: Array) -> tuple[Array, Array]:
        terms = np.stack([signals.error, signals.total, signals.error_change], axis=-1)
        return signals.feed + dot(self.gains(signals), terms), memory
