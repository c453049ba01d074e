"""`neurosat plot` and `neurosat export`."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from neurosat_ros.cli.common import SiOption, console
from neurosat_ros.files import spare_name
from neurosat_ros.spec.shown import SI, USUAL

if TYPE_CHECKING:
    from neurosat_ros.telemetry.measured import Telemetry

Recording = Annotated[Path, typer.Argument(help="A recording's folder.")]
Sources = Annotated[list[Path], typer.Argument(metavar="FILE...", help="Recordings, other bags, CSV files or folders.")]
Columns = Annotated[
    list[str] | None, typer.Option(metavar="OURS=YOURS", help="A signal's column or joint: wx=GyroA, wheel_0=RW1.")
]
Units = Annotated[
    list[str] | None, typer.Option(metavar="SIGNAL=UNIT", help="Where a file states none: rates=deg/s, time=ms.")
]
Topics = Annotated[list[str] | None, typer.Option(help="The Imu or JointState topic to read, if a bag has several.")]
Start = Annotated[str, typer.Option("--from", help="Leave out what came before, in s from the first sample.")]
End = Annotated[str, typer.Option("--to", help="Leave out what came after.")]
RowPeriod = Annotated[str, typer.Option(help="The time between the rows of a CSV file that has no times, s.")]
Encoding = Annotated[str, typer.Option(help="Of the CSV files.")]


def show_notes(records: Iterable["Telemetry"]) -> None:
    for record in records:
        if record.notes:
            console.print(f"{record.name}: {'; '.join(record.notes)}")


def plot(
    files: Sources,
    out: Annotated[
        Path | None,
        typer.Option(help="A .png, .svg or .pdf file; plot.png in a recording, or else named after the input."),
    ] = None,
    column: Columns = None,
    unit: Units = None,
    topic: Topics = None,
    encoding: Encoding = "utf-8",
    start: Start = "",
    end: End = "",
    period: RowPeriod = "",
    si: SiOption = False,
) -> None:
    """Draw rates, wheel speeds and commands; of a recording also errors, faults and takeovers."""
    from neurosat_ros.tables.columns import Hints
    from neurosat_ros.telemetry.bag_reader import is_ours
    from neurosat_ros.telemetry.measured_plot import draw_telemetry
    from neurosat_ros.telemetry.plots import save
    from neurosat_ros.telemetry.sources import find_sources, read_telemetry
    from neurosat_ros.telemetry.summary import plot_recording

    hints = Hints.read(column, unit, topic, encoding, start, end, period)
    sources = find_sources(files)
    shown = SI if si else USUAL
    if len(sources) == 1 and is_ours(sources[0]):
        console.print(f"Wrote {plot_recording(sources[0], out, shown, (hints.start, hints.end))[1]}")
        return
    records = read_telemetry(sources, hints)
    show_notes(records)
    if out is None:  # here, as the data's folder may be another's
        first = files[0].resolve()
        out = spare_name(Path(f"{first.name if first.is_dir() else first.stem}.plot.png"), "picture")
    save(draw_telemetry(records, shown), out)
    console.print(f"Wrote {out}")


def export(recording: Recording, csv: Annotated[Path, typer.Option(help="The file to write.")]) -> None:
    """Write a recording as CSV."""
    from neurosat_ros.telemetry.flight import write_csv
    from neurosat_ros.telemetry.recording import read_flight

    typer.echo(f"Wrote {write_csv(csv, [read_flight(recording).table]):,} rows to {csv}", err=not csv.is_file())
