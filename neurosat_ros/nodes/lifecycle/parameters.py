"""The options of a run as a node's ROS parameters: described, validated, and then applied."""

from collections.abc import Callable
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, ParameterDescriptor, SetParametersResult
from rclpy.exceptions import ParameterException
from rclpy.node import Node
from rclpy.parameter import Parameter

from neurosat_ros.errors import UserError
from neurosat_ros.spec.options import NodeOptions


def _descriptor(name: str, schema: dict[str, Any], settable: bool) -> ParameterDescriptor:
    """The type is dynamic, as a number may be whole, or a text with a unit."""
    descriptor = ParameterDescriptor(description=schema["description"], dynamic_typing=True, read_only=not settable)
    limits = schema.get("anyOf", [schema])[0]
    if largest := limits.get("maximum", limits.get("le")):
        descriptor.floating_point_range = [FloatingPointRange(from_value=0.0, to_value=float(largest))]
    if "enum" in schema:
        descriptor.additional_constraints = f"One of {', '.join(schema['enum'])}."
    elif NodeOptions.model_fields[name].default is None:
        descriptor.additional_constraints = "0 leaves it to the scenario."
    return descriptor


class Parameters:
    def __init__(self, node: Node, settable: tuple[str, ...]) -> None:
        self._node, self.settable = node, settable
        self.validate: Callable[[NodeOptions], object] = lambda options: None
        self.on_change: Callable[[], None] = lambda: None
        for name, schema in NodeOptions.model_json_schema()["properties"].items():
            if not node.has_parameter(name):
                default = 0.0 if schema["default"] is None else schema["default"]
                try:
                    node.declare_parameter(name, default, _descriptor(name, schema, name in settable))
                except ParameterException as error:
                    raise UserError(f"parameter {error.args[0]}") from None
        self.options = self._with([])
        node.add_on_set_parameters_callback(self._check)
        node.add_post_set_parameters_callback(self._apply)

    def _with(self, changes: list[Parameter]) -> NodeOptions:
        present = self._node.get_parameters(list(NodeOptions.model_fields))
        return NodeOptions.read({each.name: each.value for each in (*present, *changes)})

    def _check(self, changes: list[Parameter]) -> SetParametersResult:
        try:
            if any(each.value is None for each in changes):
                raise UserError("an option cannot be deleted")
            self.validate(wanted := self._with(changes))
            if wanted.use_sim_time != self.options.use_sim_time:
                raise UserError("use_sim_time is chosen when the node starts")
        except UserError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _apply(self, changes: list[Parameter]) -> None:
        self.options = self._with(changes)
        self.on_change()
