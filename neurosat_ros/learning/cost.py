"""What every closed-loop training minimises, for each episode:

    log settled + log rms + 0.7 log drift + 0.3 log peak + 0.4 log chatter

In logarithms, a tenth off a small error is worth as much as a tenth off a large one, in whatever units.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Floats


class Figures(NamedTuple):
    """Mean squares; of `peak`, the mean fourth power. Rates are in reaches, and torques normalised."""

    settled: Floats  # the rate error, away from the setpoint's corners
    rms: Floats  # the rate error, throughout
    drift: Floats  # the angle that the settled error adds up to
    peak: Floats  # of the settled error
    chatter: Floats  # the change of command in a period


WEIGHTS = np.array([1.0, 1.0, 0.7, 0.3, 0.4])
POWERS = np.array([2, 2, 2, 4, 2])
FLOORS = np.array([1e-4, 1e-4, 5e-3, 2e-4, 0.015])  # below these, less is worth little
UNSETTLED_CHATTER = 0.7  # of a change of command counts just after a corner, where much of it is needed
LOST = 30.0  # the cost of an episode whose numbers are not finite


class Outcome(NamedTuple):
    """Arrays of (sample, episode, ...)."""

    errors: Floats  # (3,)
    commands: Floats  # (wheels,)
    settled: Floats  # (1,) 1 or 0

    @property
    def _heed(self) -> Floats:
        return self.settled + UNSETTLED_CHATTER * (1 - self.settled)

    def _terms(self) -> tuple[Floats, Floats, Floats, Floats]:
        squares = np.einsum("tbi,tbi->tb", self.errors, self.errors)[..., None] / 3
        changes = np.diff(self.commands, axis=0, prepend=0) * self._heed
        return (
            squares,
            self.settled / (self.settled.sum(axis=0) + 1e-9),
            (self.errors * self.settled).cumsum(0),
            changes,
        )

    def figures(self) -> Floats:
        """(episode, figure), in the order of `Figures`."""
        squares, share, angles, changes = self._terms()
        drift, chatter = (np.einsum("tbi,tbi->b", x, x)[:, None] / x[:, 0].size for x in (angles, changes))
        return np.hstack(
            Figures((squares * share).sum(0), squares.mean(0), drift, (squares**2 * share).sum(0), chatter)
        )

    def costs(self) -> Floats:
        return np.asarray(
            np.nan_to_num(np.log(self.figures() + FLOORS**POWERS) @ (WEIGHTS / POWERS), nan=LOST, posinf=LOST)
        )

    def slopes(self) -> tuple[Floats, Floats]:
        """Of each episode's cost, by `errors` and by `commands`."""
        squares, share, angles, changes = self._terms()
        by = Figures(*(WEIGHTS / POWERS / (self.figures() + FLOORS**POWERS)).T[..., None])
        by_square = by.settled * share + by.rms / len(squares) + by.peak * 2 * squares * share
        by_angles = 2 * by.drift * angles / angles[:, 0].size
        by_changes = 2 * by.chatter * self._heed * changes / changes[:, 0].size
        by_errors = by_square * 2 / 3 * self.errors + self.settled * by_angles[::-1].cumsum(axis=0)[::-1]
        return by_errors, -np.diff(by_changes, axis=0, append=0)


def fitness(costs: Floats) -> Floats:
    """(candidate, episode) to (candidate,). To be far worse than the others in one episode counts extra."""
    excess = np.clip(costs - np.median(costs, axis=0), -3, 4)
    return np.asarray((excess + 0.15 * np.maximum(excess, 0) ** 2).mean(axis=1))
