"""`neurosat paper`."""

from pathlib import Path
from typing import Annotated

import typer
from rich.table import Table

from neurosat_ros.cli.common import SatelliteOption, WheelsOption, console
from neurosat_ros.files import check_ours, write_output
from neurosat_ros.progress import progress_bar
from neurosat_ros.spec.satellite import load_satellite


def paper(
    out: Annotated[Path, typer.Option(help="The folder for the table and figures.")] = Path("runs/paper"),
    satellite: SatelliteOption = "micro",
    wheels: WheelsOption = "",
    effort: Annotated[
        float, typer.Option(min=1e-3, max=10, help="Scales all training and tuning; 1 is the paper's.")
    ] = 1.0,
) -> None:
    """Rerun the paper's experiments, and say of each claim whether it held."""
    from neurosat_ros.learning.paper import claims
    from neurosat_ros.learning.paper.experiments import STAGES, Experiments
    from neurosat_ros.telemetry.plots import check_picture, save

    check_ours(out / "claims.md", "claims")
    for picture in out.glob("*.png"):
        check_picture(picture)
    craft = load_satellite(satellite, wheels)
    out.mkdir(parents=True, exist_ok=True)  # fails now, and not after the work
    with progress_bar(console) as progress:
        task = progress.add_task("Training and tuning", total=STAGES)
        results = Experiments(craft, effort, lambda: progress.advance(task)).run()
    found, table = claims.claims(results), Table("claim", "measured", "verdict", box=None)
    write_output(out / "claims.md", claims.markdown(found).encode(), "claims")
    for name, figure in claims.figures(results).items():
        save(figure, out / f"{name}.png")
    for claim, measured, held in found:
        table.add_row(claim, measured, "held" if held else "failed")
    console.print(table, claims.ASSUMED, f"Table and figures: {out}", sep="\n")
