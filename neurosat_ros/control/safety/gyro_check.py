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
NOISE_BAND = 6  # standard deviations: no noise goes further
FAR = 30.0  # reaches about any axis: the finding was made on other readings than these, and is made anew
ASTRAY = 0.05  # reaches of error


class GyroCheck(NamedTuple):
    """Each is (3,). The first five fade, and are sums but for `swing`."""

    expected: Array
    seen: Array
    swing: Array  # the largest size of that. A hub that bends swings through zero, and a frozen gyro stays there
    still: Array  # what was expected while the reading stayed identical
    tolerance: Array
    frozen_at: Array
    frozen: Array  # flags
    exactly: Array  # (1,) the flag that it froze to the last bit


class GyroEvidence(NamedTuple):
    """Of one period. Each is (3,)."""

    rate: Array
    change: Array  # of that, since the last sample
    expected: Array  # the change that the wheels' speeds and the known torques account for,
    tolerance: Array  # within this
    error: Array  # from the rate to the setpoint


def start_gyro_check(batch: int) -> GyroCheck:
    zero = np.zeros((batch, 3))
    return GyroCheck(zero, zero, zero, zero, zero, zero, zero > 0, zero[:, :1] > 0)


def check_gyro(last: GyroCheck, now: GyroEvidence, noise: Array, time_scale: Array) -> GyroCheck:
    band = NOISE_BAND * noise
    memory = 1 - FORGETTING / np.maximum(time_scale, 1 + 4 * noise)
    identical = ~any_of(now.change != 0)
    expected = memory * last.expected + now.expected
    seen = memory * last.seen + now.change
    swing = np.maximum(memory * last.swing, np.abs(seen))
    tolerance = memory * last.tolerance + now.tolerance
    still = identical * (memory * last.still + now.expected)

    unseen = np.abs(expected) - tolerance
    # Wheels that hold the body against an outside torque turn nothing either, but then there is no error.
    astray = (np.abs(now.error) > ASTRAY + band / 2) | (unseen > 2 * UNSEEN)
    stuck = np.abs(still) - tolerance > UNSEEN_IF_IDENTICAL + band
    hidden = np.where(swing < SHOWN * unseen, unseen, 0)  # a turn about a diagonal shows in no one axis in full
    found = astray & (stuck | (hidden > UNSEEN / 3) & (norm(hidden) > UNSEEN + 3 * band))

    new = any_of(found) & ~any_of(last.frozen)
    frozen_at = np.where(new, now.rate, last.frozen_at)
    exactly = np.where(new, identical, last.exactly)
    moved = np.abs(now.rate - frozen_at)
    thawed = ((moved > np.where(exactly, 0, 1 + band)) & (last.frozen | exactly)) | (moved > FAR * time_scale + band)
    frozen = np.where(new, found, last.frozen & ~any_of(thawed))
    sound = ~any_of(frozen)
    return GyroCheck(
        expected * sound, seen * sound, swing * sound, still * sound, tolerance, frozen_at, frozen, exactly
    )
