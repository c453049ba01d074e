"""`neurosat bench` and `neurosat episode`."""

import os
import signal
import time
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Table

from neurosat_ros.cli.common import PeriodOption, SatelliteOption, SeedOption, console, read_period
from neurosat_ros.errors import UserError, suggest
from neurosat_ros.files import check_free, write_whole
from neurosat_ros.progress import progress_bar
from neurosat_ros.spec.base import validate
from neurosat_ros.spec.campaign import Campaign, load_campaign
from neurosat_ros.spec.options import Options
from neurosat_ros.spec.satellite import load_satellite

if TYPE_CHECKING:
    from neurosat_ros.studies.study import Study

Names = Annotated[list[str] | None, typer.Option(help="Repeat the option, or separate names by commas.")]
DEFAULT_CONTROLLERS = ["pid", "feedback-linearization", "self-tuning", "neural"]


def _labelled(given: list[str]) -> dict[str, str]:
    """Short labels for names and paths."""
    sources = list(
        dict.fromkeys(part.strip() for text in given for part in ([text] if Path(text).is_file() else text.split(",")))
    )
    stems = [Path(source).stem for source in sources]
    return {stem if stems.count(stem) == 1 else source: source for stem, source in zip(stems, sources, strict=True)}


def _campaign(source: str, suites: list[str], periods: int | None) -> Campaign:
    campaign = load_campaign(source)
    for name in suites:
        if name not in campaign.suites:
            raise UserError(f"the campaign has no suite '{name}'; {suggest(name, campaign.suites)}")
    chosen = {name: campaign.suites[name] for name in suites or campaign.suites}
    return validate(Campaign, {"periods": periods or campaign.periods, "suites": chosen}, "--duration, in periods")


def _publish(folder: Path, study: "Study", title: str) -> None:
    from neurosat_ros.studies import report
    from neurosat_ros.studies.bench import as_text, episode_text, gather

    tally = gather(folder, study)
    if not tally.cells:
        return
    summary = tally.summary()
    write_whole(folder / "summary.csv", as_text(summary).write_csv().encode())
    write_whole(folder / "report.html", report.page(title, study, tally, summary).encode())
    layout, suite, _ = key = max(
        (key for key in tally.cells if key[2] == [*study.controllers][-1]), key=lambda key: tally.cells[key].worst
    )
    write_whole(folder / "worst.yaml", episode_text(study, layout, suite, tally.cells[key].worst[2]).encode())
    narrow = console.width < 140
    for heading, part in report.groups(summary):
        rows = [report.titles(), *(report.cells(row) for row in part.iter_rows(named=True))]
        head, *body = zip(*rows, strict=True) if narrow and len(part) <= 4 else rows
        table = Table(*head, title=heading, title_justify="left", box=None)
        for row in body:
            table.add_row(*row)
        console.print(table, "")
    console.print(f"Report:  {folder / 'report.html'}\nFigures: {folder / 'summary.csv'}, {folder / 'episodes.csv'}")
    console.print(f"The worst episode of {key[2]}, as a scenario: {folder / 'worst.yaml'}")


def bench(
    satellite: SatelliteOption = "6u",
    controller: Names = None,
    wheels: Names = None,
    suite: Names = None,
    campaign: Annotated[str, typer.Option(help="Dispersions and faults: a preset's name or a file.")] = "standard",
    episodes: Annotated[int, typer.Option(min=1, max=10**8, help="Of each suite and layout.")] = 250,
    period: PeriodOption = "0.1",
    duration: Annotated[str, typer.Option(help="Of an episode, s; it overrides the campaign's length.")] = "",
    seed: SeedOption = 0,
    out: Annotated[Path | None, typer.Option(help="The folder for results; an unfinished study there goes on.")] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, max=1024, help="Processes; one for each core unless given.")
    ] = None,
    scheduler: Annotated[str | None, typer.Option(help="The address of a Dask scheduler to run on.")] = None,
) -> None:
    """Compare controllers on the same dispersed episodes."""
    from neurosat_ros.control.loading import model_for
    from neurosat_ros.control.model import Scales
    from neurosat_ros.learning.library import ensure_model
    from neurosat_ros.studies import bench
    from neurosat_ros.studies.study import Flyer, Study

    seconds, length = read_period(period), Options.read({"duration": duration}).duration
    layouts = _labelled(wheels) if wheels else {"own layout": ""}
    crafts = {label: load_satellite(satellite, source) for label, source in layouts.items()}
    sources = _labelled(controller or DEFAULT_CONTROLLERS)
    for source, craft in product(sources.values(), crafts.values()):
        ensure_model(source, craft, seconds)
    models = {
        layout: {label: model_for(source, craft, seconds) for label, source in sources.items()}
        for layout, craft in crafts.items()
    }
    periods = (
        round(length / seconds / max(Scales.of(craft, seconds).pace for craft in crafts.values())) if length else None
    )
    study = Study(
        satellites=crafts,
        campaign=_campaign(campaign, list(_labelled(suite or [])), periods),
        period=seconds,
        episodes=episodes,
        seed=seed,
        controllers={label: " ".join(each[label].digest for each in models.values()) for label in sources},
    )
    if not any(study.pieces()):
        raise UserError("nothing to fly: a wheel dies in every suite, and no layout has one to spare")
    folder = out or Path("runs") / time.strftime("bench-%Y%m%d-%H%M%S")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with bench.workers(jobs or cores, scheduler) as (executor, width), progress_bar(console) as progress:
            bench.open_folder(folder, study)
            task = progress.add_task("Flying", total=episodes * len(study.rows()))
            bench.fly_study(folder, Flyer(study, models), executor, width, lambda count: progress.advance(task, count))
    except KeyboardInterrupt:
        if (folder / bench.STUDY).exists() and bench.read_study(folder) == study:
            _publish(folder, study, f"Controllers on {Path(satellite).stem} (unfinished)")
            console.print(f"Interrupted. The same command with --out {folder} goes on from here.")
        raise
    _publish(folder, study, f"Controllers on {Path(satellite).stem}")


def episode(
    study: Annotated[Path, typer.Argument(help="The folder that `neurosat bench` wrote.")],
    suite: Annotated[str, typer.Argument()],
    number: Annotated[int, typer.Argument(min=0)],
    out: Annotated[Path, typer.Option(help="The scenario file to create.")],
    wheels: Annotated[str, typer.Option(help="The layout, if the study has several.")] = "",
) -> None:
    """Write one episode of a study as a scenario, to fly it again."""
    from neurosat_ros.studies.bench import episode_text, read_study

    stored = read_study(study)
    if not wheels and len(stored.satellites) > 1:
        raise UserError(f"the study has several layouts; give --wheels, one of {', '.join(stored.satellites)}")
    check_free(out)
    write_whole(out, episode_text(stored, wheels or next(iter(stored.satellites)), suite, number).encode())
    console.print(f"Wrote {out}")
