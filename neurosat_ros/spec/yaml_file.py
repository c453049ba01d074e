"""Read and write YAML 1.2, within limits of size and nesting."""

import io
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.constructor import DuplicateKeyError
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.reader import ReaderError

from neurosat_ros.errors import UserError

MAX_BYTES = 1_000_000
MAX_DEPTH = 16
MAX_VALUES = 1_000_000  # once aliases are expanded


def _check_extent(data: bytes) -> None:
    """Measure the document from its events, before anything is built from it."""
    open_collections: list[tuple[str | None, int]] = []
    anchors: dict[str | None, int] = {}
    values = 0
    for event in YAML(typ="safe", pure=True).parse(data):
        if isinstance(event, events.CollectionStartEvent):
            open_collections.append((event.anchor, values))
        elif isinstance(event, events.CollectionEndEvent):
            anchor, first = open_collections.pop()
            anchors[anchor] = values - first
        values += anchors.get(event.anchor, 1) if isinstance(event, events.AliasEvent) else 1
        if len(open_collections) > MAX_DEPTH:
            raise UserError(f"nested deeper than {MAX_DEPTH} levels")
        if values > MAX_VALUES:
            raise UserError(f"its aliases expand to more than {MAX_VALUES:,} values")


def _parse(data: bytes) -> dict[str, Any]:
    if len(data) > MAX_BYTES:
        raise UserError(f"larger than the limit of {MAX_BYTES:,} bytes")
    data = data.replace("\N{NO-BREAK SPACE}".encode(), b" ")  # as pasted from a web page
    try:
        _check_extent(data)
        documents = [found for found in YAML(typ="safe", pure=True).load_all(data) if found is not None]
    except ReaderError as error:
        raise UserError(f"not UTF-8 text (at position {error.position}); save it as UTF-8") from None
    except MarkedYAMLError as error:
        problem = str(error.problem).replace("'\\t' that cannot start any token", "tab; use spaces")
        if isinstance(error, DuplicateKeyError):
            problem = problem.partition(" with value")[0].replace("found duplicate", "repeated")
        raise UserError(f"line {error.problem_mark.line + 1}: {problem}") from None
    except (YAMLError, TypeError, AssertionError) as error:
        raise UserError(f"not valid YAML: {error}") from None
    if len(documents) != 1 or not isinstance(documents[0], dict):
        raise UserError("expected one YAML document of `key: value` lines" if documents else "the file is empty")
    return documents[0]


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            return _parse(file.read(MAX_BYTES + 1))
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None
    except ValueError as error:
        raise UserError(f"{path}: {error}") from None


def to_yaml(data: dict[str, Any]) -> str:
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.width = 120
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump(data, text)
    return text.getvalue()
