"""Notice a gyro that does not move while the wheels turn the body.

It is compared with the wheels' measured speeds, not with commands, so a stalled wheel is no fault here. Rates are about
the body axes, in reaches of each.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, any_of, norm

UNSEEN = 5.0  # periods of full torque about an axis that must show
UNSEEN_IF_IDENTICAL = 2.0  # the same, while not a bit of the reading changes
SHOWN = 0.1  # of that, at least; no error of inertia comes near
FORGETTING = 0.08  # a period, on quick and quiet hardware
BLUR = 6  # standard deviations of the gyro's noise
FAR = 30.0  # reaches about any axis: the finding was made on other readings than these, and is made anew
ASTRAY = 0.05  # reaches of error


class GyroCheck(NamedTuple):
    """Each is (3,). The first four are sums that fade."""

    expected: Array
    seen: Array
    still: Array  # what was expected while the reading stayed identical
    vague: Array
    frozen_at: Array
    frozen: Array  # flags
    exactly: Array  # (1,) the flag that it froze to the last bit


def start_gyro_check(batch: int) -> GyroCheck:
    zero = np.zeros((batch, 3))
    return GyroCheck(zero, zero, zero, zero, zero, zero > 0, zero[:, :1] > 0)


def check_gyro(
    last: GyroCheck, rate: Array, change: Array, turn: Array, doubt: Array, error: Array, noise: Array, pace: Array
) -> tuple[GyroCheck, Array]:
    """`turn` is the `change` since the last sample that the wheels' speeds account for, within `doubt`."""
    blur, memory, identical = BLUR * noise, 1 - FORGETTING / np.maximum(pace, 1 + 4 * noise), ~any_of(change != 0)
    expected, seen, vague = memory * last.expected + turn, memory * last.seen + change, memory * last.vague + doubt
    still = identical * (memory * last.still + turn)
    unseen = np.abs(expected) - vague
    # Wheels that hold the body against an outside torque turn nothing either, but then there is no error.
    astray = (np.abs(error) > ASTRAY + blur / 2) | (unseen > 2 * UNSEEN)
    exactly = np.abs(still) - vague > UNSEEN_IF_IDENTICAL + blur
    hidden = np.where(np.abs(seen) < SHOWN * unseen, unseen, 0)  # a turn about a diagonal shows in no one axis in full
    found = astray & (exactly | (hidden > UNSEEN / 3) & (norm(hidden) > UNSEEN + 3 * blur))
    new = any_of(found) & ~any_of(last.frozen)
    frozen_at, exact = np.where(new, rate, last.frozen_at), np.where(new, identical, last.exactly)
    moved = np.abs(rate - frozen_at) > np.where(exact, 0, 1 + blur)
    thawed = (moved & (last.frozen | exact)) | (np.abs(rate - frozen_at) > FAR * pace + blur)
    frozen = np.where(new, found, last.frozen & ~any_of(thawed))
    sound = ~any_of(frozen)
    return GyroCheck(expected * sound, seen * sound, still * sound, vague, frozen_at, frozen, exact), ~sound
