"""Running totals of a study. Their size does not depend on the number of episodes."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from neurosat_ros.studies.monte_carlo.campaigns.metrics import FIGURES

ERROR_BINS = np.logspace(-9, 2, 441)  # rad/s
_Z = 1.959964  # 95% of a normal distribution


class _Worst(NamedTuple):
    lost: int
    settled: float
    episode: int


class _Cell:
    """One controller in one suite and layout."""

    def __init__(self) -> None:
        self.moments = np.zeros((3, len(FIGURES)))  # count, sum and sum of squares
        self.paired = np.zeros((3, 3))  # products of 1, its settled error, and the first controller's
        self.histogram = np.zeros(len(ERROR_BINS) - 1, int)
        self.episodes = 0
        self.lost = 0
        self.worst = _Worst(-1, -1.0, 0)

    def add(self, table: pl.DataFrame, reference: pl.Series) -> None:
        """`reference` is the first controller's settled error in the same episodes."""
        values = table[list(FIGURES)].to_numpy().astype(float)
        self.moments += [np.isfinite(values).sum(axis=0), np.nansum(values, axis=0), np.nansum(values**2, axis=0)]
        settled = table["settled"].to_numpy().astype(float)
        pairs = np.stack([np.ones(len(table)), settled, reference.to_numpy().astype(float)])
        pairs = pairs[:, np.isfinite(pairs).all(axis=0)]
        self.paired += pairs @ pairs.T
        known = np.clip(settled[np.isfinite(settled)], ERROR_BINS[0], ERROR_BINS[-1])
        self.histogram += np.histogram(known, ERROR_BINS)[0]
        self.episodes += len(table)
        self.lost += int(table["lost"].sum())
        self.worst = _Worst(*max(self.worst, *table[_Worst._fields].fill_null(0).iter_rows()))

    def row(self) -> dict[str, Any]:
        from scipy import stats  # slow to import, and workers never come here

        row: dict[str, Any] = {"episodes": self.episodes}
        with np.errstate(divide="ignore", invalid="ignore"):
            count, total, squares = self.moments
            margins = stats.t.ppf(0.975, count - 1) * np.sqrt(np.abs(squares - total**2 / count) / (count - 1) / count)
            for figure, mean, margin in zip(FIGURES, total / count, margins, strict=True):
                row |= {figure: mean, f"{figure}_margin": margin}
            ratio = self.paired[0, 1] / self.paired[0, 2]
            residual = np.array([1, -ratio]) @ self.paired[1:, 1:] @ np.array([1, -ratio])
            row |= {"settled_ratio": ratio, "settled_ratio_margin": _Z * abs(residual) ** 0.5 / self.paired[0, 2]}
        counts = zip([*FIGURES, "settled_ratio"], [*count, self.paired[0, 0]], strict=True)
        row |= {f"{figure}_episodes": int(number) for figure, number in counts}
        low, high = stats.binomtest(self.lost, self.episodes).proportion_ci()
        return row | {
            "lost": self.lost,
            "lost_share_low": low,
            "lost_share_high": high,
            "worst_episode": self.worst.episode,
        }


class Tally:
    def __init__(self) -> None:
        self.cells: dict[tuple[str, str, str], _Cell] = defaultdict(_Cell)

    def add(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Those of one piece, which it returns."""
        parts = rows.partition_by("controller", maintain_order=True)
        for part in parts:
            self.cells[part["layout", "suite", "controller"].row(0)].add(part, parts[0]["settled"])
        return rows

    def worst_episode(self, label: str) -> tuple[str, str, int]:
        """That controller's: its layout, suite and number."""
        own = {(layout, suite): cell.worst for (layout, suite, name), cell in self.cells.items() if name == label}
        place = max(own, key=lambda key: own[key])
        return *place, own[place].episode

    def summary(self) -> pl.DataFrame:
        """Means with the half-width of their 95% intervals; the lost share has an exact binomial interval."""
        names = ("layout", "suite", "controller")
        rows = [dict(zip(names, key, strict=True)) | cell.row() for key, cell in self.cells.items()]
        return pl.DataFrame(rows).fill_nan(None)
