"""`neurosat train` and `neurosat dataset`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
import typer
from rich.table import Table

from neurosat_ros.cli.common import (
    PeriodOption,
    SatelliteOption,
    SeedOption,
    SiOption,
    WheelsOption,
    console,
    read_period,
)
from neurosat_ros.errors import UserError, suggest
from neurosat_ros.files import check_free, check_ours, spare_name, write_output, write_whole
from neurosat_ros.spec.campaign import load_campaign
from neurosat_ros.spec.satellite import load_satellite
from neurosat_ros.spec.shown import SI, USUAL, Shown

if TYPE_CHECKING:
    from neurosat_ros.studies.monte_carlo.campaigns.comparison import Comparison

CampaignOption = Annotated[str, typer.Option(help="The dispersions to train on: a preset's name or a file.")]
CHOICES = {"inputs": ("rates", "wheel-speeds"), "optimiser": ("pso", "ga")}


def show_comparison(comparison: "Comparison", shown: Shown) -> None:
    table = Table("", "before", "after", "ratio", title=f"On {comparison.episodes} fresh episodes", box=None)
    units = {"rms": shown.rate, "settled": shown.rate, "chatter": ("of full torque", 1), "lost": ("episodes", 1)}
    for figure, (unit, size) in units.items():
        before, after = comparison.before[figure] * size, comparison.after[figure] * size
        table.add_row(f"{figure} ({unit})", f"{before:.3g}", f"{after:.3g}", f"{after / before:.2f}" if before else "")
    console.print(table)


def train(
    method: Annotated[str, typer.Argument(help="A controller's name; see `neurosat list`.")],
    out: Annotated[Path, typer.Option(help="The model file to create.")],
    satellite: Annotated[str, typer.Option(help="A preset's name or a file. Without it, for any satellite.")] = "",
    wheels: WheelsOption = "",
    period: PeriodOption = "0.1",
    campaign: CampaignOption = "",
    rounds: Annotated[int | None, typer.Option(min=1, help="Batches, generations or epochs, by the method.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, max=2**31, help="0 unless given; 40 for inverse.")] = None,
    start: Annotated[str, typer.Option(help="A model to go on from, in place of the method's usual start.")] = "",
    resume: Annotated[bool, typer.Option(help="Go on from the checkpoint of an interrupted run.")] = True,
    paper: Annotated[
        bool, typer.Option("--paper", help="Exactly as in the paper, even where that flies badly.")
    ] = False,
    inputs: Annotated[str, typer.Option(help="Of the inverse network: rates or wheel-speeds.")] = "",
    optimiser: Annotated[str, typer.Option(help="Of the rbf network: pso or ga.")] = "",
    si: SiOption = False,
) -> None:
    """Train a controller, and draw its learning curve beside the model."""
    from neurosat_ros.control.models.loading import load_model, shipped
    from neurosat_ros.learning.recipes import new_job, run_job
    from neurosat_ros.learning.training import recipe_for
    from neurosat_ros.studies.monte_carlo.campaigns.comparison import compare
    from neurosat_ros.telemetry.curve import draw_curve
    from neurosat_ros.telemetry.plots import save

    recipe, seconds = recipe_for(method), read_period(period)
    for option, word in (("inputs", inputs), ("optimiser", optimiser)):
        if word and word not in CHOICES[option]:
            raise UserError(f"unknown --{option} '{word}'; {suggest(word, CHOICES[option])}")
    if not satellite and (wheels or seconds != 0.1 or recipe.family_rounds is None):
        satellite = "6u"
        console.print("Training for the 6u preset, since no --satellite is given.")
    picture, checkpoint = (out.with_name(out.name + ending) for ending in (".png", ".checkpoint"))
    check_free(out)
    if checkpoint.exists() and b'"curve":' not in checkpoint.read_bytes():
        raise UserError(f"{checkpoint}: not a checkpoint, and is never overwritten; choose another name or remove it")
    craft = load_satellite(satellite, wheels) if satellite else None
    named = {"satellite": satellite, "wheels": wheels, "campaign": campaign, "start": start}
    job = new_job(method, craft, seconds, named, rounds, seed, paper=paper, inputs=inputs, optimiser=optimiser)
    out.parent.mkdir(parents=True, exist_ok=True)  # a path that cannot be written fails now, and not after the work
    if not resume:
        checkpoint.unlink(missing_ok=True)
    try:
        model, curve = run_job(job, console, checkpoint)
    except KeyboardInterrupt:
        if checkpoint.exists():
            console.print("Interrupted. The same command goes on from here.")
        raise
    write_whole(out, model.to_bytes())
    checkpoint.unlink(missing_ok=True)
    picture = spare_name(picture, "picture")
    save(draw_curve(curve, job.command, recipe.cost), picture)
    if craft and shipped(method).exists():
        fresh = load_campaign(campaign or "standard")
        show_comparison(compare(load_model(method), model, craft, seconds, fresh, job.seed), SI if si else USUAL)
    console.print(f"Model:          {out}\nLearning curve: {picture}")


def dataset(
    out: Annotated[Path, typer.Option(help="The .csv or .npz file to create.")],
    satellite: SatelliteOption = "6u",
    wheels: WheelsOption = "",
    period: PeriodOption = "0.1",
    teacher: Annotated[str, typer.Option(help="A controller's name or a model; random commands unless given.")] = "",
    samples: Annotated[int, typer.Option(min=1, max=5_000_000, help="Rows in all.")] = 3000,
    exploration: Annotated[float, typer.Option(min=0, max=1, help="Noise on the commands, of full torque.")] = 0.0,
    campaign: CampaignOption = "lessons",
    seed: SeedOption = 0,
) -> None:
    """Record training data from the simulator. The campaign's suites have equal shares."""
    from neurosat_ros.learning.datasets import Dataset, record, to_npz
    from neurosat_ros.learning.library import load_controller
    from neurosat_ros.studies.monte_carlo.campaigns.episodes import Episodes

    if out.suffix.lower() not in (".csv", ".npz"):
        raise UserError(f"{out}: give a name that ends in .csv or .npz")
    check_ours(out, "dataset")
    craft, seconds, plan = load_satellite(satellite, wheels), read_period(period), load_campaign(campaign)
    source, rng = Episodes(craft, seconds, plan.periods), np.random.default_rng(seed)
    controller = load_controller(teacher, craft, seconds) if teacher not in ("", "random") else None
    shares = np.array_split(np.arange(math.ceil(samples / plan.periods)), len(plan.suites))
    parts = [
        record(source, suite, len(share), plan.periods, rng, controller, exploration)
        for suite, share in zip(plan.suites.values(), shares, strict=True)
        if len(share)
    ]
    table = Dataset(*map(np.concatenate, zip(*parts, strict=True))).table(seconds).head(samples)
    write_output(out, to_npz(table) if out.suffix.lower() == ".npz" else table.write_csv().encode(), "dataset")
    console.print(f"Wrote {len(table):,} rows to {out}")
