"""`neurosat bench` on a campaign: its files, and what it prints."""

import polars as pl
from rich.table import Table

from neurosat_ros.cli.common import console
from neurosat_ros.spec.shown import Shown
from neurosat_ros.studies.monte_carlo.campaigns import report
from neurosat_ros.studies.monte_carlo.campaigns.study import CampaignStudy
from neurosat_ros.studies.monte_carlo.campaigns.tally import Tally
from neurosat_ros.studies.monte_carlo.folder import StudyFolder
from neurosat_ros.studies.monte_carlo.html import FEW

WIDE = 140  # columns of a terminal that has room for a row for each controller
MOST_TRANSPOSED = 4  # controllers that a narrower one shows as columns


def _show(summary: pl.DataFrame, shown: Shown) -> None:
    for heading, part in report.groups(summary):
        rows = [report.titles(shown), *(report.cells(row, shown) for row in part.iter_rows(named=True))]
        transposed = console.width < WIDE and len(part) <= MOST_TRANSPOSED
        head, *body = zip(*rows, strict=True) if transposed else rows
        table = Table(*head, title=heading, title_justify="left", box=None)
        for row in body:
            table.add_row(*row)
        console.print(table, "")
    if report.has_few(summary):
        console.print(f"* From fewer than {FEW} episodes.")


def publish(folder: StudyFolder, study: CampaignStudy, title: str, shown: Shown, page_name: str) -> None:
    tally = Tally()
    episodes = folder.write_csv("episodes.csv", (tally.add(piece.table) for piece in folder.pieces(study)))
    summary = tally.summary()
    figures = folder.write_csv("summary.csv", [summary.drop(r"^.*_episodes$")])
    page = folder.write_text(page_name, report.page(title, study, tally, summary, shown))
    label = list(study.controllers)[-1]
    worst = folder.write_text("worst.yaml", study.episode_file(*tally.worst_episode(label)))
    _show(summary, shown)
    console.print(f"Report:  {page}\nFigures: {figures}, {episodes}")
    console.print(f"The worst episode of {label}, as a scenario: {worst}")
