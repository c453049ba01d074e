"""Hold the wheels' speed limits and the body's rate limit, whatever is commanded."""

import numpy as np

from neurosat_ros.arrays import Floats, clip, dot
from neurosat_ros.control.model import Scales

UNSTATED_LATENCY = 3.0  # periods that are allowed for beyond the file's
RATE_MARGIN = 0.99


class Limits:
    """Each limit is approached ever more slowly, counting the commands that may still be on their way."""

    def __init__(self, scales: Scales, rate_limit: float, shape: tuple[int, ...]) -> None:
        self._top, self._rate_limit = scales.model.top, RATE_MARGIN * rate_limit
        self._effect = np.linalg.solve(scales.to_axes, scales.model.effect)  # body rad/s for a tick
        self._recent = np.zeros((int(np.ceil(scales.model.latency[0] + UNSTATED_LATENCY)), *shape))
        self._count = 0

    def expect(self, rate: Floats, speeds: Floats, applied: Floats) -> None:
        """Take in a sample: the rate in rad/s, the speeds in ticks, and the last command in shares."""
        self._recent[self._count % len(self._recent)] = applied
        self._count += 1
        pending = self._recent.sum(axis=0)
        self._high = clip(0.7 * (self._top - speeds - np.maximum(pending, 0)), 0.0, 1.0)
        self._low = clip(0.7 * (-self._top - speeds - np.minimum(pending, 0)), -1.0, 0.0)
        if self._rate_limit < np.inf:
            self._ahead = rate + pending @ self._effect.T
            self._size = np.maximum(np.linalg.norm(rate, axis=1), np.linalg.norm(self._ahead, axis=1))

    def restrain(self, shares: Floats) -> Floats:
        shares = clip(shares, self._low, self._high)
        if self._rate_limit == np.inf:
            return shares
        # Take out the part of the command that carries the rate outwards too fast; beyond the limit, brake.
        after = self._ahead + shares @ self._effect.T
        outwards = (after / (np.linalg.norm(after, axis=1, keepdims=True) + 1e-30)) @ self._effect
        growth = np.linalg.norm(after, axis=1) - np.linalg.norm(self._ahead, axis=1)
        excess = np.maximum(growth - 0.2 * (self._rate_limit - self._size), 0)
        shares = shares - (excess / (dot(outwards, outwards) + 1e-30))[:, None] * outwards
        return np.asarray(
            clip(shares / np.maximum(np.abs(shares).max(axis=1, keepdims=True), 1), self._low, self._high)
        )
