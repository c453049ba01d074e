"""Two models side by side, on episodes that neither was trained on."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from neurosat_ros.control.models.model_file import ModelFile
from neurosat_ros.spec.campaign import Campaign
from neurosat_ros.spec.satellite import Satellite
from neurosat_ros.studies.monte_carlo.campaigns.study import CampaignJob, CampaignStudy


@dataclass(frozen=True)
class Comparison:
    episodes: int
    before: dict[str, float]  # mean figures, and the number lost
    after: dict[str, float]
    clearly_better: bool  # the settled error is lower, by more than two standard errors of the paired difference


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
    study = CampaignStudy(
        satellites={"own": satellite}, campaign=campaign, period=period, episodes=count, seed=seed, controllers={}
    )
    job = CampaignJob(study, {"own": {"before": before, "after": after}})
    table = pl.concat(job.fly(batch).table for batch in study.batches())
    figures = [pl.col("rms", "settled", "chatter").mean(), pl.col("lost").sum()]
    sides = [table.filter(controller=label).select(figures).fill_null(float("nan")) for label in ("before", "after")]
    gains = table.filter(controller="before")["settled"] - table.filter(controller="after")["settled"]
    better = np.mean(known := gains.drop_nulls().to_numpy()) > 2 * np.std(known) / np.sqrt(len(known))
    return Comparison(len(gains), sides[0].row(0, named=True), sides[1].row(0, named=True), bool(better))
