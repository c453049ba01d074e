"""A Monte Carlo study, and the pieces that it is flown in."""

import io
import math
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
import polars as pl

from neurosat_ros.control.model import Scales
from neurosat_ros.control.models.loading import make_controller
from neurosat_ros.control.models.model_file import ModelFile
from neurosat_ros.errors import UserError
from neurosat_ros.spec.base import Block, Count
from neurosat_ros.spec.campaign import Campaign
from neurosat_ros.spec.satellite import Satellite
from neurosat_ros.spec.scenario import MAX_DURATION, Period, Scenario
from neurosat_ros.studies.monte_carlo.campaigns.episodes import Episodes
from neurosat_ros.studies.monte_carlo.campaigns.metrics import measure

EPISODES_AT_ONCE = 250
SAMPLES_AT_ONCE = 300_000  # of all those episodes together


class Piece(NamedTuple):
    layout: str
    suite: str
    first: int
    size: int


class Study(Block):
    """All that decides the episodes. Each follows from the seed, its suite's name and its number alone."""

    SUFFIX: ClassVar[str] = ".parquet"  # of a piece

    satellites: dict[str, Satellite]  # by layout
    campaign: Campaign
    period: Period
    episodes: Count  # of each suite and layout
    seed: Count
    controllers: dict[str, str]  # label to a digest of its model

    def source(self, layout: str) -> Episodes:
        craft = self.satellites[layout]
        source = Episodes(craft, self.period, self.campaign.periods, Scales.of(craft, self.period).pace)
        if source.unit * source.periods > MAX_DURATION:
            raise UserError(f"an episode would last longer than the limit of {MAX_DURATION:g} s")
        return source

    def scenarios(self, piece: Piece) -> list[Scenario]:
        source, suite, key = (
            self.source(piece.layout),
            self.campaign.suites[piece.suite],
            zlib.crc32(piece.suite.encode()),
        )
        numbers = range(piece.first, piece.first + piece.size)
        return [source.draw(suite, np.random.default_rng([self.seed, key, number])) for number in numbers]

    def rows(self) -> list[tuple[str, str]]:
        """Layout and suite. A suite in which a wheel always dies is left out where none is spare."""
        return [
            (layout, name)
            for layout, craft in self.satellites.items()
            for name, suite in self.campaign.suites.items()
            if craft.spare_wheels or suite.dead_wheel < 1
        ]

    def pieces(self) -> Iterator[Piece]:
        """Every row gets its first episodes before any gets more, so an interrupted study is a smaller one."""
        samples = max(self.source(layout).unit for layout in self.satellites) / self.period * self.campaign.periods
        size, rows = max(1, min(EPISODES_AT_ONCE, math.floor(SAMPLES_AT_ONCE / samples))), self.rows()
        for first in range(0, self.episodes, size):
            for layout, suite in rows:
                yield Piece(layout, suite, first, min(size, self.episodes - first))


@dataclass(frozen=True)
class Flyer:
    """Flies pieces. It holds the models themselves, so a worker on another machine needs no file."""

    study: Study
    models: dict[str, dict[str, ModelFile]]  # by layout and label

    def __call__(self, piece: Piece) -> pl.DataFrame:
        study, scenarios, tables = self.study, self.study.scenarios(piece), []
        for label, model in self.models[piece.layout].items():
            controller = make_controller(model, study.satellites[piece.layout], study.period)
            names = {"layout": piece.layout, "suite": piece.suite, "controller": label}
            figures = measure(controller, scenarios, study.source(piece.layout).scales)
            tables.append(pl.DataFrame(names | {"episode": piece.first + np.arange(piece.size)} | figures))
        return pl.concat(tables).fill_nan(None).cast({"lost": pl.Int64})

    def packed(self, piece: Piece) -> bytes:
        self(piece).write_parquet(data := io.BytesIO())
        return data.getvalue()
