"""`neurosat simulate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from neurosat_ros.cli.common import SiOption, console, run_options
from neurosat_ros.errors import UserError
from neurosat_ros.files import check_ours
from neurosat_ros.spec.options import Options
from neurosat_ros.spec.shown import SI, USUAL


@run_options("scenario", "record", "namespace", "plot", "network", "real_wheels", "learn")
def simulate(
    scenario: Annotated[str, typer.Argument(help="A preset's name or a file.")],
    csv: Annotated[Path | None, typer.Option(help="The file to write the run to.")] = None,
    picture: Annotated[Path | None, typer.Option(help="A .png, .svg or .pdf file to draw a closed loop in.")] = None,
    si: SiOption = False,
    **given: Any,
) -> None:
    """Fly in one process, without ROS, as fast as it goes."""
    from neurosat_ros.telemetry.flight import state_table, write_csv

    options, shown = Options.read(given | {"scenario": scenario}), SI if si else USUAL
    if options.plant != "sim":
        raise UserError(f"plant {options.plant} needs the ROS graph: use `neurosat run`")
    plan = options.load_scenario()
    if csv:
        check_ours(csv, "flight")
    if plan.setpoints is None:
        from neurosat_ros.simulation.open_loop import fly_open_loop

        if picture or not csv:
            raise UserError(f"{scenario}: has no setpoints, so there is no control to sum up or draw; give only --csv")
        stretches = (state_table(plan, times / 1e9, states) for times, states in fly_open_loop(plan))
    else:
        from neurosat_ros.learning.library import ensure_model
        from neurosat_ros.simulation.closed_loop import ClosedLoop

        ensure_model(options.controller, plan.satellite, plan.period)
        loop = ClosedLoop(plan, options.controller, options.mode)
        stretches = (table for table in loop.stretches())
        if picture or not csv:
            from neurosat_ros.telemetry.plots import check_picture, draw_flight, save
            from neurosat_ros.telemetry.summary import summarise

            if picture:
                check_picture(picture)
            flight = loop.fly()
            stretches = (table for table in [flight.table])
            console.print("\n".join(summarise(flight, shown)))
            if picture:
                save(draw_flight(flight, Path(scenario).stem, shown), picture)
    if csv:
        typer.echo(f"Wrote {write_csv(csv, stretches):,} rows to {csv}", err=not csv.is_file())
