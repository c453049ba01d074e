"""The balance of momentum as a robust least-squares problem."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh
from scipy.optimize import brentq, least_squares

from neurosat_ros.arrays import Floats
from neurosat_ros.studies.identification import parameters as p
from neurosat_ros.studies.identification.cleaning import repeats, spread
from neurosat_ros.studies.identification.momentum import Body, imbalance
from neurosat_ros.studies.identification.windows import Windows

OUTLIER = 3.0  # standard deviations at which a point has half its weight
CLEAR = 10.0  # the least power of a motion over that of the noise, for it to count


def _excess(errors: Floats, noise: Floats, real: NDArray[np.bool_]) -> float:
    """N m s: the size of the errors that noise does not explain. Outside torques are the same about any axis."""

    def surplus(extra: float) -> float:
        return spread((errors / np.hypot(noise, extra))[real]) - 1

    return brentq(surplus, 0, 2 * spread(errors[real]), xtol=1e-30, rtol=1e-3) if surplus(0) > 0.1 else 0.0


class Problem:
    def __init__(self, nominal: Body, windows: Windows) -> None:
        self.windows, self.space = windows, p.Parameters(nominal, p.rough_body(nominal, windows), windows)
        self.weights = windows.real[..., None] * np.ones(3)
        self.reweigh(self.space.start)

    def errors(self, vector: Floats, windows: Windows | None = None) -> Floats:
        """Over the noise that this body would show. Otherwise a smaller inertia would seem to fit better."""
        body, windows = self.space.body(vector), windows or self.windows
        return imbalance(body, windows, self.weights) / np.hypot(body.scatter(windows), self._outside)

    def reweigh(self, vector: Floats) -> None:
        """Cauchy weights, and fewer independent points where the errors run on from one to the next."""
        real, body = self.windows.real, self.space.body(vector)
        for _ in range(2):
            self._outside = _excess(imbalance(body, self.windows, self.weights), body.scatter(self.windows), real)
            errors = self.errors(vector)
            self.weights = real[..., None] / (1 + (errors / OUTLIER) ** 2)
        alike = repeats((errors * np.sqrt(self.weights)).swapaxes(1, 2))
        self._factors = np.sqrt(self.weights / alike)
        self.expected = 3 * real.sum() / alike  # chi squared of a good fit

    def residuals(self, vector: Floats, windows: Windows | None = None) -> Floats:
        return np.asarray((self.errors(vector, windows) * self._factors).ravel())

    def solve(self, start: Floats, free: Sequence[int], tilt: float = p.TILT) -> tuple[float, Floats]:
        """Chi squared and the vector. What is not free is nominal, and a free axis is expected within `tilt`."""
        places = np.eye(len(start))[list(free)]
        stiffness = np.where(np.array(free) >= p.axis_of(0)[0], p.TILT / tilt, 1)

        def everything(values: Floats) -> Floats:
            inertia = self.space.body(values @ places).inertia
            unreal = (p.physical(inertia) - inertia).ravel() / np.abs(inertia).max()
            return np.concatenate([self.residuals(values @ places), stiffness * values, 1e3 * unreal])

        found = least_squares(everything, places @ start, ftol=1e-5, xtol=1e-7, max_nfev=25)
        return 2 * found.cost, found.x @ places

    def jacobian(self, vector: Floats, windows: Windows | None = None) -> Floats:
        here = self.residuals(vector, windows)
        return np.array([self.residuals(vector + 1e-6 * unit, windows) - here for unit in np.eye(len(vector))]).T / 1e-6

    def information(self, vector: Floats) -> Floats:
        """Less what noise alone would seem to give, as it makes a satellite at rest look shaken about every axis."""
        windows, draw = self.windows, np.random.default_rng(0).standard_normal
        noise = draw((*windows.times.shape, windows.noise.shape[1])) * windows.noise[:, None]
        shaken = windows._replace(rates=windows.rates + noise[..., :3], speeds=windows.speeds + noise[..., 3:])
        slopes = self.jacobian(vector)
        false = self.jacobian(vector, shaken) - slopes
        strengths, directions = eigh(slopes.T @ slopes, false.T @ false + np.eye(len(vector)))
        back = np.linalg.inv(directions)
        return np.asarray((back.T * np.where(strengths > CLEAR, strengths - 1, 0)) @ back)

    def settle(self, vector: Floats, free: Sequence[int]) -> tuple[float, Floats]:
        """Solve under the weights that the solution itself calls for."""
        for _ in range(2):
            self.reweigh(vector)
            cost, vector = self.solve(vector, free)
        return cost, vector

    def exceeds_noise(self, vector: Floats) -> bool:
        return bool(self._outside > 0.5 * np.median(self.space.body(vector).scatter(self.windows)))

    def is_white(self, vector: Floats) -> bool:
        """Whether what the fit leaves is as rough as the sensors' noise, no more and no less."""
        body, windows = self.space.body(vector), self.windows
        errors = imbalance(body, windows, self.weights) / body.scatter(windows)
        return all(0.75 < spread(axis) / 2**0.5 < 1.25 for axis in np.diff(errors, axis=1)[windows.real[:, 1:]].T)
