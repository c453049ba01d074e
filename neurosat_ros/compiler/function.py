"""`function(*fixed, shared, own, variables, given) -> results` as machine code, with the slopes by its variables.

This is the form that another library's automatic differentiation can call: it holds no state between calls.
`shared` and `own` are as in a `Loop`.
"""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from neurosat_ros.arrays import Floats, leaves, tree_map
from neurosat_ros.compiler.gradient import pull_back
from neurosat_ros.compiler.layout import Layout
from neurosat_ros.compiler.loop import Loop

Function = Callable[..., tuple[Any, ...]]


def _forwards(function: Function, fixed: tuple[Hashable, ...], shared: Any, own: Any, state: Any, inputs: Any) -> Any:
    return state, function(*fixed, shared, own, *inputs)


def _backwards(function: Function, fixed: tuple[Hashable, ...], shared: Any, own: Any, state: Any, inputs: Any) -> Any:
    variables, given, slopes = inputs
    return state, pull_back(function(*fixed, shared, own, variables, given), slopes, variables)


def _columns(rows: Floats, trees: Sequence[Any]) -> list[Floats]:
    """Views of the parts of `rows` that hold these trees."""
    ends = np.cumsum([0, *(Layout(tree, 1).size for tree in trees)])
    return [rows[:, start:end] for start, end in pairwise(ends)]


def as_rows(tree: Any, *leading: int) -> Floats:
    """A tree whose first axes are `leading` as one array, (*leading, numbers)."""
    return Layout(tree, len(leading)).pack(tree, *leading)


@lru_cache(maxsize=4)
def _spare_arrays(shape: tuple[int, ...]) -> list[Floats]:
    return []


class Call:
    """The arguments of one call, kept for its slopes.

    Its memory goes to a later one, as fresh pages from the system cost more than the arithmetic of a call.
    """

    def __init__(self, arguments: Floats) -> None:
        self._spares = _spare_arrays(arguments.shape)
        self.arguments = self._spares.pop() if self._spares else np.empty_like(arguments)
        self.arguments[...] = arguments

    def __del__(self) -> None:
        self._spares.append(self.arguments)


class CompiledFunction:
    """`variables` and the results are tuples of trees. A call takes and gives each of those trees `as_rows`.

    One that is `differentiable` may loop only a fixed number of times.
    """

    def __init__(
        self,
        function: Function,
        fixed: tuple[Hashable, ...],
        shared: Any,
        own: Any,
        variables: tuple[Any, ...],
        given: Any,
        differentiable: bool = True,
    ) -> None:
        stateless = np.zeros((len(leaves(variables)[0]), 0))
        self._constants = (function, fixed), shared, own, stateless
        self._loop = Loop(_forwards, *self._constants, (variables, given), unrolled=differentiable)
        self._arguments = _columns(self._loop.input_rows, [*variables, given])
        self._results = _columns(self._loop.output_rows, self._loop.outputs)

    def __call__(self, *arguments: Any) -> list[Floats]:
        """From each variable, and then `given`. The next call overwrites the results."""
        for view, argument in zip(self._arguments, arguments, strict=True):
            view[...] = argument
        self._loop.advance()
        return self._results

    @property
    def results(self) -> tuple[Any, ...]:
        """Of the last call, as trees of views."""
        return tuple(self._loop.outputs)

    def last_call(self) -> Call:
        return Call(self._loop.input_rows)

    @cached_property
    def _reverse(self) -> tuple[Loop, list[Floats], list[Floats]]:
        forward = self._loop
        slopes = tree_map(np.zeros_like, forward.outputs)
        loop = Loop(_backwards, *self._constants, (*forward.inputs, slopes), unrolled=True)
        return (
            loop,
            _columns(loop.input_rows, [forward.inputs, *forward.outputs]),
            _columns(loop.output_rows, loop.outputs),
        )

    def pull_back(self, call: Call, slopes: Sequence[Any]) -> list[Floats]:
        """From a cost's slopes by the results of a call, to those by its variables.

        Results at the end that are never given a slope have none. The next call overwrites what is returned.
        """
        loop, inputs, outputs = self._reverse
        for view, values in zip(inputs, (call.arguments, *slopes), strict=False):
            view[...] = values
        loop.advance()
        return outputs
