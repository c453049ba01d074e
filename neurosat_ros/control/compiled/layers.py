"""Twin of `control.layers`, with the scalar helpers that the other twins need."""

import math

from numba import njit

from neurosat_ros.arrays import Floats

# Nothing here allocates, so the counting of references to arrays, a third of the time, is switched off.
# Inlining saves copying the large tuples of arrays at each call.
# With fastmath, code that has just been compiled rounds differently from the cached code, and runs would not repeat.
compiled = njit(cache=True, error_model="numpy", _nrt=False, forceinline=True)
Dense = tuple[Floats, Floats]  # weight and bias


@compiled
def clip(value: float, low: float, high: float) -> float:
    return low if value < low else high if value > high else value


@compiled
def dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for n in range(len(first)):
        total += first[n] * second[n]
    return total


@compiled
def exp(value: float) -> float:
    """To a part in 1e13 within plus or minus 40, from sums and products alone, so that loops over it use SIMD."""
    x = clip(value, -40.0, 40.0) / 128
    tail = 1 / 720 + x * (1 / 5040 + x * (1 / 40320 + x * (1 / 362880 + x * (1 / 3628800 + x / 39916800))))
    y = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * tail)))))
    for _ in range(7):
        y *= y
    return y


@compiled
def sigmoid(value: float) -> float:
    return 1 / (1 + exp(-value))


@compiled
def tanh(value: float) -> float:
    return 2 * sigmoid(2 * value) - 1


@compiled
def compress(features: Floats, first: int, last: int) -> None:
    for n in range(first, last):
        value = clip(features[n], -20.0, 20.0)
        features[n] = value / math.sqrt(abs(value) + 0.02)


@compiled
def dense(layer: Dense, inputs: Floats, outputs: Floats) -> None:
    weight, bias = layer
    rows, columns = weight.shape
    for j in range(columns):
        outputs[j] = bias[j]
    for i in range(0, rows - 3, 4):
        a, b, c, d = inputs[i], inputs[i + 1], inputs[i + 2], inputs[i + 3]
        for j in range(columns):
            outputs[j] += a * weight[i, j] + b * weight[i + 1, j] + c * weight[i + 2, j] + d * weight[i + 3, j]
    for i in range(rows - rows % 4, rows):
        a = inputs[i]
        for j in range(columns):
            outputs[j] += a * weight[i, j]


@compiled
def gru(on_input: Dense, on_hidden: Dense, inputs: Floats, hidden: Floats, fresh: Floats, held: Floats) -> None:
    size = len(hidden)
    dense(on_input, inputs, fresh)
    dense(on_hidden, hidden, held)
    for j in range(2 * size):
        fresh[j] = sigmoid(fresh[j] + held[j])
    update, new, old = fresh[size:], fresh[2 * size :], held[2 * size :]
    for j in range(size):
        hidden[j] += update[j] * (tanh(new[j] + fresh[j] * old[j]) - hidden[j])
