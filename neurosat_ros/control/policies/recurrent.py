"""ONNX's recurrent layers, with its order of gates and of operands.

The inputs are (time, batch, features). Weights, biases and memories have a leading axis for the direction, and only
the forward one can be flown.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from neurosat_ros.arrays import Array
from neurosat_ros.control.policies.activations import ACTIVATIONS


class Layer(NamedTuple):
    input_weights: Array  # (features, gates * size)
    hidden_weights: Array  # (size, gates * size)
    input_bias: Array  # (gates * size,)
    hidden_bias: Array
    activations: Sequence[Callable[[Array], Array]]

    def gates(self, inputs: Array, hidden: Array) -> Array:
        return inputs @ self.input_weights + self.input_bias + hidden @ self.hidden_weights + self.hidden_bias


def _parts(gates: Array, count: int) -> list[Array]:
    size = gates.shape[-1] // count
    return [gates[..., n * size : (n + 1) * size] for n in range(count)]


def _plain_cell(layer: Layer, inputs: Array, hidden: Array) -> tuple[Array]:
    return (layer.activations[0](layer.gates(inputs, hidden)),)


def _gru_cell(layer: Layer, inputs: Array, hidden: Array, linear_before_reset: int = 0) -> tuple[Array]:
    gate, squash = layer.activations
    fresh_update, fresh_reset, fresh = _parts(inputs @ layer.input_weights + layer.input_bias, 3)
    held_update, held_reset, held = _parts(hidden @ layer.hidden_weights + layer.hidden_bias, 3)
    update = gate(fresh_update + held_update)
    reset = gate(fresh_reset + held_reset)
    if linear_before_reset:
        held = reset * held
    else:
        held = (reset * hidden) @ _parts(layer.hidden_weights, 3)[-1] + _parts(layer.hidden_bias, 3)[-1]
    return ((1 - update) * squash(fresh + held) + update * hidden,)


def _lstm_cell(layer: Layer, inputs: Array, hidden: Array, cell: Array) -> tuple[Array, Array]:
    gate, squash_input, squash_cell = layer.activations
    admit, output, forget, candidate = _parts(layer.gates(inputs, hidden), 4)
    cell = gate(forget) * cell + gate(admit) * squash_input(candidate)
    return gate(output) * squash_cell(cell), cell


def _run(
    cell: Callable[..., tuple[Array, ...]],
    memories: int,
    sequence: Array,
    input_weights: Array,
    hidden_weights: Array,
    biases: Array | None = None,
    lengths: Array | None = None,
    *first: Array | None,
    activations: Sequence[str],
    hidden_size: int = 0,
    direction: str = "forward",
    layout: int = 0,
    input_forget: int = 0,
    **options: Any,
) -> tuple[Array, ...]:
    """The hidden state at each time, and then the last value of each of the `memories`."""
    if direction != "forward":
        raise ValueError(f"its direction is '{direction}', and a policy runs forward in time")
    shortened = lengths is not None and (lengths != len(sequence)).any()
    if layout or input_forget or shortened or len(first) > memories:
        raise ValueError("a batch-first layout, coupled gates, sequence lengths and peepholes are not supported")
    _, rows, size = hidden_weights.shape
    input_bias, hidden_bias = _parts(np.zeros(2 * rows) if biases is None else biases[0], 2)
    functions = [ACTIVATIONS[name] for name in activations]
    layer = Layer(input_weights[0].T, hidden_weights[0].T, input_bias, hidden_bias, functions)
    given = [*first, *[None] * memories][:memories]
    memory = tuple(np.zeros((sequence.shape[1], size)) if each is None else each[0] for each in given)
    outputs = []
    for time in range(len(sequence)):
        memory = cell(layer, sequence[time], *memory, **options)
        outputs.append(memory[0][None])
    return np.stack(outputs), *(each[None] for each in memory)


RECURRENT: dict[str, Callable[..., tuple[Array, ...]]] = {
    "RNN": partial(_run, _plain_cell, 1, activations=("Tanh",)),
    "GRU": partial(_run, _gru_cell, 1, activations=("Sigmoid", "Tanh")),
    "LSTM": partial(_run, _lstm_cell, 2, activations=("Sigmoid", "Tanh", "Tanh")),
}
