"""`neurosat identify`."""

from pathlib import Path
from typing import Annotated

import typer

from neurosat_ros.cli.common import WheelsOption, console
from neurosat_ros.cli.recordings import Columns, Encoding, Sources, Topics, Units, show_notes
from neurosat_ros.errors import UserError

NOT_ENOUGH = 1  # the exit status when no part of the inertia is determined


def _seconds(text: str) -> float | None:
    from neurosat_ros.spec.units import to_si

    try:
        seconds = to_si(text, "s") if text else None
    except ValueError as error:
        raise UserError(f"--horizon: {error}") from None
    if seconds is not None and seconds <= 0:
        raise UserError("--horizon: must be positive")
    return seconds


def identify(
    files: Sources,
    satellite: Annotated[str, typer.Option(help="The nominal satellite: a preset's name or a file.")],
    out: Annotated[Path, typer.Option(help="The fitted satellite's file.")],
    wheels: WheelsOption = "",
    test: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Other data to try the fit on. May be repeated.")
    ] = None,
    horizon: Annotated[str, typer.Option(help="How far ahead to predict the test data, s.", show_default=False)] = "",
    picture: Annotated[Path | None, typer.Option(help="A .png, .svg or .pdf file; beside --out unless given.")] = None,
    column: Columns = None,
    unit: Units = None,
    topic: Topics = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Fit a satellite's inertia, wheels and sensors to its telemetry."""
    from neurosat_ros.files import check_ours, spare_name, write_output
    from neurosat_ros.spec.presets import locate
    from neurosat_ros.spec.satellite import load_satellite
    from neurosat_ros.spec.tables.columns import Hints
    from neurosat_ros.studies import identification
    from neurosat_ros.studies.identification.report import describe, draw_test, satellite_file
    from neurosat_ros.telemetry.plots import check_picture, save
    from neurosat_ros.telemetry.sources import find_sources, read_telemetry

    nominal, hints = load_satellite(satellite, wheels or None), Hints.read(column, unit, topic, encoding)
    check_ours(out, "satellite")
    if out.resolve() == locate("satellite", satellite).resolve():
        raise UserError(f"{out}: is the nominal satellite, and is never overwritten; choose another name for --out")
    ahead, picture = _seconds(horizon), picture or spare_name(out.with_name(f"{out.stem}.fit.png"), "picture")
    if picture.resolve() == out.resolve():
        raise UserError(f"{out}: is given for both --out and --picture")
    check_picture(picture)
    if ahead and not test:
        raise UserError("--horizon needs --test, the data to predict")
    kept_back = {path.resolve() for path in find_sources(test or [])}
    if not (sources := [path for path in find_sources(files) if path.resolve() not in kept_back]):
        raise UserError("--test names all of the data, and leaves nothing to fit")
    records, others = read_telemetry(sources, hints, nominal), read_telemetry(test, hints, nominal) if test else []
    show_notes(records + others)
    found = identification.identify(records, nominal, others, ahead)
    console.print("\n".join(describe(found)))
    if found.held_out:
        save(draw_test(found.held_out), picture)
        console.print(f"Wrote {picture}")
    if not found.useful:
        console.print(f"Did not write {out}.")
        raise typer.Exit(NOT_ENOUGH)
    write_output(out, satellite_file(found).encode(), "satellite")
    console.print(f"Wrote {out}")
