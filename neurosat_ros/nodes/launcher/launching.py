"""A graph as launch_ros nodes. It ends only its own processes, so that a file which includes it goes on."""

from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import EmitEvent, GroupAction, LogInfo, OpaqueFunction, RegisterEventHandler
from launch.event_handlers import OnProcessIO
from launch.events import matches_action
from launch.events.process import ShutdownProcess
from launch.logging import get_logger
from launch_ros.actions import Node

from neurosat_ros.errors import UserError, explain
from neurosat_ros.nodes.launcher.arguments import declarations, is_included, read_options
from neurosat_ros.nodes.launcher.graph import Graph, Sequel, outcome
from neurosat_ros.nodes.lifecycle.placement import parameter_arguments


class _Run:
    def __init__(self, graph: Graph, context: LaunchContext) -> None:
        self._graph, self._included, self._ending = graph, is_included(context), False
        # A node is restarted outside the scope that included this file. The options hold its namespace and parameters.
        self._scope = context.launch_configurations | {"global_params": [], "ros_namespace": "/"}
        self._scope["ros_remaps"] = list(self._scope.get("ros_remaps", []))
        self._running: dict[str, Any] = {}

    def start(self, role: str) -> list[Any]:
        self._running[role] = node = Node(
            package="neurosat_ros",
            executable=role,
            namespace=self._graph.options.namespace or None,
            ros_arguments=parameter_arguments(self._graph.options),
            env=self._graph.environment(),
            output={"stderr": ["screen", "log"], "stdout": "log"},
            on_exit=lambda event, context: self._ended(role, outcome(event.returncode), context),
        )
        in_scope = OpaqueFunction(function=lambda context: context.launch_configurations.update(self._scope))
        listen = RegisterEventHandler(OnProcessIO(target_action=node, on_stdout=self._heard))
        return [listen, GroupAction([in_scope, node], forwarding=False)]

    def _heard(self, event: Any) -> list[Any]:
        begun = self._graph.begun(event.text.decode(errors="replace"))
        return [LogInfo(msg="All nodes are ready, and the run has begun.")] * begun

    def _ended(self, role: str, status: int, context: LaunchContext) -> list[Any]:
        graph, actions = self._graph, []
        del self._running[role]
        if self._ending or context.is_shutdown:
            graph.note(status)
        elif (sequel := graph.after(role, status)) == Sequel.RESTART:
            return self.start(role)
        elif sequel == Sequel.GO_ON:
            return [LogInfo(msg=f"The run goes on without the {role}.")]
        else:
            self._ending = True
            for process in self._running.values():
                actions.append(EmitEvent(event=ShutdownProcess(process_matcher=matches_action(process))))
        if not self._running:
            actions += [LogInfo(msg=line) for line in graph.conclude()]
            actions += [OpaqueFunction(function=self._fail)] * bool(graph.status)
        return actions

    def _fail(self, context: LaunchContext) -> list[Any]:
        message = f"the run ended with status {self._graph.status}; its reason is above"
        if self._included:
            return [LogInfo(msg=message)]
        raise UserError(message)  # an exception is the only way to give `ros2 launch` a non-zero status


def _begin(context: LaunchContext, defaults: dict[str, str]) -> list[Any]:
    try:
        remaps = dict(reversed(context.launch_configurations.get("ros_remaps", [])))  # the first rule wins
        graph = Graph(read_options(context, defaults), remaps, get_logger("neurosat_ros").error)
    except (OSError, ModuleNotFoundError) as error:
        raise UserError(explain(error)) from None
    run = _Run(graph, context)
    return [action for role in graph.roles for action in run.start(role)]


def describe(**defaults: str) -> LaunchDescription:
    """The whole graph, with an argument for each option."""
    return LaunchDescription([*declarations(defaults), OpaqueFunction(function=_begin, args=[defaults])])
