"""What both the nodes and the readers of a bag know of messages."""

import re
from importlib import import_module
from typing import Any

SIMULATED = "simulated"  # the frame of the simulator's wheel_states, which tells them from a driver's
WATCHDOG = "watchdog"  # a role, and the frame of its commands
_IDL_TO_MSG = {"double": "float64", "float": "float32", "boolean": "bool", "octet": "byte"}


def stamp_of(message: Any) -> int:
    stamp = message.header.stamp
    return int(stamp.sec * 10**9 + stamp.nanosec)


def type_name(message_type: Any) -> str:
    return f"{message_type.__module__.partition('.')[0]}/msg/{message_type.__name__}"


def _fields(message_type: Any, nested: dict[str, str]) -> str:
    lines = []
    for field, idl in message_type.get_fields_and_field_types().items():
        base, bracket, size = re.sub(r"sequence<(.+)>", r"\1[]", idl).partition("[")
        if "/" in base and base not in nested:
            package, name = base.split("/")
            nested[base] = _fields(getattr(import_module(f"{package}.msg"), name), nested)
        lines.append(f"{_IDL_TO_MSG.get(base, base)}{bracket}{size} {field}\n")
    return "".join(lines)


def definition(message_type: Any) -> str:
    """As text, which makes a bag readable where this package is not installed."""
    nested: dict[str, str] = {}
    return _fields(message_type, nested) + "".join(f"{'=' * 80}\nMSG: {name}\n{text}" for name, text in nested.items())
