"""The performance error indices of ECSS-E-ST-60-10C, and the settling time.

With e the error and <e> its mean over a window:   APE = e     MPE = <e>     RPE = e - <e>
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from neurosat_ros.arrays import Floats
from neurosat_ros.spec.requirements import Requirement

OVERLAP = 4  # windows begin this many times in the length of one, so that their phase to the error matters little


def length(vectors: Floats) -> Floats:
    """Along the first axis. An episode that was lost is infinitely far off."""
    return np.nan_to_num(np.sqrt(np.einsum("i...,i...->...", vectors, vectors)), nan=np.inf, posinf=np.inf)


def _settling(outside: Floats, starts: Sequence[int], period: float) -> Floats:
    """The longest time, from any of the starts, until the error stays inside. Infinite if it is outside at the end."""
    times = []
    for first, end in pairwise([*starts, outside.shape[1]]):
        counted = (outside[:, first:end] * np.arange(1, end - first + 1)).max(axis=1)
        times.append(np.where(outside[:, end - 1], np.inf, np.round(counted * period, 9)))
    return np.max(times, axis=0)[:, None]


def sizes(need: Requirement, errors: Floats, period: float, changes: Sequence[float] = ()) -> Floats:
    """(episodes, instants) from errors of (parts, episodes, samples). `changes` are the setpoints' times."""

    def sample(time: float) -> int:
        return int(np.ceil(time / period - 1e-9))

    first = min(sample(need.after), errors.shape[-1] - 1)
    errors = errors[..., first : max(sample(need.before), first + 1) if need.before else None]
    if need.axis:
        errors = np.tensordot(need.axis, errors, 1)[None]
    if need.index == "ape":
        return length(errors)
    if need.index == "settling":
        starts = sorted({0, *(sample(time) - first for time in changes)})
        if (last := errors.shape[-1] - 1) and last in starts:  # that sample is of a setpoint which is never flown
            errors = errors[..., :last]
        inside = [start for start in starts if 0 <= start < errors.shape[-1]]
        return _settling(np.asarray(length(errors) > (need.band or 0)), inside, period)
    width = min(round((need.window or 0) / period), errors.shape[-1])
    windows = sliding_window_view(errors, width, axis=-1)[..., :: max(width // OVERLAP, 1), :]
    means = windows.mean(axis=-1, keepdims=True)
    return length(means if need.index == "mpe" else windows - means).reshape(errors.shape[1], -1)
