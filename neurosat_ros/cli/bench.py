"""`neurosat bench` and `neurosat episode`."""

import signal
import time
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from neurosat_ros.cli.common import SeedOption, SiOption, console, read_period
from neurosat_ros.errors import UserError, suggest
from neurosat_ros.files import write_output
from neurosat_ros.progress import progress_bar
from neurosat_ros.spec.base import validate
from neurosat_ros.spec.campaign import Campaign, load_campaign
from neurosat_ros.spec.options import Options
from neurosat_ros.spec.satellite import load_satellite
from neurosat_ros.spec.scenario import Scenario
from neurosat_ros.spec.shown import SI, USUAL

if TYPE_CHECKING:
    from neurosat_ros.studies.monte_carlo.campaigns.study import CampaignJob
    from neurosat_ros.studies.monte_carlo.folder import StudyFolder
    from neurosat_ros.studies.monte_carlo.study import Job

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


def _campaign_job(sources: dict[str, str], given: dict[str, Any], episodes: int, seed: int) -> "CampaignJob":
    from neurosat_ros.control.model import Scales
    from neurosat_ros.control.models.loading import model_for
    from neurosat_ros.learning.library import ensure_model
    from neurosat_ros.studies.monte_carlo.campaigns.study import CampaignJob, CampaignStudy
    from neurosat_ros.studies.monte_carlo.study import labelled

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
        round(length / seconds / max(Scales.of(craft, seconds).time_scale for craft in crafts.values()))
        if length
        else None
    )
    study = CampaignStudy(
        satellites=crafts,
        campaign=_campaign(given["campaign"] or "standard", [*labelled(given["suite"] or []).values()], periods),
        period=seconds,
        episodes=episodes,
        seed=seed,
        controllers={label: " ".join(each[label].digest for each in models.values()) for label in sources},
    )
    return CampaignJob(study, models)


def _scenario(source: str, given: dict[str, Any]) -> Scenario:
    from neurosat_ros.studies.monte_carlo.study import labelled

    layouts = list(labelled(given["wheels"] or []).values())
    if given["suite"] or given["campaign"] or len(layouts) > 1:
        raise UserError("--scenario takes no --suite or --campaign, and one layout: its own `dispersions` apply")
    timing = {key: given[key] for key in ("satellite", "period", "duration")}
    return Options.read(timing | {"scenario": source, "wheels": "".join(layouts)}).load_scenario()


def _fly(folder: "StudyFolder", job: "Job", processes: int | None, scheduler: str | None) -> None:
    from neurosat_ros.studies.monte_carlo.runner import start_workers

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with start_workers(job, processes, scheduler) as workers, progress_bar(console) as progress:
        task = progress.add_task("Flying", total=sum(batch.size for batch in job.study.batches()))
        folder.complete(job, workers, lambda episodes: progress.advance(task, episodes))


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

    With --scenario, the exit status is 1 if the last-named controller misses a requirement. It is 2 for input that is
    refused, and 3 if this package or the cluster fails.
    """
    from neurosat_ros.control.models.registry import BUILT_IN
    from neurosat_ros.studies.monte_carlo.folder import StudyFolder
    from neurosat_ros.studies.monte_carlo.study import labelled

    given = {"satellite": satellite, "wheels": wheels, "suite": suite, "campaign": campaign}
    given |= {"period": period, "duration": duration}
    sources = labelled(controller or (ON_SCENARIOS if scenario else DEFAULT_CONTROLLERS))
    shown = SI if si else USUAL
    folder = StudyFolder(out or Path("runs") / time.strftime("bench-%Y%m%d-%H%M%S"))
    job: Any
    if scenario:
        from neurosat_ros.api import verification_job

        plan = _scenario(scenario, given)
        job = verification_job(plan, sources, episodes, seed, mode.lower())
        title = f"Requirements of {plan.name or Path(scenario).stem}"
    elif mode != "neural":
        raise UserError("--mode needs --scenario: in a campaign every controller flies alone")
    else:
        job = _campaign_job(sources, given, episodes, seed)
        title = f"Controllers on {Path(satellite or '6u').stem}"

    def publish(job: Any, of_this_release: bool = True) -> bool:
        """Returns whether no requirement is missed."""
        from neurosat_ros.cli import compare

        finished = folder.finished(job.study)
        if not any(finished):
            return False
        named = title if all(finished) else f"{title} (unfinished)"
        # An earlier release's page has what cannot be measured again, such as its controllers' margins.
        page = "report.html" if of_this_release or not (folder.path / "report.html").exists() else "report-again.html"
        if not scenario:
            compare.publish(folder, job.study, named, shown, page)
            return True
        from neurosat_ros.cli import verify

        last = list(sources.values())[-1]
        return verify.publish(folder, job, last, named, shown, all(finished) and of_this_release, page)

    if earlier := folder.of_earlier_release(job.study, [label for label in sources if sources[label] in BUILT_IN]):
        console.print(
            f"{folder.path} was flown by an earlier release. Nothing is flown anew, so these figures are of the "
            "controllers as they were then."
        )
        met = publish(replace(job, study=earlier), of_this_release=False)
        if not all(folder.finished(earlier)):
            raise UserError(f"{folder.path}: cannot be finished by this release; choose another folder to fly it all")
        raise typer.Exit(0 if met else MISSED)
    job = job.begun()
    job = replace(job, study=folder.match(job.study))
    try:
        _fly(folder, job, jobs, scheduler)
    except KeyboardInterrupt:
        publish(job)
        console.print(f"Interrupted. The same command with --out {folder.path} goes on from here.")
        raise
    if not publish(job):
        raise typer.Exit(MISSED)


def episode(
    study: Annotated[Path, typer.Argument(help="The folder that `neurosat bench` wrote.")],
    which: Annotated[list[str], typer.Argument(metavar="[SUITE] NUMBER", help="A scenario's study has no suites.")],
    out: Annotated[Path, typer.Option(help="The scenario file to create.")],
    wheels: Annotated[str, typer.Option(help="The layout, if the study has several.")] = "",
) -> None:
    """Write one episode of a study as a scenario, to fly it again."""
    from neurosat_ros.studies.monte_carlo.campaigns.study import CampaignStudy
    from neurosat_ros.studies.monte_carlo.folder import StudyFolder

    stored = StudyFolder(study).read()
    has_suites = isinstance(stored, CampaignStudy)
    if len(which) != 1 + has_suites or not which[-1].isdecimal():
        raise UserError(f"give {'the suite and ' * has_suites}the episode's number, counted from 0")
    if not isinstance(stored, CampaignStudy):
        text = stored.episode_file(int(which[0]))
    elif not wheels and len(stored.satellites) > 1:
        raise UserError(f"the study has several layouts; give --wheels, one of {', '.join(stored.satellites)}")
    else:
        text = stored.episode_file(wheels or next(iter(stored.satellites)), which[0], int(which[1]))
    write_output(out, text.encode(), "scenario")
    console.print(f"Wrote {out}")
