"""Dry friction near zero speed: whether a wheel sticks, and what torque frees it.

Friction is applied to each command as it is sent, at the speed that the wheel will have when the command arrives. A
wheel slides until it reaches zero, and starts again only under a torque beyond its breakaway. A start that is not
followed by motion raises the estimate of the breakaway, and one that is lowers it a little.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, clip
from neurosat_ros.control.contract import Gains, gains
from neurosat_ros.control.model import Model

GAINS = gains(
    stopped_within=0.73,  # standard deviations of the speed's estimate
    moving_beyond=5.0,  # the same, to confirm a start
    start_wait=0.3,  # periods beyond the latency, until a start must show
    breakaway_margin=1.0,  # on the stated ratio of breakaway to Coulomb friction
    breakaway_rise=0.05,  # after a failed start, of its torque
    breakaway_fall=1.0,  # after a good one, of what the failures had added
)
LARGEST_BREAKAWAY = 0.15  # normalised torque beyond the stated one; a wheel that needs more has failed
FINEST_SPEED = 0.01  # of one sample's variance: no estimate of a speed is taken to be surer than this
LONGEST_REST = 999.0  # periods that are counted
LEAST_RISE = 1e-4  # normalised torque, so that an estimate of zero can grow
LAG_LOSS = 0.85  # of lag times friction: the impulse that is lost while a lagging motor builds up its torque
WEAKEST_GAIN = 0.5  # a weaker wheel is not given more torque to make up for it
TINY = 1e-12


class Stiction(NamedTuple):
    """Each is (wheels,)."""

    stuck: Array  # 1 or 0
    resting: Array  # periods for which it has been
    breakaway: Array  # the normalised command that is expected to start the wheel
    excess: Array  # the part of that which failed starts have added
    attempt: Array  # the size of the last start's command while it is unconfirmed, and otherwise 0
    waiting: Array  # periods until that start must show
    readiness: Array  # a factor on the speed within which the wheel is next taken to have stopped


def start_stiction(speeds: Array) -> Stiction:
    zero = 0 * speeds
    return Stiction(zero, zero, zero, zero, zero, zero, zero + 1)


def slide(
    model: Model, stiction: Stiction, speeds: Array, command: Array, gain: Array, friction: Array
) -> tuple[Array, Array, Array]:
    """One period of `command`, from `speeds`. The speed changes by gain * drive - friction * direction.

    Returns that drive and direction, and 1 for each wheel that the command starts from zero.
    """
    way = np.sign(speeds) * (1 - stiction.stuck)
    braking = friction - way * gain * command
    sliding = np.abs(way) * np.where(braking > np.abs(speeds), np.abs(speeds) / clip(braking, TINY, 1e30), 1.0)
    starts = np.where((sliding < 1) & (np.abs(command) > stiction.breakaway), 1.0, 0.0)
    after = (1 - sliding) * starts
    direction = sliding * way + after * np.sign(command) * start_load(model, stiction)
    return (sliding + after) * command, direction, starts


def start_load(model: Model, stiction: Stiction) -> Array:
    """The friction of a start's first period, over that of sliding."""
    return 1 + LAG_LOSS * model.lag * stiction.stuck


def attempted(k: Gains, stiction: Stiction, starts: Array, command: Array, latency: Array) -> Stiction:
    """Note the wheels that `command` starts."""
    return stiction._replace(
        attempt=np.where(starts > 0, np.abs(command), stiction.attempt),
        waiting=np.where(starts > 0, latency + k["start_wait"], stiction.waiting) - 1,
    )


def watch(
    k: Gains,
    model: Model,
    stiction: Stiction,
    speeds: Array,
    coming: Array,
    deviation: Array,
    gain: Array,
    friction: Array,
) -> Stiction:
    """Judge each wheel by its estimated speed, the change of speed that is under way, and the speed's `deviation`."""
    due, band = stiction.waiting <= 0, k["stopped_within"] * stiction.readiness * deviation
    stuck = due & ((np.abs(speeds) < band) | (np.abs(speeds + coming) < band))
    tried = due & (stiction.attempt > 0)
    failed, started = tried & (np.abs(speeds) < band), tried & (np.abs(speeds) > k["moving_beyond"] * deviation)

    ratio = (model.breakaway + TINY) / (model.coulomb + TINY)
    reached = 1 - np.exp(-1 / (model.lag + TINY))  # by a lagging motor, of one period's command
    expected = k["breakaway_margin"] * np.maximum(ratio * friction, model.breakaway - model.coulomb)
    expected = expected / (reached * clip(gain, WEAKEST_GAIN, 2.0))
    # A wrong latency can make a start look failed, so one failure at most doubles the estimate.
    tried_with = np.minimum(stiction.attempt, 2 * stiction.breakaway)
    raised = clip(tried_with * (1 + k["breakaway_rise"]) + LEAST_RISE - expected, 0.0, LARGEST_BREAKAWAY)
    excess = np.where(failed, raised, stiction.excess / np.where(started, 1 + k["breakaway_fall"], 1.0))
    return Stiction(
        stuck=np.where(stuck, 1.0, 0.0),
        resting=np.where(stuck, clip(stiction.resting + 1, 0.0, LONGEST_REST), 0.0),
        breakaway=np.minimum(
            expected + excess, model.breakaway / reached + LARGEST_BREAKAWAY * clip(gain / WEAKEST_GAIN, 0.5, 1.0)
        ),
        excess=excess,
        attempt=np.where(stuck | started, 0.0, stiction.attempt),
        waiting=clip(stiction.waiting, 0.0, 1e30),
        readiness=stiction.readiness,
    )
