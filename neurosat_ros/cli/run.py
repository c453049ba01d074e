"""`neurosat run`."""

from typing import Any

import typer

from neurosat_ros.cli.common import console, run_options
from neurosat_ros.progress import progress_bar
from neurosat_ros.spec.options import Options


@run_options()
def run(**given: Any) -> None:
    """Fly in the ROS graph, and leave a recording and a plot."""
    from neurosat_ros.nodes.graph import Graph
    from neurosat_ros.nodes.runner import Runner

    graph = Graph(Options.read(given))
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
