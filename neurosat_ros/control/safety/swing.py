"""How far the hub swings about the satellite's mean rate, so that no safety rule takes bending for a fault.

The mean rate follows the wheels' momentum, and the gyro only slowly. A mode carries the gyro's reading to both sides of
it in turn. A wrong inertia or a push carries it to one side, and so is no swing. Nor is what one reversed wheel would
explain. The laws have their own means of finding modes, which the safety rules must not depend on.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, clip, largest, norm, times
from neurosat_ros.control.safety.status import NO_CULPRIT

GYRO_WEIGHT = 0.05  # a period, on quick and quiet hardware
MEMORY = 100.0  # periods, likewise: two swings of a slow mode
FITS = 0.7  # of the departure: a reversed wheel that leaves less is the likelier cause
SPREAD = 1.5  # times the amplitude that has been seen is allowed for, as a swing may be growing


class Swing(NamedTuple):
    """In reaches and ticks."""

    mean_rate: Array  # (3,)
    above: Array  # (3,) the most that the reading has lately been above that,
    below: Array  # (3,) and below
    moved: Array  # (wheels,) each wheel's recent change of speed, which fades as a departure from the mean does
    misfit: Array  # (wheels,) the most that would lately have been left of the departure, if that wheel were reversed

    @property
    def amplitude(self) -> Array:
        return np.minimum(self.above, self.below) * (self.reversed_wheel < 0)

    @property
    def reversed_wheel(self) -> Array:
        """(1,): the wheel whose reversal would explain most of the departure, or `NO_CULPRIT`."""
        fits = -largest(-self.misfit) < FITS * norm(np.maximum(self.above, self.below))
        return np.where(fits, np.argmin(self.misfit, axis=-1)[..., None], NO_CULPRIT)

    def steadied(self, rate: Array) -> Array:
        """The rate, without as much of its departure from the mean as may be a swing."""
        return rate - clip(rate - self.mean_rate, -SPREAD * self.amplitude, SPREAD * self.amplitude)


def start_swing(batch: int, wheels: int) -> Swing:
    return Swing(*np.zeros((3, batch, 3)), *np.zeros((2, batch, wheels)))


def watch_swing(
    last: Swing, effect: Array, rate: Array, delivered: Array, unforced: Array, noise: Array, time_scale: Array
) -> Swing:
    """In the period the wheels' speeds have changed by `delivered`, and the rate by `unforced` without them."""
    weight = GYRO_WEIGHT / time_scale
    fading = 1 - 1 / (MEMORY * time_scale)
    expected = last.mean_rate + times(effect, delivered) + unforced
    departure = rate - expected
    moved = (1 - weight) * last.moved + delivered
    if_reversed = departure[..., None, :] + 2 * (effect * moved[..., None, :]).swapaxes(-1, -2)
    return Swing(
        mean_rate=expected + weight * departure,
        above=np.maximum(fading * last.above, departure - noise),
        below=np.maximum(fading * last.below, -departure - noise),
        moved=moved,
        misfit=np.maximum(fading * last.misfit, norm(if_reversed)[..., 0] - noise),
    )
