"""`neurosat run`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from neurosat_ros.cli.common import console, run_options
from neurosat_ros.progress import progress_bar
from neurosat_ros.spec.options import NodeOptions


def _option(name: str) -> Any:
    return typer.Option(
        f"--{name.replace('_', '-')}", help=NodeOptions.model_fields[name].description, show_default=False
    )


@run_options()
def run(
    params_file: Annotated[
        Path | None, typer.Option(help="A ROS parameter file. The other options override it.")
    ] = None,
    authority: Annotated[str, _option("authority")] = "",
    setpoint_timeout: Annotated[str, _option("setpoint_timeout")] = "",
    disabled_wheels: Annotated[str, _option("disabled_wheels")] = "",
    use_sim_time: Annotated[bool, _option("use_sim_time")] = False,
    shadow: Annotated[bool, _option("shadow")] = False,
    **given: Any,
) -> None:
    """Fly in the ROS graph, and leave a recording and a plot."""
    from neurosat_ros.nodes.launcher.graph import Graph, file_options
    from neurosat_ros.nodes.launcher.runner import Runner

    given |= {"authority": authority, "setpoint_timeout": setpoint_timeout, "use_sim_time": use_sim_time}
    given |= {"disabled_wheels": disabled_wheels, "shadow": shadow}
    filed = file_options(params_file, given["namespace"]) if params_file else {}
    graph = Graph(NodeOptions.read(filed | {name: value for name, value in given.items() if value}), warn=console.print)
    with progress_bar(console) as progress:
        task = progress.add_task("Starting", total=graph.scenario.duration)
        status = Runner(
            graph,
            console.print,
            lambda time: progress.update(task, completed=time, description=f"Flying, {time:.0f} s"),
        ).run()
    for line in graph.conclude():
        console.print(line)
    raise typer.Exit(status)
