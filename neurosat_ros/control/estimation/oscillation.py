"""Notice a sustained oscillation, and count how far a law has backed off for it.

A signal oscillates when it swings from one side of a band to the other, again and again. A step or a spike is one or
two swings, however large it is.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, any_of, clip

SUSTAINED = 10.0  # swings
# A law's feedback rings if it keeps crossing a band (of full torque) within a tenth of a memory (periods). Noise
# crosses the narrow band now and then, so only the wide one has a long memory.
QUICK_BAND, QUICK_MEMORY = 0.14, 70.0
SLOW_BAND, SLOW_MEMORY = 0.28, 400.0
LARGE_STEP = 0.3  # reaches
HARMLESS = 0.02  # reaches; a smaller swing of the body, such as the wheels' jitter, is no reason to back off
MEAN_SMOOTHING = 0.2  # a period, of the mean that a signal swings about
LARGEST_BACK_OFF = 4.0  # levels
RECOVERY = 20_000.0  # quiet periods that undo one level; a satellite that has rung once will ring again
FIRST_SPELL = 2000.0  # quiet periods after which a first finding lapses
SPELL_GROWTH, LONGEST_SPELL = 8.0, 512.0  # times that


class Swings(NamedTuple):
    """Each is (3,)."""

    mean: Array
    side: Array  # +1 or -1: where the signal last left the band
    count: Array  # of recent swings


def start_swings(signal: Array) -> Swings:
    return Swings(0 * signal, 0 * signal, 0 * signal)


def count_swings(
    last: Swings, signal: Array, band: Array, memory: Array, smoothing: float = MEAN_SMOOTHING
) -> tuple[Swings, Array]:
    """Also gives the flag that the oscillation is sustained, and then counts afresh. `memory` is in periods."""
    departure = signal - last.mean
    side = np.where(np.abs(departure) > band, np.sign(departure), last.side)
    count = last.count * (1 - 1 / memory) + np.where(side * last.side < 0, 1.0, 0.0)
    sustained = any_of(count > SUSTAINED)
    return Swings(last.mean + smoothing * departure, side, np.where(sustained, 0.0, count)), sustained


class BackOff(NamedTuple):
    quick: Swings  # of the law's feedback, see QUICK_BAND
    slow: Swings
    level: Array  # (1,) 0 to LARGEST_BACK_OFF
    step: Array  # (3,) the reference's last


def start_back_off(rate: Array) -> BackOff:
    return BackOff(start_swings(rate), start_swings(rate), 0 * rate[..., :1], 0 * rate)


def watch_feedback(last: BackOff, feedback: Array, step: Array, time_scale: Array = 1.0) -> BackOff:
    """Go up a level each time that the `feedback` rings. Its answers to the reference's `step`s do not add up."""
    jumped = np.abs(step) - 2 * np.abs(last.step) > LARGE_STEP  # an attitude loop's small steps come one after another

    def count(swings: Swings, band: float, memory: float) -> tuple[Swings, Array]:
        swings = swings._replace(count=np.where(jumped, swings.count / 2, swings.count))
        return count_swings(swings, clip(feedback, -1.0, 1.0), band, memory * time_scale)

    quick, rings_quickly = count(last.quick, QUICK_BAND, QUICK_MEMORY)
    slow, rings_slowly = count(last.slow, SLOW_BAND, SLOW_MEMORY)
    level = last.level + np.where(rings_quickly | rings_slowly, 1.0, -1 / RECOVERY)
    return BackOff(quick, slow, clip(level, 0.0, LARGEST_BACK_OFF), step)


class Finding(NamedTuple):
    """That the body bends. It lapses, as it may be false, but lasts longer each time. Each is (1,), in FIRST_SPELLs."""

    left: Array
    spell: Array

    @property
    def holds(self) -> Array:
        """A flag."""
        return self.left > 0


def start_finding(rate: Array) -> Finding:
    zero = 0 * rate[..., :1]
    return Finding(zero, zero + 1 / SPELL_GROWTH)


def renew(last: Finding, seen: Array) -> Finding:
    spell = np.where(seen & ~last.holds, np.minimum(SPELL_GROWTH * last.spell, LONGEST_SPELL), last.spell)
    return Finding(np.where(seen, spell, np.maximum(last.left - 1 / FIRST_SPELL, 0.0)), spell)
