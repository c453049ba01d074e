"""A scenario's Monte Carlo, and how a batch of it is flown."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import Field

from neurosat_ros.errors import UserError
from neurosat_ros.spec.attitude_sensors import StarTracker
from neurosat_ros.spec.base import Count
from neurosat_ros.spec.options import Mode
from neurosat_ros.spec.requirements import FIRST_DISPERSIONS, Dispersions, Requirement
from neurosat_ros.spec.scenario import Scenario
from neurosat_ros.spec.yaml_file import to_yaml
from neurosat_ros.studies.monte_carlo.piece import Piece
from neurosat_ros.studies.monte_carlo.requirements.checks import check_requirements
from neurosat_ros.studies.monte_carlo.requirements.dispersion import draw_episode
from neurosat_ros.studies.monte_carlo.requirements.flights import FlightSoftware
from neurosat_ros.studies.monte_carlo.requirements.instants import Instants
from neurosat_ros.studies.monte_carlo.requirements.judging import RequirementTally, SignalTally
from neurosat_ros.studies.monte_carlo.study import Batch, Job, Study

SAMPLES_AT_ONCE = 400_000  # of a batch's episodes together: a few seconds of work, which is all that Ctrl-C loses
EPISODES_AT_ONCE = 256
LANES = 8  # episodes that the widest processors fly for the price of one
CURVE_POINTS = 400
CURVE_EPISODES = 1000  # the percentiles over time are of the first so many, and the worst case is of all


def value_column(need: Requirement) -> str:
    return f"requirement: {need.name}"


def fallback_column(need: Requirement) -> str:
    return f"fallback share: {need.name}"


def stopped_column(need: Requirement) -> str:
    return f"stopped share: {need.name}"


class Verification(Study):
    episodes: Annotated[Count, Field(ge=1)]
    scenario: Scenario
    mode: Mode

    def check(self) -> None:
        if not isinstance(self.scenario.setpoints, tuple):
            raise UserError("the scenario needs a list of setpoints, as there is no control to judge without")
        self.scenario.require_sky()
        check_requirements(self.scenario)

    @property
    def samples(self) -> int:
        return Instants(self.scenario, per_period=1).samples

    def batches(self) -> Iterator[Batch]:
        least = LANES if self.provenance else 1  # as the pieces were cut before 0.3.0
        size = min(EPISODES_AT_ONCE, max(least, SAMPLES_AT_ONCE // self.samples))
        size -= size % LANES if size > LANES else 0
        for first in range(0, self.episodes, size):
            yield Batch(first, min(size, self.episodes - first))

    @property
    def curve_starts(self) -> NDArray[np.int64]:
        """The first sample of each stretch that a curve shows as one point."""
        return np.unique(np.linspace(0, self.samples, CURVE_POINTS, endpoint=False).astype(np.int64))

    @property
    def as_flown(self) -> Scenario:
        """Before 0.3.0 there were fewer dispersions, and a file with no attitude sensor had a perfect tracker."""
        scenario = self.scenario
        if self.provenance:
            return scenario
        later = {key: 0 for key in Dispersions.model_fields if key not in FIRST_DISPERSIONS}
        changes: dict[str, Any] = {"dispersions": scenario.dispersions.model_copy(update=later)}
        for key in ("satellite", "true_satellite"):
            if (craft := getattr(scenario, key)) and scenario.points and not craft.has_attitude_sensor:
                changes[key] = craft.model_copy(update={"star_tracker": StarTracker()})
        return scenario.model_copy(update=changes)

    def episode_file(self, number: int) -> str:
        """One episode as the text of a scenario file."""
        episode = draw_episode(self.as_flown, self.seed, number)[0]
        episode = episode.model_copy(update={"dispersions": Dispersions.model_validate("none")})
        return f"# Episode {number}, seed {self.seed}.\n{to_yaml(episode.plain())}"


@dataclass(frozen=True)
class VerificationJob(Job[Verification]):
    software: dict[str, FlightSoftware]  # by label

    def fly(self, batch: Batch) -> Piece:
        """Its arrays are named `sums.N` and `curve.N.SIGNAL`, for the controller numbered N."""
        study = self.study
        needs = study.scenario.requirements
        instants = Instants(study.scenario)
        episodes, drawn = zip(*(draw_episode(study.scenario, study.seed, n) for n in batch.numbers), strict=True)
        arrays: dict[str, NDArray[np.floating]] = {}
        tables = []
        for number, (label, software) in enumerate(self.software.items()):
            tallies = {need: RequirementTally(need, episodes, instants) for need in needs}
            signals = SignalTally(batch.size, instants, study.curve_starts)
            for trace in software.fly(episodes, instants):
                for tally in (*tallies.values(), signals):
                    tally.add(trace)  # type: ignore[attr-defined]
            arrays[f"sums.{number}"] = np.array([tally.exceedances() for tally in tallies.values()])
            for name, curves in signals.curves().items():
                kept = curves if batch.first < CURVE_EPISODES else curves.max(axis=0, keepdims=True)
                arrays[f"curve.{number}.{name}"] = kept.astype(np.float32)
            columns = {"controller": label, "episode": np.array(batch.numbers)}
            columns |= {value_column(need): tally.values() for need, tally in tallies.items()}
            columns |= {fallback_column(need): tally.fallback_shares() for need, tally in tallies.items()}
            columns |= {stopped_column(need): tally.stopped_shares() for need, tally in tallies.items()}
            tables.append(pl.DataFrame(columns | signals.figures()).hstack(pl.DataFrame(drawn)))
        return Piece(pl.concat(tables), arrays)

    def programs(self) -> dict[str, str]:
        study = self.study
        # Two episodes compile the code for a batch, which the flights then find in the cache.
        probe = [draw_episode(study.scenario, study.seed, number)[0] for number in range(min(study.episodes, 2))]
        return {label: software.program(probe, Instants(study.scenario)) for label, software in self.software.items()}
