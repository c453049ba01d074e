"""Train a law by back-propagation through the simulator, a window of periods at a time."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from neurosat_ros.arrays import Floats, tree_map
from neurosat_ros.control.contract import Law
from neurosat_ros.learning.curriculum import Curriculum
from neurosat_ros.learning.world import Moment, cost, fly_period, sense

WINDOW = 75  # periods that a gradient reaches back
GRADIENT_NORM = 1.0


def tensors(tree: Any) -> Any:
    return tree_map(lambda array: torch.tensor(np.ascontiguousarray(array), dtype=torch.float32), tree)


def _tame(gradient: torch.Tensor | None) -> torch.Tensor | None:
    """Cap each episode's gradient at a few times the median, so that one unstable flight does not steer the update."""
    if gradient is None:
        return None
    gradient = torch.nan_to_num(gradient, 0.0, 0.0, 0.0)
    sizes = gradient.flatten(1).norm(dim=1)
    share = (30 * sizes.median() / (sizes + 1e-20)).clamp(max=1)
    return gradient * share.reshape(-1, *[1] * (gradient.ndim - 1))


class Backprop:
    """A round is one batch of episodes. They follow from the seed and its number, so training can be resumed."""

    def __init__(
        self,
        kind: type[Law],
        weights: dict[str, Floats],
        curriculum: Curriculum,
        batch: int,
        rate: float,
        compiled: bool,
    ) -> None:
        torch.set_num_threads(1)  # the arrays are too small to share, and the result would depend on the machine
        torch.set_flush_denormal(True)
        self._kind, self._curriculum, self._batch, self._rate = kind, curriculum, batch, rate
        self._weights = {key: tensors(array).requires_grad_() for key, array in weights.items()}
        self._law: Any = kind(self._weights)
        if hasattr(self._law, "tables"):
            self._law.tables = tensors(self._law.tables)
        self._optimiser = torch.optim.Adam(self._weights.values(), betas=(0.9, 0.99))
        warnings.filterwarnings("ignore", "Dynamo detected a call to a `functools.lru_cache`")  # pure look-ups
        warnings.filterwarnings("ignore", category=FutureWarning, module="torch")
        self._period = torch.compile(fly_period, dynamic=False, fullgraph=True) if compiled else fly_period

    @property
    def weights(self) -> dict[str, Floats]:
        return {key: tensor.detach().numpy().copy() for key, tensor in self._weights.items()}

    def snapshot(self) -> dict[str, Floats]:
        """The weights and the optimiser's memory."""
        arrays = self.weights
        for key, tensor in self._weights.items():
            arrays |= {f"{key}/{part}": x.numpy().copy() for part, x in self._optimiser.state[tensor].items()}
        return arrays

    def restore(self, arrays: dict[str, Floats]) -> None:
        for key, tensor in self._weights.items():
            tensor.data.copy_(torch.from_numpy(arrays[key]))
            parts = (name for name in arrays if name.startswith(f"{key}/"))
            self._optimiser.state[tensor] = {name.split("/")[1]: torch.tensor(arrays[name]) for name in parts}

    def round(self, rng: np.random.Generator, done: float) -> float:
        warm, decay = min(1.0, 0.1 + 30 * done), 0.505 + 0.495 * np.cos(np.pi * done)
        self._optimiser.param_groups[0]["lr"] = self._rate * warm * decay
        return float(np.mean(list(self._windows(rng))))

    def _windows(self, rng: np.random.Generator) -> Iterator[float]:
        world, moments, motion = map(tensors, self._curriculum.batch(self._kind, rng, self._batch))
        # The setpoint asks for a gradient only so that every part of a state does, as after `_cut_off`.
        samples = [Moment(_cut_off(setpoint), *rest) for setpoint, *rest in zip(*moments, strict=True)]
        state = self._law.start(world.model, sense(world, samples[0], motion))
        for first in range(0, len(samples), WINDOW):
            motion, state = (tree_map(_cut_off, tree) for tree in (motion, state))
            errors, changes = [], []
            for moment in samples[first : first + WINDOW]:
                error, change, motion, state = self._period(self._law, world, moment, motion, state)
                motion.spin.register_hook(_tame)
                errors.append(error)
                changes.append(change)
            loss = cost(torch.stack(errors), torch.stack(changes), moments.settled[first : first + WINDOW]).mean()
            self._optimiser.zero_grad()
            loss.backward()
            if torch.nn.utils.clip_grad_norm_(self._weights.values(), GRADIENT_NORM).isfinite():
                self._optimiser.step()
            yield loss.item()


def _cut_off(tensor: torch.Tensor) -> torch.Tensor:
    """Start a new window. Its inputs look like any other period's, so that one compiled graph serves all."""
    return tensor.detach().contiguous().clone().requires_grad_()
