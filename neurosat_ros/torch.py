"""Rate control for PyTorch: the environment of `neurosat_ros.gym` as a batch that gradients pass through.

world = RateControl(256, satellite="6u")
observation = world.reset(seed=0)
observation, reward = world.step(policy(observation))
"""

from typing import Any

import numpy as np
import torch

from neurosat_ros.errors import UserError
from neurosat_ros.learning.autograd import Compiled, tensor_of
from neurosat_ros.learning.environment.flights import Flights
from neurosat_ros.learning.environment.task import Seeds, Streams, Task


class RateControl:
    """`num_envs` satellites, whose episodes begin and end together. The options are those of `RateControl-v0`."""

    def __init__(self, num_envs: int = 1, **options: Any) -> None:
        self._task = Task(**options)
        self._streams = Streams(self._task, num_envs)
        self._flights: Flights | None = None
        self.num_envs = num_envs
        self.satellite = self._task.satellite
        self.period = self._task.period
        self.observation_size = self._task.observation_size
        self.action_size = self._task.wheels

    @property
    def steps_left(self) -> int:
        """Of the present episodes."""
        return self._flights.steps_left if self._flights else 0

    def reset(self, seed: Seeds = None) -> torch.Tensor:
        """Begin new episodes. Gives the observation, (num_envs, observation_size), in torch's default type."""
        self._flights = Flights(self._task, self._streams.draw(range(self.num_envs), seed), differentiable=True)
        self._state = tensor_of(self._flights.first_state, torch.float64)
        return torch.tensor(self._flights.first_observation, dtype=torch.get_default_dtype())

    def step(self, action: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """From an action, (num_envs, action_size), to the observation and the reward, (num_envs,), in its type."""
        if self._flights is None:
            raise UserError("call reset() to begin an episode")
        self._check(action)
        types = torch.float64, action.dtype, action.dtype
        self._state, observation, reward = Compiled.apply(
            self._flights.period, self._flights.next_given(), types, self._state, action
        )
        return observation, reward.view(-1)

    def detach(self) -> None:
        """Let no later gradient reach back before this step, so that an episode can be learnt from in parts."""
        if self._flights:
            self._state = self._state.detach()

    def _check(self, action: Any) -> None:
        if not (torch.is_tensor(action) and action.is_cpu and action.dtype in (torch.float32, torch.float64)):
            raise UserError("an action must be a tensor of float32 or float64 on the CPU")
        if action.shape != (self.num_envs, self.action_size):
            raise UserError(f"an action must have the shape {self.num_envs, self.action_size}, not {(*action.shape,)}")
        if not np.isfinite(action.numpy(force=True)).all():
            raise UserError("an action must be finite, and this one has a NaN or an infinity")
