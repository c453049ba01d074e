"""The balance of momentum, which ties the rates to the wheel speeds whatever the motors do.

With H = I w + sum J W g, the sum H(t) + integral of (w x H - external) dt stays the same. Nothing is differentiated.
On a bearing the external torque includes m r x g - drag w, and on a table only the part about its axis counts.
Scaling I and J together changes nothing, so the rotors' inertia J is taken as known.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Floats, cross
from neurosat_ros.physics.body import runge_kutta
from neurosat_ros.spec.satellite import GRAVITY
from neurosat_ros.studies.identification.windows import Windows

RUNAWAY = 1e3  # rad/s
NOISE_IN_ERROR = 1.65  # the upper quartile of the difference of two noisy vectors, over the noise of one
LOST_IN_NOISE = 0.6  # of the changes
MOST_UNEXPLAINED = 0.25  # of the rates' changes; a model that leaves more does not fit


class Body(NamedTuple):
    inertia: Floats  # (3, 3) kg m^2, wheels locked
    axes: Floats  # (3, wheels)
    rotors: Floats  # (wheels,) kg m^2
    bias: Floats  # (3,) rad/s, of the gyro
    external: Floats  # (3,) N m, in the body frame
    skew: float  # s by which the wheel speeds are stamped later than the rates
    moment: Floats  # (3,) kg m: the mass times its offset from a bearing's pivot
    drag: float  # N m s
    free: Floats  # (3, 1 or 3) the axes that it can turn about

    def steady_load(self, windows: Windows) -> Floats:
        """(windows, points, 3) N m: the torque that does not depend on the rate."""
        return self.external + GRAVITY * windows.down @ np.cross(self.moment, np.eye(3))

    def stored(self, windows: Windows) -> Floats:
        """(windows, points, 3) N m s in the wheels."""
        return (windows.speeds + self.skew * windows.slopes) @ (self.axes * self.rotors).T

    def scatter(self, windows: Windows) -> Floats:
        """(windows, 1, 3) N m s by which the sensors' noise moves a reading of the momentum."""
        return np.sqrt(windows.noise[:, None] ** 2 @ np.hstack([self.inertia, self.axes * self.rotors]).T ** 2)


def imbalance(body: Body, windows: Windows, weights: Floats) -> Floats:
    """(windows, points, 3) N m s: how far the sum strays from its weighted mean in each window."""
    rates = windows.rates - body.bias
    total = rates @ body.inertia + body.stored(windows)
    loss = cross(rates, total) + body.drag * rates - body.steady_load(windows)
    total[:, 1:] += np.cumsum((loss[:, 1:] + loss[:, :-1]) / 2 * np.diff(windows.times)[..., None], axis=1)
    return np.asarray(total - (weights * total).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True))


def predict(body: Body, windows: Windows) -> Floats:
    """(windows, points, 3): the gyro's readings, from each window's first one and the wheel speeds alone."""
    stored, loads, steps = body.stored(windows), body.steady_load(windows), np.diff(windows.times)
    inverse = body.free @ np.linalg.inv(body.free.T @ body.inertia @ body.free) @ body.free.T
    totals = [(windows.rates[:, 0] - body.bias) @ body.inertia + stored[:, 0]]

    def slope(state: Floats, _: float) -> Floats:
        """Of the total momentum, the stored one, the latter's steady slope, and the load."""
        total, wheels, growth, load = state
        rate = (total - wheels) @ inverse
        return np.array([load - body.drag * rate - cross(rate, total), growth, 0 * growth, 0 * load])

    for n, step in enumerate(steps.T[..., None]):
        growth = (stored[:, n + 1] - stored[:, n]) / np.where(step, step, 1)
        state = np.array([totals[-1], stored[:, n], growth, (loads[:, n] + loads[:, n + 1]) / 2])
        turn = np.nan_to_num(np.abs((state[0] - state[1]) @ inverse) * step).max()
        for _ in range(pieces := int(min(1 + turn / 0.2, 20))):
            state = runge_kutta(slope, state, step / pieces)
        totals.append(state[0])
    return np.asarray((np.stack(totals, axis=1) - stored) @ inverse + body.bias)


class Prediction(NamedTuple):
    windows: Windows
    rates: Floats  # (windows, points, 3) rad/s

    @classmethod
    def of(cls, body: Body, windows: Windows) -> "Prediction":
        with np.errstate(all="ignore"):  # a body that is far too light spins up without bound
            return cls(windows, np.nan_to_num(predict(body, windows), nan=RUNAWAY).clip(-RUNAWAY, RUNAWAY))

    def _later(self, values: Floats) -> Floats:
        return np.asarray(values[:, 1:][self.windows.real[:, 1:]])

    @property
    def errors(self) -> Floats:
        """(points, 3) rad/s, without each window's first point, which is given."""
        return self._later(self.windows.rates - self.rates)

    @property
    def changes(self) -> Floats:
        """Likewise, the errors of assuming that the rate stays as it was at that first point."""
        return self._later(self.windows.rates - self.windows.rates[:, :1])


def unexplained(body: Body, windows: Windows) -> float:
    """The share of the rates' changes that the body does not predict, beyond the sensors' noise.

    It is judged on the liveliest quarter, as a quiet window holds little but noise. Infinite if all of them do.
    """
    lively = windows.pick(windows.liveliness >= np.percentile(windows.liveliness, 75))
    prediction, inverse = Prediction.of(body, lively), np.linalg.inv(body.inertia)
    error, change = (np.percentile(np.linalg.norm(x, axis=-1), 75) for x in (prediction.errors, prediction.changes))
    noise = NOISE_IN_ERROR * np.median(np.linalg.norm(body.scatter(lively) @ inverse, axis=-1))
    if (error > LOST_IN_NOISE * change and error < 2 * noise) or not change:
        return np.inf
    return float(np.sqrt(max(error**2 - min(noise, change / 2) ** 2, 0)) / change)
