"""A campaign for some satellites and controllers, and how a batch of it is flown."""

import math
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from neurosat_ros.control.model import Scales
from neurosat_ros.control.models.c_library import FlightCode
from neurosat_ros.control.models.loading import make_controller
from neurosat_ros.control.models.model_file import ModelFile
from neurosat_ros.errors import UserError, suggest
from neurosat_ros.spec.campaign import Campaign
from neurosat_ros.spec.satellite import Satellite
from neurosat_ros.spec.scenario import MAX_DURATION, Period, Scenario
from neurosat_ros.spec.yaml_file import to_yaml
from neurosat_ros.studies.monte_carlo.campaigns.episodes import Episodes
from neurosat_ros.studies.monte_carlo.campaigns.metrics import bare_rollout, measure
from neurosat_ros.studies.monte_carlo.piece import Piece
from neurosat_ros.studies.monte_carlo.study import Batch, Job, Study, program_digest

EPISODES_AT_ONCE = 250
SAMPLES_AT_ONCE = 300_000  # of all those episodes together


class CampaignStudy(Study):
    """It has `episodes` of each suite and layout. Each follows from the seed, its suite's name and its number alone."""

    satellites: dict[str, Satellite]  # by layout
    campaign: Campaign
    period: Period

    def check(self) -> None:
        if not self.rows():
            raise UserError("nothing to fly: a wheel dies in every suite, and no layout has one to spare")

    def source(self, layout: str) -> Episodes:
        craft = self.satellites[layout]
        source = Episodes(craft, self.period, self.campaign.periods, Scales.of(craft, self.period).time_scale)
        if source.unit * source.periods > MAX_DURATION:
            raise UserError(f"an episode would last longer than the limit of {MAX_DURATION:g} s")
        return source

    def scenarios(self, batch: Batch) -> list[Scenario]:
        source = self.source(batch.layout)
        suite = self.campaign.suites[batch.suite]
        key = zlib.crc32(batch.suite.encode())
        return [source.draw(suite, np.random.default_rng([self.seed, key, number])) for number in batch.numbers]

    def rows(self) -> list[tuple[str, str]]:
        """Layout and suite. A suite in which a wheel always dies is left out where none is spare."""
        return [
            (layout, name)
            for layout, craft in self.satellites.items()
            for name, suite in self.campaign.suites.items()
            if craft.spare_wheels or suite.dead_wheel < 1
        ]

    def batches(self) -> Iterator[Batch]:
        """Every row gets its first episodes before any gets more, so an interrupted study is a smaller one."""
        samples = max(self.source(layout).unit for layout in self.satellites) / self.period * self.campaign.periods
        size = max(1, min(EPISODES_AT_ONCE, math.floor(SAMPLES_AT_ONCE / samples)))
        rows = self.rows()
        for first in range(0, self.episodes, size):
            for layout, suite in rows:
                yield Batch(first, min(size, self.episodes - first), layout, suite)

    def episode_file(self, layout: str, suite: str, number: int) -> str:
        """One episode as the text of a scenario file."""
        for kind, name, names in (("layout", layout, self.satellites), ("suite", suite, self.campaign.suites)):
            if name not in names:
                raise UserError(f"the study has no {kind} '{name}'; {suggest(name, names)}")
        (scenario,) = self.scenarios(Batch(number, 1, layout, suite))
        comment = f"# Episode {number} of suite {suite!r}, layout {layout!r}, seed {self.seed}."
        return f"{comment}\n{to_yaml(scenario.plain())}"


@dataclass(frozen=True)
class CampaignJob(Job[CampaignStudy]):
    models: dict[str, dict[str, ModelFile]]  # by layout and label

    def fly(self, batch: Batch) -> Piece:
        study = self.study
        scenarios = study.scenarios(batch)
        tables = []
        for label, model in self.models[batch.layout].items():
            controller = make_controller(model, study.satellites[batch.layout], study.period)
            names = {"layout": batch.layout, "suite": batch.suite, "controller": label}
            figures = measure(controller, scenarios, study.source(batch.layout).scales)
            tables.append(pl.DataFrame(names | {"episode": np.array(batch.numbers)} | figures))
        return Piece(pl.concat(tables).fill_nan(None).cast({"lost": pl.Int64}))

    def programs(self) -> dict[str, str]:
        study = self.study
        # Two episodes of each layout: they compile the code for a batch, which the flights then find in the cache.
        probes = {layout: study.scenarios(Batch(0, 2, layout, suite)) for layout, suite in dict(study.rows()).items()}
        digests = {}
        for label in study.controllers:
            rollouts = []
            for layout, scenarios in probes.items():
                model = self.models[layout][label]
                rollouts.append(bare_rollout(make_controller(model, study.satellites[layout], study.period), scenarios))
                rollouts[-1].fly(1)
            digests[label] = program_digest(rollouts, with_parameters=not isinstance(model, FlightCode))
        return digests
