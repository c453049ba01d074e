"""The one door between torch and compiled code: a `CompiledFunction` as a `torch.autograd.Function`."""

from typing import Any

import numpy as np
import torch
from torch.autograd.function import once_differentiable

from neurosat_ros.arrays import Floats
from neurosat_ros.compiler.function import CompiledFunction

_NUMPY_TYPES = {torch.float32: np.float32, torch.float64: np.float64}


def tensor_of(array: Floats, dtype: torch.dtype) -> torch.Tensor:
    """A copy. NumPy makes it, as torch takes several times as long for so small an array."""
    return torch.from_numpy(array.astype(_NUMPY_TYPES[dtype], order="C"))


class Compiled(torch.autograd.Function):
    """`Compiled.apply(function, given, dtypes, *variables)` gives the first results, one for each of `dtypes`.

    The tensors are (batch, numbers), on the CPU.
    """

    @staticmethod
    def forward(
        context: Any, function: CompiledFunction, given: Any, dtypes: tuple[torch.dtype, ...], *variables: torch.Tensor
    ) -> tuple[torch.Tensor, ...]:
        results = function(*[each.numpy(force=True) for each in variables], given)
        if any(context.needs_input_grad):
            context.set_materialize_grads(False)
            context.call = function, function.last_call(), [each.dtype for each in variables]
        return tuple(map(tensor_of, results, dtypes))

    @staticmethod
    @once_differentiable
    def backward(context: Any, *slopes: torch.Tensor | None) -> tuple[torch.Tensor | None, ...]:
        function, call, dtypes = context.call
        found = function.pull_back(call, [0.0 if each is None else each.numpy(force=True) for each in slopes])
        return None, None, None, *map(tensor_of, found, dtypes)
