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
from neurosat_ros.compiler.llvm_ir import WIDEST, Arguments
from neurosat_ros.compiler.program import Step, compile_step
from neurosat_ros.compiler.python_call import run_with_callbacks


class Loop:
    """`own`, `state` and the example of `inputs` have the batch as their first axis.

    The attributes `shared`, `own`, `state`, `inputs` and `outputs` are trees of views, to read or to write in place.
    `advance()` takes one step, from `inputs` to `outputs`. Unless it is `traced`, the step runs in NumPy.

    `compiled` says that no part of it runs in Python. `digest` is a hash of the traced operations, without the numbers
    in the trees; or None, where not all of the step is known.
    """

    def __init__(
        self, step: Step, fixed: tuple[Hashable, ...], *trees: Any, traced: bool = True, unrolled: bool = False
    ) -> None:
        shared, own, state, inputs = trees
        self.batch = len(leaves((own, state, inputs))[0])
        self._step = partial(step, *fixed)
        self._layouts = Layout(shared), Layout(own, 1), Layout(state, 1), Layout(inputs, 1)
        shared_layout, own_layout, self._state_layout, self.input_layout = self._layouts

        self._shared_row = np.append(shared_layout.pack(shared), np.zeros(WIDEST))
        self._own_rows = own_layout.pack(own, self.batch)
        self.state_rows = self._state_layout.pack(state, self.batch)
        self.input_rows = self.input_layout.pack(inputs, self.batch)
        self._rows = self._shared_row, self._own_rows, self.state_rows
        self.shared, self.own, self.state, self.inputs = map(
            Layout.views, self._layouts, (*self._rows, self.input_rows)
        )

        program = self._program = compile_step(step, fixed, self._layouts, self.batch > 1, unrolled) if traced else None
        self.compiled = program is not None and not program.callbacks
        self.digest = program.digest if program else None
        self._frame = np.zeros(program.frame + WIDEST if program else 0)  # with room to align it

        self.output_layout = program.outputs if program else Layout(self._in_numpy(self.input_rows)[1], 1)
        self.output_rows = np.zeros((self.batch, self.output_layout.size))
        self.outputs = self.output_layout.views(self.output_rows)
        self.advance = self.bind(self.input_rows[None], self.output_rows[None])

    def _in_numpy(self, inputs: Floats) -> tuple[Any, Any]:
        with np.errstate(all="ignore"):
            return self._step(*map(Layout.values, self._layouts, (*self._rows, inputs)))

    def _interpret(self, inputs: Floats, outputs: Floats) -> None:
        for given, result in zip(inputs, outputs, strict=True):
            state, found = self._in_numpy(given)
            result[:] = self.output_layout.pack(found, self.batch)
            self.state_rows[:] = self._state_layout.pack(state, self.batch)

    def bind(self, inputs: Floats, outputs: Floats) -> Callable[[], None]:
        """A call that takes a step for each row of `inputs`, (steps, batch, size), and fills that of `outputs`."""
        if not len(inputs) * self.batch:  # the machine code takes at least one step, for one member
            return lambda: None
        if not self._program:
            return partial(self._interpret, inputs, outputs)
        frame = self._frame.ctypes.data
        arguments = Arguments(
            shared=self._shared_row.ctypes.data,
            own=self._own_rows.ctypes.data,
            state=self.state_rows.ctypes.data,
            inputs=inputs.ctypes.data,
            outputs=outputs.ctypes.data,
            frame=frame + -frame % (8 * WIDEST),
            batch=self.batch,
            steps=len(inputs),
            input_step=inputs.strides[0],
            output_step=outputs.strides[0],
        )
        packed = np.array(arguments, np.int64)
        bound: Any = partial(self._program.code, packed.ctypes.data)
        bound.memory = packed, inputs, outputs, self._rows, self._frame  # which must live as long as their addresses
        return bound if self.compiled else partial(run_with_callbacks, bound, self._program.callbacks)

    def run(self, inputs: Any) -> Any:
        """A step for each of `inputs`, whose axes are (steps, batch, ...), as those of the outputs are."""
        rows = self.input_layout.pack(inputs, len(leaves(inputs)[0]), self.batch)
        outputs = np.empty((len(rows), self.batch, self.output_layout.size))
        self.bind(rows, outputs)()
        return self.output_layout.views(outputs)
