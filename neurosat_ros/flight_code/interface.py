"""The C structs and entry points of a cycle. They follow from the types of `control.contract`, by their field names."""

import math
from typing import Any, NamedTuple

import numpy as np

from neurosat_ros.compiler.c_source import literal
from neurosat_ros.control.system import ControlSystem
from neurosat_ros.flight_code import templates

_COUNTS = {"wheel_speeds": "WHEELS", "torque": "WHEELS", "health": "WHEELS", "coils": "COILS", "thrusters": "THRUSTERS"}
# The arguments of `step`, in order, each with the struct and the member that it is. One that a cycle lacks is left out.
_RATE_ARGUMENTS = {
    "setpoint": ("request", "rate"),
    "rate": ("measurement", "rate"),
    "wheel_speeds": ("measurement", "wheel_speeds"),
}
_POINTING_ARGUMENTS = {
    "target": ("request", "attitude"),
    "target_rate": ("request", "rate"),
    "attitude": ("measurement", "attitude"),
    "rate": ("measurement", "rate"),
    "wheel_speeds": ("measurement", "wheel_speeds"),
    "field": ("measurement", "field"),
}


class Member(NamedTuple):
    """Of a struct: an array of floats, or an `int` for a flag or a code."""

    name: str
    start: int  # in the row of numbers that the compiled cycle takes or gives
    example: Any

    @property
    def size(self) -> int:
        return math.prod(self.example.shape[1:])

    @property
    def is_array(self) -> bool:
        return self.size > 1 or self.name in _COUNTS

    @property
    def length(self) -> str:
        return f"NEUROSAT_{_COUNTS[self.name]}" if self.name in _COUNTS else str(self.size)

    @property
    def declaration(self) -> str:
        return f"float {self.name}[{self.length}]" if self.is_array else f"int {self.name}"

    @property
    def initialiser(self) -> str:
        values = ", ".join(map(literal, np.ravel(self.example).astype(float)))
        return f".{self.name} = {{{values}}}" if self.is_array else f".{self.name} = 0"

    def to_row(self, row: str, struct: str) -> str:
        if self.is_array:
            return f"for (int i = 0; i < {self.length}; i++) {row}[{self.start} + i] = {struct}{self.name}[i];"
        return f"{row}[{self.start}] = {struct}{self.name} != 0;"

    def from_row(self, row: str, struct: str) -> str:
        if self.is_array:
            return f"for (int i = 0; i < {self.length}; i++) {struct}{self.name}[i] = {row}[{self.start} + i];"
        return f"{struct}{self.name} = (int){row}[{self.start}];"


def _members(tree: Any, start: int = 0) -> list[Member]:
    members = []
    for name, example in tree._asdict().items():
        if example is not None:
            members.append(Member(name, start, example))
            start += members[-1].size
    return members


def _size(members: list[Member]) -> int:
    return sum(member.size for member in members)


def _block(lines: list[str], depth: int = 1) -> str:
    return "\n".join("    " * depth + line for line in lines)


class Interface:
    def __init__(self, prefix: str, system: ControlSystem, memory: int) -> None:
        """`memory` is the size of the cycle's state."""
        measurement, request = system.example_inputs()
        outcome = system.start(1).last
        self.prefix, self._memory = prefix, memory
        self._inputs = {"measurement": _members(measurement)}
        self._inputs["request"] = _members(request, start=_size(self._inputs["measurement"]))
        self.command, self._status = _members(outcome.command), _members(outcome.status)
        arguments = _POINTING_ARGUMENTS if system.parameters.prepare.pointing else _RATE_ARGUMENTS
        self._arguments = {
            argument: (struct, member)
            for argument, (struct, name) in arguments.items()
            for member in self._inputs[struct]
            if member.name == name
        }

    def _parameters(self) -> str:
        given = [f"const float {argument}[{member.length}]" for argument, (_, member) in self._arguments.items()]
        found = [member.declaration for member in self.command]
        return ",\n    ".join([f"\n    {self.prefix}_state *state", *given, *found])

    def declarations(self) -> str:
        structs = [
            f"typedef struct {{\n{_block([f'{member.declaration};' for member in members])}\n}} {self.prefix}_{name};"
            for name, members in (self._inputs | {"command": self.command}).items()
        ]
        return templates.INTERFACE.substitute(
            prefix=self.prefix, memory=self._memory, structs="\n\n".join(structs), parameters=self._parameters()
        )

    def helpers(self) -> str:
        (commander,) = (member for member in self._status if member.name == "commander")
        lines = [member.from_row("out", "status->") for member in self._status if member is not commander]
        return templates.HELPERS.substitute(status=_block(lines), commander=commander.start)

    def entry_points(self) -> str:
        gather = [member.to_row("in", f"{name}->") for name, members in self._inputs.items() for member in members]
        arguments = [
            f"copy({struct}.{member.name}, {argument}, {member.length});"
            for argument, (struct, member) in self._arguments.items()
        ]
        return templates.ENTRY_POINTS.substitute(
            prefix=self.prefix,
            parameters=self._parameters(),
            inputs=sum(map(_size, self._inputs.values())),
            outputs=_size(self.command),
            status_size=_size(self._status),
            gather=_block(gather),
            scatter=_block([member.from_row("out", "command->") for member in self.command]),
            no_measurement=", ".join(member.initialiser for member in self._inputs["measurement"]),
            no_request=", ".join(member.initialiser for member in self._inputs["request"]),
            arguments=_block(arguments),
            results=_block([f"copy({each.name}, command.{each.name}, {each.length});" for each in self.command]),
        )

    def replay(self) -> dict[str, str]:
        """For the self-test: from a row of inputs to the structs, and from the command to a row."""
        gather = [member.from_row("in", f"{name}.") for name, members in self._inputs.items() for member in members]
        scatter = [member.to_row("out", "command.") for member in self.command]
        return {"gather": _block(gather, 2), "scatter": _block(scatter, 2)}
