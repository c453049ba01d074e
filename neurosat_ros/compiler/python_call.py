"""A call from compiled code back into Python, for a function that cannot be traced. It gets one member at a time."""

import ctypes
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from typing import Any, NamedTuple

import numpy as np

from neurosat_ros.compiler.graph import Graph
from neurosat_ros.compiler.layout import Layout
from neurosat_ros.compiler.tracer import Traced, flatten

Session = Callable[[], AbstractContextManager[Callable[[Any], Any]]]  # gives the function, for one run of a loop


class Callback(NamedTuple):
    session: Session
    arguments: Layout
    results: Layout
    reason: str  # why it was not traced
    digest: str | None  # of its code, if all of that is known


class _Run(NamedTuple):
    callbacks: Sequence[Callback]
    functions: list[Callable[[Any], Any]]
    errors: list[BaseException]


_this_thread = threading.local()


def python_call(graph: Graph, session: Session, arguments: Any, example: Any, reason: str, digest: str | None) -> Any:
    """What the session's function gives for the tree `arguments`, which is a tree like `example`."""
    if graph.unrolled:
        graph.refuse(reason)
    callback = Callback(session, Layout(arguments), Layout(example), reason, digest)
    graph.callbacks.append(callback)
    data = len(graph.callbacks) - 1, callback.results.size
    nodes = graph.block("python", flatten(graph, arguments), data, callback.results.size)
    return callback.results.values(Traced(graph, nodes))


def _numbers_at(address: int, count: int) -> Any:
    return np.frombuffer(memoryview((ctypes.c_double * count).from_address(address)))


@ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p)
def dispatch(index: int, source: int, destination: int) -> None:
    """No exception can pass through the machine code that calls this. So the first is kept, and NaN is given."""
    run = _this_thread.run
    callback = run.callbacks[index]
    results = _numbers_at(destination, callback.results.size)
    results[:] = np.nan
    if not run.errors:
        try:
            arguments = callback.arguments.values(_numbers_at(source, callback.arguments.size))
            results[:] = callback.results.pack(run.functions[index](arguments))
        except BaseException as error:
            run.errors.append(error)


def run_with_callbacks(code: Callable[[], None], callbacks: Sequence[Callback]) -> None:
    outer = getattr(_this_thread, "run", None)
    with ExitStack() as sessions, np.errstate(all="ignore"):
        run = _Run(callbacks, [sessions.enter_context(callback.session()) for callback in callbacks], [])
        _this_thread.run = run
        try:
            code()
        finally:
            _this_thread.run = outer
        if run.errors:
            raise run.errors[0]
