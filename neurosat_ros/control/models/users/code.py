"""A user's law as Python code: where in its files something went wrong, and whether it keeps state on the side."""

import dis
import inspect
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from neurosat_ros.compiler.fingerprint import Fingerprint, nested_code, package_of
from neurosat_ros.errors import UserError

_CALLED = {"start": ("first_memory",), "advance": ("act",)}


def import_failure(error: Exception, source: str) -> str:
    """One line on an exception from running a user's module, with the last line of a module's own that it passed."""
    if isinstance(error, SyntaxError):
        return f"{error.filename or source}: line {error.lineno}: {type(error).__name__}: {error.msg}"
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)[1:]
        if frame.name == "<module>" or frame.filename == source
    ]
    place = f"{frames[-1].filename}: line {frames[-1].lineno}" if frames else source
    return f"{place}: {type(error).__name__}: {error}"


class UserCode:
    """Of a class, with all of the user's own that it reaches."""

    def __init__(self, kind: Any) -> None:
        self.kind = kind
        self.name = kind.__name__
        self._functions = self.snapshot(kind).functions
        self._files = {function.__code__.co_filename for function in self._functions} - {"<string>"}

    def snapshot(self, value: Any) -> Fingerprint:
        return Fingerprint(value, package_of(self.kind.__module__))

    def place_in(self, stack: Iterable[traceback.FrameSummary]) -> str | None:
        """The last of the user's lines in a stack of calls."""
        places = [f"{frame.filename}: line {frame.lineno}" for frame in stack if frame.filename in self._files]
        return places[-1] if places else None

    def place_of(self, method: str) -> str:
        """The first line of the method, or of the user's method that ours of this name calls."""
        for name in (method, *_CALLED.get(method, ())):
            code = getattr(inspect.unwrap(getattr(self.kind, name, len)), "__code__", None)
            if code and code.co_filename in self._files:
                return f"{code.co_filename}: line {code.co_firstlineno}"
        return min(self._files, default=self.kind.__module__)

    def _place_of_name(self, name: str) -> str:
        """A line that assigns to the name, or else one that uses it. Lines of `__init__` come last."""
        found = []
        for code in (each for function in self._functions for each in nested_code(function.__code__)):
            for instruction in dis.get_instructions(code):
                if instruction.argval == name and code.co_filename in self._files:
                    line = next(line for _, end, line in code.co_lines() if instruction.offset < end)
                    rank = code.co_name == "__init__", not instruction.opname.startswith("STORE")
                    found.append((rank, f"{code.co_filename}: line {line}"))
        return min(found, key=lambda pair: pair[0])[1] if found else self.place_of("advance")

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """An exception that passed through the user's code becomes one line, which names the place."""
        try:
            yield
        except UserError:
            raise
        except Exception as error:
            place = self.place_in(traceback.extract_tb(error.__traceback__)) or self.place_of("advance")
            raise UserError(f"{place}: {type(error).__name__}: {error}") from None

    def require_unchanged(self, law: Any, before: Fingerprint) -> None:
        if name := self.snapshot(law).changed_since(before):
            raise UserError(
                f"{self._place_of_name(name)}: {self.name} keeps state outside its memory: a call changes "
                f"`{name}`. One law flies many satellites at once, so keep counts, sums and seeds in the memory"
            )
