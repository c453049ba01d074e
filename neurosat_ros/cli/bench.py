"""`neurosat bench` and `neurosat episode`."""

import os
import signal
import time
from collections import Counter
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.table import Table

from neurosat_ros.cli.common import SeedOption, SiOption, console, read_period
from neurosat_ros.errors import UserError, suggest
from neurosat_ros.files import write_output, write_result
from neurosat_ros.progress import progress_bar
from neurosat_ros.spec.base import validate
from neurosat_ros.spec.campaign import Campaign, load_campaign
from neurosat_ros.spec.options import Options
from neurosat_ros.spec.satellite import load_satellite
from neurosat_ros.spec.scenario import Scenario
from neurosat_ros.spec.shown import SI, USUAL, Shown

if TYPE_CHECKING:
    from neurosat_ros.studies.monte_carlo.campaigns.study import Flyer, Study

Names = Annotated[list[str] | None, typer.Option(help="Repeat the option, or separate names by commas.")]
DEFAULT_CONTROLLERS = ["pid", "feedback-linearization", "self-tuning", "neural"]
ON_SCENARIOS = ["pid", "neural"]
MISSED = 1  # the exit status when a requirement is missed


def _campaign(source: str, suites: list[str], periods: int | None) -> Campaign:
    campaign = load_campaign(source)
    for name in suites:
        if name not in campaign.suites:
            raise UserError(f"the campaign has no suite '{name}'; {suggest(name, campaign.suites)}")
    chosen = {name: campaign.suites[name] for name in suites or campaign.suites}
    return validate(Campaign, {"periods": periods or campaign.periods, "suites": chosen}, "--duration, in periods")


def _publish(folder: Path, study: "Study", title: str, shown: Shown) -> None:
    from neurosat_ros.studies.monte_carlo.campaigns import report
    from neurosat_ros.studies.monte_carlo.runner import as_text, episode_text, gather

    tally = gather(folder, study)
    if not tally.cells:
        return
    summary = tally.summary()
    figures = write_result(folder / "summary.csv", as_text(summary.drop(r"^.*_episodes$")).write_csv().encode())
    page = write_result(folder / "report.html", report.page(title, study, tally, summary, shown).encode())
    layout, suite, _ = key = max(
        (key for key in tally.cells if key[2] == [*study.controllers][-1]), key=lambda key: tally.cells[key].worst
    )
    worst = write_result(folder / "worst.yaml", episode_text(study, layout, suite, tally.cells[key].worst[2]).encode())
    narrow = console.width < 140
    for heading, part in report.groups(summary):
        rows = [report.titles(shown), *(report.cells(row, shown) for row in part.iter_rows(named=True))]
        head, *body = zip(*rows, strict=True) if narrow and len(part) <= 4 else rows
        table = Table(*head, title=heading, title_justify="left", box=None)
        for row in body:
            table.add_row(*row)
        console.print(table, "")
    if report.has_few(summary):
        console.print(f"* From fewer than {report.FEW} episodes.")
    console.print(f"Report:  {page}\nFigures: {figures}, {folder / 'episodes.csv'}")
    console.print(f"The worst episode of {key[2]}, as a scenario: {worst}")


def _campaign_flyer(sources: dict[str, str], given: dict[str, Any], episodes: int, seed: int) -> "Flyer":
    from neurosat_ros.control.model import Scales
    from neurosat_ros.control.models.loading import model_for
    from neurosat_ros.learning.library import ensure_model
    from neurosat_ros.studies.monte_carlo.campaigns.study import Flyer, Study
    from neurosat_ros.studies.monte_carlo.runner import labelled

    seconds, length = read_period(given["period"]), Options.read({"duration": given["duration"]}).duration
    layouts = labelled(given["wheels"]) if given["wheels"] else {"own layout": ""}
    crafts = {label: load_satellite(given["satellite"] or "6u", source) for label, source in layouts.items()}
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
        campaign=_campaign(given["campaign"] or "standard", [*labelled(given["suite"] or []).values()], periods),
        period=seconds,
        episodes=episodes,
        seed=seed,
        controllers={label: " ".join(each[label].digest for each in models.values()) for label in sources},
    )
    if not any(study.pieces()):
        raise UserError("nothing to fly: a wheel dies in every suite, and no layout has one to spare")
    return Flyer(study, models)


def _scenario(source: str, given: dict[str, Any]) -> Scenario:
    from neurosat_ros.studies.monte_carlo.runner import labelled

    layouts = list(labelled(given["wheels"] or []).values())
    if given["suite"] or given["campaign"] or len(layouts) > 1:
        raise UserError("--scenario takes no --suite or --campaign, and one layout: its own `dispersions` apply")
    timing = {key: given[key] for key in ("satellite", "period", "duration")}
    return Options.read(timing | {"scenario": source, "wheels": "".join(layouts)}).load_scenario()


def _fly(folder: Path, flyer: Any, jobs: int | None, scheduler: str | None) -> None:
    from neurosat_ros.studies.monte_carlo import runner as bench

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    sizes = Counter(piece.size for piece in flyer.study.pieces())
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    count = min(jobs or cores, sizes.total())
    with bench.workers(count, scheduler) as (executor, width), progress_bar(console) as progress:
        bench.open_folder(folder, flyer.study)
        task = progress.add_task("Flying", total=sum(size * many for size, many in sizes.items()))
        bench.fly_study(folder, flyer, executor, width, lambda count: progress.advance(task, count))


def bench(
    scenario: Annotated[str, typer.Option(help="Fly this scenario, dispersed, and judge its requirements.")] = "",
    satellite: Annotated[
        str, typer.Option(help="A preset's name or a file; the scenario's, or 6u, unless given.")
    ] = "",
    controller: Names = None,
    wheels: Names = None,
    suite: Names = None,
    campaign: Annotated[str, typer.Option(help="Dispersions and faults: a preset's name or a file. [standard]")] = "",
    episodes: Annotated[int, typer.Option(min=1, max=10**8, help="Of the scenario, or each suite and layout.")] = 250,
    period: Annotated[str, typer.Option(help="Of the controller, s; the scenario's, or 0.1, unless given.")] = "",
    duration: Annotated[str, typer.Option(help="Of an episode, s; it overrides the file's.")] = "",
    mode: Annotated[str, typer.Option(help="With --scenario, who commands: neural, hybrid or pid.")] = "neural",
    seed: SeedOption = 0,
    out: Annotated[Path | None, typer.Option(help="The folder for results; an unfinished study there goes on.")] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, max=1024, help="Processes; one for each core unless given.")
    ] = None,
    scheduler: Annotated[str | None, typer.Option(help="The address of a Dask scheduler to run on.")] = None,
    si: SiOption = False,
) -> None:
    """Compare controllers on the same dispersed episodes.

    With --scenario, the exit status is 1 if the last-named controller misses a requirement.
    """
    from neurosat_ros.control.models.registry import OURS
    from neurosat_ros.studies.monte_carlo.runner import STUDY, finished_pieces, labelled, of_earlier_release, read_study

    given = {"satellite": satellite, "wheels": wheels, "suite": suite, "campaign": campaign}
    given |= {"period": period, "duration": duration}
    sources, shown = labelled(controller or (ON_SCENARIOS if scenario else DEFAULT_CONTROLLERS)), SI if si else USUAL
    folder = out or Path("runs") / time.strftime("bench-%Y%m%d-%H%M%S")
    flyer: Any
    if scenario:
        from neurosat_ros.api import prepare_verification

        flyer = prepare_verification(plan := _scenario(scenario, given), sources, episodes, seed, mode.lower())
        title = f"Requirements of {plan.name or Path(scenario).stem}"
    elif mode != "neural":
        raise UserError("--mode needs --scenario: in a campaign every controller flies alone")
    else:
        flyer, title = _campaign_flyer(sources, given, episodes, seed), f"Controllers on {Path(satellite or '6u').stem}"

    def publish(whole: bool, as_flown: bool = True) -> bool:
        named = title + " (unfinished)" * (not whole)
        if scenario:
            from neurosat_ros.cli import verify

            return verify.publish(folder, flyer, sources, named, shown, whole and as_flown)
        _publish(folder, flyer.study, named, shown)
        return True

    if earlier := of_earlier_release(folder, flyer.study, {label for label in sources if sources[label] in OURS}):
        flyer, whole = (
            replace(flyer, study=earlier),
            len([*finished_pieces(folder, earlier)]) == len([*earlier.pieces()]),
        )
        console.print(f"{folder} was flown by an earlier release, with its weights and suites. Nothing is flown anew.")
        met = publish(whole, as_flown=False)
        if not whole:
            raise UserError(f"{folder}: cannot be finished with today's weights; choose another folder to fly it all")
        raise typer.Exit(0 if met else MISSED)
    try:
        _fly(folder, flyer, jobs, scheduler)
    except KeyboardInterrupt:
        if (folder / STUDY).exists() and read_study(folder).plain() == flyer.study.plain():
            publish(whole=False)
            console.print(f"Interrupted. The same command with --out {folder} goes on from here.")
        raise
    if not publish(whole=True):
        raise typer.Exit(MISSED)


def episode(
    study: Annotated[Path, typer.Argument(help="The folder that `neurosat bench` wrote.")],
    which: Annotated[list[str], typer.Argument(metavar="[SUITE] NUMBER", help="A scenario's study has no suites.")],
    out: Annotated[Path, typer.Option(help="The scenario file to create.")],
    wheels: Annotated[str, typer.Option(help="The layout, if the study has several.")] = "",
) -> None:
    """Write one episode of a study as a scenario, to fly it again."""
    from neurosat_ros.studies.monte_carlo.campaigns.study import Study
    from neurosat_ros.studies.monte_carlo.runner import episode_text, read_study, scenario_text

    stored = read_study(study)
    if len(which) != 1 + isinstance(stored, Study) or not which[-1].isdecimal():
        raise UserError(f"give {'the suite and ' * isinstance(stored, Study)}the episode's number, counted from 0")
    if not isinstance(stored, Study):
        text = scenario_text(stored, int(which[0]))
    elif not wheels and len(stored.satellites) > 1:
        raise UserError(f"the study has several layouts; give --wheels, one of {', '.join(stored.satellites)}")
    else:
        text = episode_text(stored, wheels or next(iter(stored.satellites)), which[0], int(which[1]))
    write_output(out, text.encode(), "scenario")
    console.print(f"Wrote {out}")
