"""Two models side by side, on episodes that neither was trained on."""

from dataclasses import dataclass

import polars as pl

from neurosat_ros.control.model_file import ModelFile
from neurosat_ros.spec.campaign import Campaign
from neurosat_ros.spec.satellite import Satellite
from neurosat_ros.studies.study import Flyer, Study


@dataclass(frozen=True)
class Comparison:
    episodes: int
    before: dict[str, float]  # mean figures, and the number lost
    after: dict[str, float]


def compare(
    before: ModelFile,
    after: ModelFile,
    satellite: Satellite,
    period: float,
    campaign: Campaign,
    seed: int,
    count: int = 100,
) -> Comparison:
    """`count` episodes of each suite. A study's random numbers are never those of training."""
    study = Study(
        satellites={"own": satellite}, campaign=campaign, period=period, episodes=count, seed=seed, controllers={}
    )
    table = pl.concat(map(Flyer(study, {"own": {"before": before, "after": after}}), study.pieces()))
    figures = [pl.col("rms", "settled", "chatter").mean(), pl.col("lost").sum()]
    sides = [table.filter(controller=label).select(figures).fill_null(float("nan")) for label in ("before", "after")]
    return Comparison(len(table) // 2, *(side.row(0, named=True) for side in sides))
