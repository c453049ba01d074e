"""Each method of a user's law is compiled if that gives the results of its trial. Otherwise it is called in Python."""

import logging
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import numpy as np

from neurosat_ros import compiler
from neurosat_ros.arrays import Array, leaves, stack_trees, tree_map
from neurosat_ros.compiler.graph import Graph
from neurosat_ros.compiler.loop import Loop
from neurosat_ros.compiler.python_call import python_call
from neurosat_ros.compiler.tracer import Traced, lift
from neurosat_ros.control.model import Model
from neurosat_ros.control.models.users.code import UserCode
from neurosat_ros.control.models.users.forms import conformed, copied
from neurosat_ros.control.models.users.trial import Call, Trial, invoke, require_form
from neurosat_ros.errors import UserError

RELATIVE, ABSOLUTE = 1e-6, 1e-12  # rounding stays within these, even through an ill-conditioned solve
_MEMORY_ARGUMENT = {"act": 1, "advance": 1, "health": 0}  # its place among the method's

_warn_once = cache(logging.getLogger(__name__).warning)


def _agree(found: Any, expected: Any) -> bool:
    pairs = zip(leaves(found), leaves(expected), strict=True)
    return all(np.allclose(*pair, RELATIVE, ABSOLUTE, equal_nan=True) for pair in pairs)


def _raised_by_the_compiler(error: Exception) -> bool:
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    return frame.f_globals.get("__package__") == compiler.__name__


def _as_held(example: Array, array: Array) -> Array:
    """The cycle holds flags and floats."""
    return array.astype(bool if example.dtype == bool else float, copy=False)


def _as_given(example: Array, array: Array) -> Array:
    """Where the law's memory had integers, it gets integers back."""
    return array.astype(int) if example.dtype.kind in "iu" and (array % 1 == 0).all() else array


class Guard:
    """Of one law on one number of wheels. See `Trial` for the arguments."""

    def __init__(self, code: UserCode, settings: tuple[Any, ...], model: Model, acts: bool) -> None:
        self._code = code
        self._in_python: dict[str, str] = {}  # the methods that are not compiled, and why
        with np.errstate(all="ignore"):
            trial = Trial(code, settings, model, acts)
            self.examples = trial.examples
            self._digest = trial.untouched.digest if trial.untouched.complete else None
            for method, example in self.examples.items():
                calls = [self._held(call) for call in trial.calls if call.method == method]
                self._require_repeatable(method, settings, calls)
                if example is not None:
                    self._compare_compiled(method, settings, calls)

    def _with_memory(self, convert: Callable[..., Array], method: str, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        if (place := _MEMORY_ARGUMENT.get(method)) is None:
            return arguments
        example = self.examples["start"].memory if method == "act" else self.examples["start"]
        return *arguments[:place], tree_map(convert, example, arguments[place]), *arguments[place + 1 :]

    def _held(self, call: Call) -> Call:
        arguments = self._with_memory(lambda x, array: _as_held(x, conformed(x, array)), call.method, call.arguments)
        return Call(call.method, arguments, self._held_result(call.method, call.result))

    def _held_result(self, method: str, result: Any) -> Any:
        def held(example: Array, array: Array) -> Array:
            if example.dtype == bool and array.dtype != bool and array.size:
                place = self._code.place_of(method)
                raise UserError(f"{place}: {self._code.name} puts a number where its memory had a flag")
            return _as_held(example, array)

        return tree_map(held, self.examples[method], require_form(self._code, method, self.examples[method], result))

    def _require_repeatable(self, method: str, settings: tuple[Any, ...], calls: list[Call]) -> None:
        """This finds what no snapshot shows, such as a clock, or random numbers without a seed."""
        with self.session(method) as run:
            for call in reversed(calls):
                if not _agree(run(copied((settings, call.arguments))), call.result):
                    raise UserError(
                        f"{self._code.place_of(method)}: {self._code.name} keeps state outside its memory: "
                        "called again with the same arguments, it gives another result"
                    )

    def _compare_compiled(self, method: str, settings: tuple[Any, ...], calls: list[Call]) -> None:
        inputs = tree_map(lambda array: array[:, None], stack_trees([call.arguments for call in calls]))
        loop = Loop(_trial_step, (self, method), settings, None, None, tree_map(lambda array: array[0], inputs))
        found = tree_map(lambda array: array[:, 0], loop.run(inputs))
        if not _agree(found, stack_trees([call.result for call in calls])):
            self._leave_to_python(method, "its compiled results are not those of NumPy")

    def _leave_to_python(self, method: str, reason: str, stack: Any = ()) -> None:
        place = self._code.place_in(stack) or self._code.place_of(method)
        self._in_python[method] = f"{place}: {self._code.name} cannot be compiled, as {reason}"
        _warn_once(f"{self._in_python[method]}. It flies in Python, which is slower.")

    @contextmanager
    def session(self, method: str) -> Iterator[Callable[[Any], Any]]:
        """A function in Python from the (settings, arguments) of one satellite to the method's result."""
        laws: dict[bytes, tuple[Any, Any]] = {}  # by their settings, each with its snapshot from before its first call

        def run(given: Any) -> Any:
            settings, arguments = given
            key = b"".join(np.asarray(leaf).tobytes() for leaf in leaves(settings))
            with self._code.explaining():
                if key not in laws:
                    law = self._code.kind(*settings)
                    laws[key] = law, self._code.snapshot(law)
                result = invoke(laws[key][0], method, self._with_memory(_as_given, method, arguments))
            return self._held_result(method, result)

        yield run
        for law, untouched in laws.values():
            self._code.require_unchanged(law, untouched)

    def trace(self, graph: Graph, method: str, settings: tuple[Any, ...], arguments: tuple[Any, ...]) -> Any:
        if self.examples[method] is None:
            return None
        if method not in self._in_python:
            result = self._try_tracing(graph, method, copied(settings), copied(arguments))
            if method not in self._in_python:
                return tree_map(lambda array: Traced(graph, lift(graph, array)), result)
        session = partial(self.session, method)
        reason = self._in_python[method]
        return python_call(graph, session, (settings, arguments), self.examples[method], reason, self._digest)

    def _try_tracing(self, graph: Graph, method: str, settings: tuple[Any, ...], arguments: tuple[Any, ...]) -> Any:
        """The law ran in Python. So if it fails now it is untraceable, unless the fault is the compiler's own."""
        result = None
        graph.refusals.clear()
        try:
            with graph.exactly(), np.errstate(all="ignore"):
                result = self._held_result(method, invoke(self._code.kind(*settings), method, arguments))
        except Exception as error:
            if not graph.refusals and _raised_by_the_compiler(error):
                raise
            if not graph.refusals:
                stack = traceback.extract_tb(error.__traceback__)
                self._leave_to_python(method, f"tracing it raises {type(error).__name__}: {error}", stack)
        if graph.refusals:
            self._leave_to_python(method, *graph.refusals[0])
        return result


def _trial_step(guard: Guard, method: str, settings: Any, _: None, state: None, arguments: Any) -> tuple[None, Any]:
    return state, guard.trace(leaves(arguments)[0].graph, method, settings, arguments)
