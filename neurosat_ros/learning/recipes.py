"""How each method is trained. A trainer is imported when it is used, since some need torch."""

import shlex
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console

from neurosat_ros.arrays import Floats
from neurosat_ros.control.loading import load_model, shipped
from neurosat_ros.control.model import require_three_axes
from neurosat_ros.control.model_file import ModelFile
from neurosat_ros.control.registry import LAWS
from neurosat_ros.errors import UserError, suggest
from neurosat_ros.learning.curriculum import Curriculum
from neurosat_ros.learning.training import Job, Recipe, Trainer, train
from neurosat_ros.progress import progress_bar
from neurosat_ros.spec.campaign import load_campaign
from neurosat_ros.spec.satellite import Satellite


def _backprop(job: Job) -> Trainer:
    from neurosat_ros.learning.backprop import Backprop

    kind = LAWS[job.method]
    if job.curriculum.satellite:
        weights = job.start or load_model(job.method).weights
        return Backprop(kind, weights, job.curriculum, batch=60, rate=1e-3, compiled=False)
    weights = kind.new_weights(np.random.default_rng([job.seed, 0]))
    return Backprop(kind, weights, job.curriculum, batch=98, rate=5e-3, compiled=job.rounds > 20)


def _search(job: Job) -> Trainer:
    from neurosat_ros.learning.search import Search

    kind, one = LAWS[job.method], job.curriculum.satellite is not None
    weights = load_model(job.method).weights if one and shipped(job.method).exists() else dict(kind.start_gains)
    return Search(kind, job.start or weights, job.curriculum, batch=40 if one else 60, seed=job.seed)


def _from(module: str, name: str) -> Callable[[Job], Trainer]:
    return lambda job: getattr(import_module(f"neurosat_ros.learning.{module}"), name)(job)


RECIPES = {
    "neural": Recipe(_backprop, rounds=30, family_rounds=900, campaign="training"),
    "pid": Recipe(_search, rounds=50, family_rounds=80, campaign="standard", limited=False),
    "feedback-linearization": Recipe(_search, rounds=50, family_rounds=120, campaign="standard", limited=False),
    "self-tuning": Recipe(_search, rounds=30, family_rounds=100, campaign="standard", limited=False),
    "elman": Recipe(_from("elman", "ElmanTrainer"), rounds=1000, cost="rms error", of_paper=True),
    "inverse": Recipe(_from("inverse", "InverseTrainer"), rounds=40_000, cost="rms error", of_paper=True, seed=40),
    "adaptive": Recipe(_search, rounds=30, of_paper=True),
    "specialized-inverse": Recipe(_search, rounds=25),
    "model-reference": Recipe(_from("through_model", "ThroughModel"), rounds=200),
    "predictive": Recipe(_from("regression", "fit_plant"), rounds=10, cost="rms error"),
    "critic": Recipe(_from("through_model", "ThroughModel"), rounds=200),
    "local-models": Recipe(_from("regression", "LinearModels"), rounds=8, cost="rms error"),
    "paired-models": Recipe(_from("regression", "LinearModels"), rounds=8, cost="rms error"),
    "disturbance-filter": Recipe(_from("regression", "LinearModels"), rounds=8, cost="rms error"),
    "piecewise-linear": Recipe(_from("regression", "fit_piecewise"), rounds=10, cost="rms error"),
    "self-tuning-pid": Recipe(_from("swarms", "in_closed_loop"), rounds=50),
    "neural-pid": Recipe(_from("swarms", "in_closed_loop"), rounds=50),
    "fuzzy": Recipe(_search, rounds=25),
    "rbf": Recipe(_from("swarms", "by_imitation"), rounds=200, cost="rms error"),
}


def recipe_for(method: str) -> Recipe:
    if method not in LAWS:
        raise UserError(f"unknown method '{method}'; {suggest(method, LAWS)}")
    if method not in RECIPES and not LAWS[method].start_gains:
        raise UserError(f"{method} has no start_gains, so there is nothing to tune")
    return RECIPES.get(method, Recipe(_search, rounds=25))


def new_job(
    method: str,
    satellite: Satellite | None,
    period: float,
    named: dict[str, str],
    rounds: int | None = None,
    seed: int | None = None,
    start: dict[str, Floats] | None = None,
    **variant: Any,
) -> Job:
    """`named` gives the satellite, wheels and campaign as the user wrote them; the model records the command."""
    recipe = recipe_for(method)
    if satellite:
        require_three_axes(satellite)
    if variant.get("paper") and not recipe.of_paper:
        raise UserError(f"--paper is for the paper's methods, and {method} is not one")
    if variant.get("inputs") and method != "inverse":
        raise UserError("--inputs is for the inverse method")
    if variant.get("optimiser") and method != "rbf":
        raise UserError("--optimiser is for the rbf method")
    curriculum = Curriculum(load_campaign(named.get("campaign") or recipe.campaign), satellite, period)
    rounds = rounds or (recipe.rounds if satellite else recipe.family_rounds or 0)
    seed = recipe.seed if seed is None else seed
    options = named | {"period": period if satellite else "", "rounds": rounds, "seed": seed} | variant
    words = [
        f"--{key}" if value is True else f"--{key}={value}"
        for key, value in options.items()
        if value != "" and value is not False
    ]
    return Job(
        method, curriculum, rounds, seed, shlex.join(["neurosat", "train", method, *words]), start=start, **variant
    )


def run_job(job: Job, console: Console, checkpoint: Path | None = None) -> tuple[ModelFile, list[float]]:
    """`train`, with a progress bar."""
    recipe = recipe_for(job.method)
    with progress_bar(console) as progress:
        task = progress.add_task(f"Training {job.method}", total=job.rounds)

        def report(curve: list[float]) -> None:
            progress.update(
                task, completed=len(curve), description=f"Training {job.method}, {recipe.cost} {curve[-1]:.3g}"
            )

        return train(job, recipe, checkpoint, report)
