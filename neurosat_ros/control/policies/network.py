"""A policy's graph, with all that does not depend on its inputs worked out: what is left is run once a period."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from neurosat_ros.arrays import Array
from neurosat_ros.control.policies.operators import OPERATORS

Shape = tuple[int, ...]


class Node(NamedTuple):
    operator: str
    inputs: tuple[str, ...]  # the names of values; "" is one that is left out
    outputs: tuple[str, ...]
    attributes: tuple[tuple[str, Any], ...]

    def run(self, values: Mapping[str, Array]) -> dict[str, Array]:
        operands = [values[name] if name else None for name in self.inputs]
        found = OPERATORS[self.operator](*operands, **dict(self.attributes))
        return dict(zip(self.outputs, found if isinstance(found, tuple) else (found,), strict=False))


class Constant(NamedTuple):
    """An array that is compiled in, such as a shape or an exponent. Unlike an array, it can be hashed."""

    name: str
    kind: str
    shape: Shape
    entries: tuple[Any, ...]

    @classmethod
    def of(cls, name: str, array: Array) -> "Constant":
        return cls(name, array.dtype.name, array.shape, tuple(array.ravel().tolist()))

    @property
    def array(self) -> Array:
        return np.array(self.entries, self.kind).reshape(self.shape)


@dataclass(frozen=True)
class Network:
    """Networks that differ only in their weights are equal, and so share their machine code."""

    inputs: tuple[tuple[str, Shape], ...]  # the observation, and then the memories
    outputs: tuple[str, ...]  # the action, and then the next memories
    constants: tuple[Constant, ...]
    nodes: tuple[Node, ...]

    def first_memory(self, batch: int) -> tuple[Array, ...]:
        return tuple(np.zeros((batch, int(np.prod(shape)))) for _, shape in self.inputs[1:])

    def __call__(self, weights: Mapping[str, Array], inputs: Sequence[Array]) -> list[Array]:
        """Each input and each output is a vector, after any leading batch axes."""
        if inputs[0].ndim > 1:  # the graph's own axes are those of one satellite
            members = [self(weights, member) for member in zip(*inputs, strict=True)]
            return [np.stack(output) for output in zip(*members, strict=True)]
        values = {**weights, **{constant.name: constant.array for constant in self.constants}}
        values |= {name: vector.reshape(shape) for (name, shape), vector in zip(self.inputs, inputs, strict=True)}
        for node in self.nodes:
            values |= node.run(values)
        return [values[name].reshape(-1).astype(float) for name in self.outputs]
