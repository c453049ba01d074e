"""Hold the wheels' speed limits and the body's rate limit, whatever is commanded."""

import numpy as np

from neurosat_ros.arrays import Floats, clip, dot
from neurosat_ros.control.model import Model, Scales

UNSTATED_LATENCY = 3.0  # periods that are allowed for beyond the file's
RATE_MARGIN = 0.99


def horizon(model: Model) -> int:
    """The most periods that a command is taken to be on its way."""
    return int(np.ceil(model.latency[0] + UNSTATED_LATENCY))


class Limits:
    """Each limit is approached ever more slowly, counting the commands that may still be on their way."""

    def __init__(self, scales: Scales, rate_limit: float, shape: tuple[int, ...]) -> None:
        self._top, self._rate_limit = scales.model.top, RATE_MARGIN * rate_limit
        self._effect = np.linalg.solve(scales.to_axes, scales.model.effect)  # body rad/s for a tick
        self._pending = np.zeros((horizon(scales.model) + 1, *shape))

    def expect(self, rate: Floats, speeds: Floats, applied: Floats) -> None:
        """Take in a sample: the rate in rad/s, the speeds in ticks, and the last command in shares."""
        # Entry n is what is still to come if the last n commands have not yet arrived.
        self._pending[1:] = self._pending[:-1] + applied
        self._high = clip(0.7 * (self._top - speeds - self._pending.max(axis=0)), 0.0, 1.0)
        self._low = clip(0.7 * (-self._top - speeds - self._pending.min(axis=0)), -1.0, 0.0)
        if self._rate_limit < np.inf:
            self._ahead = rate + self._pending @ self._effect.T
            self._sizes = np.linalg.norm(self._ahead, axis=-1)

    def restrain(self, shares: Floats) -> Floats:
        shares, rows = clip(shares, self._low, self._high), np.arange(len(shares))
        for _ in range(4 if self._rate_limit < np.inf else 0):
            # Take out the part of the command that carries the rate outwards too fast; beyond the limit, brake.
            after = self._ahead + shares @ self._effect.T
            sizes = np.linalg.norm(after, axis=-1) + 1e-30
            excess = sizes - self._sizes - 0.4 * (self._rate_limit - self._sizes)
            if excess.max() <= 0:
                break
            worst = excess.argmax(axis=0), rows
            outwards = (after[worst] / sizes[worst][:, None]) @ self._effect
            shares = shares - (np.maximum(excess[worst], 0) / (dot(outwards, outwards) + 1e-30))[:, None] * outwards
            shares = clip(shares / np.maximum(np.abs(shares).max(axis=1, keepdims=True), 1), self._low, self._high)
        return np.asarray(shares)
