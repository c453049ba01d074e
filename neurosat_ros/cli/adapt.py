"""`neurosat adapt`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from neurosat_ros.cli.common import SeedOption, SiOption, WheelsOption, console, read_period
from neurosat_ros.cli.recordings import Columns, Encoding, Sources, Topics, Units, show_notes
from neurosat_ros.cli.train import show_comparison
from neurosat_ros.errors import UserError
from neurosat_ros.files import check_free, write_whole
from neurosat_ros.progress import progress_bar
from neurosat_ros.spec.satellite import Satellite, load_satellite
from neurosat_ros.spec.shown import SI, USUAL

REJECTED = 1  # the exit status when the new model is no better


def _as_flown(files: list[Path], satellite: str, wheels: str, period: str) -> tuple[Satellite, float]:
    """A recording of ours knows the satellite file and the period that it flew with."""
    from neurosat_ros.telemetry.bag_writer import OPTIONS
    from neurosat_ros.telemetry.recording import read_configuration

    flown = next((read_configuration(path)[0] for path in files if (path / OPTIONS).is_file()), None)
    if not (satellite or flown):
        raise UserError("give --satellite: only this package's own recordings say which one flew")
    craft = load_satellite(flown.satellite if flown and not satellite else satellite, wheels)
    return craft, flown.period if flown and not period else read_period(period)


def adapt(
    files: Sources,
    out: Annotated[Path, typer.Option(help="The model file to create, if the new model is accepted.")],
    satellite: Annotated[str, typer.Option(help="The nominal satellite; the recording's unless given.")] = "",
    wheels: WheelsOption = "",
    controller: Annotated[str, typer.Option(help="The present controller: a name or a model file.")] = "neural",
    period: Annotated[str, typer.Option(help="Of the controller, s; the recording's, or 0.1, unless given.")] = "",
    rounds: Annotated[int | None, typer.Option(min=0, help="Of training. 0 only tells the weights the fit.")] = None,
    seed: SeedOption = 0,
    column: Columns = None,
    unit: Units = None,
    topic: Topics = None,
    encoding: Encoding = "utf-8",
    si: SiOption = False,
) -> None:
    """Fit the satellite to its telemetry, tune the controller for it, and keep the result only if it is better."""
    from neurosat_ros.control.models.loading import model_for
    from neurosat_ros.learning import adaptation
    from neurosat_ros.learning.library import ensure_model
    from neurosat_ros.learning.training import recipe_for
    from neurosat_ros.studies.identification.report import describe
    from neurosat_ros.tables.columns import Hints
    from neurosat_ros.telemetry.sources import read_telemetry

    check_free(out)
    nominal, seconds = _as_flown(files, satellite, wheels, period)
    records = read_telemetry(files, Hints.read(column, unit, topic, encoding, period=period), nominal)
    show_notes(records)
    ensure_model(controller, nominal, seconds)
    present = model_for(controller, nominal, seconds)
    rounds = recipe_for(present.method).rounds if rounds is None else rounds
    named = {
        "satellite": satellite,
        "wheels": wheels,
        "controller": controller,
        "period": seconds,
        "rounds": rounds,
        "seed": seed,
    }
    options = [f"--{key}={value}" for key, value in named.items() if value != ""]
    repeated = {"column": column, "unit": unit, "topic": topic, "encoding": [encoding] * (encoding != "utf-8")}
    options += [f"--{key}={value}" for key, values in repeated.items() for value in values or ()]
    command = shlex.join(["neurosat", "adapt", *map(str, files), *options])
    out.parent.mkdir(parents=True, exist_ok=True)
    with progress_bar(console) as progress:
        task = progress.add_task("Fitting, tuning and comparing", total=rounds + 1)
        result = adaptation.adapt(
            records, nominal, present, seconds, rounds, seed, command, lambda _: progress.advance(task)
        )
        progress.update(task, completed=rounds + 1)
    console.print("\n".join(describe(result.identification)))
    show_comparison(result.comparison, SI if si else USUAL)
    if result.objection:
        console.print(f"Rejected, as {result.objection}. Keep the present controller.")
        raise typer.Exit(REJECTED)
    write_whole(out, result.model.to_bytes())
    console.print(f"Accepted. Fly it with --controller {out}")
