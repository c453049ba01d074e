"""The performance error indices of ECSS-E-ST-60-10C, and the settling time.

With e the error and <e> its mean over a window:   APE = e     MPE = <e>     RPE = e - <e>

An index is given one stretch of errors a part at a time, so that no flight is ever held whole. Errors are
(components, episodes, instants), and the index's sizes (episodes, values).
"""

from abc import ABC, abstractmethod

import numpy as np

from neurosat_ros.arrays import Floats
from neurosat_ros.spec.requirements import Requirement

PHASES = 4  # the RPE is taken in so many windows around each instant, so that their phase to the error matters little


def length(vectors: Floats) -> Floats:
    """Along the first axis. An episode that was lost is infinitely far off."""
    return np.fmin(np.sqrt(np.einsum("i...,i...->...", vectors, vectors)), np.inf)


class Index(ABC):
    def __init__(self, need: Requirement, instants: int, spacing: float) -> None:
        """Of a stretch of so many instants, `spacing` seconds apart."""
        self.need = need
        self.instants = instants
        self.spacing = spacing
        self.seen = 0

    def take(self, errors: Floats) -> list[Floats]:
        """The sizes that these next errors complete."""
        self.seen += errors.shape[-1]
        return self._sizes(errors)

    @property
    def complete(self) -> bool:
        return self.seen == self.instants

    @abstractmethod
    def _sizes(self, errors: Floats) -> list[Floats]: ...


class Absolute(Index):
    def _sizes(self, errors: Floats) -> list[Floats]:
        return [length(errors)]


class Settling(Index):
    """The time until the error stays inside the band. It is infinite if the error is outside at the end."""

    _unsettled: Floats | int = 0  # instants, up to the last one outside

    def _sizes(self, errors: Floats) -> list[Floats]:
        outside = length(errors) > (self.need.band or 0)
        ordinals = np.arange(self.seen - errors.shape[-1], self.seen) + 1
        self._unsettled = np.maximum(self._unsettled, (outside * ordinals).max(axis=1, keepdims=True))
        if not self.complete:
            return []
        return [np.where(outside[:, -1:], np.inf, np.round(self._unsettled * self.spacing, 9))]


class _Windowed(Index):
    """It holds about three windows of errors. A stretch that is shorter than the window is one window."""

    def __init__(self, need: Requirement, instants: int, spacing: float) -> None:
        super().__init__(need, instants, spacing)
        self.width = min(round((need.window or 0) / spacing), instants - 1)  # spacings; a window includes both ends
        self._held: list[Floats] = []
        self._first_held = 0
        self._done = 0  # the instants, or the windows, that have been given out

    def _sizes(self, errors: Floats) -> list[Floats]:
        self._held.append(errors)
        if self.seen - self._done <= 2 * self.width and not self.complete:
            return []
        held = np.concatenate(self._held, axis=-1)
        sizes = self._in_windows(held, self._means(held))
        self._done = self.seen - self.width
        keep_from = max(self._done - self.width, 0)
        self._held = [held[..., keep_from - self._first_held :]]
        self._first_held = keep_from
        return sizes

    def _means(self, errors: Floats) -> Floats:
        """Of the window that begins at each instant, by the trapezoid rule."""
        missing = ~np.isfinite(errors)
        if missing.any():  # which would spoil the running sum, and so all later windows too
            return np.where(self._means(1.0 * missing) > 0, np.nan, self._means(np.where(missing, 0, errors)))
        integral = errors.cumsum(axis=-1) - errors / 2
        return np.asarray((integral[..., self.width :] - integral[..., : -self.width]) / self.width)

    @abstractmethod
    def _in_windows(self, held: Floats, means: Floats) -> list[Floats]: ...


class Mean(_Windowed):
    """A window begins at every instant."""

    def _in_windows(self, held: Floats, means: Floats) -> list[Floats]:
        return [length(means[..., self._done - self._first_held :])]


class Relative(_Windowed):
    """Windows are laid end to end, at each of PHASES offsets. One that would overhang the stretch is moved inside.

    So every instant counts equally, up to the last.
    """

    def _in_windows(self, held: Floats, means: Floats) -> list[Floats]:
        end = self.seen if self.complete else self.seen - self.width
        instants = np.arange(self._done, end)
        errors = held[..., self._done - self._first_held : end - self._first_held]
        sizes = []
        for phase in range(PHASES):
            starts = instants - (instants + phase * self.width // PHASES) % self.width
            inside = starts.clip(0, self.instants - 1 - self.width)
            sizes.append(length(errors - means.take(inside - self._first_held, axis=-1)))
        return sizes


INDICES: dict[str, type[Index]] = {"ape": Absolute, "settling": Settling, "mpe": Mean, "rpe": Relative}
