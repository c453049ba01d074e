"""Replace a setpoint beyond the wheels' momentum or the rate limit by the nearest one within them."""

import numpy as np
from numpy.typing import NDArray

from neurosat_ros.arrays import Floats
from neurosat_ros.spec.satellite import Satellite

HOLDING_RATE = 0.95  # of the satellite's limit
HOLDING_SPEED = 0.97  # of a wheel's limit; the rest is left for control


def within_rate_limit(setpoint: Floats, limit: float) -> Floats:
    if limit == np.inf:
        return setpoint
    return np.asarray(
        setpoint / np.maximum(np.linalg.norm(setpoint, axis=-1, keepdims=True) / (HOLDING_RATE * limit), 1)
    )


class Governor:
    """Momentum is kept, so the rates within reach are `resting + effect @ load`, each load within plus or minus one."""

    def __init__(self, satellite: Satellite) -> None:
        self._rate_limit = satellite.rate_limit
        self._limit = HOLDING_SPEED * satellite.per_wheel("max_speed")
        held = satellite.axes * satellite.per_wheel("inertia") * self._limit
        self._effect = -np.linalg.solve(np.array(satellite.inertia), held)
        self._inverse = np.linalg.pinv(self._effect)

    def resting(self, rate: Floats, speeds: Floats) -> Floats:
        """The rate that the body would have with its wheels stopped."""
        return rate - (speeds / self._limit) @ self._effect.T

    def nearest(
        self, setpoint: Floats, resting: Floats, speeds: Floats, working: NDArray[np.bool_] | None
    ) -> tuple[Floats, NDArray[np.bool_]]:
        """The setpoints to follow, (batch, 3), and which of them were out of reach. A failed wheel keeps its speed."""
        asked, setpoint = setpoint, within_rate_limit(setpoint, self._rate_limit)
        wanted = setpoint - resting
        loads = np.abs(wanted @ self._inverse.T).max(axis=1)
        if working is None or working.all():
            working = np.ones(speeds.shape, bool)
        else:
            rows = np.flatnonzero(~working.all(axis=1))
            effects = self._effect * working[rows, None]
            rests = wanted[rows] - (~working * speeds / self._limit)[rows] @ self._effect.T
            grams = effects @ effects.swapaxes(1, 2) + 1e-9 * self._effect @ self._effect.T
            loads[rows] = np.abs(effects.swapaxes(1, 2) @ np.linalg.solve(grams, rests[..., None])).max(axis=(1, 2))
        goal, limited = setpoint.copy(), (asked != setpoint).any(axis=1)
        for row in np.flatnonzero(loads > 1):  # the least-squares loads do not fit, though others may
            usable, effect = working[row], self._effect
            if usable.sum() < 3:  # then momentum is not what is lacking
                usable = np.ones_like(usable)
            rest = wanted[row] - effect[:, ~usable] @ (speeds[row] / self._limit)[~usable]
            miss = _miss(effect[:, usable], rest)
            if np.abs(miss).max() > 1e-6 * np.abs(effect).max():
                goal[row], limited[row] = setpoint[row] - miss, True
        return goal, limited


def _miss(effect: Floats, wanted: Floats) -> Floats:
    """From the nearest point that loads within plus or minus one give, to `wanted`."""
    size = np.abs(effect).max()
    load = np.linalg.lstsq(effect, wanted, rcond=None)[0]
    if np.abs(load).max() > 1:
        from scipy.optimize import lsq_linear  # slow to import, and most flights never come here

        load = lsq_linear(effect / size, wanted / size, bounds=(-1, 1), method="bvls").x
    return np.asarray(wanted - effect @ load)
