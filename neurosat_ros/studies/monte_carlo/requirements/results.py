"""Running totals of a verification, and its verdicts. Their size does not depend on the number of episodes."""

from collections import defaultdict
from itertools import product
from typing import Any

import numpy as np
import polars as pl
import safetensors.numpy

from neurosat_ros.arrays import Floats
from neurosat_ros.spec.requirements import Requirement
from neurosat_ros.studies.monte_carlo.requirements.quantiles import episodes_needed, quantile
from neurosat_ros.studies.monte_carlo.requirements.study import CURVE_EPISODES, Verification, column

KEPT_EPISODES = 10_000  # whose rows are kept, to find what drives the results
CHANCE = 3.5  # standard deviations; a correlation within so many may be chance, as dozens are tried
MOST_DRIVERS = 5
_VERDICT = dict.fromkeys(("name", "controller"), pl.String) | dict.fromkeys(("value", "limit"), pl.Float64)
_DETAIL = {"met": pl.Boolean, "low": pl.Float64, "high": pl.Float64, "margin": pl.Float64, "unit": pl.String}
SCHEMA: dict[str, Any] = _VERDICT | _DETAIL | {"episodes": pl.Int64, "too_few": pl.Boolean}


class Results:
    def __init__(self, study: Verification) -> None:
        self.study, self.episodes = study, 0
        self.labels = list(study.controllers)
        self.worst: dict[str, tuple[float, int]] = dict.fromkeys(self.labels, (-1.0, 0))  # a score, and the episode
        self._sums: dict[str, Any] = defaultdict(float)
        self._curves: dict[str, list[Floats]] = defaultdict(list)
        self._tops: dict[str, Any] = defaultdict(float)
        self._tables: list[pl.DataFrame] = []

    def add(self, piece: bytes) -> pl.DataFrame:
        """Returns the piece's rows."""
        arrays = safetensors.numpy.load(piece)
        table = pl.read_parquet(arrays.pop("table").tobytes())
        for key, array in arrays.items():
            if key.startswith("sums"):
                self._sums[key] = self._sums[key] + array
                continue
            self._tops[key] = np.maximum(self._tops[key], array.max(axis=0))
            self._curves[key] += [array] * (table["episode"][0] < CURVE_EPISODES)
        shares = [pl.col(column(need)) / need.limit for need in self.study.scenario.requirements]
        scores = table.select("controller", pl.max_horizontal(shares or ["rms_rate_error"]).alias("score"), "episode")
        for label, score, episode in scores.iter_rows():
            self.worst[label] = max(self.worst[label], (score, episode), key=lambda each: each[0])
        self._tables += [table] * (self.episodes < KEPT_EPISODES)
        self.episodes += len(table) // len(self.labels)
        return table

    def rows(self, label: str) -> pl.DataFrame:
        """Of the first `KEPT_EPISODES`."""
        return pl.concat(self._tables).filter(pl.col("controller") == label)

    def envelopes(self, label: str, percents: list[float]) -> dict[str, Floats]:
        """By signal: those percentiles over time, and then the worst case."""
        prefix = f"curve.{self.labels.index(label)}."
        return {
            key.removeprefix(prefix): np.vstack(
                [np.percentile(np.vstack(curves), percents, axis=0, method="inverted_cdf"), self._tops[key]]
            )
            for key, curves in self._curves.items()
            if key.startswith(prefix)
        }

    def _value(self, label: str, place: int, need: Requirement) -> Floats:
        """With the ends of its interval."""
        sums, one_each = self._sums[f"sums.{self.labels.index(label)}"][place], need.over != "mixed"
        probability = 1.0 if need.over == "temporal" else need.probability
        found = need.limit * np.array(quantile(sums, self.episodes, probability, one_each))
        if one_each and self.episodes == len(own := self.rows(label)[column(need)].to_numpy()):
            # Each is then some episode's own number, and needs no rounding to a level.
            found = np.array([own[np.abs(own - x).argmin()] if 0 < x < np.inf else x for x in found])
            found[0] = np.quantile(own, probability, method="inverted_cdf")
        return np.array([found[0], min(found[:2]), max(found[::2])])

    def verdicts(self) -> pl.DataFrame:
        """A row for each requirement and controller, in SI units. `margin` is the share of the limit that is left."""
        rows = []
        for (place, need), label in product(enumerate(self.study.scenario.requirements), self.labels):
            (value, low, high), few = self._value(label, place, need), self.episodes < episodes_needed(need.probability)
            verdict = need.name, label, value, need.limit, bool(value <= need.limit)
            rows.append((*verdict, low, high, 1 - value / need.limit, need.unit, self.episodes, few))
        return pl.DataFrame(rows, schema=SCHEMA, orient="row")

    def drivers(self, label: str, need: Requirement) -> list[tuple[str, float]]:
        """The dispersions that go with the requirement's value beyond chance, with Spearman's rank correlation."""
        rows = self.rows(label)
        names = rows.columns[rows.columns.index("fallback_time") + 1 :]
        found = rows.select(pl.corr(name, column(need), method="spearman") for name in names).row(0, named=True)
        clear = [(name, rho) for name, rho in found.items() if rho and abs(rho) > CHANCE / len(rows) ** 0.5]
        return sorted(clear, key=lambda each: -abs(each[1]))[:MOST_DRIVERS]
