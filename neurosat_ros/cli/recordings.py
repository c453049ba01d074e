"""`neurosat plot` and `neurosat export`."""

from pathlib import Path
from typing import Annotated

import typer

from neurosat_ros.cli.common import console

Recording = Annotated[Path, typer.Argument(help="A recording's folder.")]


def plot(
    recording: Recording,
    out: Annotated[
        Path | None, typer.Option(help="A .png, .svg or .pdf file; plot.png in the folder unless given.")
    ] = None,
) -> None:
    """Draw rates, errors, wheel speeds and torques, with faults and takeovers."""
    from neurosat_ros.telemetry.summary import plot_recording

    console.print(f"Wrote {plot_recording(recording, out)[1]}")


def export(recording: Recording, csv: Annotated[Path, typer.Option(help="The file to write.")]) -> None:
    """Write a recording as CSV."""
    from neurosat_ros.telemetry.flight import write_csv
    from neurosat_ros.telemetry.recording import read_flight

    typer.echo(f"Wrote {write_csv(csv, [read_flight(recording).table]):,} rows to {csv}", err=not csv.is_file())
