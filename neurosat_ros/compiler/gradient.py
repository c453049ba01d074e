"""Back-propagation through time: the gradient of a loop's outputs by its shared numbers, for each member apart."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np

from neurosat_ros.arrays import Table, leaves, tree_map
from neurosat_ros.compiler.graph import OF_TWO, ONE, ZERO, Graph, Matrix
from neurosat_ros.compiler.loop import Loop
from neurosat_ros.compiler.program import Step
from neurosat_ros.compiler.tracer import Traced, flatten

# From the adjoint g of a result y, and the operands, to the operands' adjoints. `f` applies an operation.
_RULES: dict[str, Callable[..., tuple[int, ...]]] = {
    "add": lambda f, where, g, y, a, b: (g, g),
    "sub": lambda f, where, g, y, a, b: (g, f("neg", g)),
    "mul": lambda f, where, g, y, a, b: (f("mul", g, b), f("mul", g, a)),
    "fma": lambda f, where, g, y, a, b, c: (f("mul", g, b), f("mul", g, a), g),
    "div": lambda f, where, g, y, a, b: (f("div", g, b), f("neg", f("mul", f("div", g, b), y))),
    "neg": lambda f, where, g, y, a: (f("neg", g),),
    "fabs": lambda f, where, g, y, a: (where(f("lt", a, ZERO), f("neg", g), g),),
    "sqrt": lambda f, where, g, y, a: (where(f("lt", ZERO, y), f("div", g, f("add", y, y)), ZERO),),
    "min": lambda f, where, g, y, a, b: (where(f("eq", y, a), g, ZERO), where(f("eq", y, a), ZERO, g)),
    "where": lambda f, where, g, y, flag, a, b: (ZERO, where(flag, g, ZERO), where(flag, ZERO, g)),
    "rint": lambda f, where, g, y, a: (g,),  # as if it did not round, or nothing could be learnt through a quantiser
}
_RULES["max"] = _RULES["min"]
# From a function's result y and its operands, to its slope by each.
_SLOPES: dict[str, Callable[..., tuple[Any, ...]]] = {
    "exp": lambda y, x: (y,),
    "expm1": lambda y, x: (y + 1,),
    "log": lambda y, x: (1 / x,),
    "log1p": lambda y, x: (1 / (1 + x),),
    "log2": lambda y, x: (1 / (x * np.log(2)),),
    "log10": lambda y, x: (1 / (x * np.log(10)),),
    "sin": lambda y, x: (np.cos(x),),
    "cos": lambda y, x: (-np.sin(x),),
    "tan": lambda y, x: (1 + y * y,),
    "asin": lambda y, x: ((1 - x * x) ** -0.5,),
    "acos": lambda y, x: (-((1 - x * x) ** -0.5),),
    "atan": lambda y, x: (1 / (1 + x * x),),
    "sinh": lambda y, x: (np.cosh(x),),
    "cosh": lambda y, x: (np.sinh(x),),
    "tanh": lambda y, x: (1 - y * y,),
    "cbrt": lambda y, x: (1 / (3 * y * y),),
    "erf": lambda y, x: (2 / np.sqrt(np.pi) * np.exp(-x * x),),
    "pow": lambda y, a, b: (np.where(b == 0, 0, b * a ** (b - 1)), np.where(a == 0, 0, y * np.log(a))),
    "atan2": lambda y, a, b: (b / (a * a + b * b), -a / (a * a + b * b)),
    "fmod": lambda y, a, b: (1, (y - a) / b),
    "hypot": lambda y, a, b: (a / y, b / y),
    "copysign": lambda y, a, b: (np.sign(a * y), 0),
}
# These have points where the result is a number and the slope is not, as at the tip of a cone. There, as for the square
# root of zero, the slope counts as zero. So it does outside their domain, where `np.where` may well discard the result.
_SINGULAR = {"log", "log1p", "log2", "log10", "asin", "acos", "cbrt", "pow", "atan2", "fmod", "hypot"}


def _through_map(graph: Graph, operands: tuple[int, ...], name: str, adjoints: dict[int, int]) -> list[int]:
    columns = np.reshape(operands, (2 if name in OF_TWO else 1, -1))
    results = graph.block("map", operands, name, columns.shape[1])
    later = Traced(graph, [adjoints[node] for node in results])
    if not later.nodes.any():
        return [ZERO] * len(operands)
    slopes = _SLOPES[name](Traced(graph, results), *Traced(graph, columns))
    if name in _SINGULAR:
        slopes = tuple(np.where(np.isfinite(slope), slope, 0) for slope in slopes)
    return flatten(graph, tuple(later * slope for slope in slopes))


def _through_dense(graph: Graph, operands: tuple[int, ...], matrix: Matrix, adjoints: dict[int, int]) -> list[int]:
    results = graph.block("dense", operands, matrix, len(operands) // matrix.rows * matrix.columns)
    later = [adjoints[node] for node in results]
    if not any(later):
        return [ZERO] * len(operands)
    earlier = graph.block("dense", later, matrix.transposed, len(operands))
    if matrix.home == "shared":
        graph.add("outer", (*operands, *later), matrix)
    return earlier


def _reverse(graph: Graph, results: list[int], slopes: list[int]) -> dict[int, int]:
    """The adjoint of every node: the slope by it of a cost whose slopes by the results are given."""
    adjoints: dict[int, int] = defaultdict(lambda: ZERO)

    def add(nodes: Iterable[int], parts: Iterable[int]) -> None:
        for node, part in zip(nodes, parts, strict=True):
            adjoints[node] = graph.apply("add", adjoints[node], part)

    add(results, slopes)
    for node in reversed(list(graph.order)):
        operation, operands, data = graph.nodes[node]
        if operation == "map":
            add(operands, _through_map(graph, operands, data, adjoints))
        elif operation == "dense":
            add(operands, _through_dense(graph, operands, data, adjoints))
        elif operation in _RULES and adjoints[node] != ZERO:
            add(operands, _RULES[operation](graph.apply, graph.where, adjoints[node], node, *operands))
    return adjoints


def pull_back(results: Any, slopes: Any, variables: Any) -> Any:
    """From a cost's `slopes` by the traced `results`, to its slopes by `variables`. The trace must be unrolled.

    The slopes by a large shared matrix are not returned, but added to the first numbers of the loop's state.
    """
    graph = leaves(variables)[0].graph
    adjoints = _reverse(graph, flatten(graph, results, like=slopes), flatten(graph, slopes))
    return tree_map(lambda leaf: leaf.each(adjoints.__getitem__, leaf), variables)


def _forwards(step: Step, fixed: tuple[Hashable, ...], shared: Any, own: Any, state: Any, inputs: Any) -> Any:
    following, outputs = step(*fixed, shared, own, state, inputs)
    return following, (state, inputs, outputs)


def _backwards(step: Step, fixed: tuple[Hashable, ...], shared: Any, own: Any, carried: Any, record: Any) -> Any:
    gradient, by_next_state = carried
    state, inputs, by_outputs = record
    weights = tuple(leaf for leaf in leaves(shared) if isinstance(leaf, Traced))
    results = step(*fixed, shared, own, state, inputs)
    by_state, by_weights = pull_back(results, (by_next_state, by_outputs), (state, weights))
    for array, slopes in zip(weights, by_weights, strict=True):
        if slopes.nodes.any():
            start = array.graph.nodes[array.nodes.item(0)].data
            array.graph.add("outer", (ONE, *flatten(array.graph, slopes)), Matrix("shared", start, 0, 1, array.size, 1))
    return (gradient, by_state), None


class Differentiable:
    """A `Loop` that remembers its last run. Its step may loop only a fixed number of times."""

    def __init__(self, step: Step, fixed: tuple[Hashable, ...], shared: Any, own: Any, state: Any, inputs: Any) -> None:
        self._forwards = Loop(_forwards, (step, fixed), shared, own, state, inputs, unrolled=True)
        self.shared, self.own, self.state = self._forwards.shared, self._forwards.own, self._forwards.state
        batch = self._forwards.batch
        sums = tree_map(lambda leaf: np.zeros((batch, *((2,) if isinstance(leaf, Table) else np.shape(leaf)))), shared)
        record = (state, inputs, self._forwards.outputs[2])
        self._backwards = Loop(_backwards, (step, fixed), shared, own, (sums, self.state), record, unrolled=True)

    def run(self, inputs: Any) -> Any:
        """As `Loop.run`."""
        loop = self._forwards
        rows = loop.input_layout.pack(inputs, len(leaves(inputs)[0]), loop.batch)
        self._record = np.empty((len(rows), loop.batch, loop.output_layout.size))
        loop.bind(rows, self._record)()
        return tree_map(np.copy, loop.output_layout.views(self._record)[2])

    def gradient(self, slopes: Any) -> Any:
        """From a cost's slopes by the last run's outputs to those by `shared`, whose first axis is the batch."""
        loop, recorded = self._backwards, self._forwards.output_layout.views(self._record)[2]
        tree_map(np.copyto, (loop.shared, loop.own, recorded), (self.shared, self.own, slopes))
        tree_map(lambda view: view.fill(0), loop.state)
        loop.bind(self._record[::-1], np.empty((len(self._record), loop.batch, 0)))()
        return tree_map(np.copy, loop.state[0])
