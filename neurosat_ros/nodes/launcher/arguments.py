"""The options of a launched run. From the weakest: its file's own, SetParameter, params_file, and the arguments."""

from pathlib import Path
from typing import Any

from launch import LaunchContext
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription
from launch.logging import get_logger

from neurosat_ros.errors import UserError
from neurosat_ros.nodes.launcher.graph import file_options
from neurosat_ros.spec.options import NodeOptions
from neurosat_ros.spec.parameter_file import nearest_option

NAMES = (*NodeOptions.model_fields, "params_file")
_OF_LAUNCH_ROS = {"ros_namespace", "ros_remaps", "global_params"}  # it keeps these among the arguments


class _Used(str):
    """An argument that one include has read. launch leaves it in the parent's scope, where the next would find it."""


def declarations(defaults: dict[str, str]) -> list[DeclareLaunchArgument]:
    """All are declared empty, so that one which is left out does not override a parameter file."""
    texts = {"params_file": "A ROS parameter file, as in config/. The other arguments override it."}
    for name, field in NodeOptions.model_fields.items():
        default = defaults.get(name, field.default)
        texts[name] = f"{field.description}" + f" [{default}]" * (default not in ("", None))
    return [_Declare(name, default_value="", description=text) for name, text in texts.items()]


class _Declare(DeclareLaunchArgument):
    def execute(self, context: LaunchContext) -> None:
        """It sets nothing: an empty value left in the parent's scope would override the parent's own default."""


def is_included(context: LaunchContext) -> bool:
    """Whether another file includes this one, as opposed to `ros2 launch` itself."""
    entities: Any = getattr(getattr(context.locals.event, "launch_description", None), "entities", ())
    if len(entities) != 1 or not isinstance(entities[0], IncludeLaunchDescription):
        return True
    return not Path(context.locals.current_launch_file_path).samefile(entities[0].launch_description_source.location)


def _take_arguments(context: LaunchContext) -> dict[str, str]:
    scope, given = context.launch_configurations, {}
    typed = dict(word.partition(":=")[::2] for word in context.argv)
    for name in scope.keys() & NAMES:
        given[name] = typed.get(name, "") if isinstance(scope[name], _Used) else scope[name]
        scope[name] = _Used(scope[name])
    for name in scope.keys() - _OF_LAUNCH_ROS:
        if nearest := nearest_option(name):
            message = f"unknown argument '{name}'; did you mean '{nearest}'?"
            if not is_included(context):
                raise UserError(message)
            get_logger("neurosat_ros").warning(message)  # it may be the parent's own
    return {name: value for name, value in given.items() if value}


def read_options(context: LaunchContext, defaults: dict[str, str]) -> NodeOptions:
    arguments, scope = _take_arguments(context), context.launch_configurations
    sources = [*scope.get("global_params", ()), *filter(None, [arguments.pop("params_file", "")])]

    def within_pushed(namespace: str) -> str:
        pushed = "" if namespace.startswith("/") else scope.get("ros_namespace") or ""
        return f"{pushed.rstrip('/')}/{namespace.strip('/')}".strip("/")

    given: dict[str, Any] = dict(defaults)
    for source in sources:
        if not isinstance(source, tuple):
            given |= file_options(source, within_pushed(arguments.get("namespace", "")))
        elif source[0] in NAMES:
            given[source[0]] = source[1]
    given |= arguments
    return NodeOptions.read(given | {"namespace": within_pushed(str(given.get("namespace", "")))})
