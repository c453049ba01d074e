"""Write a file whole or not at all, and never over one that is not ours to replace."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from neurosat_ros.errors import UserError


def check_free(path: Path, ours: bytes | None = None) -> None:
    """An existing file may be replaced only if it is empty, or begins with `ours` as an earlier output would."""
    if path.is_dir():
        raise UserError(f"{path}: is a folder; give a file's name")
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            if ours is None or file.read(len(ours)) != ours:
                raise UserError(f"{path}: exists, and is never overwritten; choose another name or remove it")


def check_unused(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder}: exists, and is never overwritten; choose another folder")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    if path.exists() and not path.is_file():  # a pipe or a terminal
        with path.open("wb") as stream:
            yield stream
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_whole(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)
