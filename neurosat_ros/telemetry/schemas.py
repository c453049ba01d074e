"""The text of a message's definition, which makes a bag readable where this package is not installed."""

import re
from importlib import import_module
from typing import Any

_IDL_TO_MSG = {"double": "float64", "float": "float32", "boolean": "bool", "octet": "byte"}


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
    nested: dict[str, str] = {}
    return _fields(message_type, nested) + "".join(f"{'=' * 80}\nMSG: {name}\n{text}" for name, text in nested.items())
