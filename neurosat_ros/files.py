"""Write a file whole or not at all, and never over one that is not ours to replace.

A plain CSV or a picture has no room to say who wrote it, or whether it was edited since. So each output leaves a
receipt in the user's state folder: an empty file, named by a hash of the output's kind, name and content.
"""

import filecmp
import hashlib
import os
import platform
import re
import signal
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import count
from pathlib import Path
from typing import BinaryIO

from platformdirs import user_state_path

from neurosat_ros.errors import UserError

PARTIAL = ".partial"  # ends the name of a file that is being written
ABANDONED_AFTER = 86400.0  # s without a write
_HOST = hashlib.sha256(platform.node().encode()).hexdigest()[:8]  # a cluster's machines share folders
_TERMINATIONS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


def _receipt(path: Path, kind: str) -> Path:
    digest = hashlib.sha256(os.fsencode(f"{kind}/{path.resolve().name}/"))
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return user_state_path("neurosat_ros") / "outputs" / digest.hexdigest()[:32]


def _leave_receipt(path: Path, kind: str) -> None:
    with suppress(OSError):  # with no home to write in, the output is still good; it just cannot be replaced
        receipt = _receipt(path, kind)
        receipt.parent.mkdir(parents=True, exist_ok=True)
        receipt.touch()


def _holds_data(path: Path) -> bool:
    if path.is_dir():
        raise UserError(f"{path}: is a folder; give a file's name")
    return path.is_file() and path.stat().st_size > 0


def replaceable(path: Path, kind: str = "") -> bool:
    """Whether nothing is there but an earlier output of this kind, such as "picture", as it was written."""
    return not _holds_data(path) or _receipt(path, kind).exists()


def check_ours(path: Path, kind: str = "") -> None:
    if not replaceable(path, kind):
        raise UserError(
            f"{path}: exists, and is never overwritten, as it is not an unedited output of this command; "
            "choose another name or remove it"
        )


def check_free(path: Path) -> None:
    """For what is too dear to replace even if it is ours, such as a model."""
    if _holds_data(path):
        raise UserError(f"{path}: exists, and is never overwritten; choose another name or remove it")


def check_unused(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder}: exists, and is never overwritten; choose another folder")


def spare_name(path: Path, kind: str = "") -> Path:
    """For an output that the user did not name: `plot.png`, or `plot-2.png` if that is another's, and so on."""
    names = (path.with_stem(f"{path.stem}-{number}") if number > 1 else path for number in count(1))
    return next(name for name in names if not name.is_dir() and replaceable(name, kind))


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """The system's error for a write, such as that of a full disk, names no file."""
    try:
        yield
    except OSError as error:
        if error.filename is not None and not str(error.filename).endswith(PARTIAL):
            raise
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None


def _is_abandoned(partial: Path, host: str, process: int) -> bool:
    if host != _HOST or os.name != "posix":  # so its writer cannot be asked after
        return time.time() - partial.stat().st_mtime > ABANDONED_AFTER
    try:
        os.kill(process, 0)
    except ProcessLookupError:
        return True
    return False


@cache
def _sweep(folder: Path) -> None:
    """Remove what writers that were killed outright have left there."""
    for partial in folder.glob(f".*{PARTIAL}"):
        if writer := re.search(rf"\.([0-9a-f]{{8}})-(\d{{1,9}})\{PARTIAL}$", partial.name):
            with suppress(OSError):  # it is another user's, or gone already
                if _is_abandoned(partial, writer[1], int(writer[2])):
                    partial.unlink()


@contextmanager
def _removed_on_termination(partial: Path) -> Iterator[None]:
    """`kill`, `timeout` and a closed terminal end a process without its `finally` clauses."""

    def remove_and_end(number: int, _: object) -> None:
        partial.unlink(missing_ok=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    may_handle = threading.current_thread() is threading.main_thread()
    fatal = [number for number in _TERMINATIONS if may_handle and signal.getsignal(number) == signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, remove_and_end)
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def _staging(path: Path) -> Iterator[Path]:
    """A hidden name beside `path`, under which to write it. What is not renamed by the end is removed."""
    _sweep(path.parent)
    partial = path.with_name(f".{path.name}.{_HOST}-{os.getpid()}{PARTIAL}")
    with naming(path), _removed_on_termination(partial):
        try:
            yield partial
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Replaces whatever is there, so it is only for the working files of a folder that we made."""
    if path.exists() and not path.is_file():  # a pipe or a terminal
        with naming(path), path.open("wb") as stream:
            yield stream
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with _staging(path) as partial:
        with partial.open("wb") as file:
            yield file
        partial.replace(path)


def write_whole(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


@contextmanager
def output(path: Path, kind: str = "") -> Iterator[BinaryIO]:
    """A file for the user. It replaces only an earlier output that they have not edited."""
    check_ours(path, kind)
    with replacing(path) as file:
        yield file
        check_ours(path, kind)  # the writing may have taken hours
    if path.is_file():
        _leave_receipt(path, kind)


def write_output(path: Path, data: bytes, kind: str = "") -> None:
    if _holds_data(path) and path.stat().st_size == len(data) and path.read_bytes() == data:
        return
    with output(path, kind) as file:
        file.write(data)


def write_result(path: Path, content: bytes | Iterable[bytes]) -> Path:
    """A file under a fixed name in a folder of results. If the user has changed it, ours takes a spare name.

    Returns the path that it took.
    """
    with _staging(path) as fresh:
        with fresh.open("wb") as file:
            file.writelines([content] if isinstance(content, bytes) else content)
        if not (path.is_file() and filecmp.cmp(fresh, path, shallow=False)):
            if (spare := spare_name(path, "result")) != path:
                print(f"Left {path} as it is, as it may have been edited. The new one is {spare.name}", file=sys.stderr)
            path = fresh.replace(spare)
        _leave_receipt(path, "result")
    return path
