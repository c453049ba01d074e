"""The gyro and the wheels' speed sensors of a batch of scenarios."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats, clip
from neurosat_ros.physics.faults import Faults
from neurosat_ros.physics.signals import Nanos, nanos
from neurosat_ros.physics.wheels import quantise
from neurosat_ros.spec.scenario import Scenario


class Digitiser(NamedTuple):
    range: Array  # (1,) rad/s, of the gyro
    rate_resolution: Array  # (1,) rad/s
    speed_resolution: Array  # (wheels,) rad/s


def digitise(digitiser: Digitiser, rate: Array, speeds: Array) -> tuple[Array, Array]:
    rate = clip(quantise(rate, digitiser.rate_resolution), -digitiser.range, digitiser.range)
    return rate, quantise(speeds, digitiser.speed_resolution)


class Sensors:
    """Each scenario has its own stream of noise, so its readings do not depend on the rest of the batch."""

    def __init__(self, scenarios: Sequence[Scenario], faults: Faults) -> None:
        gyros = [scenario.truth.gyro for scenario in scenarios]
        self._faults = faults
        self._streams = [np.random.default_rng(scenario.seed) for scenario in scenarios]
        self._sizes = np.array(
            [
                [gyro.white_noise(s.period)] * 3
                + [gyro.bias_walk * s.period**0.5] * 3
                + [*s.truth.per_wheel("speed_noise")]
                for gyro, s in zip(gyros, scenarios, strict=True)
            ]
        )
        self._bias = np.array([gyro.bias for gyro in gyros])
        self.digitiser = Digitiser(
            np.array([[gyro.range or np.inf] for gyro in gyros]),
            np.array([[gyro.resolution] for gyro in gyros]),
            np.array([scenario.truth.per_wheel("speed_resolution") for scenario in scenarios]),
        )

    def errors(self, times: Nanos) -> tuple[Floats, Floats]:
        """What is added to the next samples of rate and of wheel speed, (batch, times, ...). A dropout is NaN."""
        shape = (times.shape[-1], self._sizes.shape[1])
        noise = np.array([stream.standard_normal(shape) for stream in self._streams]) * self._sizes[:, None]
        bias = np.cumsum(np.concatenate([self._bias[:, None], noise[..., 3:6]], axis=1), axis=1)
        self._bias = bias[:, -1]
        gyro = np.where(self._faults.dropout(times), np.nan, noise[..., :3] + bias[:, :-1])
        return gyro, noise[..., 6:] + self._faults.spikes(times)


class AttitudeSensors:
    """The star tracker and the magnetometer. Their noise has its own stream, which leaves the gyro's as it is."""

    def __init__(self, scenarios: Sequence[Scenario], faults: Faults) -> None:
        crafts, self._faults = [scenario.truth for scenario in scenarios], faults
        self._streams = [np.random.default_rng([scenario.seed, 1]) for scenario in scenarios]
        self._sizes = np.array([[[*each.tracker.noises, *[each.magnetometer.noise] * 3]] for each in crafts])
        self._periods = nanos([[scenario.period] for scenario in scenarios])
        self._spacing = np.maximum(nanos([[min(each.tracker.period or 0, 1e6)] for each in crafts]), 1)

    def errors(self, times: Nanos) -> tuple[Floats, Floats]:
        """The tracker's, a rotation vector that is NaN where it has no reading; and the magnetometer's."""
        noise = np.array([stream.standard_normal((times.shape[-1], 6)) for stream in self._streams]) * self._sizes
        silent = (times % self._spacing >= self._periods)[..., None] | self._faults.dropout(times, "tracker")
        return np.where(silent, np.nan, noise[..., :3]), noise[..., 3:]
