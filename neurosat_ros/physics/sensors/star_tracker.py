"""The star tracker: the attitude of `delay` ago, turned by its errors, once in each of its own periods.

It gives nothing if, at that instant, the body turned too fast or the Sun or the Earth was too near its axis.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats, dot, times
from neurosat_ros.physics.bright_bodies import Cones, clearances, place
from neurosat_ros.physics.faults import Faults
from neurosat_ros.physics.quaternions import product, turned, unit
from neurosat_ros.physics.signals import Nanos, nanos
from neurosat_ros.physics.state import State
from neurosat_ros.physics.surroundings import Surroundings
from neurosat_ros.spec.attitude_sensors import StarTracker
from neurosat_ros.spec.scenario import MAX_DURATION, Scenario

NO_CONE = -10.0  # rad; no axis is within it


class Past(NamedTuple):
    """At the last samples, newest first."""

    attitudes: Array  # (4, depth)
    rates: Array  # (3, depth) rad/s

    @classmethod
    def of(cls, scenarios: Sequence[Scenario], state: State) -> "Past | None":
        """Of a batch that has long turned at its first rate, if a tracker has a delay."""
        if not (depth := _depth(scenarios)):
            return None
        ages = np.array([[scenario.period] for scenario in scenarios]) * np.arange(1, depth + 1)
        attitudes = turned(state.attitude[:, None], -ages[..., None] * state.rate[:, None])
        return cls(attitudes.swapaxes(1, 2), np.repeat(state.rate[..., None], depth, axis=-1))

    def since(self, state: State) -> "Past":
        """With that sample in front, and one longer."""
        return Past(
            np.concatenate([state.attitude[..., None], self.attitudes], axis=-1),
            np.concatenate([state.rate[..., None], self.rates], axis=-1),
        )

    def after(self, state: State) -> "Past":
        """As the next sample finds it."""
        return Past(*(part[..., :-1] for part in self.since(state)))


def _depth(scenarios: Sequence[Scenario]) -> int:
    flown = [each for each in scenarios if each.needs_outer_loop or each.manual]
    return max((math.ceil(each.truth.tracker.delay / each.period - 1e-9) for each in flown), default=0)


class Delay(NamedTuple):
    """Weights of the present and past samples, each (depth + 1,), that interpolate to the instant of the reading."""

    attitudes: Array  # of a cubic Hermite spline
    slopes: Array  # s; likewise
    rates: Array  # of a straight line

    @classmethod
    def of(cls, delay: float, period: float, depth: int) -> "Delay":
        newer = min(int(delay / period), depth - 1)
        back = delay / period - newer
        weights = np.zeros((3, depth + 1))
        weights[:, newer] = (1 + 2 * back) * (1 - back) ** 2, -period * back * (1 - back) ** 2, 1 - back
        weights[:, newer + 1] = back**2 * (3 - 2 * back), period * back**2 * (1 - back), back
        return cls(*weights)

    def look_back(self, past: Past) -> tuple[Array, Array]:
        """The attitude and the rate."""
        rates = past.rates.swapaxes(-1, -2)
        slopes = product(past.attitudes.swapaxes(-1, -2), np.concatenate([rates / 2, 0 * rates[..., :1]], axis=-1))
        attitude = times(past.attitudes, self.attitudes) + times(slopes.swapaxes(-1, -2), self.slopes)
        return unit(attitude), times(past.rates, self.rates)


class Tracker(NamedTuple):
    """What no member of a batch has is None."""

    delay: Delay | None
    max_rate: Array | None  # (1,) rad/s
    cones: Cones | None  # of the Sun and the Earth

    @classmethod
    def of(cls, scenario: Scenario, batch: Sequence[StarTracker], depth: int) -> "Tracker":
        own = scenario.truth.tracker
        angles = [own.sun_exclusion or NO_CONE, NO_CONE if own.earth_exclusion is None else own.earth_exclusion]
        cones = Cones(np.array([own.axis or (0.0, 0.0, 1.0)] * 2), np.array(angles), np.array([False, True]))
        return cls(
            delay=Delay.of(own.delay, scenario.period, depth) if depth else None,
            max_rate=np.array([own.max_rate or np.inf]) if any(each.max_rate for each in batch) else None,
            cones=cones if scenario.orbit and any(each.has_exclusions for each in batch) else None,
        )

    @classmethod
    def of_each(cls, scenarios: Sequence[Scenario]) -> list["Tracker"]:
        distinct, depth = list({scenario.truth.tracker for scenario in scenarios}), _depth(scenarios)
        return [cls.of(scenario, distinct, depth) for scenario in scenarios]

    def is_blind(self, attitude: Array, rate: Array, around: Surroundings | None) -> Array:
        blind = np.zeros(1, bool)
        if self.max_rate is not None:
            blind = blind | (dot(rate, rate)[..., None] > self.max_rate**2)
        if self.cones and around:
            room = clearances(place(self.cones, around.sun, around.position), attitude)
            blind = blind | (room < 0).any(axis=-1, keepdims=True)
        return blind


class TrackerErrors:
    def __init__(self, scenarios: Sequence[Scenario], faults: Faults) -> None:
        trackers = [scenario.truth.tracker for scenario in scenarios]
        self._faults = faults
        self._noise = np.array([[tracker.noises] for tracker in trackers])
        self._misalignment = np.array([[tracker.misalignment] for tracker in trackers])
        self._periods = nanos([[scenario.period] for scenario in scenarios])
        self._spacing = np.maximum(nanos([[min(tracker.period or 0, MAX_DURATION)] for tracker in trackers]), 1)

    def draw(self, times: Nanos, normal: Floats) -> Floats:
        """(batch, times, 3) rad: a rotation vector, which is NaN where the tracker has no reading."""
        between_readings = (times % self._spacing >= self._periods)[..., None]
        silent = between_readings | self._faults.dropout(times, "tracker")
        return np.where(silent, np.nan, self._misalignment + self._noise * normal)


def read_tracker(tracker: Tracker, state: State, past: Past | None, around: Surroundings | None, error: Array) -> Array:
    attitude, rate = state.attitude, state.rate
    if tracker.delay and past:
        attitude, rate = tracker.delay.look_back(past.since(state))
    reading = turned(attitude, error)
    reading = np.where(reading[..., 3:] < 0, -reading, reading)  # as trackers do, so its sign can flip
    return np.where(tracker.is_blind(attitude, rate, around), np.nan, reading)
