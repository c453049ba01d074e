"""A graph as a launch description."""

from difflib import get_close_matches
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    LogInfo,
    OpaqueFunction,
    RegisterEventHandler,
    Shutdown,
)
from launch.event_handlers import OnProcessIO
from launch.substitutions import TextSubstitution

from neurosat_ros.errors import UserError, explain
from neurosat_ros.nodes.graph import FLYING, Graph, outcome
from neurosat_ros.spec.options import Options


class _Run:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._flying, self._running, self._failure = graph, False, 0, ""

    def start(self, role: str) -> list[Any]:
        self._running += 1
        process = ExecuteProcess(
            cmd=[TextSubstitution(text=word) for word in self._graph.command(role, resumed=self._flying)],
            name=role,
            env=self._graph.environment,
            output={"stderr": ["screen", "log"], "stdout": "log"},
            on_exit=lambda event, context: self._ended(role, outcome(event.returncode), context),
        )
        return [RegisterEventHandler(OnProcessIO(target_action=process, on_stdout=self._heard)), process]

    def _heard(self, event: Any) -> list[Any]:
        if self._flying or FLYING.encode() not in event.text:
            return []
        self._flying, plotter = True, self._graph.plotter
        opened = [ExecuteProcess(cmd=plotter, name="rqt_plot", env=self._graph.environment)] if plotter else []
        return [LogInfo(msg="All nodes are ready, and the run has begun."), *opened]

    def _ended(self, role: str, status: int, context: LaunchContext) -> list[Any]:
        self._running -= 1
        if not context.is_shutdown and self._graph.comes_back(role, status, self._flying):
            return self.start(role)
        if status and not (context.is_shutdown and status in (-2, 130)):
            self._failure = self._failure or f"{role} ended with status {status}; its reason is above"
        actions = [] if context.is_shutdown else [Shutdown(reason=f"{role} ended")]
        if not self._running:
            actions += [LogInfo(msg=line) for line in self._graph.conclude()]
            actions += [OpaqueFunction(function=self._fail)] * bool(self._failure)
        return actions

    def _fail(self, context: LaunchContext) -> None:
        raise UserError(self._failure)  # an exception is the only way to give `ros2 launch` a non-zero status


def _begin(context: LaunchContext) -> list[Any]:
    given = context.launch_configurations
    for name in given.keys() - Options.model_fields.keys():  # others may belong to a file that includes this one
        if nearest := get_close_matches(name, Options.model_fields, n=1, cutoff=0.8):
            raise UserError(f"unknown argument '{name}'; did you mean '{nearest[0]}'?")
    try:
        graph = Graph(Options.read({name: given[name] for name in Options.model_fields}))
    except (OSError, ModuleNotFoundError) as error:
        raise UserError(explain(error)) from None
    run = _Run(graph)
    return [action for role in graph.roles for action in run.start(role)]


def describe(**defaults: str) -> LaunchDescription:
    """The whole graph, with an argument for each option."""
    arguments = [
        DeclareLaunchArgument(
            name,
            default_value=defaults.get(name, "" if field.default is None else str(field.default)),
            description=field.description,
        )
        for name, field in Options.model_fields.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=_begin)])
