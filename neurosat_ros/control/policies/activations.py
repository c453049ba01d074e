"""ONNX's activation functions, by the operators' names. Each default is that of the ONNX standard."""

from collections.abc import Callable

import numpy as np

from neurosat_ros.arrays import Array, clip, sigmoid


def erf(x: Array) -> Array:
    from scipy import special  # slow to import, and few policies need it

    return special.erf(x)


def gelu(x: Array, approximate: str = "none") -> Array:
    if approximate == "tanh":
        return 0.5 * x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x * x * x)))
    return 0.5 * x * (1 + erf(x / np.sqrt(2)))


def elu(x: Array, alpha: float = 1.0) -> Array:
    return np.where(x > 0, x, alpha * np.expm1(np.minimum(x, 0.0)))


def leaky_relu(x: Array, alpha: Array = 0.01) -> Array:
    return np.where(x < 0, alpha * x, x)


def softplus(x: Array) -> Array:
    return np.maximum(x, 0.0) + np.log1p(np.exp(-np.abs(x)))


def hard_sigmoid(x: Array, alpha: float = 0.2, beta: float = 0.5) -> Array:
    return clip(alpha * x + beta, 0.0, 1.0)


def log_softmax(x: Array, axis: int = -1) -> Array:
    shifted = x - np.max(x, axis=axis, keepdims=True)
    return shifted - np.log(np.sum(np.exp(shifted), axis=axis, keepdims=True))


ACTIVATIONS: dict[str, Callable[..., Array]] = {
    "Celu": lambda x, alpha=1.0: elu(x / alpha) * alpha,
    "Elu": elu,
    "Erf": erf,
    "Gelu": gelu,
    "HardSigmoid": hard_sigmoid,
    "HardSwish": lambda x: x * hard_sigmoid(x, 1 / 6),
    "LeakyRelu": leaky_relu,
    "LogSoftmax": log_softmax,
    "Mish": lambda x: x * np.tanh(softplus(x)),
    "PRelu": leaky_relu,
    "Relu": lambda x: np.maximum(x, 0.0),
    "Selu": lambda x, alpha=1.6732632423543772, gamma=1.0507009873554805: gamma * elu(x, alpha),
    "Sigmoid": sigmoid,
    "Softmax": lambda x, axis=-1: np.exp(log_softmax(x, axis)),
    "Softplus": softplus,
    "Softsign": lambda x: x / (1 + np.abs(x)),
    "Swish": lambda x, alpha=1.0: x * sigmoid(alpha * x),
    "Tanh": np.tanh,
    "ThresholdedRelu": lambda x, alpha=1.0: np.where(x > alpha, x, 0.0),
}
