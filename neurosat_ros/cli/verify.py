"""`neurosat bench --scenario`: its files, and what it prints."""

import shlex

from rich.table import Table

from neurosat_ros.cli.common import console
from neurosat_ros.control.models.c_library import FlightCode
from neurosat_ros.spec.idealised import ideal_in_a_line
from neurosat_ros.spec.shown import Shown
from neurosat_ros.studies.monte_carlo.folder import StudyFolder
from neurosat_ros.studies.monte_carlo.requirements import words
from neurosat_ros.studies.monte_carlo.requirements.margins import measure_margins
from neurosat_ros.studies.monte_carlo.requirements.nominal import needs_sky
from neurosat_ros.studies.monte_carlo.requirements.page import Findings, page
from neurosat_ros.studies.monte_carlo.requirements.response import measure_response
from neurosat_ros.studies.monte_carlo.requirements.results import Results, verdict_table
from neurosat_ros.studies.monte_carlo.requirements.study import VerificationJob

_SHORT_COLUMNS = ["name", "controller", "value", "limit", "met"]  # of requirements.csv


def _show(titles: list[str], rows: list[list[str]]) -> None:
    """Never wrapped, so that a row can be searched for and pasted."""
    if not rows:
        return
    table = Table(*titles, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    width, console.width = console.width, 1000
    console.print(table, "")
    console.width = width


def _findings(job: VerificationJob, results: Results, measure_loop: bool) -> Findings:
    scenario = job.study.scenario
    # The loop is measured with no orbit, and flight code cannot be told to do without its sun sensors or cones.
    loops = {
        label: software
        for label, software in job.software.items()
        if measure_loop and not (isinstance(software.controller, FlightCode) and needs_sky(scenario.satellite))
    }
    with console.status("Measuring the margins and the frequency response"):
        margins = {label: measure_margins(scenario, software) for label, software in loops.items()}
        responses = {label: measure_response(scenario, software) for label, software in loops.items()}
    return Findings(job, results, results.verdicts(), margins, responses)


def publish(
    folder: StudyFolder, job: VerificationJob, source: str, title: str, shown: Shown, measure_loop: bool, page_name: str
) -> bool:
    """`source` is the last-named controller. Returns whether it misses no requirement."""
    study = job.study
    results = Results(study)
    episodes = folder.write_csv("episodes.csv", map(results.add, folder.pieces(study)))
    findings = _findings(job, results, measure_loop)
    summary = verdict_table(findings.verdicts)
    figures = folder.write_csv("requirements.csv", [summary.select(_SHORT_COLUMNS)])
    folder.write_csv("summary.csv", [summary])
    label = findings.label
    number = results.worst[label].episode
    worst = folder.write_text("worst.yaml", study.episode_file(number))
    flown = ["--controller", source, "--mode", job.software[label].mode]
    again = shlex.join(["neurosat", "simulate", str(worst), *flown, "--picture", "worst.png"])
    report = folder.write_text(page_name, page(title, findings, again, shown))

    _show(words.VERDICT_TITLES, [words.verdict_cells(verdict, shown) for verdict in findings.verdicts])
    _show(words.MARGIN_TITLES, findings.margin_rows())
    console.print(*findings.cautions, ideal_in_a_line(study.scenario), findings.conclusion, sep="\n")
    console.print(f"Report:  {report}\nFigures: {figures}, {episodes}")
    console.print(f"The worst episode of {label}, number {number}: {again}")
    return all(verdict.met for verdict in findings.own_verdicts)
