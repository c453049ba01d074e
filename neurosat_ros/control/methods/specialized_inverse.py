"""Specialised inverse control: an inverse model that learns on line from the tracking error.

    command = weights . features(wanted change)        weights += rate * error * features, as they were

No torque is ever shown to it as the right one. The error reaches the weights through the sign of the plant's gain
alone, and is set against the features of the command that caused it.
"""

from collections.abc import Mapping
from typing import ClassVar, NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats, clip, dot
from neurosat_ros.control.contract import gains
from neurosat_ros.control.methods.axis_law import SATURATED, AxisLaw, Signals

FILE_MODEL = np.array([1.0, 0.0, 0.0])  # the inverse that the satellite file implies
BOUND = np.array([0.7, 0.2, 0.5])  # on each weight's distance from it
BLUR = 0.125  # reaches a period: a smaller feed-forward has no clear sign
BY_FEED, BY_SIGN = 4.0, 0.2  # bring those two features to a like size


class Memory(NamedTuple):
    weights: Array  # (3, features)
    recent: Array  # (3, features) those of the commands now taking effect


class SpecializedInverse(AxisLaw):
    name = "specialized-inverse"
    start_gains: ClassVar[Mapping[str, Floats]] = gains(kp=0.33, kd=0.25, learn=0.04, shape=0.5, band=0.15)
    online_gain = "learn"

    def first_memory(self, zero: Array) -> Memory:
        return Memory(zero[..., None] + FILE_MODEL, zero[..., None] * FILE_MODEL)

    def act(self, signals: Signals, memory: Memory) -> tuple[Array, Memory]:
        k = self.weights
        feed = signals.feed
        lesson = (
            k["learn"] * clip(signals.error, -k["band"], k["band"]) * (np.abs(signals.commands[..., 1]) < SATURATED)
        )
        weights = clip(memory.weights + lesson[..., None] * memory.recent, FILE_MODEL - BOUND, FILE_MODEL + BOUND)

        wanted = feed + k["kp"] * signals.error + k["kd"] * signals.error_change
        command = dot(weights, np.stack([wanted, np.tanh(feed / BLUR), 1 + 0 * feed], axis=-1))
        # Feedback is left out of what is learnt from: it is the error itself, and would only ever raise the gain.
        features = np.stack(
            [k["shape"] * BY_FEED * feed, k["shape"] * BY_SIGN * np.tanh(feed / BLUR), 1 + 0 * feed], axis=-1
        )
        return command, Memory(weights, (memory.recent + features) / 2)
