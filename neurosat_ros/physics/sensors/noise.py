"""Random numbers for sensors."""

from collections.abc import Sequence

import numpy as np

from neurosat_ros.arrays import Floats
from neurosat_ros.spec.scenario import Scenario


class Noise:
    """Each scenario has its own generator, so its readings do not depend on the rest of the batch.

    A new sensor takes a new `stream`, which leaves the noise of the others as it is.
    """

    def __init__(self, scenarios: Sequence[Scenario], stream: int) -> None:
        self._generators = [np.random.default_rng([scenario.seed, stream]) for scenario in scenarios]

    def draw(self, samples: int, width: int) -> Floats:
        """The next standard normal numbers, (batch, samples, width)."""
        numbers = np.empty((len(self._generators), samples, width))
        for generator, own in zip(self._generators, numbers, strict=True):
            generator.standard_normal(out=own)
        return numbers
