"""`neurosat simulate`."""

from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from neurosat_ros.cli.common import SiOption, run_options
from neurosat_ros.errors import UserError
from neurosat_ros.spec.options import Options
from neurosat_ros.spec.shown import SI, USUAL

if TYPE_CHECKING:
    from polars import DataFrame

    from neurosat_ros.spec.scenario import Scenario
    from neurosat_ros.telemetry.flight import Flight

MOST_ROWS = 200_000  # that are held for the summary and the picture


def _write(csv: Path, stretches: Iterable["DataFrame"]) -> None:
    from neurosat_ros.telemetry.flight import write_csv

    typer.echo(f"Wrote {write_csv(csv, stretches):,} rows to {csv}", err=not csv.is_file())


def _fly(plan: "Scenario", options: Options, csv: Path | None) -> "Flight":
    """All rows go to the file, and a long flight is returned thinned, so memory does not grow with the duration."""
    import polars as pl

    from neurosat_ros.learning.library import ensure_model
    from neurosat_ros.simulation.closed_loop import ClosedLoop
    from neurosat_ros.telemetry.flight import Flight, thinned

    ensure_model(options.controller, plan.satellite, plan.period)
    loop, kept = ClosedLoop(plan, options.controller, options.mode), []
    decimation = int((plan.duration or 0) / (plan.sample_period or plan.period) / MOST_ROWS) + 1

    def stretches() -> Iterator[pl.DataFrame]:
        for table in loop.stretches():
            kept.append(thinned(table, decimation))
            yield table

    if csv:
        _write(csv, stretches())
    else:
        deque(stretches(), maxlen=0)
    return Flight(plan, pl.concat(kept), loop.handovers, options.controller)


@run_options("scenario", "record", "namespace", "plot", "network", "plant", "speed", "real_wheels", "learn")
def simulate(
    scenario: Annotated[str, typer.Argument(help="A preset's name or a file.")],
    csv: Annotated[Path | None, typer.Option(help="The file to write the run to.")] = None,
    picture: Annotated[Path | None, typer.Option(help="A .png, .svg or .pdf file to draw a closed loop in.")] = None,
    si: SiOption = False,
    **given: Any,
) -> None:
    """Fly in one process, without ROS, as fast as it goes."""
    from neurosat_ros.telemetry.flight import state_table
    from neurosat_ros.telemetry.summary import summarise

    options, shown = Options.read(given | {"scenario": scenario}), SI if si else USUAL
    plan = options.load_scenario()
    if plan.setpoints is None:
        from neurosat_ros.simulation.open_loop import fly_open_loop

        if picture or not csv:
            raise UserError(f"{scenario}: has no setpoints, so there is no control to sum up or draw; give only --csv")
        _write(csv, (state_table(plan, times / 1e9, states) for times, states in fly_open_loop(plan)))
        return
    if picture:
        from neurosat_ros.telemetry.plots import check_picture, draw_flight, save

        check_picture(picture)
        if csv and csv.resolve() == picture.resolve():
            raise UserError(f"{csv}: is given for both --csv and --picture")
    flight = _fly(plan, options, csv)
    typer.echo("\n".join(summarise(flight, shown)), err=bool(csv and not csv.is_file()))
    if picture:
        save(draw_flight(flight, plan.name or Path(scenario).stem, shown), picture)
