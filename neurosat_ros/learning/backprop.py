"""Train `neural` through the simulator, with two estimates of the cost's gradient.

Back-propagation through time is exact and cheap while the wheels turn. But whether a wheel sticks or breaks away is a
jump, which a derivative does not see: trained by it alone, the network does worse at slow rates than no network. So
episodes in which wheels stick are left to an evolution strategy, which flies small random changes of the output layers.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Floats
from neurosat_ros.control.actuation import friction
from neurosat_ros.control.estimation import stiction
from neurosat_ros.control.laws.neural import Neural
from neurosat_ros.control.models.loading import current_weights, load_model
from neurosat_ros.learning.batch import Batch
from neurosat_ros.learning.cost import fitness
from neurosat_ros.learning.packing import Packing
from neurosat_ros.learning.search import costs
from neurosat_ros.learning.training import Job

EPISODES = 48  # a round, for back-propagation
STICKING = 0.1  # of an episode with a wheel at rest, beyond which its derivatives mislead
LARGEST_GRADIENT = 2.0  # of an episode, in medians, so that one unstable flight does not steer the step
PAIRS, SAMPLED = 14, 16  # a round, for the evolution strategy: opposite changes, and the episodes that each flies
CHANGE = 0.1  # their standard deviation
RATE, EVOLUTION_RATE = 4e-3, 0.015  # Adam's, from new weights
REFINING = 0.25  # of those, from trained ones
OUTPUTS = ("wheel.noise", "wheel.use", "wheel.start", "axis.noise", "head.gains")
AT_REST = ("k_angle", "angle_by_friction", "angle_by_noise", "speed_near_zero")  # they matter where wheels stick
SWITCHING = ("wheel.start", *stiction.GAINS, *friction.GAINS)  # they act through jumps, so have no true derivative


class Adam(NamedTuple):
    mean: Floats
    square: Floats
    steps: Floats

    def after(self, gradient: Floats, square: Floats) -> "Adam":
        return Adam(0.9 * self.mean + 0.1 * gradient, 0.99 * self.square + 0.01 * square, self.steps + 1)

    @property
    def direction(self) -> Floats:
        return np.asarray(self.mean / (1 - 0.9**self.steps) / (np.sqrt(self.square / (1 - 0.99**self.steps)) + 1e-12))


class Backprop:
    """A round's episodes follow from the seed and its number, so training can be resumed. Gains are in logarithms."""

    def __init__(self, job: Job) -> None:
        self._curriculum = job.curriculum
        if job.start or job.curriculum.satellite:
            weights, self._rate = job.start or current_weights(load_model("neural")) or {}, REFINING
        else:
            weights, self._rate = Neural.new_weights(np.random.default_rng([job.seed, 0])), 1.0
        self._packing = Packing(weights, sorted(weights))

        def among(names: tuple[str, ...]) -> Floats:
            layers = {key: key.removesuffix(".weight").removesuffix(".bias") for key in weights}
            return self._packing.pack({key: np.full(x.shape, layers[key] in names) for key, x in weights.items()})

        self._gain = among(tuple(Neural.start_gains))
        delicate = 1 - 0.95 * among(("feed", "breakaway_margin"))
        self._smooth = (1 - among((*SWITCHING, *AT_REST))) * (1 + 2 * self._gain) * delicate
        self._evolved = (among((*OUTPUTS, *SWITCHING, *AT_REST)) * (1 + self._gain)) * delicate
        packed = self._packing.pack(weights)
        self._point = np.where(self._gain, np.log(np.where(self._gain, packed, 1)), packed)
        self._adams = [Adam(0 * packed, 0 * packed, np.zeros(1))] * 2

    def _weights_at(self, point: Floats) -> dict[str, Floats]:
        return self._packing.unpack(np.where(self._gain, np.exp(point * self._gain), point))

    @property
    def weights(self) -> dict[str, Floats]:
        return self._weights_at(self._point)

    def snapshot(self) -> dict[str, Floats]:
        memories = {f"{key} {n}": x for n, adam in enumerate(self._adams) for key, x in adam._asdict().items()}
        return {"point": self._point} | memories

    def restore(self, arrays: dict[str, Floats]) -> None:
        self._point = arrays["point"]
        self._adams = [Adam(*(arrays[f"{key} {n}"] for key in Adam._fields)) for n in range(2)]

    def _derivative(self, rng: np.random.Generator) -> tuple[float, Floats]:
        weights, found, rows = self.weights, [], []
        for group in self._curriculum.groups(Neural, rng, EPISODES):
            batch = Batch(Neural, weights, group, differentiable=True)
            cost, slopes = batch.gradients(weights)
            found.append(cost)
            rows.append(
                np.hstack([slopes[key].reshape(len(group), -1) for key in sorted(weights)])
                * (batch.at_rest[:, None] < STICKING)
            )
        gradients = np.nan_to_num(np.vstack(rows), posinf=0, neginf=0) * (self._smooth > 0)
        gradients *= np.where(self._gain, self._packing.pack(weights), 1)
        sizes = np.linalg.norm(np.clip(gradients, -1e100, 1e100), axis=1)
        usual = np.median(sizes[sizes > 0]) if sizes.any() else 0
        return float(np.mean(np.concatenate(found))), np.minimum(
            1, LARGEST_GRADIENT * usual / (sizes + 1e-30)
        ) @ gradients

    def _difference(self, rng: np.random.Generator) -> Floats:
        """On the episodes, of twice as many, in which wheels are at rest the longest."""
        weights = self.weights
        drawn = self._curriculum.episodes(Neural, rng, 2 * SAMPLED, wheels=3)
        trial = Batch(Neural, weights, drawn)
        trial.fly(weights)
        batch = Batch(Neural, weights, [drawn[n] for n in np.argsort(-trial.at_rest, kind="stable")[:SAMPLED]])
        changes = rng.normal(size=(PAIRS, len(self._point))) * (self._evolved > 0)
        points = self._point + CHANGE * self._evolved * np.vstack([changes, -changes])
        found = fitness(costs([batch], [self._weights_at(point) for point in points]))
        return np.asarray((found[:PAIRS] - found[PAIRS:]) @ changes)

    def round(self, rng: np.random.Generator, done: float) -> float:
        (cost, derivative), difference = self._derivative(rng), self._difference(rng)
        exact, evolved = self._adams
        noise = np.full_like(difference, np.mean(difference[self._evolved > 0] ** 2))  # the same in every direction
        exact, evolved = self._adams = [exact.after(derivative, derivative**2), evolved.after(difference, noise)]
        rate = self._rate * min(1.0, 0.1 + 30 * done) * (0.505 + 0.495 * np.cos(np.pi * done))
        self._point = self._point - rate * (
            RATE * self._smooth * exact.direction + EVOLUTION_RATE * self._evolved * evolved.direction
        )
        return cost
