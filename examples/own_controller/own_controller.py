"""A sliding-mode controller, in a package of its own.

pip install examples/own_controller
neurosat run --controller sliding-mode
neurosat train sliding-mode --satellite 6u --out tuned.safetensors
"""

import numpy as np

from neurosat_ros.arrays import Array
from neurosat_ros.control.contract import gains
from neurosat_ros.control.methods.axis_law import AxisLaw, Signals


class SlidingMode(AxisLaw):
    name = "sliding-mode"
    start_gains = gains(push=1.0, boundary=3.0, damping=0.7, integral=0.08)  # these fly until they are tuned

    def act(self, signals: Signals, memory: Array) -> tuple[Array, Array]:
        k = self.weights
        surface = signals.error + k["damping"] * signals.error_change + k["integral"] * signals.total
        return signals.feed + k["push"] * np.tanh(surface / k["boundary"]), memory
