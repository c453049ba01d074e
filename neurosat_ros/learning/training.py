"""Train a model: choose the trainer, run its rounds, and keep a checkpoint from which they can go on."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Protocol, runtime_checkable

import numpy as np
import safetensors
import safetensors.numpy

from neurosat_ros.arrays import Floats
from neurosat_ros.control.models.model_file import ANY_SATELLITE, ModelFile
from neurosat_ros.control.models.registry import BUILT_IN, LAWS, Method
from neurosat_ros.errors import UserError, suggest
from neurosat_ros.files import write_whole
from neurosat_ros.learning.curriculum import Curriculum


class Trainer(Protocol):
    @property
    def weights(self) -> dict[str, Floats]: ...

    def round(self, rng: np.random.Generator, done: float) -> float | None:
        """Learn a little, `done` of the way through. Returns the cost, or None if there is no more to learn."""


@runtime_checkable
class Resumable(Protocol):
    def snapshot(self) -> dict[str, Floats]: ...

    def restore(self, arrays: dict[str, Floats]) -> None: ...


@dataclass(frozen=True)
class Job:
    method: str
    curriculum: Curriculum
    rounds: int
    seed: int
    command: str  # that does just this job
    paper: bool = False  # keep to the paper's settings
    inputs: str = ""  # of the inverse network
    optimiser: str = ""  # of the radial-basis network
    start: dict[str, Floats] | None = None  # weights to improve, in place of the method's usual start


def recipe_for(method: str) -> Method:
    if method not in LAWS:
        raise UserError(f"unknown method '{method}'; {suggest(method, LAWS)}")
    if method not in BUILT_IN and not LAWS[method].start_gains:
        raise UserError(f"{method} has no start_gains, so there is nothing to tune")
    return BUILT_IN.get(method, Method(method))


def trainer_for(job: Job) -> Trainer:
    """A trainer is imported when it is used, since some need slow libraries."""
    return resolve_name(f"neurosat_ros.learning.{recipe_for(job.method).trainer}")(job)


def _resume(job: Job, trainer: Resumable, checkpoint: Path) -> list[float]:
    try:
        with safetensors.safe_open(checkpoint, "np") as saved:
            notes, arrays = saved.metadata(), {key: saved.get_tensor(key) for key in saved.keys()}  # noqa: SIM118
        command, curve = notes["command"], json.loads(notes["curve"])
    except (safetensors.SafetensorError, KeyError, TypeError):
        raise UserError(f"{checkpoint}: not a checkpoint; remove it to start afresh") from None
    if command != job.command:
        raise UserError(f"{checkpoint}: belongs to `{command}`; run that to go on, or remove it to start afresh")
    trainer.restore(arrays)
    return list(curve)


def train(
    job: Job,
    checkpoint: Path | None = None,
    report: Callable[[list[float]], object] = len,
    trainer: Trainer | None = None,
) -> tuple[ModelFile, list[float]]:
    """The model and its learning curve. `report` gets the curve so far after each round."""
    trainer, recipe, curve = trainer or trainer_for(job), recipe_for(job.method), []
    if checkpoint and checkpoint.exists() and isinstance(trainer, Resumable):
        curve = _resume(job, trainer, checkpoint)
    while len(curve) < job.rounds:
        cost = trainer.round(np.random.default_rng([job.seed, 1, len(curve)]), len(curve) / job.rounds)
        if cost is None:
            break
        curve.append(cost)
        if checkpoint and isinstance(trainer, Resumable):
            notes = {"command": job.command, "curve": json.dumps(curve)}
            write_whole(checkpoint, safetensors.numpy.save(trainer.snapshot(), notes))
        report(curve)
    coverage = job.curriculum.coverage if job.curriculum.satellite or recipe.limited else ANY_SATELLITE
    version = LAWS[job.method].version
    return ModelFile(job.method, trainer.weights, coverage, job.command, job.seed, law_version=version), curve
