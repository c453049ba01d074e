"""Where training episodes come from: the wide family of satellites, or one satellite."""

from dataclasses import dataclass

import numpy as np

from neurosat_ros.control.contract import Law
from neurosat_ros.control.model_file import Coverage
from neurosat_ros.control.rate_loop import slowdown_for, stride_for
from neurosat_ros.learning import family
from neurosat_ros.learning.world import Moment, Motion, World, build
from neurosat_ros.spec.campaign import Campaign, Suite
from neurosat_ros.spec.satellite import Satellite
from neurosat_ros.studies.episodes import Episodes


def _averaged(satellite: Satellite, period: float, stride: int) -> Satellite:
    """The satellite as a law sees it through the mean of `stride` samples: quieter, and later."""
    quieter, later = stride**-0.5, (stride - 1) * period / 2
    wheels = tuple(
        wheel.model_copy(update={"speed_noise": wheel.speed_noise * quieter, "delay": wheel.delay + later})
        for wheel in satellite.wheels
    )
    gyro = satellite.gyro.model_copy(update={"noise": satellite.gyro.noise * quieter})
    return satellite.model_copy(update={"wheels": wheels, "gyro": gyro})


@dataclass(frozen=True)
class Curriculum:
    campaign: Campaign
    satellite: Satellite | None = None  # the whole family unless given
    period: float = family.PERIOD

    @property
    def coverage(self) -> Coverage:
        return Coverage.just(self.satellite, self.period) if self.satellite else family.COVERAGE

    def slowdown(self, kind: type[Law]) -> float:
        return slowdown_for(kind, self.satellite, self.period) if self.satellite else 1.0

    def lessons(self, kind: type[Law]) -> tuple[Episodes, Suite]:
        """Episodes of the one satellite at the law's own period, and the campaign's first suite."""
        assert self.satellite
        stride = stride_for(kind, self.satellite, self.period)
        source = Episodes(_averaged(self.satellite, self.period, stride), self.period * stride, self.campaign.periods)
        return source, next(iter(self.campaign.suites.values()))

    def batch(self, kind: type[Law], rng: np.random.Generator, count: int) -> tuple[World, Moment, Motion]:
        suites, periods = list(self.campaign.suites.values()), self.campaign.periods
        if self.satellite:
            stride, pace = stride_for(kind, self.satellite, self.period), round(self.slowdown(kind))
            craft = _averaged(self.satellite, self.period, stride)
            sources = [Episodes(craft, self.period * stride, min(periods, max(100, 900 // pace)), pace)] * count
        else:
            sources = [Episodes(family.draw_satellite(rng), family.PERIOD, periods) for _ in range(count)]
        scenarios = [source.draw(suites[n % len(suites)], rng) for n, source in enumerate(sources)]
        return build(scenarios, sources[0].unit, self.coverage.wheels[1])
