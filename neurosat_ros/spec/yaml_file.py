"""Read and write YAML 1.2, within limits of size and nesting.

libyaml parses. The values are built here from its events, as PyYAML's own loader follows YAML 1.1, where `2e-5` is a
text and `010` is 8, keeps the last of two equal keys, and has no limits.
"""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

import yaml

from neurosat_ros.errors import UserError

TYPED_BYTES = 1_000_000  # of a file that a person types
MAX_BYTES = 256_000_000  # of one that may hold a long table; well above the longest that can be written
MAX_DEPTH = 16
MAX_REPEATED = 1_000_000  # values that aliases may add

_WORDS = {"": None, "~": None} | {
    spelling: value
    for word, value in (("null", None), ("true", True), ("false", False))
    for spelling in (word, word.title(), word.upper())
}
_NUMBER = re.compile(
    r"(?P<whole>[-+]?\d[\d_]*)|(?P<real>[-+]?(?:\d[\d_]*\.?[\d_]*|\.\d[\d_]*)(?:[eE][-+]?\d+)?)"
    r"|(?P<based>0x[\da-fA-F]+|0o[0-7]+|0b[01]+)|(?P<special>[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))",
    re.ASCII,
)
_CONVERSIONS: dict[str | None, Callable[[str], float]] = {
    "whole": int,
    "real": float,
    "based": lambda text: int(text, 0),
    "special": lambda text: float(text.replace(".", "")),
}
_TAGS = {None, "!", *(f"tag:yaml.org,2002:{kind}" for kind in ("str", "int", "float", "bool", "null", "seq", "map"))}


def _refuse(event: Any, problem: str) -> NoReturn:
    raise UserError(f"line {event.start_mark.line + 1}: {problem}")


class _Builder:
    def __init__(self, data: bytes) -> None:
        self.next: Callable[[], Any] = yaml.CBaseLoader(data).get_event
        self.anchors: dict[str, tuple[Any, int]] = {}  # each with the number of values in it
        self.values = self.repeated = 0
        self.number: Any = None  # the event of the last scalar that ended in a digit

    def documents(self) -> list[Any]:
        found = []
        while event := self.next():
            if isinstance(event, yaml.DocumentStartEvent):
                found.append(self.build(self.next(), 1))
        return [document for document in found if document is not None]

    def build(self, event: Any, depth: int) -> Any:
        kind, first = type(event), self.values
        if kind is yaml.AliasEvent:
            return self.alias(event)
        if event.tag not in _TAGS:
            _refuse(event, f"unknown tag '{event.tag}'")
        self.values += 1
        if kind is yaml.ScalarEvent:
            value = self.scalar(event)
        elif depth > MAX_DEPTH:
            raise UserError(f"nested deeper than {MAX_DEPTH} levels")
        elif kind is yaml.MappingStartEvent:
            value = self.mapping(depth + 1)
        else:
            value = []
            while type(part := self.next()) is not yaml.SequenceEndEvent:
                value.append(self.build(part, depth + 1))
        if event.anchor:
            self.anchors[event.anchor] = value, self.values - first
        return value

    def alias(self, event: Any) -> Any:
        if event.anchor not in self.anchors:
            _refuse(event, f"undefined alias '{event.anchor}'")
        value, size = self.anchors[event.anchor]
        self.values, self.repeated = self.values + size, self.repeated + size
        if self.repeated > MAX_REPEATED:
            raise UserError(f"its aliases expand to more than {MAX_REPEATED:,} values")
        return value

    def scalar(self, event: Any) -> Any:
        text = event.value
        if event.tag.endswith("str") if event.tag else event.style:
            return text
        before, self.number = self.number, event if text[-1:].isdigit() else None
        if text[:1] == "0" and text[1:2].isdigit() and before and event.start_mark.index == before.end_mark.index + 1:
            _refuse(event, f"'{before.value},{text}' reads as two values; write a decimal point, and no separator")
        if number := _NUMBER.fullmatch(text):
            return _CONVERSIONS[number.lastgroup](text.replace("_", ""))
        return _WORDS.get(text, text)

    def mapping(self, depth: int) -> dict[Any, Any]:
        own: dict[Any, Any] = {}
        while type(event := self.next()) is not yaml.MappingEndEvent:
            key = self.build(event, depth)
            if isinstance(key, list | dict):
                _refuse(event, "a key must be a word")
            if key in own:
                _refuse(event, f'repeated key "{key}"')
            own[key] = self.build(self.next(), depth)
        merged = own.pop("<<", [])
        for block in merged if isinstance(merged, list) else [merged]:
            if not isinstance(block, dict):
                _refuse(event, "`<<` must name a block of `key: value` lines")
            own = block | own
        return own


def _parse(data: bytes) -> dict[str, Any]:
    data = data.replace("\N{NO-BREAK SPACE}".encode(), b" ")  # as pasted from a web page
    try:
        documents = _Builder(data).documents()
    except yaml.reader.ReaderError as error:
        raise UserError(f"not UTF-8 text (at position {error.position}); save it as UTF-8") from None
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in str(error.problem):  # libyaml looks ahead, and may get there first
            raise UserError(f"nested deeper than {MAX_DEPTH} levels") from None
        line = error.problem_mark.line if error.problem_mark else 0
        tabbed = b"\t" in b"".join(data.split(b"\n", line + 1)[line : line + 1])
        raise UserError(f"line {line + 1}: {'found a tab; use spaces' if tabbed else error.problem}") from None
    if len(documents) != 1 or not isinstance(documents[0], dict):
        raise UserError("expected one YAML document of `key: value` lines" if documents else "the file is empty")
    return documents[0]


def read_yaml(path: Path, limit: int = MAX_BYTES) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            if path.stat().st_size > limit or len(data := file.read(limit + 1)) > limit:
                raise UserError(f"larger than the limit of {limit:,} bytes")
        return _parse(data)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None
    except ValueError as error:
        raise UserError(f"{path}: {error}") from None


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


# So that a text such as 123E5 is quoted.
_Dumper.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(f"(?:{_NUMBER.pattern})$"), list("-+.0123456789"))


def to_yaml(data: dict[str, Any]) -> str:
    return yaml.dump(data, Dumper=_Dumper, default_flow_style=None, sort_keys=False, width=120, allow_unicode=True)
