"""Run `step(*fixed, shared, own, state, inputs) -> (state, outputs)` over time, for each member of a batch.

`shared` is the same for all members, `own` is a member's constants, and all are trees of arrays. Only `fixed` and the
shapes decide the machine code, so other weights or constants need no compiling.
"""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import numpy as np

from neurosat_ros.arrays import Floats, leaves
from neurosat_ros.compiler.layout import Layout
from neurosat_ros.compiler.llvm_ir import CALL
from neurosat_ros.compiler.llvm_text import WIDTH
from neurosat_ros.compiler.machine import LANES
from neurosat_ros.compiler.program import Step, compile_step
from neurosat_ros.compiler.python_call import run_with_callbacks


class Loop:
    """`own`, `state` and the example of `inputs` have the batch as their first axis.

    The attributes `shared`, `own`, `state`, `inputs` and `outputs` are trees of views, to read or to write in place.
    Unless it is `traced`, the step runs in NumPy. `compiled` says that no part of it runs in Python.
    `digest` is a hash of the traced operations, without the numbers in the trees; or None, unless all was compiled.
    """

    def __init__(
        self, step: Step, fixed: tuple[Hashable, ...], *trees: Any, traced: bool = True, unrolled: bool = False
    ) -> None:
        self.batch = len(leaves(trees[1:])[0])
        self._step, self._layouts = partial(step, *fixed), (Layout(trees[0]), *(Layout(each, 1) for each in trees[1:]))
        self._rows = [np.append(self._layouts[0].pack(trees[0]), np.zeros(WIDTH))]  # a vector may be read past the end
        self._rows += [layout.pack(tree, self.batch) for layout, tree in zip(self._layouts[1:], trees[1:], strict=True)]
        self.shared, self.own, self.state, self.inputs = map(Layout.views, self._layouts, self._rows)
        lanes = LANES if self.batch > 1 else 1
        self._program = compile_step(step, fixed, self._layouts, lanes, unrolled) if traced else None
        self.compiled = self._program is not None and not self._program.callbacks
        self.digest = self._program.digest if self._program and self.compiled else None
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
        return bound if self.compiled else partial(run_with_callbacks, bound, self._program.callbacks)

    def run(self, inputs: Any) -> Any:
        """A step for each of `inputs`, whose axes are (steps, batch, ...), as those of the outputs are."""
        rows = self.input_layout.pack(inputs, len(leaves(inputs)[0]), self.batch)
        outputs = np.empty((len(rows), self.batch, self.output_layout.size))
        self.bind(rows, outputs)()
        return self.output_layout.views(outputs)
