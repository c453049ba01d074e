"""How much of its command each wheel delivers, for `feedback-linearization`, which tunes how fast that is learnt."""

from typing import NamedTuple

from neurosat_ros.arrays import Array, clip
from neurosat_ros.control.model import Model

FASTEST_CHANGE = 1.5  # ticks a period; more is a spike in the reading
RETRY = 1e-3  # a period: a failed wheel's estimate creeps back towards 1, so that it is tried again


class Health(NamedTuple):
    asked: Array  # (wheels,) shares, smoothed
    given: Array  # (wheels,) the torque seen in the speeds, smoothed
    gain: Array  # (wheels,) given over asked


def plausible_change(model: Model, change: Array) -> Array:
    """Of the wheels' measured speeds in a period, without spikes."""
    most = FASTEST_CHANGE + model.speed_resolution
    return clip(change, -most, most)


def start_health(speeds: Array) -> Health:
    return Health(0 * speeds, 0 * speeds, 0 * speeds + 1)


def watch_health(last: Health, command: Array, delivered: Array, smooth: Array, learn: Array, floor: Array) -> Health:
    """Both sides are smoothed before they are compared, so that an unknown delay does not look like a failure."""
    asked, given = last.asked + smooth * (command - last.asked), last.given + smooth * (delivered - last.given)
    evidence = asked * (given - last.gain * asked) / (asked**2 + floor + (command - asked) ** 2)
    return Health(asked, given, clip(last.gain + learn * evidence + RETRY * (1 - last.gain), 0.0, 1.2))
