"""When a scenario is sampled by its controller, and when its output has a row."""

import numpy as np
from numpy.typing import NDArray

from neurosat_ros.physics.signals import Nanos, nanos
from neurosat_ros.spec.scenario import MAX_DURATION, Scenario


class Timing:
    """All in ns."""

    def __init__(self, scenario: Scenario) -> None:
        self.period, self.row_period = (
            int(nanos(scenario.period)),
            int(nanos(scenario.sample_period or scenario.period)),
        )
        # A period such as 1/60 s is rounded to whole nanoseconds, which must not cost the last sample or row.
        duration = scenario.duration or MAX_DURATION
        self.last_index = int(duration / scenario.period + 1e-9)
        self.end = self.row_period * int(duration / (scenario.sample_period or scenario.period) + 1e-9)

    def instants(self, first: int, samples: int) -> tuple[Nanos, NDArray[np.bool_]]:
        """So many samples and the rows among and after them, in order; and which of these instants are rows."""
        start, stop = first * self.period, (first + samples) * self.period
        times = np.arange(start, stop, self.period)
        if self.row_period % self.period:
            times = np.union1d(times, np.arange(start + -start % self.row_period, stop, self.row_period))
        return times, (times % self.row_period == 0) & (times <= self.end)
