"""Tune a law's few gains by CMA-ES, flying a whole generation as one batch."""

from typing import Any

import cma
import numpy as np

from neurosat_ros.arrays import Floats, tree_map
from neurosat_ros.control.contract import Law
from neurosat_ros.learning.curriculum import Curriculum
from neurosat_ros.learning.packing import Packing
from neurosat_ros.learning.world import Moment, Motion, World, cost, fly_period, sense

POPULATION = 12


def episode_costs(law: Law, world: World, moments: Moment, motion: Motion) -> Floats:
    samples = [Moment(*parts) for parts in zip(*moments, strict=True)]
    state, squares = law.start(world.model, sense(world, samples[0], motion)), []
    for moment in samples:
        error, change, motion, state = fly_period(law, world, moment, motion, state)
        squares.append((error, change))
    errors, changes = np.swapaxes(squares, 0, 1)
    return np.asarray(cost(errors, changes, moments.settled))


def costs(kind: type[Law], candidates: list[dict[str, Floats]], batch: Any, slowdown: float = 1.0) -> Floats:
    """The mean cost of each candidate's weights, on the same episodes."""
    world, moments, motion = batch
    count, episodes = len(candidates), len(motion.spin)
    world, motion = (tree_map(lambda x: np.concatenate([x] * count), tree) for tree in (world, motion))
    moments = tree_map(lambda x: np.concatenate([x] * count, axis=1), moments)
    weights = {key: np.repeat([each[key] for each in candidates], episodes, axis=0) for key in candidates[0]}
    return episode_costs(kind(weights, slowdown), world, moments, motion).reshape(count, episodes).mean(axis=1)


class Search:
    """It works on the gains' logarithms. A round is a generation, on new episodes."""

    def __init__(
        self, kind: type[Law], weights: dict[str, Floats], curriculum: Curriculum, batch: int, seed: int
    ) -> None:
        self._kind, self._curriculum, self._batch = kind, curriculum, batch
        self._packing = Packing(weights, sorted(weights))
        start = np.log(self._packing.pack(weights))
        # A gain that is nearly zero is a rate of forgetting or the like, and is searched over a wider range.
        options = {"popsize": POPULATION, "verbose": -9, "seed": seed + 1, "CMA_stds": np.where(start < -4, 4.0, 1.0)}
        self._strategy = cma.CMAEvolutionStrategy(start, 0.25, options)

    def _gains(self, logarithms: Floats) -> dict[str, Floats]:
        return self._packing.unpack(np.exp(logarithms))

    @property
    def weights(self) -> dict[str, Floats]:
        return self._gains(self._strategy.result.xfavorite)

    def round(self, rng: np.random.Generator, done: float) -> float:
        asked, batch = self._strategy.ask(), self._curriculum.batch(self._kind, rng, self._batch)
        found = costs(self._kind, [self._gains(each) for each in asked], batch, self._curriculum.slowdown(self._kind))
        self._strategy.tell(asked, np.nan_to_num(found, nan=1e3).tolist())
        return float(np.median(found))
