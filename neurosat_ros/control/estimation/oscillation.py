"""Notice a sustained oscillation, and count how far a law has backed off for it.

A signal oscillates when it swings from one side of a band to the other, again and again. A step or a spike is one or
two swings, however large it is.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, any_of, clip

SUSTAINED = 10.0  # swings
FEEDBACK_MEMORY = 200.0  # periods, so that the feedback's swings add up to that if they are under 20 periods apart
RINGING_FEEDBACK = 0.12  # of full torque: the band for a law's feedback, well above its answer to noise
LARGE_STEP = 0.3  # reaches
HARMLESS = 0.02  # reaches; a smaller swing of the body, such as the wheels' jitter, is no reason to back off
MEAN_SMOOTHING = 0.2  # a period, of the mean that a signal swings about
LARGEST_BACK_OFF = 4.0  # levels
RECOVERY = 20_000.0  # quiet periods that undo one level; a satellite that has rung once will ring again


class Swings(NamedTuple):
    """Each is (3,)."""

    mean: Array
    side: Array  # +1 or -1: where the signal last left the band
    count: Array  # of recent swings


def start_swings(signal: Array) -> Swings:
    return Swings(0 * signal, 0 * signal, 0 * signal)


def count_swings(last: Swings, signal: Array, band: Array, memory: Array) -> tuple[Swings, Array]:
    """Also gives the flag that the oscillation is sustained, and then counts afresh. `memory` is in periods."""
    departure = signal - last.mean
    side = np.where(np.abs(departure) > band, np.sign(departure), last.side)
    count = last.count * (1 - 1 / memory) + np.where(side * last.side < 0, 1.0, 0.0)
    sustained = any_of(count > SUSTAINED)
    return Swings(last.mean + MEAN_SMOOTHING * departure, side, np.where(sustained, 0.0, count)), sustained


class BackOff(NamedTuple):
    swings: Swings  # of the law's feedback
    level: Array  # (1,) 0 to LARGEST_BACK_OFF


def start_back_off(rate: Array) -> BackOff:
    return BackOff(start_swings(rate), 0 * rate[..., :1])


def watch_feedback(last: BackOff, feedback: Array, step: Array, slowdown: Array = 1.0) -> BackOff:
    """Go up a level each time that the `feedback` rings. Its answers to the reference's `step`s do not add up."""
    swings = last.swings._replace(count=np.where(np.abs(step) > LARGE_STEP, last.swings.count / 2, last.swings.count))
    swings, ringing = count_swings(swings, clip(feedback, -1.0, 1.0), RINGING_FEEDBACK, FEEDBACK_MEMORY * slowdown)
    return BackOff(swings, clip(last.level + np.where(ringing, 1.0, -1 / RECOVERY), 0.0, LARGEST_BACK_OFF))


def remember_bending(memory: Array, seen: Array) -> Array:
    """(1,): 1 when the body has just been `seen` to bend, and 0 once that is forgotten."""
    return np.where(seen, 1.0, np.maximum(memory - 1 / RECOVERY, 0.0))
