"""A compiled function and its state, to be stepped once a period from Python."""

import math
from collections.abc import Callable
from typing import Any

from neurosat_ros.arrays import Floats, join, leaves, split, tree_map
from neurosat_ros.compiler.loop import Loop


def _step(function: Callable[..., Any], fixed: tuple[Any, ...], shared: Any, own: Any, state: Any, given: Any) -> Any:
    return function(*fixed, join(shared, own), state, *given)


class Stepper:
    """Of `function(*fixed, parameters, state, *inputs) -> (state, outputs)`.

    `first`, the state to start from, and the example of `inputs` have one axis for the batch. The attributes `state`,
    `inputs` and `outputs` are views with the axes `batch`, and `parameters` are views too: write, `advance`, and read.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        fixed: tuple[Any, ...],
        parameters: Any,
        first: Any,
        inputs: tuple[Any, ...],
        batch: tuple[int, ...] = (),
    ) -> None:
        loop = Loop(_step, (function, fixed), *split(parameters, math.prod(batch)), first, inputs)
        self.batch, self.parameters, self.advance = batch, loop.shared, loop.advance
        self.state, self.inputs, self.outputs = tree_map(
            lambda view: view.reshape((*batch, *view.shape[1:])), (loop.state, loop.inputs, loop.outputs)
        )
        self._loop, self._first_rows = loop, loop.state_rows.copy()

    def reset(self) -> None:
        self._loop.state_rows[:] = self._first_rows

    def typed_outputs(self) -> Any:
        """A copy of `outputs` whose flags are booleans, with one batch axis: the example for another's inputs."""
        return self._loop.output_layout.values(self._loop.output_rows)


class Wire:
    """Copies one tree of views to another of the same form, such as a stepper's outputs to the inputs of the next."""

    def __init__(self, source: Any, destination: Any) -> None:
        self._pairs: list[tuple[Floats, Floats]] = list(zip(leaves(source), leaves(destination), strict=True))

    def copy(self) -> None:
        for source, destination in self._pairs:
            destination[...] = source


def fill(views: Any, source: Any) -> None:
    """Write to each view of a named tuple what `source` has by that name, where both have it."""
    for name, view in zip(views._fields, views, strict=True):
        if view is not None and (values := getattr(source, name, None)) is not None:
            view[...] = values
