"""The figures of an episode."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from neurosat_ros.physics.signals import corners
from neurosat_ros.spec.scenario import Scenario

SETTLING_PERIODS = 25


def settled_samples(scenarios: Sequence[Scenario], samples: int) -> NDArray[np.bool_]:
    """(batch, samples): those long enough after the start and after each corner of the setpoint."""
    settled = np.ones((len(scenarios), samples), bool)
    for row, scenario in zip(settled, scenarios, strict=True):
        for time in (0, *corners(scenario.schedule, samples * scenario.period)):
            first = round(time / scenario.period)
            row[first : first + SETTLING_PERIODS] = False
    return settled
