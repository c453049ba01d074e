"""Rate control as a Gymnasium environment, on the compiled plant.

    gymnasium.make("neurosat_ros.gym:RateControl-v0", satellite="3u")
    gymnasium.make_vec("neurosat_ros.gym:RateControl-v0", 256, satellite="3u")

An action is each wheel's torque, over its limit. An observation is what the sensors read: the rate error and the rate
in reaches (the change of rate that a period of full torque makes), each wheel's speed over its limit, and the last
action. The reward is -log(1 + |e|^2 / SMALL^2) for the true rate error e in reaches, less a little for chatter.
"""

from pathlib import Path
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from neurosat_ros.arrays import Floats
from neurosat_ros.control.model import Scales
from neurosat_ros.errors import UserError, suggest
from neurosat_ros.simulation.simulator import Simulator
from neurosat_ros.spec.campaign import load_campaign
from neurosat_ros.spec.options import Options
from neurosat_ros.spec.satellite import Satellite, load_satellite
from neurosat_ros.spec.scenario import DEFAULT_PERIOD, Scenario, load_scenario
from neurosat_ros.studies.monte_carlo.campaigns.episodes import Episodes
from neurosat_ros.studies.monte_carlo.requirements.dispersion import draw_episode

SMALL = 0.1  # reaches; below it the reward is quadratic, and above it logarithmic, so a slew does not drown the rest
CHATTER = 0.1  # the cost of a change of full torque on every wheel
FARTHEST = 1000.0  # observations are clipped to it


class _Fleet:
    """Episodes that begin and end together: of a campaign's suite or, dispersed, of a scenario."""

    def __init__(
        self,
        size: int,
        satellite: str | Path | Satellite | None = None,
        period: float | str | None = None,
        campaign: str | Path = "standard",
        suite: str = "dispersed",
        scenario: str | Path | Scenario | None = None,
        render_mode: None = None,
    ) -> None:
        if size < 1:
            raise UserError(f"num_envs must be at least 1, and is {size}")
        self.size, seconds = size, Options.read({"period": period}).period
        if scenario is None:
            self.satellite, self.period = load_satellite(satellite or "6u"), seconds or DEFAULT_PERIOD
            plan = load_campaign(campaign)
            if suite not in plan.suites:
                raise UserError(f"the campaign has no suite '{suite}'; {suggest(suite, plan.suites)}")
            source = Episodes(self.satellite, self.period, plan.periods, Scales.of(self.satellite, self.period).pace)
            self._draw = lambda random: source.draw(plan.suites[suite], random)
        else:
            own = scenario if isinstance(scenario, Scenario) else load_scenario(scenario, satellite)
            own = own.replace(satellite=satellite or own.satellite, period=seconds or own.period, sample_period=None)
            if not own.schedule or own.points:
                raise UserError("the scenario needs a list of rate setpoints")
            self.satellite, self.period = own.satellite, own.period
            self._draw = lambda random: draw_episode(own, 0, int(random.integers(2**62)))[0]
        self._torque, self._speed = map(self.satellite.per_wheel, ("max_torque", "max_speed"))
        self._reach, wheels = Scales.of(self.satellite, self.period).reach, len(self._torque)
        self.actions = Box(-1, 1, (wheels,), np.float32)
        self.observations = Box(-FARTHEST, FARTHEST, (6 + 2 * wheels,), np.float32)
        self.ended = True

    def reset(self, random: np.random.Generator) -> None:
        self._simulator = Simulator([self._draw(random) for _ in range(self.size)])
        self._last, self.ended = np.zeros((self.size, len(self._torque))), False

    def step(self, actions: Any) -> Floats:
        """Returns the rewards."""
        if self.ended:
            raise UserError("call reset() to begin an episode")
        if np.size(actions) != self._last.size or not np.isfinite(actions).all():
            raise UserError(
                f"an action must be {len(self._torque)} finite numbers, and the shape is {np.shape(actions)}"
            )
        simulator, shares = self._simulator, np.clip(np.reshape(actions, self._last.shape), -1, 1).astype(float)
        simulator.step(shares * self._torque)
        change, self._last, self.ended = shares - self._last, shares, simulator.index >= simulator.last_index
        errors = (simulator.sample.setpoint - simulator.plant.state.rate) / (SMALL * self._reach)
        return np.asarray(-np.log1p((errors * errors).sum(1)) - CHATTER / change.shape[1] * (change * change).sum(1))

    def observe(self) -> tuple[Any, dict[str, Any]]:
        """Also the readings and the true rate in SI units. In a dropout the observation has zeros, and these NaN."""
        setpoint, rate, speeds = sample = self._simulator.sample
        seen = np.concatenate(
            [(setpoint - rate) / self._reach, rate / self._reach, speeds / self._speed, self._last], 1
        )
        seen[np.isnan(seen)] = 0
        truth = self._simulator.plant.state.rate.copy()
        return seen.clip(-FARTHEST, FARTHEST).astype(np.float32), sample._asdict() | {"true_rate": truth}


class RateControl(gymnasium.Env[Any, Any]):
    def __init__(self, **options: Any) -> None:
        self._fleet = fleet = _Fleet(1, **options)
        self.action_space, self.observation_space = fleet.actions, fleet.observations
        self.satellite, self.period = fleet.satellite, fleet.period

    def _observe(self) -> tuple[Any, dict[str, Any]]:
        seen, info = self._fleet.observe()
        return seen[0], {key: value[0].copy() for key, value in info.items()}

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._fleet.reset(self.np_random)
        return self._observe()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        reward, (seen, info) = self._fleet.step(action), self._observe()
        return seen, float(reward[0]), False, self._fleet.ended, info


class RateControlVector(VectorEnv[Any, Any, Any]):
    """All episodes end at the same step, and the next step begins new ones."""

    metadata: ClassVar[dict[str, Any]] = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # type: ignore[misc]

    def __init__(self, num_envs: int = 1, **options: Any) -> None:
        self._fleet = fleet = _Fleet(num_envs, **options)
        self.num_envs, self.satellite, self.period = num_envs, fleet.satellite, fleet.period
        self.single_action_space, self.single_observation_space = fleet.actions, fleet.observations
        self.action_space = batch_space(fleet.actions, num_envs)
        self.observation_space = batch_space(fleet.observations, num_envs)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._fleet.reset(self.np_random)
        return self._fleet.observe()

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        if self._fleet.ended:
            rewards, (seen, info) = np.zeros(self.num_envs), self.reset()
        else:
            rewards, (seen, info) = self._fleet.step(actions), self._fleet.observe()
        return seen, rewards, np.zeros(self.num_envs, bool), np.full(self.num_envs, self._fleet.ended), info


gymnasium.register("RateControl-v0", f"{__name__}:RateControl", vector_entry_point=f"{__name__}:RateControlVector")
