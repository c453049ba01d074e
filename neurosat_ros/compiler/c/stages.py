"""Which of the traced functions each node came from, so that the C can say so."""

import inspect
import re
from collections import Counter
from collections.abc import Iterable
from types import FrameType
from typing import Any

from neurosat_ros import arrays, compiler
from neurosat_ros.compiler.graph import Graph

SMALLEST_STAGE = 40  # nodes; the work of a smaller call counts as its caller's
WHOLE = 0.97  # of all the work; a call that does more only wraps the rest, and goes unnamed
_PLUMBING = (compiler.__name__, arrays.__name__, "numpy", "contextlib")

Calls = tuple[tuple[str, int], ...]  # outermost first: each function's name, and which of all the calls it was


def _name(frame: FrameType) -> str:
    name = frame.f_code.co_name
    if frame.f_code.co_varnames[:1] == ("self",) and "self" in frame.f_locals:
        owner = type(frame.f_locals["self"]).__name__
        name = owner if name == "__call__" else f"{owner}.{name}"
    return re.sub(r"[^\w.]", "_", name, flags=re.ASCII)


class StagedGraph(Graph):
    """It notes the calls under way at each node, from the function that made the graph inwards."""

    def __init__(self, outermost: FrameType | None) -> None:
        self._outermost = outermost
        self._calls: list[Calls] = []  # for each node
        self._frames: dict[FrameType, Calls] = {}
        super().__init__()

    def add(self, operation: str, operands: tuple[int, ...] = (), data: Any = None) -> int:
        self._calls.append(self._calls_to(inspect.currentframe()))
        return super().add(operation, operands, data)

    def _calls_to(self, frame: FrameType | None) -> Calls:
        while frame and frame is not self._outermost and frame not in self._frames:
            if not frame.f_code.co_name.startswith("<") and not frame.f_globals["__name__"].startswith(_PLUMBING):
                self._frames[frame] = (*self._calls_to(frame.f_back), (_name(frame), len(self._frames)))
            else:
                frame = frame.f_back
        return self._frames.get(frame, ()) if frame else ()

    def stages(self, needed: Iterable[int]) -> dict[int, str]:
        """For each of these nodes, the calls that led to it, as in `propose > Neural.advance`."""
        calls = {node: self._calls[node] for node in needed}
        sizes = Counter(call for path in calls.values() for call in path)
        most = WHOLE * max(sizes.values(), default=0)
        named = {call for call, size in sizes.items() if SMALLEST_STAGE <= size <= most}
        names = {path: " > ".join(call[0] for call in path if call in named) for path in set(calls.values())}
        return {node: names[path] for node, path in calls.items()}
