"""The gyro and the wheels' speed sensors of a batch of scenarios."""

from collections.abc import Sequence

import numpy as np

from neurosat_ros.arrays import Floats, clip
from neurosat_ros.physics.faults import Faults
from neurosat_ros.physics.signals import Nanos
from neurosat_ros.physics.wheels import quantise
from neurosat_ros.spec.scenario import Scenario


class Sensors:
    """Each scenario has its own stream of noise, so its readings do not depend on the rest of the batch."""

    def __init__(self, scenarios: Sequence[Scenario], faults: Faults) -> None:
        period, gyros = scenarios[0].period, [scenario.truth.gyro for scenario in scenarios]
        self._faults = faults
        self._streams = [np.random.default_rng(scenario.seed) for scenario in scenarios]
        self._sizes = np.array(
            [
                [gyro.white_noise(period)] * 3
                + [gyro.bias_walk * period**0.5] * 3
                + [*s.truth.per_wheel("speed_noise")]
                for gyro, s in zip(gyros, scenarios, strict=True)
            ]
        )
        self._bias = np.array([gyro.bias for gyro in gyros])
        self._range = np.array([[gyro.range or np.inf] for gyro in gyros])
        self._rate_resolution = np.array([[gyro.resolution] for gyro in gyros])
        self._speed_resolution = np.array([scenario.truth.per_wheel("speed_resolution") for scenario in scenarios])

    def errors(self, times: Nanos) -> tuple[Floats, Floats]:
        """What is added to the next samples of rate and of wheel speed, (batch, times, ...). A dropout is NaN."""
        shape = (len(times), self._sizes.shape[1])
        noise = np.array([stream.standard_normal(shape) for stream in self._streams]) * self._sizes[:, None]
        bias = np.cumsum(np.concatenate([self._bias[:, None], noise[..., 3:6]], axis=1), axis=1)
        self._bias = bias[:, -1]
        gyro = np.where(self._faults.dropout(times), np.nan, noise[..., :3] + bias[:, :-1])
        return gyro, noise[..., 6:] + self._faults.spikes(times)

    def digitise(self, rate: Floats, speeds: Floats) -> tuple[Floats, Floats]:
        rate = clip(quantise(rate, self._rate_resolution), -self._range, self._range)
        return rate, quantise(speeds, self._speed_resolution)
