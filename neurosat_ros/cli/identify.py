"""`neurosat identify`."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from neurosat_ros.cli.common import SiOption, WheelsOption, console
from neurosat_ros.cli.recordings import Columns, Encoding, End, RowPeriod, Sources, Start, Topics, Units, show_notes
from neurosat_ros.errors import UserError
from neurosat_ros.spec.shown import SI, USUAL
from neurosat_ros.units import to_si

NOT_ENOUGH = 1  # the exit status when nothing is determined, or the model does not fit


def _positive(option: str, text: str, unit: str) -> float | None:
    try:
        value = to_si(text, unit) if text else None
    except ValueError as error:
        raise UserError(f"{option}: {error}") from None
    if value is not None and value <= 0:
        raise UserError(f"{option}: must be positive")
    return value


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
    start: Start = "",
    end: End = "",
    period: RowPeriod = "",
    balance_mass: Annotated[str, typer.Option(help="On a bearing: the mass that you can move.")] = "100 g",
    si: SiOption = False,
) -> None:
    """Fit a satellite's inertia, wheels and sensors to its telemetry."""
    from neurosat_ros.files import check_ours, spare_name, write_output
    from neurosat_ros.spec.presets import locate
    from neurosat_ros.spec.satellite import load_satellite
    from neurosat_ros.studies import identification
    from neurosat_ros.studies.identification.report import BALANCE_MASS, describe, draw_test, satellite_file
    from neurosat_ros.tables.columns import Hints
    from neurosat_ros.telemetry.plots import check_picture, save
    from neurosat_ros.telemetry.sources import find_sources, read_telemetry

    nominal = load_satellite(satellite, wheels or None)
    hints = Hints.read(column, unit, topic, encoding, start, end, period)
    shown, mass = SI if si else USUAL, _positive("--balance-mass", balance_mass, "kg") or BALANCE_MASS
    check_ours(out, "satellite")
    if out.resolve() == locate("satellite", satellite).resolve():
        raise UserError(f"{out}: is the nominal satellite, and is never overwritten; choose another name for --out")
    ahead, asked = _positive("--horizon", horizon, "s"), picture is not None
    picture = picture or spare_name(out.with_name(f"{out.stem}.fit.png"), "picture")
    if picture.resolve() == out.resolve():
        raise UserError(f"{out}: is given for both --out and --picture")
    check_picture(picture)
    if ahead and not test:
        raise UserError("--horizon needs --test, the data to predict")
    kept_back = {path.resolve() for path in find_sources(test or [])}
    if not (sources := [path for path in find_sources(files) if path.resolve() not in kept_back]):
        raise UserError("--test names all of the data, and leaves nothing to fit")
    records = read_telemetry(sources, hints, nominal)
    others = read_telemetry(test, replace(hints, start=0, end=math.inf), nominal) if test else []
    show_notes(records + others)
    found = identification.identify(records, nominal, others, ahead)
    console.print("\n".join(describe(found, mass, shown)))
    if found.held_out and (asked or not found.misfit):
        save(draw_test(found.held_out, shown), picture)
        console.print(f"Wrote {picture}")
    if not found.useful:
        console.print(f"Did not write {out}.")
        raise typer.Exit(NOT_ENOUGH)
    write_output(out, satellite_file(found).encode(), "satellite")
    console.print(f"Wrote {out}")
