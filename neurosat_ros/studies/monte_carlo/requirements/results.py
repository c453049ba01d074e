"""Running totals of a verification, and its verdicts. Their size does not depend on the number of episodes."""

import math
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from neurosat_ros.arrays import Floats
from neurosat_ros.spec.requirements import Requirement
from neurosat_ros.studies.monte_carlo.piece import Piece
from neurosat_ros.studies.monte_carlo.requirements.checks import Hidden, hidden_target
from neurosat_ros.studies.monte_carlo.requirements.errors import cones_of, in_units, over_limit
from neurosat_ros.studies.monte_carlo.requirements.instants import Instants
from neurosat_ros.studies.monte_carlo.requirements.quantiles import episodes_needed, quantile
from neurosat_ros.studies.monte_carlo.requirements.study import (
    CURVE_EPISODES,
    Verification,
    fallback_column,
    stopped_column,
    value_column,
)

MOST_FALLBACK = 0.01  # of the time that counts; with more, the figures are not the controller's own
NEARLY_ALL = 0.95  # no number of episodes shows "every episode"; this share is what it must show with confidence
KEPT_EPISODES = 10_000  # whose rows are kept, to find what drives the results
CHANCE = 3.5  # standard deviations; a correlation within so many may be chance, as dozens are tried
MOST_DRIVERS = 5


def least_episodes(need: Requirement) -> int:
    return episodes_needed(NEARLY_ALL if need.in_every_episode else need.probability)


class Verdict(NamedTuple):
    """On one requirement and controller, in SI units."""

    need: Requirement
    controller: str
    value: float  # the least limit that would have been met
    low: float  # with 95% confidence, the true value is not below this
    high: float  # nor, with the same confidence, above this
    margin: float  # the share of the limit that is left
    episodes: int
    fallback_share: float  # of the time that counts
    hidden: Hidden | None
    stopped_share: float = 0.0  # of the time that counts, for which a safety rule let no law command

    @property
    def flown_by_fallback(self) -> bool:
        return self.fallback_share > MOST_FALLBACK

    @property
    def stopped(self) -> bool:
        return self.stopped_share > MOST_FALLBACK

    @property
    def void(self) -> bool:
        """Whether it is missed whatever its value."""
        return self.flown_by_fallback or self.stopped or bool(self.hidden and self.hidden.fails)

    @property
    def met(self) -> bool:
        return self.value <= self.need.limit and not self.void

    @property
    def too_few(self) -> bool:
        return self.episodes < least_episodes(self.need)

    @property
    def unsure(self) -> bool:
        """Whether more episodes could reverse it."""
        if self.void:
            return False
        return self.high > self.need.limit if self.met else self.low < self.need.limit


def verdict_table(verdicts: list[Verdict]) -> pl.DataFrame:
    """The columns of summary.csv. The first five are those of requirements.csv."""
    schema: dict[str, Any] = {"name": pl.String, "controller": pl.String, "value": pl.Float64, "limit": pl.Float64}
    schema |= {"met": pl.Boolean, "low": pl.Float64, "high": pl.Float64, "margin": pl.Float64, "unit": pl.String}
    schema |= {"episodes": pl.Int64, "too_few": pl.Boolean, "unsure": pl.Boolean, "fallback_share": pl.Float64}
    schema |= {"stopped_share": pl.Float64}
    of_need = ("name", "limit", "unit")
    columns = {key: [getattr(each.need if key in of_need else each, key) for each in verdicts] for key in schema}
    return pl.DataFrame(columns, schema)


class Worst(NamedTuple):
    score: float  # the largest of its requirements' values over their limits; without any, its rms rate error
    episode: int


class Results:
    def __init__(self, study: Verification) -> None:
        self.study = study
        self.episodes = 0
        self.labels = list(study.controllers)
        self.worst = dict.fromkeys(self.labels, Worst(-1.0, 0))
        self._sums: dict[str, Any] = defaultdict(float)  # of the pieces' arrays, by their names
        self._curves: dict[str, list[Floats]] = defaultdict(list)
        self._worst_curves: dict[str, Any] = defaultdict(float)
        self._largest: dict[tuple[str, str], float] = defaultdict(lambda: -math.inf)  # by label and requirement
        self._fallback: dict[tuple[str, str], float] = defaultdict(float)  # sums of shares; likewise
        self._stopped: dict[tuple[str, str], float] = defaultdict(float)  # likewise
        self._tables: list[pl.DataFrame] = []

    def add(self, piece: Piece) -> pl.DataFrame:
        """Returns the piece's rows."""
        table = piece.table
        for key, array in piece.arrays.items():
            if key.startswith("sums"):
                self._sums[key] = self._sums[key] + array
                continue
            self._worst_curves[key] = np.maximum(self._worst_curves[key], array.max(axis=0))
            if table["episode"][0] < CURVE_EPISODES:
                self._curves[key].append(array.astype(float))
        for label in self.labels:
            self._add_rows(label, table.filter(controller=label))
        if self.episodes < KEPT_EPISODES:
            self._tables.append(table)
        self.episodes += len(table) // len(self.labels)
        return table

    def _add_rows(self, label: str, rows: pl.DataFrame) -> None:
        scenario = self.study.scenario
        sizes = []
        for need in scenario.requirements:
            values = rows[value_column(need)].to_numpy()
            sizes.append(over_limit(need, values))
            self._largest[label, need.name] = max(self._largest[label, need.name], values.max())
            # Before 0.3.0 only the time out of command in the whole episode was kept.
            of_whole = rows["fallback_time"] / (self.study.samples * scenario.period)
            self._fallback[label, need.name] += (
                rows.get_column(fallback_column(need), default=of_whole).to_numpy().sum()
            )
            if stopped_column(need) in rows:
                self._stopped[label, need.name] += rows[stopped_column(need)].to_numpy().sum()
        scores = np.max(sizes, axis=0) if sizes else rows["rms_rate_error"].to_numpy()
        if scores.max() > self.worst[label].score:
            self.worst[label] = Worst(float(scores.max()), rows["episode"][int(scores.argmax())])

    def rows(self, label: str) -> pl.DataFrame:
        """Of the first `KEPT_EPISODES`."""
        return pl.concat(self._tables).filter(controller=label)

    def envelopes(self, label: str, percents: list[float]) -> dict[str, Floats]:
        """By signal: those percentiles over time, and then the worst case."""
        prefix = f"curve.{self.labels.index(label)}."
        return {
            key.removeprefix(prefix): np.vstack(
                [np.percentile(np.vstack(curves), percents, axis=0, method="inverted_cdf"), self._worst_curves[key]]
            )
            for key, curves in self._curves.items()
            if key.startswith(prefix)
        }

    def _value_and_bounds(self, label: str, need: Requirement) -> tuple[float, float, float]:
        if need.in_every_episode:
            largest = float(self._largest[label, need.name])
            return largest, largest, largest if self.episodes >= least_episodes(need) else math.inf
        sums = self._sums[f"sums.{self.labels.index(label)}"][self.study.scenario.requirements.index(need)]
        value, low, high = in_units(need, np.array(quantile(sums, self.episodes, need.probability))).tolist()
        own = self.rows(label)[value_column(need)].to_numpy()
        if need.over == "ensemble" and len(own) == self.episodes:  # it is one episode's own, and needs no rounding
            value = float(np.quantile(own, need.probability, method="inverted_cdf"))
        return value, min(low, value), max(high, value)

    def _margin(self, need: Requirement, value: float) -> float:
        if need.error == "keep_out":  # over the cone's angle, or over a right angle where that is none
            return -value / (min(cone.angle for cone in cones_of(need, self.study.scenario)) or math.pi / 2)
        return 1 - value / need.limit

    def verdicts(self) -> list[Verdict]:
        """For each requirement, those of each controller."""
        instants = Instants(self.study.scenario)
        verdicts = []
        for need in self.study.scenario.requirements:
            hidden = hidden_target(need, instants)
            for label in self.labels:
                value, low, high = self._value_and_bounds(label, need)
                fallback = float(self._fallback[label, need.name]) / self.episodes
                stopped = float(self._stopped[label, need.name]) / self.episodes
                margin = self._margin(need, value)
                verdicts.append(
                    Verdict(need, label, value, low, high, margin, self.episodes, fallback, hidden, stopped)
                )
        return verdicts

    def drivers(self, label: str, need: Requirement) -> list[tuple[str, float]]:
        """The dispersions that go with the requirement's value beyond chance, with Spearman's rank correlation."""
        rows = self.rows(label)
        names = rows.columns[rows.columns.index("fallback_time") + 1 :]
        found = rows.select(pl.corr(name, value_column(need), method="spearman") for name in names).row(0, named=True)
        clear = [(name, rho) for name, rho in found.items() if rho and abs(rho) > CHANCE / len(rows) ** 0.5]
        return sorted(clear, key=lambda each: -abs(each[1]))[:MOST_DRIVERS]
