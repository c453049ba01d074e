"""Tune a law's gains by CMA-ES. A whole generation flies the same episodes."""

from collections.abc import Sequence

import cma
import numpy as np

from neurosat_ros.arrays import Floats
from neurosat_ros.control.models.loading import load_model, shipped
from neurosat_ros.control.models.registry import LAWS
from neurosat_ros.learning.batch import Batch
from neurosat_ros.learning.cost import fitness
from neurosat_ros.learning.packing import Packing
from neurosat_ros.learning.training import Job

POPULATION = 16
FIRST_STEP = 0.25  # in the logarithm of a gain
SMALL = 0.015  # a gain below this is a variance or a rate of forgetting, and is searched over a wider range:
WIDER = 4.0
EPISODES, FAMILY_EPISODES = 40, 120  # a generation
# A model for all satellites is tuned with these gains at zero, and is then given their start values. So the fallback
# is stable however quickly it hears the gyro, and no search trades its margin for a lower mean cost.
MARGINS = {"pid": ("smoothing",)}


def costs(batches: Sequence[Batch], candidates: Sequence[dict[str, Floats]]) -> Floats:
    """(candidate, episode)."""
    return np.array([np.concatenate([batch.fly(weights).costs() for batch in batches]) for weights in candidates])


class Search:
    """It works on the gains' logarithms. A round is a generation, on new episodes."""

    def __init__(self, job: Job) -> None:
        self._kind, self._curriculum, one = LAWS[job.method], job.curriculum, job.curriculum.satellite is not None
        usual = load_model(job.method).weights if one and shipped(job.method).exists() else self._kind.start_gains
        weights = dict(job.start or usual)
        self._margins = {} if one else {key: weights[key] for key in MARGINS.get(job.method, ())}
        without_margins = weights | {key: 0 * gain for key, gain in self._margins.items()}
        self._packing = Packing(without_margins, sorted(weights.keys() - self._margins.keys()))
        self._count = EPISODES if one else FAMILY_EPISODES
        start = np.maximum(self._packing.pack(weights), 1e-12)
        widths = np.where(start < SMALL, WIDER, 1.0)
        options = {"popsize": POPULATION, "verbose": -9, "seed": job.seed + 1, "CMA_stds": widths}
        self._strategy = cma.CMAEvolutionStrategy(np.log(start), FIRST_STEP, options)

    def _gains(self, logarithms: Floats) -> dict[str, Floats]:
        return self._packing.unpack(np.exp(logarithms))

    @property
    def weights(self) -> dict[str, Floats]:
        return self._gains(self._strategy.result.xfavorite) | self._margins

    def round(self, rng: np.random.Generator, done: float) -> float:
        asked = self._strategy.ask()
        candidates = [self._gains(each) for each in asked]
        groups = self._curriculum.groups(self._kind, rng, self._count)
        found = costs([Batch(self._kind, candidates[0], group) for group in groups], candidates)
        self._strategy.tell(asked, fitness(found).tolist())
        return float(np.median(found.mean(axis=1)))
