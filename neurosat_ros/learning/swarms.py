"""Search for a network's weights with mealpy: African vultures, a particle swarm, or a genetic algorithm."""

from collections.abc import Callable
from typing import Any

import numpy as np
from mealpy import AVOA, GA, PSO, FloatVar
from mealpy.utils.target import Target

from neurosat_ros.arrays import Floats
from neurosat_ros.control.methods import rbf
from neurosat_ros.control.models.registry import LAWS
from neurosat_ros.learning.axis_data import axis_data
from neurosat_ros.learning.batch import Batch
from neurosat_ros.learning.packing import Packing
from neurosat_ros.learning.search import costs
from neurosat_ros.learning.training import Job

POPULATION = 30
BOUND = 2.0  # on every weight
EPISODES = 24
OPTIMISERS = {"vultures": AVOA.OriginalAVOA, "pso": PSO.LDW_PSO, "ga": GA.EliteMultiGA}
Fitness = Callable[[list[dict[str, Floats]]], Floats]


class Swarm:
    """A round is a generation. mealpy's own loop is opened up, to show progress and judge a generation at once."""

    def __init__(self, job: Job, optimiser: str, fitness: Fitness) -> None:
        rng, kind = np.random.default_rng([job.seed, 0]), LAWS[job.method]
        starts = [kind.new_weights(rng) for _ in range(POPULATION)]
        self._packing, self._fitness, self._generation = Packing(starts[0]), fitness, 0
        vectors = [self._packing.pack(each) for each in starts]
        bounds = FloatVar(lb=[-BOUND] * len(vectors[0]), ub=[BOUND] * len(vectors[0]))
        swarm = self._swarm = OPTIMISERS[optimiser](epoch=job.rounds, pop_size=POPULATION)
        swarm.check_problem(
            {"obj_func": lambda x: self._judge([x])[0], "bounds": bounds, "minmax": "min", "log_to": None}, job.seed
        )
        swarm.mode, swarm.update_target_for_population = "swarm", self._judge_agents
        swarm.initialize_variables()
        swarm.before_initialization(vectors)
        swarm.after_initialization()

    def _judge(self, vectors: list[Floats]) -> Floats:
        return np.nan_to_num(self._fitness([self._packing.unpack(vector) for vector in vectors]), nan=1e3)

    def _judge_agents(self, agents: list[Any]) -> list[Any]:
        for agent, fitness in zip(agents, self._judge([agent.solution for agent in agents]), strict=True):
            agent.target = Target([fitness], [1.0])
        return agents

    @property
    def weights(self) -> dict[str, Floats]:
        return self._packing.unpack(self._swarm.g_best.solution)

    def round(self, rng: np.random.Generator, done: float) -> float:
        swarm, self._generation = self._swarm, self._generation + 1
        swarm.evolve(self._generation)
        ranked, swarm.g_best = swarm.update_global_best_agent(swarm.pop)
        swarm.pop = ranked if swarm.sort_flag else swarm.pop
        return float(swarm.g_best.target.fitness)


def in_closed_loop(job: Job) -> Swarm:
    """Every generation flies the same episodes, since the vultures remember their best."""
    kind = LAWS[job.method]
    rng = np.random.default_rng([job.seed, 2])
    batch = Batch(kind, kind.new_weights(rng), job.curriculum.episodes(kind, rng, EPISODES))
    return Swarm(job, "vultures", lambda candidates: costs([batch], candidates).mean(axis=1))


def by_imitation(job: Job) -> Swarm:
    data = axis_data(job, np.random.default_rng([job.seed, 2]), taught=True)
    inputs, wanted = rbf.rbf_inputs(data.signals)[::3], (data.taught - data.signals.feed)[::3]
    return Swarm(
        job,
        job.optimiser or "pso",
        lambda all_: np.array([np.mean((rbf.feedback(w, inputs) - wanted) ** 2) ** 0.5 for w in all_]),
    )
