"""Back-propagation through time: the gradient of a loop's outputs by its shared numbers, for each member apart."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from neurosat_ros.arrays import Table, leaves, tree_map
from neurosat_ros.compiler.graph import ONE, ZERO, Graph, Matrix
from neurosat_ros.compiler.loop import Loop, Step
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
_SLOPES: dict[str, Callable[[Any, Any], Any]] = {
    "exp": lambda x, y: y, "expm1": lambda x, y: y + 1, "tanh": lambda x, y: 1 - y * y, "log": lambda x, y: 1 / x,
    "log1p": lambda x, y: 1 / (1 + x), "sin": lambda x, y: np.cos(x), "cos": lambda x, y: -np.sin(x),
    "tan": lambda x, y: 1 + y * y, "asin": lambda x, y: (1 - x * x) ** -0.5,
    "acos": lambda x, y: -((1 - x * x) ** -0.5), "atan": lambda x, y: 1 / (1 + x * x),
}  # fmt: skip


def _reverse(graph: Graph, seeds: list[tuple[int, int]]) -> dict[int, int]:
    """The adjoint of every node, from those of some."""
    adjoints: dict[int, int] = defaultdict(int)

    def add(pairs: Any) -> None:
        for node, adjoint in pairs:
            adjoints[node] = graph.apply("add", adjoints[node], adjoint)

    add(seeds)
    for node in reversed(list(graph.order)):
        operation, operands, data = graph.nodes[node]
        if operation in ("map", "dense"):
            count = len(operands) if operation == "map" else len(operands) // data.rows * data.columns
            picks = graph.block(operation, operands, data, count)
            later = [adjoints[pick] for pick in picks]
            if any(later) and operation == "map":
                slopes = _SLOPES[data](Traced(graph, operands), Traced(graph, picks))
                add(zip(operands, flatten(graph, Traced(graph, later) * slopes), strict=True))
            elif any(later):
                transposed = Matrix(data.home, data.start, data.column_step, data.row_step, data.rows, data.columns)
                add(zip(operands, graph.block("dense", later, transposed, len(operands)), strict=True))
                if data.home == "shared":
                    graph.add("outer", (*operands, *later), data)
        elif operation in _RULES and adjoints[node] != ZERO:
            add(
                zip(operands, _RULES[operation](graph.apply, graph.where, adjoints[node], node, *operands), strict=True)
            )
    return adjoints


def pull_back(results: Any, slopes: Any, variables: Any) -> Any:
    """While tracing: from a cost's slopes by `results`, which are a tree of that form, to its slopes by `variables`."""
    graph = leaves(variables)[0].graph
    seeds = zip(flatten(graph, results), flatten(graph, slopes), strict=True)
    adjoints = _reverse(graph, list(seeds))
    return tree_map(lambda leaf: leaf.each(adjoints.__getitem__, leaf), variables)


def _forwards(step: Step, fixed: tuple[Hashable, ...], shared: Any, own: Any, state: Any, inputs: Any) -> Any:
    following, outputs = step(*fixed, shared, own, state, inputs)
    return following, (state, inputs, outputs)


def _backwards(step: Step, fixed: tuple[Hashable, ...], shared: Any, own: Any, carried: Any, record: Any) -> Any:
    (gradient, later), (state, inputs, pull) = carried, record
    graph = leaves(state)[0].graph
    results = flatten(graph, step(*fixed, shared, own, state, inputs), like=(state, pull))
    adjoints = _reverse(graph, list(zip(results, flatten(graph, (later, pull)), strict=True)))
    for weights in (leaf for leaf in leaves(shared) if isinstance(leaf, Traced)):
        if any(row := [adjoints[node] for node in flatten(graph, weights)]):
            graph.add("outer", (ONE, *row), Matrix("shared", graph.nodes[weights.nodes.flat[0]][2], 0, 1, len(row), 1))
    return (gradient, tree_map(lambda leaf: leaf.each(adjoints.__getitem__, leaf), state)), None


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
