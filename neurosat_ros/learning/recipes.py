"""From what the user asks of `neurosat train` to a job, and its run."""

import shlex
from pathlib import Path
from typing import Any

from rich.console import Console

from neurosat_ros.arrays import Floats
from neurosat_ros.control.model import require_three_axes
from neurosat_ros.control.models.loading import current_weights, load_model, shipped
from neurosat_ros.control.models.model_file import ModelFile
from neurosat_ros.errors import UserError
from neurosat_ros.learning.curriculum import Curriculum
from neurosat_ros.learning.training import Job, recipe_for, train
from neurosat_ros.progress import progress_bar
from neurosat_ros.spec.campaign import load_campaign
from neurosat_ros.spec.satellite import Satellite

FIRST_STAGE = "neural-0.2"  # the shipped weights from which the shipped `neural` was trained on


def _start(method: str, source: str) -> dict[str, Floats]:
    """The weights of a model's file, or of a shipped one by its name."""
    if not recipe_for(method).trainer.endswith(("Backprop", "Search")):
        raise UserError(f"--start is for neural and for laws whose gains are searched, and {method} is neither")
    model = load_model(shipped(source) if source == FIRST_STAGE else source)
    weights = current_weights(model) if model.method == method else None
    if weights is None:
        raise UserError(
            f"--start {source}: is version {model.law_version} of {model.method}, which {method} cannot go on from"
        )
    return weights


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
    """`named` gives the satellite, wheels, campaign and start as the user wrote them; the model records the command."""
    recipe = recipe_for(method)
    if satellite:
        require_three_axes(satellite)
    if variant.get("paper") and not recipe.of_paper:
        raise UserError(f"--paper is for the paper's methods, and {method} is not one")
    if variant.get("inputs") and method != "inverse":
        raise UserError("--inputs is for the inverse method")
    if variant.get("optimiser") and method != "rbf":
        raise UserError("--optimiser is for the rbf method")
    start = _start(method, named["start"]) if named.get("start") else start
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

        return train(job, checkpoint, report)
