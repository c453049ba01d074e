"""Read the options of a run from a ROS parameter file, for those who need them before a node exists."""

import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from neurosat_ros.errors import UserError
from neurosat_ros.spec.options import NodeOptions
from neurosat_ros.spec.yaml_file import TYPED_BYTES, read_yaml

_PARAMETERS = "ros__parameters"
_WILDCARDS = {"*": r"/\w+", "**": r"(/\w+)*"}


def nearest_option(name: str) -> str | None:
    """The option that an unknown name is a misspelling of. Other names may belong to other packages' nodes."""
    nearest = get_close_matches(name, [*NodeOptions.model_fields, "params_file"], n=1, cutoff=0.8)
    return nearest[0] if nearest and nearest[0] != name and name != "model" else None


def _blocks(tree: Any, path: Path, name: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    """Each pattern of node names, with its parameters. A namespace may be written as nested keys."""
    if not isinstance(tree, dict):
        raise UserError(f"{path}: not a ROS parameter file: values go under `/**:` and then `{_PARAMETERS}:`")
    for key, value in tree.items():
        if key == _PARAMETERS and name and isinstance(value, dict):
            yield name, value
        else:
            yield from _blocks(value, path, f"{name}/{str(key).strip('/')}")


def _matches(pattern: str, node: str) -> bool:
    parts = (_WILDCARDS.get(part, re.escape(f"/{part}")) for part in pattern.strip("/").split("/"))
    return re.fullmatch("".join(parts), node) is not None


def _options_of(node: str, blocks: list[tuple[str, dict[str, Any]]], path: Path) -> dict[str, Any]:
    given = {key: x for pattern, block in blocks if _matches(pattern, node) for key, x in block.items()}
    for key in given:
        if nearest := nearest_option(str(key)):
            raise UserError(f"{path}: unknown parameter '{key}'; did you mean '{nearest}'?")
    return {key: x for key, x in given.items() if key in NodeOptions.model_fields}


def read_parameter_file(path: Path, nodes: Iterable[str]) -> dict[str, Any]:
    """The options that it gives any of these nodes, which are named in full. A run has one value of each."""
    blocks, found = list(_blocks(read_yaml(path, TYPED_BYTES), path)), dict[str, Any]()
    for node in nodes:
        for key, value in _options_of(node, blocks, path).items():
            if found.setdefault(key, value) != value:
                raise UserError(f"{path}: {key} is both '{found[key]}' and '{value}'; the nodes of a run must agree")
    return found
