"""A plain estimate of how much of its command each wheel delivers."""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, clip
from neurosat_ros.control.estimation.response import UNSTATED_LATENCY
from neurosat_ros.control.model import Model

FASTEST_CHANGE = 1.5  # ticks a period; more is a spike in the reading
RETRY = 1e-3  # a period: a failed wheel's estimate creeps back towards 1, so that it is tried again
UNSTATED_FRICTION = 0.1  # normalised torque that may show nothing in a sound wheel, beyond its stated friction
FAINT = 0.07  # normalised torque: a smaller command says little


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


def watch_failure(model: Model, last: Health, command: Array, delivered: Array) -> Health:
    """As `watch_health`, but cautious enough for the fallback: friction and noise never make a wheel look dead."""
    smooth = 1 / (UNSTATED_LATENCY + 2 + model.latency)
    asked, given = last.asked + smooth * (command - last.asked), last.given + smooth * (delivered - last.given)
    margin = UNSTATED_FRICTION + model.breakaway + model.viscous
    noise = (smooth * (3 * model.speed_noise + model.speed_resolution)) ** 2
    miss = given - last.gain * asked
    telling = np.where(miss * asked > 0, asked, asked - clip(asked, -margin, margin))
    # A wheel that goes against its command is not dead but reversed, which is for the supervisor to stop and name.
    telling = np.where(given * asked < -(asked**2) / 2, 0.0, telling)
    evidence = telling * miss / (asked**2 + FAINT**2 + 4 * noise + (command - asked) ** 2)
    return Health(asked, given, clip(last.gain + smooth * evidence, 0.0, 1.0))
