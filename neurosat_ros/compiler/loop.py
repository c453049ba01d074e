"""Run `step(*fixed, shared, own, state, inputs) -> (state, outputs)` over time, for each member of a batch.

`shared` is the same for all members, `own` is a member's constants, and all are trees of arrays. Only `fixed` and the
shapes decide the machine code, so other weights or constants need no compiling.
"""

import gc
import logging
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from neurosat_ros.arrays import Floats, leaves, tree_map
from neurosat_ros.compiler.graph import Graph
from neurosat_ros.compiler.layout import Layout
from neurosat_ros.compiler.llvm_ir import CALL, Writer
from neurosat_ros.compiler.llvm_text import WIDTH
from neurosat_ros.compiler.machine import LANES, machine_code
from neurosat_ros.compiler.tracer import Traced, flatten, lift

Step = Callable[..., tuple[Any, Any]]
UNTRACEABLE = (TypeError, ValueError, AttributeError, LookupError)  # what NumPy code raises on a traced array


_say_once = cache(logging.getLogger(__name__).warning)


class Program(NamedTuple):
    code: Any
    frame: int  # numbers
    outputs: Layout
    digest: str


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Tracing makes many small objects and no garbage, and looking for some would add half to its time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


@lru_cache(maxsize=64)
@_without_collecting()
def _compile(
    step: Step, fixed: tuple[Hashable, ...], layouts: tuple[Layout, ...], lanes: int, unrolled: bool
) -> Program:
    graph, homes = Graph(unrolled), ("shared", "own", "own", "own")
    nodes = [[graph.add(home, (), n) for n in range(each.size)] for home, each in zip(homes, layouts, strict=True)]
    trees = [layout.values(Traced(graph, each)) for layout, each in zip(layouts, nodes, strict=True)]
    state, outputs = step(*fixed, *trees)
    results = [flatten(graph, state, like=trees[2]), flatten(graph, outputs)]
    writer = Writer(graph, lanes, nodes[1:], results)
    output_layout = Layout(tree_map(partial(lift, graph), outputs))
    digest = graph.digest([*results[0], *results[1]])
    return Program(machine_code(writer.text), (writer.size + WIDTH) * lanes, output_layout, digest)


class Loop:
    """`own`, `state` and the example of `inputs` have the batch as their first axis.

    The attributes `shared`, `own`, `state`, `inputs` and `outputs` are trees of views, to read or to write in place.
    A step that cannot be traced runs in NumPy, unless `traced` insists; `compiled` says which it was.
    `digest` is a hash of the traced operations, without the numbers in the trees; or None, if nothing was traced.
    """

    def __init__(
        self, step: Step, fixed: tuple[Hashable, ...], *trees: Any, traced: bool | None = True, unrolled: bool = False
    ) -> None:
        self.batch = len(leaves(trees[1:])[0])
        self._step, self._layouts = partial(step, *fixed), (Layout(trees[0]), *(Layout(each, 1) for each in trees[1:]))
        self._rows = [np.append(self._layouts[0].pack(trees[0]), np.zeros(WIDTH))]  # a vector may be read past the end
        self._rows += [layout.pack(tree, self.batch) for layout, tree in zip(self._layouts[1:], trees[1:], strict=True)]
        self.shared, self.own, self.state, self.inputs = map(Layout.views, self._layouts, self._rows)
        self._program = None
        try:
            if traced is not False:
                self._program = _compile(step, fixed, self._layouts, LANES if self.batch > 1 else 1, unrolled)
        except UNTRACEABLE as error:
            if traced:
                raise
            _say_once(f"This controller cannot be compiled, so it flies slowly, in NumPy: {error}")
        self.compiled = self._program is not None
        self.digest = self._program.digest if self._program else None
        self.input_layout = self._layouts[3]
        self.output_layout = self._program.outputs if self._program else Layout(self._in_numpy(self._rows[3])[1], 1)
        self.state_rows, self.input_rows, self.output_rows = (
            self._rows[2],
            self._rows[3],
            np.zeros((self.batch, self.output_layout.size)),
        )
        self.outputs = self.output_layout.views(self.output_rows)
        self._frame = np.zeros(self._program.frame + WIDTH if self._program else 0)
        self.advance = self.bind(self.input_rows[None], self.output_rows[None])  # one step, from `inputs` to `outputs`

    def _in_numpy(self, inputs: Floats) -> tuple[Any, Any]:
        with np.errstate(all="ignore"):
            return self._step(*map(Layout.values, self._layouts, [*self._rows[:3], inputs]))

    def _interpret(self, inputs: Floats, outputs: Floats) -> None:
        for given, result in zip(inputs, outputs, strict=True):
            state, found = self._in_numpy(given)
            result[:] = self.output_layout.pack(found, self.batch)
            self._rows[2][:] = self._layouts[2].pack(state, self.batch)

    def bind(self, inputs: Floats, outputs: Floats) -> Callable[[], None]:
        """A call that takes a step for each row of `inputs`, (steps, batch, size), and fills that of `outputs`."""
        if not len(inputs) * self.batch:  # the machine code takes at least one step, for one member
            return lambda: None
        if not self._program:
            return partial(self._interpret, inputs, outputs)
        addresses = [each.ctypes.data for each in (*self._rows[:3], inputs, outputs, self._frame)]
        addresses[-1] += -addresses[-1] % (8 * WIDTH)
        call = np.array([*addresses, self.batch, len(inputs), inputs.strides[0], outputs.strides[0]], np.int64)
        assert len(call) == len(CALL)
        bound: Any = partial(self._program.code, call.ctypes.data)
        bound.memory = call, inputs, outputs, self._rows, self._frame
        return bound

    def run(self, inputs: Any) -> Any:
        """A step for each of `inputs`, whose axes are (steps, batch, ...), as those of the outputs are."""
        rows = self.input_layout.pack(inputs, len(leaves(inputs)[0]), self.batch)
        outputs = np.empty((len(rows), self.batch, self.output_layout.size))
        self.bind(rows, outputs)()
        return self.output_layout.views(outputs)
