"""How each method is trained. A trainer is imported when it is used, since some need torch."""

import numpy as np

from neurosat_ros.control.registry import LAWS, load_model
from neurosat_ros.learning.training import Job, Recipe, Trainer


def _backprop(job: Job) -> Trainer:
    from neurosat_ros.learning.backprop import Backprop

    kind = LAWS[job.method]
    if job.curriculum.satellite:
        weights = job.start or load_model(job.method).weights
        return Backprop(kind, weights, job.curriculum, batch=60, rate=1.5e-3, compiled=False)
    weights = kind.new_weights(np.random.default_rng([job.seed, 0]))
    return Backprop(kind, weights, job.curriculum, batch=98, rate=5e-3, compiled=job.rounds > 20)


def _search(job: Job) -> Trainer:
    from neurosat_ros.learning.search import Search

    kind, one = LAWS[job.method], job.curriculum.satellite is not None
    weights = job.start or (load_model(job.method).weights if one else dict(kind.start_gains))
    return Search(kind, weights, job.curriculum, batch=40 if one else 60, seed=job.seed)


RECIPES = {
    "neural": Recipe(_backprop, rounds=24, family_rounds=900, campaign="training"),
    "pid": Recipe(_search, rounds=50, family_rounds=80, limited=False),
    "feedback-linearization": Recipe(_search, rounds=50, family_rounds=120, limited=False),
    "self-tuning": Recipe(_search, rounds=30, family_rounds=100, limited=False),
}
