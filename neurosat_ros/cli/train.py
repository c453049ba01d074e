"""`neurosat train`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Table

from neurosat_ros.cli.common import PeriodOption, SeedOption, WheelsOption, console, progress_bar, read_period
from neurosat_ros.errors import UserError, suggest
from neurosat_ros.files import check_free, write_whole
from neurosat_ros.spec.campaign import load_campaign
from neurosat_ros.spec.satellite import load_satellite

if TYPE_CHECKING:
    from neurosat_ros.studies.comparison import Comparison


def show_comparison(comparison: "Comparison") -> None:
    table = Table("", "before", "after", "ratio", title=f"On {comparison.episodes} fresh episodes", box=None)
    for figure, unit in (("rms", "rad/s"), ("settled", "rad/s"), ("chatter", "of full torque"), ("lost", "episodes")):
        before, after = comparison.before[figure], comparison.after[figure]
        table.add_row(f"{figure} ({unit})", f"{before:.3g}", f"{after:.3g}", f"{after / before:.2f}" if before else "")
    console.print(table)


def train(
    method: Annotated[str, typer.Argument(help="A controller's name; see `neurosat list`.")],
    out: Annotated[Path, typer.Option(help="The model file to create.")],
    satellite: Annotated[str, typer.Option(help="A preset's name or a file. Without it, for any satellite.")] = "",
    wheels: WheelsOption = "",
    period: PeriodOption = "0.1",
    campaign: Annotated[str, typer.Option(help="The dispersions to train on: a preset's name or a file.")] = "",
    rounds: Annotated[int | None, typer.Option(min=1, help="More take longer, and give a better model.")] = None,
    seed: SeedOption = 0,
    resume: Annotated[bool, typer.Option(help="Go on from the checkpoint of an interrupted run.")] = True,
) -> None:
    """Train a controller, and draw its learning curve beside the model."""
    from neurosat_ros.control.model import require_three_axes
    from neurosat_ros.control.registry import load_model, shipped
    from neurosat_ros.learning import training
    from neurosat_ros.learning.curriculum import Curriculum
    from neurosat_ros.learning.recipes import RECIPES
    from neurosat_ros.studies.comparison import compare
    from neurosat_ros.telemetry.curve import draw_curve
    from neurosat_ros.telemetry.plots import save

    if method not in RECIPES:
        raise UserError(f"unknown method '{method}'; {suggest(method, RECIPES)}")
    recipe, seconds = RECIPES[method], read_period(period)
    if not satellite and (wheels or seconds != 0.1 or recipe.family_rounds is None):
        satellite = "6u"
    picture, checkpoint = (out.with_name(out.name + ending) for ending in (".png", ".checkpoint"))
    check_free(out)
    check_free(picture, ours=b"\x89PNG")
    craft = load_satellite(satellite, wheels) if satellite else None
    if craft:
        require_three_axes(craft)
    curriculum = Curriculum(load_campaign(campaign or recipe.campaign), craft, seconds)
    rounds = rounds or (recipe.rounds if craft else recipe.family_rounds or 0)
    named = {"satellite": satellite, "wheels": wheels, "period": seconds if craft else "", "campaign": campaign}
    words = [f"--{key}={value}" for key, value in (named | {"rounds": rounds, "seed": seed}).items() if value != ""]
    job = training.Job(method, curriculum, rounds, seed, shlex.join(["neurosat", "train", method, *words]))
    if not resume:
        checkpoint.unlink(missing_ok=True)

    with progress_bar() as progress:
        task = progress.add_task(f"Training {method}", total=rounds)

        def report(curve: list[float]) -> None:
            progress.update(task, completed=len(curve), description=f"Training {method}, {recipe.cost} {curve[-1]:.3g}")

        try:
            model, curve = training.train(job, recipe, checkpoint, report)
        except KeyboardInterrupt:
            if checkpoint.exists():
                console.print("Interrupted. The same command goes on from here.")
            raise
    write_whole(out, model.to_bytes())
    checkpoint.unlink(missing_ok=True)
    save(draw_curve(curve, job.command, recipe.cost), picture)
    if craft and shipped(method).exists():
        show_comparison(compare(load_model(method), model, craft, seconds, load_campaign(campaign or "standard"), seed))
    console.print(f"Model:          {out}\nLearning curve: {picture}")
