"""`neurosat bench --scenario`: its files, and what it prints."""

import shlex
from pathlib import Path

import polars as pl
from rich.table import Table

from neurosat_ros.cli.common import console
from neurosat_ros.files import write_result
from neurosat_ros.spec.shown import Shown
from neurosat_ros.studies.monte_carlo.requirements import words
from neurosat_ros.studies.monte_carlo.requirements.margins import measure_margins
from neurosat_ros.studies.monte_carlo.requirements.page import page
from neurosat_ros.studies.monte_carlo.requirements.results import Results
from neurosat_ros.studies.monte_carlo.requirements.study import Flyer
from neurosat_ros.studies.monte_carlo.runner import as_text, finished_pieces, scenario_text


def _show(titles: list[str], rows: list[list[str]]) -> None:
    """Never wrapped, so that a row can be searched for and pasted."""
    table = Table(*titles, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    width, console.width = console.width, 1000
    console.print(table, "")
    console.width = width


def publish(folder: Path, flyer: Flyer, sources: dict[str, str], title: str, shown: Shown, with_margins: bool) -> bool:
    """Returns whether the last controller meets all requirements."""
    study, results = flyer.study, Results(flyer.study)
    if not any(finished_pieces(folder, study)):
        return False
    pieces = enumerate(results.add(path.read_bytes()) for path in finished_pieces(folder, study))
    rows = (as_text(piece).write_csv(include_header=not n).encode() for n, piece in pieces)
    episodes = write_result(folder / "episodes.csv", rows)
    verdicts, last, needs = results.verdicts(), results.labels[-1], study.scenario.requirements
    figures = write_result(folder / "requirements.csv", as_text(verdicts[:, :5]).write_csv().encode())
    write_result(folder / "summary.csv", as_text(verdicts).write_csv().encode())
    number = results.worst[last][1]
    worst = write_result(folder / "worst.yaml", scenario_text(study, number).encode())
    margins = {label: measure_margins(study.scenario, crew) for label, crew in flyer.crews.items() if with_margins}
    flown = ["--controller", sources[last], "--mode", flyer.crews[last].mode]
    again = [shlex.join(["neurosat", "simulate", str(worst), *flown, "--picture", "worst.png"])]
    report = write_result(folder / "report.html", page(title, results, margins, again, shown).encode())
    if needs:
        _show(words.VERDICT_TITLES, words.verdict_rows(verdicts, needs, shown))
    if margins:
        _show(
            ["controller", "gain margin", "delay margin"], [[key, *words.margin_cells(x)] for key, x in margins.items()]
        )
    console.print(*words.cautions(needs, results.episodes), words.conclusion(verdicts, last), sep="\n")
    console.print(f"Report:  {report}\nFigures: {figures}, {episodes}")
    console.print(f"The worst episode of {last}, number {number}: {again[0]}")
    return bool(verdicts.filter(pl.col("controller") == last)["met"].all())
