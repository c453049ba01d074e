"""Notice a gyro that does not move while the wheels turn the body."""

import numpy as np
from numpy.typing import NDArray

from neurosat_ros.arrays import Floats

UNSEEN = 5.0  # periods of full torque about an axis that must show
UNSEEN_IF_IDENTICAL = 2.0  # the same, while not a bit of the reading changes
SHOWN = 0.1  # of that, at least; no error of inertia comes near


class GyroCheck:
    """Compares the gyro with the wheels' measured speeds, not with commands, so a stalled wheel is no fault here.

    Rates are about the body axes, in reaches of each.
    """

    def __init__(self, rate: Floats, noise: float, slowdown: float) -> None:
        self._blur = 6 * noise
        self._memory = 1 - 0.08 / max(slowdown, 1 + 4 * noise)
        self._last, self._frozen_at = rate, rate
        self._expected, self._seen, self._still, self._vague = (np.zeros_like(rate) for _ in range(4))
        self._frozen = np.zeros(rate.shape, bool)
        self._exactly = np.zeros((len(rate), 1), bool)

    def frozen(self, rate: Floats, expected: Floats, vague: Floats, error: Floats) -> NDArray[np.bool_]:
        """`expected` is the change since the last sample that the wheels' speeds account for, within `vague`."""
        change, self._last = rate - self._last, rate
        identical = (change == 0).all(axis=1, keepdims=True)
        self._expected = self._memory * self._expected + expected
        self._seen = self._memory * self._seen + change
        self._still = identical * (self._memory * self._still + expected)
        self._vague = self._memory * self._vague + vague
        unseen, still = np.abs(self._expected) - self._vague, np.abs(self._still) - self._vague
        if self._frozen.any() or unseen.max() > UNSEEN or still.max() > UNSEEN_IF_IDENTICAL:
            # Wheels that hold the body against an outside torque turn nothing either, but then there is no error.
            astray = (np.abs(error) > 0.05 + self._blur / 2) | (unseen > 2 * UNSEEN)
            exactly = still > UNSEEN_IF_IDENTICAL + self._blur
            found = astray & (exactly | (unseen > UNSEEN + 3 * self._blur) & (np.abs(self._seen) < SHOWN * unseen))
            new = found.any(axis=1, keepdims=True) & ~self._frozen.any(axis=1, keepdims=True)
            self._frozen_at = np.where(new, rate, self._frozen_at)
            self._exactly = np.where(new, identical, self._exactly)
            moved = np.abs(rate - self._frozen_at) > np.where(self._exactly, 0, 1 + self._blur)
            thawed = (moved & (self._frozen | self._exactly)).any(axis=1, keepdims=True)
            self._frozen = np.where(new, found, self._frozen & ~thawed)
            for total in (self._expected, self._seen, self._still):
                total *= ~self._frozen.any(axis=1, keepdims=True)
        return np.asarray(self._frozen.any(axis=1))
