"""Fit the plant models and the linear models to random flights."""

from collections.abc import Callable

import numpy as np
from scipy.cluster.vq import kmeans2
from scipy.optimize import least_squares

from neurosat_ros.arrays import Floats
from neurosat_ros.control.methods import linear_models, local_models, paired_models, piecewise_linear, plant_model
from neurosat_ros.control.models.registry import LAWS
from neurosat_ros.learning.axis_data import AxisData, axis_data
from neurosat_ros.learning.packing import Packing
from neurosat_ros.learning.training import Job

DECAY = 1e-3  # on the weights, against units that cancel each other


def _rms(values: Floats) -> float:
    return float(np.sqrt(np.mean(values**2)))


class LeastSquares:
    """A round is a few steps of a trust-region method."""

    def __init__(
        self, weights: dict[str, Floats], keys: list[str], misses: Callable[[dict[str, Floats]], Floats]
    ) -> None:
        self.weights, self._packing, self._misses = weights, Packing(weights, keys), misses

    def _residuals(self, vector: Floats) -> Floats:
        misses = self._misses(self._packing.unpack(vector))
        return np.append(misses / np.sqrt(len(misses)), DECAY * vector)

    def round(self, rng: np.random.Generator, done: float) -> float:
        self.weights = self._packing.unpack(
            least_squares(self._residuals, self._packing.pack(self.weights), max_nfev=6).x
        )
        return _rms(self._misses(self.weights))


def _start(job: Job) -> tuple[dict[str, Floats], AxisData]:
    rng = np.random.default_rng([job.seed, 0])
    return LAWS[job.method].new_weights(rng), axis_data(job, rng)


def fit_plant(job: Job) -> LeastSquares:
    weights, data = _start(job)
    change, commands = data.signals.changes[:, 0], np.column_stack([data.sent, data.signals.commands])
    keys = [key for key in weights if key.startswith("plant.")]
    return LeastSquares(weights, keys, lambda w: plant_model.increment(w, change, commands) - data.change)


def fit_piecewise(job: Job) -> LeastSquares:
    weights, data = _start(job)
    commands = np.column_stack([data.sent, data.signals.commands[:, :-1]])
    inputs = piecewise_linear.model_inputs(data.signals.changes[:, 0], commands)
    return LeastSquares(weights, list(weights), lambda w: piecewise_linear.predict(w, inputs) - data.change)


class LinearModels:
    """These have a closed form. A round flies more episodes, and fits all so far."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self.weights: dict[str, Floats] = {}
        self._inertias = paired_models.INERTIAS if job.method == "paired-models" else (1.0,)
        self._flown: list[list[AxisData]] = [[] for _ in self._inertias]
        self._misses: list[Floats] = []

    def _solve(self, inputs: Floats, targets: Floats) -> Floats:
        solution = np.linalg.solve(
            inputs.T @ inputs + 1e-4 * (1 + len(inputs)) * np.eye(inputs.shape[1]), inputs.T @ targets
        )
        self._misses.append(inputs @ solution - targets)
        return np.asarray(solution)

    def _forward(self, flown: list[AxisData]) -> Floats:
        inputs = np.vstack([linear_models.forward_inputs(data.signals) for data in flown])
        return self._solve(inputs, np.concatenate([data.signals.changes[:, 0] for data in flown]))

    def _inverse(self, inputs: Floats, sent: Floats) -> Floats:
        """Fitted as the turn from the command and turned round, as noise in an input would shrink its weight."""
        forward = self._solve(np.column_stack([sent, inputs[:, 1:]]), inputs[:, 0])
        return np.append(1, -forward[1:]) / max(forward[0], 0.2)

    @staticmethod
    def _held(flown: list[AxisData]) -> tuple[Floats, Floats]:
        inputs = np.vstack([linear_models.inverse_inputs(data.signals, data.turn)[data.held] for data in flown])
        return inputs, np.concatenate([data.sent[data.held] for data in flown])

    def round(self, rng: np.random.Generator, done: float) -> float:
        self._misses = []
        for flown, inertia in zip(self._flown, self._inertias, strict=True):
            flown.append(axis_data(self._job, rng, inertia=inertia))
        if self._job.method == "local-models":
            inputs, sent = self._held(self._flown[0])
            centres = kmeans2(inputs[:, :2], local_models.REGIONS, minit="++", seed=rng)[0]
            rows = local_models.select(centres, inputs) == np.arange(len(centres))[:, None]
            self.weights = {
                "centres": centres,
                "inverses": np.array([self._inverse(inputs[each], sent[each]) for each in rows]),
            }
        else:
            forwards = np.array([self._forward(flown) for flown in self._flown])
            inverses = np.array([self._inverse(*self._held(flown)) for flown in self._flown])
            one = {"forward": forwards[0], "inverse": inverses[0]}
            self.weights = one if len(forwards) == 1 else {"forwards": forwards, "inverses": inverses}
        return _rms(np.concatenate(self._misses))
