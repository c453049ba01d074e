"""`neurosat codegen` and `neurosat upload`."""

from pathlib import Path
from typing import Annotated

import typer

from neurosat_ros.cli.common import PeriodOption, WheelsOption, console, read_period
from neurosat_ros.errors import UserError
from neurosat_ros.files import check_ours, write_output
from neurosat_ros.spec.options import Options
from neurosat_ros.spec.satellite import load_satellite


def codegen(
    satellite: Annotated[str, typer.Option(help="A preset's name or a file.")],
    out: Annotated[Path, typer.Option(help="The folder to write the files in.")],
    period: PeriodOption = "0.1",
    controller: Annotated[str, typer.Option(help="A name, a model file, or my_law.py:MyLaw.")] = "neural",
    mode: Annotated[str, typer.Option(help="Who commands: neural, hybrid or pid.")] = "neural",
    wheels: WheelsOption = "",
) -> None:
    """Write the whole control cycle as C for a flight computer, with a self-test."""
    from neurosat_ros.flight_code.files import flight_code
    from neurosat_ros.learning.library import ensure_model

    craft, seconds = load_satellite(satellite, wheels), read_period(period)
    if out.exists() and not out.is_dir():
        raise UserError(f"{out}: is a file; give a folder")
    ensure_model(controller, craft, seconds)
    files = flight_code(craft, Path(satellite).stem, seconds, controller, Options.read({"mode": mode}).mode)
    for name in files:
        check_ours(out / name, "flight code")
    for name, text in files.items():
        write_output(out / name, text.encode(), "flight code")
    console.print(f"Wrote {', '.join(files)} in {out}. Read neurosat.md first.")


def upload(
    controller: Annotated[str, typer.Argument(help="The new model's file, or a controller's name.")],
    code: Annotated[Path, typer.Option(help="The folder of the flight code that is on board.")],
    satellite: Annotated[str, typer.Option(help="The preset or file that the code was made for.")],
    out: Annotated[Path, typer.Option(help="The file to write.")],
    wheels: WheelsOption = "",
) -> None:
    """Write a model's weights as data, for flight code that is already on board."""
    from neurosat_ros.control.models.c_library import flight_code
    from neurosat_ros.flight_code.upload import WORD, make_upload

    if not (on_board := flight_code(code)):
        raise UserError(f"{code}: holds no neurosat.c; give the folder that `neurosat codegen` wrote")
    data = make_upload(on_board, controller, load_satellite(satellite, wheels))
    write_output(out, data, "upload")
    console.print(
        f"Wrote {out}: {len(data):,} bytes, with the checksum {int.from_bytes(data[-WORD:], 'little'):#010x}."
    )
