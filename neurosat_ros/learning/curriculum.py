"""Where training episodes come from: the families of satellites, or one satellite."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from neurosat_ros.control.contract import Law
from neurosat_ros.control.model import Scales, whole_periods
from neurosat_ros.control.models.model_file import Coverage
from neurosat_ros.control.rate_loop import Installation, decimation_for, time_scale_for
from neurosat_ros.learning import family
from neurosat_ros.learning.batch import Episode
from neurosat_ros.spec.campaign import Campaign, Suite
from neurosat_ros.spec.satellite import Satellite
from neurosat_ros.spec.scenario import DEFAULT_PERIOD
from neurosat_ros.studies.monte_carlo.campaigns.episodes import Episodes

POINTING = 0.3  # of the episodes with a smooth setpoint are flown inside an attitude loop


def _averaged(satellite: Satellite, period: float, decimation: int) -> Satellite:
    """The satellite as a law sees it through the mean of `decimation` samples: quieter, and later."""
    quieter, later = decimation**-0.5, (decimation - 1) * period / 2
    wheels = tuple(
        wheel.model_copy(update={"speed_noise": wheel.speed_noise * quieter, "delay": wheel.delay + later})
        for wheel in satellite.wheels
    )
    gyro = satellite.gyro.model_copy(update={"noise": satellite.gyro.noise * quieter})
    return satellite.model_copy(update={"wheels": wheels, "gyro": gyro})


def _draw(source: Episodes, suite: Suite, rng: np.random.Generator, scales: Scales, installed: Installation) -> Episode:
    scenario = source.draw(suite, rng)
    first = scenario.schedule[0]
    jumps = first.pulse or (any(first.rate) and not (first.ramp or first.sine)) or any(scenario.initial.rate)
    return Episode(
        scenario, scales, installed, source.time_scale, not jumps and source.time_scale == 1 and rng.random() < POINTING
    )


@dataclass(frozen=True)
class Curriculum:
    campaign: Campaign
    satellite: Satellite | None = None  # the families unless given
    period: float = DEFAULT_PERIOD

    @property
    def coverage(self) -> Coverage:
        return Coverage.just(self.satellite, self.period) if self.satellite else family.COVERAGE

    def _source(self, kind: type[Law], time_scale: int = 1) -> Episodes:
        assert self.satellite
        decimation, periods = decimation_for(kind, self.satellite, self.period), self.campaign.periods
        length = periods if time_scale == 1 else min(periods, max(100, 900 // time_scale))
        return Episodes(
            _averaged(self.satellite, self.period, decimation), self.period * decimation, length, time_scale
        )

    def lessons(self, kind: type[Law]) -> tuple[Episodes, Suite]:
        """Episodes of the one satellite at the law's own period, and the campaign's first suite."""
        return self._source(kind), next(iter(self.campaign.suites.values()))

    def _of_family(self, kind: type[Law], suite: Suite, rng: np.random.Generator, wheels: int) -> Episode:
        """Hardware that is too slow or noisy for its period is given the longer one that the law would average over."""
        satellite, period = family.FAMILIES[suite.family](rng, wheels)
        source = Episodes(satellite, period, self.campaign.periods)
        decimation = whole_periods(source.scales.time_scale_for(kind.latency, kind.noise, tachometers=kind.tachometers))
        if decimation > 1:
            source = Episodes(_averaged(satellite, period, decimation), period * decimation, self.campaign.periods)
        return _draw(source, suite, rng, source.scales, Installation.of(source.satellite, source.scales))

    def episodes(
        self, kind: type[Law], rng: np.random.Generator, count: int, wheels: int = 4, suites: Sequence[Suite] = ()
    ) -> list[Episode]:
        """For one batch. The suites take turns. `wheels` counts only for the families."""
        suites = suites or list(self.campaign.suites.values())
        turns = [suites[n % len(suites)] for n in rng.integers(len(suites)) + np.arange(count)]
        if not self.satellite:
            return [self._of_family(kind, suite, rng, wheels) for suite in turns]
        time_scale = time_scale_for(kind, self.satellite, self.period)
        source = self._source(kind, round(time_scale))
        scales = Scales.of(source.satellite, source.period)
        installed = Installation.of(source.satellite, scales, 1, time_scale)
        return [_draw(source, suite, rng, scales, installed) for suite in turns]

    def groups(self, kind: type[Law], rng: np.random.Generator, count: int) -> list[list[Episode]]:
        """So many episodes in all. From the families, a third have three wheels and a third four."""
        if self.satellite:
            return [self.episodes(kind, rng, count)]
        return [self.episodes(kind, rng, count // 3, wheels) for wheels in (3, 4, rng.choice(family.OTHER_COUNTS))]
