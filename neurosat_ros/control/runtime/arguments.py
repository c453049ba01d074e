"""Check what a script passes to a controller's `step`."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from neurosat_ros.arrays import Floats
from neurosat_ros.errors import UserError

Shape = tuple[int, ...]


def numbers(values: ArrayLike) -> Floats:
    try:
        return np.asarray(values, float)
    except (TypeError, ValueError) as error:
        raise UserError(f"a controller takes arrays of numbers in SI units: {error}") from None


def batch_of(shapes: Mapping[str, Shape], widths: Mapping[str, int], so_far: Shape | None) -> Shape:
    """The arguments' leading axes, which may not change from those `so_far`."""
    for name, shape in shapes.items():
        if shape[-1:] != (widths[name],):
            raise UserError(f"{name} must have {widths[name]} values in its last axis, and has shape {shape}")
    try:
        batch = np.broadcast_shapes(*(shape[:-1] for shape in shapes.values()))
    except ValueError:
        raise UserError(f"the batch axes do not agree: {', '.join(f'{k} {x}' for k, x in shapes.items())}") from None
    if so_far not in (None, batch):
        raise UserError(f"the batch changed from {so_far} to {batch}; call reset() first")
    return batch
