"""The episodes that an environment flies: those of a campaign's suite or, dispersed, of a scenario."""

from collections.abc import Callable, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from neurosat_ros.control.model import Scales
from neurosat_ros.control.policies.observation import Units, observation_size
from neurosat_ros.errors import UserError, suggest
from neurosat_ros.spec.campaign import load_campaign
from neurosat_ros.spec.options import Options
from neurosat_ros.spec.satellite import Satellite, load_satellite
from neurosat_ros.spec.scenario import DEFAULT_PERIOD, Scenario, load_scenario
from neurosat_ros.studies.monte_carlo.campaigns.episodes import Episodes
from neurosat_ros.studies.monte_carlo.requirements.dispersion import draw_episode

Seeds = int | Sequence[int | None] | None


def require_count(name: str, value: Any) -> None:
    if not isinstance(value, Integral) or value < 1:
        raise UserError(f"{name} must be a whole number of at least 1, and is {value!r}")


class Task:
    """`draw(random)` gives an episode."""

    draw: Callable[[np.random.Generator], Scenario]

    def __init__(
        self,
        satellite: str | Path | Satellite | None = None,
        period: float | str | None = None,
        campaign: str | Path = "standard",
        suite: str = "dispersed",
        scenario: str | Path | Scenario | None = None,
        max_episode_steps: int | None = None,
    ) -> None:
        seconds = Options.read({"period": period}).period
        if scenario is None:
            self.satellite = load_satellite(satellite or "6u")
            self.period = seconds or DEFAULT_PERIOD
            plan = load_campaign(campaign)
            if suite not in plan.suites:
                raise UserError(f"the campaign has no suite '{suite}'; {suggest(suite, plan.suites)}")
            source = Episodes(
                self.satellite, self.period, plan.periods, Scales.of(self.satellite, self.period).time_scale
            )
            self.draw = lambda random: source.draw(plan.suites[suite], random)
        else:
            own = scenario if isinstance(scenario, Scenario) else load_scenario(scenario, satellite)
            own = own.replace(satellite=satellite or own.satellite, period=seconds or own.period, sample_period=None)
            if not own.schedule or own.points:
                raise UserError("the scenario needs a list of rate setpoints")
            self.satellite = own.satellite
            self.period = own.period
            self.draw = lambda random: draw_episode(own, 0, int(random.integers(2**62)))[0]
        self.max_steps = None if max_episode_steps == -1 else max_episode_steps  # Gymnasium's word for no limit
        if self.max_steps is not None:
            require_count("max_episode_steps", self.max_steps)
        self.units = Units.of(self.satellite, self.period)
        self.wheels = len(self.satellite.wheels)
        self.observation_size = observation_size(self.wheels)


class Streams:
    """Each member of a batch draws its episodes from its own stream, as a single environment with its seed would."""

    def __init__(self, task: Task, size: int) -> None:
        require_count("the number of environments", size)
        self._task = task
        self._streams = np.random.default_rng().spawn(size)

    def draw(self, members: Sequence[int], seed: Seeds = None) -> list[Scenario]:
        """One seed stands for `seed`, `seed + 1` and so on. A member without one goes on with its stream."""
        size = len(self._streams)
        seeds: Any = [None] * size if seed is None else seed
        if isinstance(seeds, Integral):
            seeds = range(int(seeds), int(seeds) + size)
        if len(seeds) != size:
            raise UserError(f"a list of seeds needs one for each of the {size} environments, and has {len(seeds)}")
        for member in members:
            if seeds[member] is not None:
                self._streams[member] = np.random.default_rng(seeds[member])
        return [self._task.draw(self._streams[member]) for member in members]
