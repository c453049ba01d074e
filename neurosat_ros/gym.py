"""Rate control as a Gymnasium environment, on the compiled plant.

    gymnasium.make("neurosat_ros.gym:RateControl-v0", satellite="3u")
    gymnasium.make_vec("neurosat_ros.gym:RateControl-v0", 256, satellite="3u")

`control.policies.observation` says what is seen and commanded, and `learning.environment.flights` what is rewarded.
"""

from collections.abc import Sequence
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from neurosat_ros.arrays import Floats
from neurosat_ros.control.policies.observation import FARTHEST
from neurosat_ros.errors import UserError
from neurosat_ros.learning.environment.flights import Flights, Info
from neurosat_ros.learning.environment.task import Seeds, Streams, Task
from neurosat_ros.physics.state import require_finite
from neurosat_ros.spec.scenario import Scenario

Flags = NDArray[np.bool_]


def _spaces(task: Task) -> tuple[Box, Box]:
    """Of an action, and of an observation."""
    return Box(-1, 1, (task.wheels,), np.float32), Box(-FARTHEST, FARTHEST, (task.observation_size,), np.float32)


def _checked(actions: Any, size: int, wheels: int) -> Floats:
    if np.size(actions) != size * wheels or not np.isfinite(actions).all():
        raise UserError(f"an action must be {wheels} finite numbers, and the shape is {np.shape(actions)}")
    return np.reshape(actions, (size, wheels))


class _Cohort:
    """Episodes that began together. `observation` and `info` are those of their present sample."""

    def __init__(self, task: Task, scenarios: Sequence[Scenario]) -> None:
        self._flights = Flights(task, scenarios)
        self._period = task.period
        self._state = self._flights.first_state
        self.observation = self._flights.first_observation
        self.info = self._flights.first_info

    @property
    def ended(self) -> bool:
        return not self._flights.steps_left

    def step(self, actions: Floats) -> Floats:
        """Returns the rewards."""
        flights = self._flights
        self._state, self.observation, rewards, _ = flights.period(self._state, actions, flights.next_given())
        self.info = flights.period.results[-1]
        if not np.isfinite(rewards).all():
            require_finite(flights.period.results[0].motion.state, (flights.steps - flights.steps_left) * self._period)
        return rewards[:, 0]


class RateControl(gymnasium.Env[Any, Any]):
    def __init__(self, render_mode: None = None, **options: Any) -> None:
        self._task = Task(**options)
        self._cohort: _Cohort | None = None
        self.action_space, self.observation_space = _spaces(self._task)
        self.satellite = self._task.satellite
        self.period = self._task.period

    @staticmethod
    def _observe(cohort: _Cohort) -> tuple[Any, dict[str, Any]]:
        info = {name: value[0].copy() for name, value in cohort.info._asdict().items()}
        return cohort.observation[0].astype(np.float32), info

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._cohort = _Cohort(self._task, [self._task.draw(self.np_random)])
        return self._observe(self._cohort)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._cohort is None:
            raise UserError("call reset() to begin an episode")
        rewards = self._cohort.step(_checked(action, 1, self._task.wheels))
        observation, info = self._observe(self._cohort)
        return observation, float(rewards[0]), False, self._cohort.ended, info


class RateControlVector(VectorEnv[Any, Any, Any]):
    """It gives what so many single environments would. The step after an episode's last begins a new one.

    Episodes that began together fly as one batch, so it is fastest while all are reset together.
    """

    metadata: ClassVar[dict[str, Any]] = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # type: ignore[misc]

    def __init__(self, num_envs: int = 1, render_mode: None = None, **options: Any) -> None:
        self._task = task = Task(**options)
        self._streams = Streams(task, num_envs)
        self.num_envs = num_envs
        self.satellite = task.satellite
        self.period = task.period
        self.single_action_space, self.single_observation_space = _spaces(task)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        # Each cohort's members, and which of them it still flies for: one that is reset early leaves a passenger.
        self._cohorts: dict[_Cohort, tuple[NDArray[np.intp], Flags]] = {}
        self._ended = np.zeros(num_envs, bool)

    def _begin(self, chosen: Flags, seed: Seeds = None) -> None:
        members = np.flatnonzero(chosen)
        cohort = _Cohort(self._task, self._streams.draw(members.tolist(), seed))
        remaining = {each: (places, kept & ~chosen[places]) for each, (places, kept) in self._cohorts.items()}
        self._cohorts = {each: (places, kept) for each, (places, kept) in remaining.items() if kept.any()}
        self._cohorts[cohort] = members, np.ones(len(members), bool)
        self._ended = self._ended & ~chosen

    def _gather(self, parts: Sequence[Floats]) -> Floats:
        """From an array for each cohort to one with a row for each member."""
        if len(parts) == 1:
            return parts[0].copy()
        whole = np.empty((self.num_envs, *parts[0].shape[1:]))
        for part, (members, kept) in zip(parts, self._cohorts.values(), strict=True):
            whole[members[kept]] = part[kept]
        return whole

    def _observe(self, reported: Flags) -> tuple[Any, dict[str, Any]]:
        """Gymnasium's wrappers learn from `info["_rate"]` for which members `info["rate"]` holds, and so on."""
        info: dict[str, Any] = {}
        for name in Info._fields:
            info[name] = self._gather([getattr(cohort.info, name) for cohort in self._cohorts])
            info[f"_{name}"] = reported.copy()
        return self._gather([cohort.observation for cohort in self._cohorts]).astype(np.float32), info

    def reset(self, *, seed: Seeds = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """`options["reset_mask"]` has a flag for each member, and those without it fly on."""
        chosen = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs, bool)))
        if chosen.shape != (self.num_envs,) or chosen.dtype != bool or not chosen.any():
            raise UserError(f"reset_mask must be {self.num_envs} booleans, of which at least one is true")
        if not (self._cohorts or chosen.all()):
            raise UserError("the first reset() must be of all environments, without a reset_mask")
        self._begin(chosen, seed)
        super().reset(seed=seed if isinstance(seed, int) else None)
        return self._observe(chosen)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        if not self._cohorts:
            raise UserError("call reset() to begin an episode")
        actions = _checked(actions, self.num_envs, self._task.wheels)
        rewards = np.zeros(self.num_envs)
        truncated = np.zeros(self.num_envs, bool)
        for cohort, (members, kept) in self._cohorts.items():
            if not cohort.ended:
                rewards[members[kept]] = cohort.step(actions[members] * kept[:, None])[kept]
                truncated[members[kept]] = cohort.ended
        if self._ended.any():
            self._begin(self._ended)
        self._ended = truncated.copy()
        observations, info = self._observe(np.ones(self.num_envs, bool))
        return observations, rewards, np.zeros(self.num_envs, bool), truncated, info


gymnasium.register("RateControl-v0", f"{__name__}:RateControl", vector_entry_point=f"{__name__}:RateControlVector")
