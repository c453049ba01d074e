"""Fletcher-Reeves conjugate gradients. SciPy's "CG" is Polak-Ribiere; only its line search is used here."""

import warnings
from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np
from scipy.optimize import line_search

from neurosat_ros.arrays import Floats

RESTART = 0.2  # Powell's test: start afresh when two gradients in a row are this far from square to each other


def fletcher_reeves(
    cost_and_gradient: Callable[[Floats], tuple[float, Floats]], point: Floats, goal: float, least_gradient: float
) -> Iterator[tuple[Floats, float]]:
    """Yield the point and its cost after each epoch, until the goal or the least gradient is reached.

    direction = -gradient + |gradient|^2 / |previous gradient|^2 * previous direction
    """
    remembered = lru_cache(maxsize=4)(lambda key: cost_and_gradient(np.frombuffer(key)))

    def cost_at(x: Floats) -> float:
        return remembered(x.tobytes())[0]

    def gradient_at(x: Floats) -> Floats:
        return remembered(x.tobytes())[1]

    cost, gradient = cost_at(point), gradient_at(point)
    direction, before = -gradient, cost + np.linalg.norm(gradient) / 2
    while cost > goal and np.linalg.norm(gradient) > least_gradient:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)  # it also returns None
            step = line_search(cost_at, gradient_at, point, direction, gradient, cost, before, c2=0.1, maxiter=30)[0]
        if step is None:
            if np.array_equal(direction, -gradient):
                return
            direction = -gradient
            continue
        point, previous, before = point + step * direction, gradient, cost
        cost, gradient = cost_at(point), gradient_at(point)
        carried = abs(gradient @ previous) < RESTART * (gradient @ gradient)
        direction = -gradient + carried * (gradient @ gradient) / (previous @ previous) * direction
        yield point, cost
