"""Decide whether the network may command."""

import numpy as np
from numpy.typing import NDArray

from neurosat_ros.arrays import Floats, clip, dot
from neurosat_ros.control.health import start_health, watch_health
from neurosat_ros.control.model import Model

LARGE_ERROR = 2.0  # periods of full torque
FEEBLE = 0.12  # of the best push towards the setpoint
STRIKES = 3.0  # periods of pushing no harder than that, against a large error that is not closing
CLEAN_SPELL = 20  # periods, doubled by each takeover that comes soon after the last
LONGEST_SPELL = 20_000
AGREEMENT = 0.3  # of full torque, between network and PID, through a clean spell


class Trust:
    """The network is judged by what it asks for, not by the error alone, which a slew or a failed wheel makes large."""

    def __init__(self, model: Model, speeds: Floats, noise: float, slowdown: float) -> None:
        batch = len(speeds)
        self._model, self._slowdown, self._large = model, slowdown, LARGE_ERROR + 4 * noise
        self._health = start_health(speeds)
        self._motor, self._error = np.zeros_like(speeds), np.zeros((batch, 3))
        self._strikes, self._discord, self._clean = np.zeros(batch), np.zeros(batch), np.zeros(batch)
        self._spell = np.full(batch, CLEAN_SPELL / 2)
        self._restored = np.ones(batch, bool)
        self.trusted = self._restored

    def expect(self, error: Floats, speeds: Floats, delivered: Floats, applied: Floats) -> None:
        """Take in a sample. Trust that was won back at the last one takes effect now."""
        model, self.trusted = self._model, self._restored
        self._motor += (applied - self._motor) / (2 + model.latency)
        self._health = watch_health(self._health, self._motor, delivered, 0.4, 0.3, 0.02)
        self._suspect = np.abs(error @ model.shares.T).max(axis=1) > self._large
        if self._suspect.any():
            # On a slender body the nearest way in reaches and the nearest in rad/s differ, and either will do.
            ways = np.stack([error, error * model.stretch**2])
            self._pushes = (ways @ model.effect) * clip(3 * self._health.gain - 1, 0.0, 1.0)
            usable = speeds * np.sign(self._pushes) < 0.9 * model.top - 1 - model.latency
            self._best = (np.abs(self._pushes) * usable).sum(axis=-1)
            able = self._best > 0.25 * np.abs(ways @ model.effect).sum(axis=-1)
            closing = dot(ways, self._error - error) > 2 * FEEBLE * self._best
            self._suspect &= (able & ~closing).all(axis=0)
        self._error = error

    def review(self, network: Floats, pid: Floats, failed: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Judge the network's answer to this sample. Returns where it is losing the setpoint."""
        feeble = self._suspect
        if feeble.any():
            feeble = feeble & (dot(self._pushes, network) < FEEBLE * self._best).all(axis=0)
        self._strikes = np.where(feeble, self._strikes + 1, 0.85 * self._strikes)
        losing = self._strikes > STRIKES + self._slowdown - 1.5
        self._discord += (
            0.2 / self._slowdown * (np.abs((network - pid) @ self._model.effect.T).max(axis=1) - self._discord)
        )

        dropped = self.trusted & (failed | losing)
        calm = np.where(self.trusted & (self._clean > 10 * self._spell), CLEAN_SPELL / 2, self._spell)
        self._spell = np.minimum(calm * (1 + dropped), LONGEST_SPELL)
        self.trusted = self.trusted & ~dropped
        unclean = failed | losing | (~self.trusted & (feeble | (self._discord > AGREEMENT)))
        self._clean = np.where(unclean, 0, self._clean + 1 / self._slowdown)
        self._restored = self.trusted | (self._clean >= self._spell)
        return losing
