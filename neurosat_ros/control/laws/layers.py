"""Network layers as functions of a dictionary of weights."""

from collections.abc import Mapping

import numpy as np

from neurosat_ros.arrays import Array, Floats, sigmoid

Weights = Mapping[str, Array]


def dense(weights: Weights, name: str, inputs: Array) -> Array:
    matrix = weights[f"{name}.weight"]
    flat = inputs.reshape(-1, matrix.shape[0]) @ matrix  # one large product, not one for each member of the batch
    return flat.reshape(*inputs.shape[:-1], matrix.shape[1]) + weights[f"{name}.bias"]


def gru(weights: Weights, name: str, inputs: Array, hidden: Array) -> Array:
    size = hidden.shape[-1]
    fresh, held = dense(weights, f"{name}.input", inputs), dense(weights, f"{name}.hidden", hidden)
    gates = sigmoid(fresh[..., : 2 * size] + held[..., : 2 * size])
    proposal = np.tanh(fresh[..., 2 * size :] + gates[..., :size] * held[..., 2 * size :])
    return hidden + gates[..., size:] * (proposal - hidden)


def new_dense(rng: np.random.Generator, name: str, inputs: int, outputs: int, size: float = 1.0) -> dict[str, Floats]:
    weight = size * rng.uniform(-1, 1, (inputs, outputs)) / np.sqrt(inputs)
    return {f"{name}.weight": weight, f"{name}.bias": np.zeros(outputs)}


def new_gru(rng: np.random.Generator, name: str, inputs: int, size: int) -> dict[str, Floats]:
    weights = new_dense(rng, f"{name}.input", inputs, 3 * size) | new_dense(rng, f"{name}.hidden", size, 3 * size)
    weights[f"{name}.input.bias"][size : 2 * size] = np.linspace(-4, 1, size)  # memories from one period to fifty
    return weights
