"""`neurosat commission`."""

from typing import Annotated, Any

import typer

from neurosat_ros.cli.common import console, run_options
from neurosat_ros.errors import UserError
from neurosat_ros.spec.options import NodeOptions


@run_options("scenario", "controller", "mode", "speed", "duration", "record", "plot", "learn")
def commission(
    torque: Annotated[float, typer.Option(min=0.01, max=1, help="Of each wheel's limit, above its friction.")] = 0.15,
    **given: Any,
) -> None:
    """Pulse each real wheel and coil gently, and report a wrong sign, order, axis or unit.

    With --plant wheels, or --real-wheels, no gyro is needed and axes are not checked.
    """
    from neurosat_ros.nodes.commissioning import Commissioning
    from neurosat_ros.nodes.lifecycle.placement import parameter_arguments
    from neurosat_ros.nodes.lifecycle.process import running

    if not given["satellite"]:
        raise UserError("give --satellite: its limits decide how hard the wheels are pulsed")
    plant = given["plant"] or ("wheels" if given["real_wheels"] else "hardware")
    options = NodeOptions.read(given | {"plant": plant, "scenario": "manual"})
    if options.plant == "sim":
        raise UserError("commissioning is for real wheels: choose plant wheels or hardware")
    problems = 0
    with running(Commissioning, ["commission", "--ros-args", *parameter_arguments(options)]) as (node, executor):
        for good, text in node.findings(executor, torque):
            console.print(f"{'ok     ' if good else 'PROBLEM'} {text}", style=None if good else "bold red")
            problems += not good
    console.print(f"{problems} to mend before a loop is closed." if problems else "All is as the satellite file says.")
    raise typer.Exit(1 if problems else 0)
