"""A batch's flight, boiled down as it goes: to each requirement's values, and to figures and curves of its signals."""

from collections import deque
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from neurosat_ros.arrays import Floats
from neurosat_ros.spec.requirements import Requirement
from neurosat_ros.spec.satellite import Satellite
from neurosat_ros.spec.scenario import Scenario
from neurosat_ros.studies.monte_carlo.requirements.errors import depths, errors, in_units, over_limit
from neurosat_ros.studies.monte_carlo.requirements.flights import Trace
from neurosat_ros.studies.monte_carlo.requirements.indices import INDICES, Index, length
from neurosat_ros.studies.monte_carlo.requirements.instants import Instants
from neurosat_ros.studies.monte_carlo.requirements.quantiles import Histograms

SATURATED = 0.999  # of a wheel's full torque


class RequirementTally:
    """Of one requirement, for each episode of a batch."""

    def __init__(self, need: Requirement, episodes: Sequence[Scenario], instants: Instants) -> None:
        self._need = need
        self._episodes = episodes
        self._instants = instants
        self._stretches = deque(instants.stretches(need))  # those that have not ended yet
        self._judged = sum(map(len, self._stretches))
        self._index: Index | None = None  # of the stretch that has begun
        self._histograms = None if need.over == "ensemble" else Histograms(len(episodes))
        self._worst = np.full(len(episodes), -np.inf)
        self._under_fallback = np.zeros(len(episodes))  # instants
        self._stopped = np.zeros(len(episodes))  # instants

    def _values(self, stretch: range, found: Floats) -> list[Floats]:
        if self._need.error == "keep_out":
            return [found]
        self._index = self._index or INDICES[self._need.index](self._need, len(stretch), self._instants.spacing)
        return self._index.take(found)

    def add(self, trace: Trace) -> None:
        need, end = self._need, trace.first + len(trace.times)
        if not self._stretches or self._stretches[0].start >= end:
            return
        if need.error == "keep_out":
            found = depths(need, self._instants.scenario, trace)
        else:
            found = errors(need, self._episodes, trace, self._instants.per_period)
        fallback = np.repeat(trace.fallback, self._instants.per_period, axis=1)
        stopped = np.repeat(trace.stopped, self._instants.per_period, axis=1)
        while self._stretches and (stretch := self._stretches[0]).start < end:
            part = slice(max(stretch.start, trace.first) - trace.first, min(stretch.stop, end) - trace.first)
            self._under_fallback += fallback[:, part].sum(axis=1)
            self._stopped += stopped[:, part].sum(axis=1)
            for values in self._values(stretch, found[..., part]):
                self._worst = np.maximum(self._worst, values.max(axis=1))
                if self._histograms:
                    self._histograms.add(over_limit(need, values))
            if stretch.stop > end:
                break
            self._stretches.popleft()
            self._index = None

    def values(self) -> Floats:
        """Each episode's own: the least limit that it would have met."""
        if not self._histograms or self._need.probability == 1:
            return self._worst
        return np.minimum(in_units(self._need, self._histograms.quantiles(self._need.probability)), self._worst)

    def exceedances(self) -> Floats:
        """See `Histograms.exceedances`. Unless the interpretation is mixed, an episode passes or fails as a whole."""
        if self._histograms and self._need.over == "mixed":
            return self._histograms.exceedances()
        whole = Histograms(len(self._episodes))
        whole.add(over_limit(self._need, self.values())[:, None])
        return whole.exceedances()

    def fallback_shares(self) -> Floats:
        """Of the time that counts."""
        return self._under_fallback / self._judged

    def stopped_shares(self) -> Floats:
        """Likewise."""
        return self._stopped / self._judged


def power(craft: Satellite, torque: Floats, speeds: Floats) -> Floats | None:
    """W, of all wheels: the idle power, the work done on the rotors, and a loss in the torque's square that brings
    the sum to `peak_power` at full torque and speed. Braking returns nothing."""
    if not any(wheel.peak_power or wheel.idle_power for wheel in craft.wheels):
        return None
    total = np.zeros(torque.shape[1:])
    for wheel, own, speed in zip(craft.wheels, torque, speeds, strict=True):
        loss = max((wheel.peak_power or 0) - wheel.idle_power - wheel.max_torque * wheel.max_speed, 0)
        total += wheel.idle_power + np.maximum(own * speed, 0) + loss * (own / wheel.max_torque) ** 2
    return total


class _Signal:
    """Running figures of one signal. Its curve has the largest value from each of `starts` until the next."""

    def __init__(self, episodes: int, starts: NDArray[np.int64]) -> None:
        self._starts = starts
        self.count = 0
        self.total = np.zeros(episodes)
        self.squares = np.zeros(episodes)
        self.curve = np.zeros((episodes, len(starts)))

    def add(self, values: Floats) -> None:
        """(episodes, values), none of them negative."""
        values = np.fmin(values, np.inf)
        first = np.searchsorted(self._starts, self.count, "right") - 1
        end = np.searchsorted(self._starts, self.count + values.shape[1])
        peaks = np.maximum.reduceat(values, np.maximum(self._starts[first:end] - self.count, 0), axis=1)
        self.curve[:, first:end] = np.maximum(self.curve[:, first:end], peaks)
        self.count += values.shape[1]
        self.total += values.sum(axis=1)
        self.squares += np.einsum("et,et->e", values, values)


class SignalTally:
    """The errors, and the use of the wheels, over the whole flight of each episode of a batch."""

    def __init__(self, episodes: int, instants: Instants, curve_starts: NDArray[np.int64]) -> None:
        """`curve_starts` are numbers of samples."""
        self._episodes = episodes
        self._instants = instants
        self._curve_starts = curve_starts
        self._signals: dict[str, _Signal] = {}
        self._saturated = np.zeros(episodes)  # samples
        self._out_of_command = np.zeros(episodes)  # samples

    def _add(self, name: str, values: Floats | None, per_period: int = 1) -> None:
        if values is not None:
            if name not in self._signals:
                self._signals[name] = _Signal(self._episodes, self._curve_starts * per_period)
            self._signals[name].add(values)

    def add(self, trace: Trace) -> None:
        scenario, per_period, observed = self._instants.scenario, self._instants.per_period, trace.observed
        craft = scenario.satellite
        if scenario.points and observed.attitude_error is not None:
            self._add("attitude_error", length(observed.attitude_error), per_period)
        if observed.knowledge_error is not None:  # with no estimate yet, the attitude may be half a turn off
            self._add("knowledge_error", np.minimum(length(observed.knowledge_error), np.pi))
        self._add("rate_error", length(observed.rate_error), per_period)
        speeds = observed.wheel_speeds[..., ::per_period]
        torque_used = (np.abs(observed.torque) / craft.per_wheel("max_torque")[:, None, None]).max(axis=0)
        self._add("momentum", (np.abs(speeds) / craft.per_wheel("max_speed")[:, None, None]).max(axis=0))
        self._add("torque", torque_used)
        self._add("power", power(craft, observed.torque, speeds))
        self._saturated += (torque_used > SATURATED).sum(axis=1)
        self._out_of_command += trace.out_of_command.sum(axis=1)

    def curves(self) -> dict[str, Floats]:
        return {name: signal.curve for name, signal in self._signals.items()}

    def figures(self) -> dict[str, Floats]:
        """Columns of episodes.csv. The last is `fallback_time`."""
        figures = {}
        for name, signal in self._signals.items():
            figures[f"rms_{name}"] = np.sqrt(signal.squares / signal.count)
            figures[f"peak_{name}"] = signal.curve.max(axis=1)
        if used := self._signals.get("power"):
            figures["mean_power"] = used.total / used.count
        figures["saturation"] = self._saturated / self._instants.samples
        figures["fallback_time"] = self._out_of_command * self._instants.scenario.period
        return figures
