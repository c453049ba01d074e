"""A flight and a Monte Carlo, for a script or a notebook."""

from collections.abc import Sequence
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from neurosat_ros.control.runtime.controller import Controller
from neurosat_ros.errors import UserError
from neurosat_ros.learning.library import ensure_model
from neurosat_ros.simulation.closed_loop import ClosedLoop
from neurosat_ros.simulation.open_loop import fly_open_loop
from neurosat_ros.spec.base import validate
from neurosat_ros.spec.options import Options
from neurosat_ros.spec.satellite import Satellite
from neurosat_ros.spec.scenario import Scenario, load_scenario
from neurosat_ros.telemetry.flight import Flight, state_table

if TYPE_CHECKING:
    from neurosat_ros.studies.monte_carlo.requirements.study import VerificationJob

Source = str | Path


def _resolved(scenario: Source | Scenario, satellite: Source | Satellite | None, changes: dict[str, Any]) -> Scenario:
    if not isinstance(scenario, Scenario):
        scenario = load_scenario(scenario, satellite)
    elif satellite is not None:
        changes = changes | {"satellite": satellite}
    return scenario.replace(**changes) if changes else scenario


def simulate(
    scenario: Source | Scenario = "demo",
    satellite: Source | Satellite | None = None,
    controller: Source | Controller = "neural",
    mode: str = "neural",
    wheels: Source | None = None,
    **changes: Any,
) -> Flight:
    """Fly as `neurosat simulate` does. `changes` replace keys of the scenario, such as `seed` and `duration`."""
    plan = _resolved(scenario, satellite, changes)
    if wheels:
        plan = plan.replace(
            **{key: {"wheels": wheels} for key in ("satellite", "true_satellite") if getattr(plan, key)}
        )
    if plan.setpoints is None:
        return Flight(plan, pl.concat(state_table(plan, times / 1e9, states) for times, states in fly_open_loop(plan)))
    if not isinstance(controller, Controller):
        ensure_model(controller := str(controller), plan.satellite, plan.period)
    return ClosedLoop(plan, controller, Options.read({"mode": mode}).mode).fly()


def verification_job(plan: Scenario, sources: dict[str, str], episodes: int, seed: int, mode: str) -> "VerificationJob":
    """`sources` are the controllers' names or files, by label."""
    from neurosat_ros.studies.monte_carlo.requirements.flights import FlightSoftware
    from neurosat_ros.studies.monte_carlo.requirements.study import Verification, VerificationJob

    given = {"scenario": plan, "episodes": episodes, "seed": seed, "mode": mode, "controllers": {}}
    study = validate(Verification, given, "the Monte Carlo")
    if not sources:
        raise UserError("name at least one controller")
    for source in sources.values():
        ensure_model(source, plan.satellite, plan.period)
    software = {label: FlightSoftware.of(source, plan, study.mode) for label, source in sources.items()}
    digests = {label: each.controller.digest for label, each in software.items()}
    return VerificationJob(study.replace(controllers=digests), software)


def monte_carlo(
    scenario: Source | Scenario,
    satellite: Source | Satellite | None = None,
    controller: Source | Sequence[Source] = "neural",
    episodes: int = 250,
    seed: int = 0,
    mode: str = "neural",
    by_episode: bool = False,
    jobs: int | None = 1,
    **changes: Any,
) -> pl.DataFrame:
    """Fly as `neurosat bench --scenario` does, in so many processes; with `jobs=None`, in one for each core.

    Returns a row for each requirement and controller; or for each episode and controller, if that is asked for or the
    scenario has no requirements.
    """
    from neurosat_ros.studies.monte_carlo.requirements.results import Results, verdict_table
    from neurosat_ros.studies.monte_carlo.runner import start_workers
    from neurosat_ros.studies.monte_carlo.study import labelled

    if jobs is not None and not (isinstance(jobs, Integral) and jobs >= 1):
        raise UserError(f"jobs must be a number of processes, or None for one on each core, not {jobs!r}")
    named = [controller] if isinstance(controller, str | Path) else controller
    plan = _resolved(scenario, satellite, changes)
    job = verification_job(plan, labelled([str(each) for each in named]), episodes, seed, mode).begun()
    results = Results(job.study)
    with start_workers(job, jobs) as workers:
        pieces = workers.fly_in_order(job)
        if by_episode or not plan.requirements:
            return pl.concat(piece.table for piece in pieces)
        for piece in pieces:
            results.add(piece)
    return verdict_table(results.verdicts())
