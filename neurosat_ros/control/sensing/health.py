"""The one wheel health: how much of its command each wheel delivers, as its tachometer shows.

Command and change of speed are smoothed alike, so that an unknown delay does not look like a failure, and their ratio
is learnt by a normalised gradient step. It is cautious: friction and noise never make a wheel look dead.

The status, guidance, the safety rules and the fallback all go by it. `neural` and `self-tuning` also learn each wheel's
gain in their own Kalman filter. That is a second estimate on purpose, as the fallback must not depend on the network.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, clip
from neurosat_ros.control.estimation.response import UNSTATED_LATENCY
from neurosat_ros.control.model import Scales

FAILED = 0.3  # of its command: a wheel that delivers less has failed, and is not counted on
WORKING = 0.6  # one that delivers more is counted on in full
UNSTATED_FRICTION = 0.1  # normalised torque that may show nothing in a sound wheel, beyond its stated friction
FAINT = 0.07  # normalised torque: a smaller command says little


class HealthParameters(NamedTuple):
    torque: Array  # (wheels,) N m; see `Scales`
    tick: Array  # (wheels,) rad/s
    smoothing: Array  # (1,) a period
    margin: Array  # (wheels,) normalised torque that friction may take
    noise: Array  # (wheels,) variance of the smoothed change of speed, ticks squared

    @classmethod
    def of(cls, scales: Scales) -> "HealthParameters":
        model = scales.model
        smoothing = 1 / (UNSTATED_LATENCY + 2 + model.latency)
        return cls(
            torque=scales.torque,
            tick=scales.tick,
            smoothing=smoothing,
            margin=UNSTATED_FRICTION + model.breakaway + model.viscous,
            noise=(smoothing * (3 * model.speed_noise + model.speed_resolution)) ** 2,
        )


class Health(NamedTuple):
    """Each is (wheels,)."""

    asked: Array  # normalised torque, smoothed
    given: Array  # the same, as the speeds show it
    gain: Array  # given over asked, from 0 to 1


def start_health(batch: int, wheels: int) -> Health:
    zero = np.zeros((batch, wheels))
    return Health(zero, zero, zero + 1)


def watch_health(parameters: HealthParameters, last: Health, applied: Array, speed_changes: Array) -> Health:
    command = applied / parameters.torque
    asked = last.asked + parameters.smoothing * (command - last.asked)
    given = last.given + parameters.smoothing * (speed_changes / parameters.tick - last.given)
    miss = given - last.gain * asked
    # Only what is asked beyond friction can count against a wheel, and all of it can count for it.
    telling = np.where(miss * asked > 0, asked, asked - clip(asked, -parameters.margin, parameters.margin))
    # A wheel that goes against its command is not dead but reversed, which is for `runaway` to stop and name.
    telling = np.where(given * asked < -(asked**2) / 2, 0.0, telling)
    evidence = telling * miss / (asked**2 + FAINT**2 + 4 * parameters.noise + (command - asked) ** 2)
    return Health(asked, given, clip(last.gain + parameters.smoothing * evidence, 0.0, 1.0))


def working(health: Array) -> Array:
    """How far each wheel is counted on, from 0 to 1."""
    return clip((health - FAILED) / (WORKING - FAILED), 0.0, 1.0)
