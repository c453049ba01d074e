"""Decide whether the network may command."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from neurosat_ros.arrays import Floats, clip, dot
from neurosat_ros.control.model import Model
from neurosat_ros.control.safety.limits import horizon

LARGE_ERROR = 2.0  # periods of full torque
FEEBLE = 0.12  # of the best push towards the setpoint
STRIKES = 3.0  # periods of pushing no harder than that, against a large error that is not closing
STRAYING = 5.0  # periods of full torque: growth of the error about one axis that the PID would have prevented
FRICTION = 0.1  # of full torque: a smaller command may show nothing in a sound wheel
CLEAN_SPELL = 20  # periods, doubled by each takeover that comes soon after the last
LONGEST_SPELL = 20_000
AGREEMENT = 0.3  # of full torque, between network and PID, through the clean spell of one that was losing


class Trust:
    """The network is judged by what it asks for, not by the error alone, which a slew or a failed wheel makes large."""

    def __init__(self, model: Model, speeds: Floats, noise: float, pace: int) -> None:
        batch = len(speeds)
        self._model, self._pace, self._large = model, pace, LARGE_ERROR + (pace - 1) + 4 * noise
        self._commands, self._working = np.zeros((horizon(model) + 1, *speeds.shape)), np.ones_like(speeds)
        self._error, self._strayed = np.zeros((batch, 3)), np.zeros((batch, 3))
        self._strikes, self._discord, self._clean = np.zeros(batch), np.zeros(batch), np.zeros(batch)
        self._spell = np.full(batch, CLEAN_SPELL / 2)
        self._restored, self._was_losing = np.ones(batch, bool), np.zeros(batch, bool)
        self.trusted = self._restored

    def _watch_wheels(self, delivered: Floats, applied: Floats) -> None:
        """A wheel is judged only by what all its recent commands have in common, so that no delay can mislead."""
        self._commands[1:], self._commands[0] = self._commands[:-1], applied
        least, most = self._commands.min(axis=0), self._commands.max(axis=0)
        steady = np.maximum(least - FRICTION, 0) + np.minimum(most + FRICTION, 0)
        evidence = steady * (2 * delivered - steady) / (steady**2 + 0.01)
        self._working = clip(self._working + 0.3 * evidence + 1e-3, 0.0, 1.0)

    def expect(self, error: Floats, speeds: Floats, delivered: Floats, applied: Floats) -> None:
        """Take in a sample. Trust that was won back at the last one takes effect now."""
        model, self.trusted = self._model, self._restored
        self._watch_wheels(delivered, applied)
        self._suspect = self._astray = np.abs(error @ model.inverse.T).max(axis=1) > self._large
        if self._astray.any():
            # On a slender body the nearest way in reaches and the nearest in rad/s differ, and either will do.
            ways = np.stack([error, error * model.stretch**2])
            self._pushes = (ways @ model.effect) * self._working
            usable = speeds * np.sign(self._pushes) < 0.9 * model.top - 1 - model.latency
            # Once a wheel is full, the one that could still help may have died unnoticed, so it is not counted on.
            offers = np.abs(self._pushes) * usable
            self._best = offers.sum(axis=-1) - offers.max(axis=-1) * ~usable.all(axis=-1)
            able = (self._best > 0.25 * np.abs(ways @ model.effect).sum(axis=-1)).all(axis=0)
            closing = (dot(ways, self._error - error) > FEEBLE / 2 * self._best).any(axis=0)
            self._suspect, self._astray = self._astray & able & ~closing, self._astray & able
        self._growth, self._error = np.abs(error) - np.abs(self._error), error

    def _losing(self, network: Floats, pid: Callable[[], Floats]) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Where this answer is feeble, and where such answers have added up."""
        feeble, effect = self._suspect, self._model.effect
        self._strayed = 0.97 * self._strayed
        if self._astray.any():
            feeble = feeble & (dot(self._pushes, network) < FEEBLE * self._best).all(axis=0)
            ours, theirs = (np.sign(self._error) * ((each * self._working) @ effect.T) for each in (pid(), network))
            counted = self._astray[:, None] & (np.abs(self._error) > self._large / 2)
            self._strayed = np.maximum(self._strayed + counted * np.minimum(ours - theirs - 0.1, self._growth), 0)
        self._strikes = np.where(feeble, self._strikes + 1, 0.85 * self._strikes)
        late = self._pace - 1  # a law that runs on every few samples answers a step that much later
        return feeble, (self._strikes > STRIKES + late - 0.5) | (self._strayed.max(axis=1) > STRAYING + late)

    def review(self, network: Floats, pid: Callable[[], Floats], failed: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Judge the network's answer to this sample. Returns where it is losing the setpoint."""
        feeble, losing = self._losing(network, pid)
        unclean, pace = failed | losing, 1 / self._pace
        if unclean.any() or not self.trusted.all():
            dropped = self.trusted & unclean
            calm = np.where(self.trusted & (self._clean > 10 * self._spell), CLEAN_SPELL / 2, self._spell)
            self._spell = np.minimum(calm * (1 + dropped), LONGEST_SPELL)
            self.trusted = self.trusted & ~dropped
            discord = np.abs((network - pid()) @ self._model.effect.T).max(axis=1)
            # One that was only late need not agree, or it could never return where the PID flies badly.
            self._was_losing = ~self.trusted & (self._was_losing | losing)
            self._discord = self._was_losing * (self._discord + 0.2 * pace * (discord - self._discord))
            self._clean = self._clean + pace
            self._clean[unclean | (~self.trusted & (feeble | (self._discord > AGREEMENT)))] = 0
            self._restored = self.trusted | (self._clean >= self._spell)
            self._was_losing &= ~self._restored
        else:
            self._clean += pace
        return losing
