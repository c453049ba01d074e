"""The instants at which a flight is examined, and those of them that count for a requirement.

They are evenly spaced, several to a control period, and close enough for the fastest motion that the files allow.
"""

import math
from functools import cached_property
from itertools import groupby, pairwise

import numpy as np

from neurosat_ros.physics.effects.modes import free_frequencies
from neurosat_ros.physics.signals import Nanos, corners, nanos
from neurosat_ros.spec.requirements import Requirement
from neurosat_ros.spec.scenario import Scenario

# Instants to a period, for a rigid body. Its rate has a corner wherever a command arrives; its attitude is smooth.
FOR_ATTITUDE, FOR_RATE, FOR_PEAK_RATE = 2, 4, 8
PER_CYCLE = 16  # of a vibration; its peak is then missed by at most 2%
PER_REVOLUTION = 8  # of an unbalanced wheel at its top speed; its phase wanders, so fewer will do
PER_WINDOW = 10
PER_EVENT = 4  # between two corners of a disturbance, or within a pulse
# To a period, for modes and events, which move the body less the faster they are. It is a prime, so that a mode
# which is faster still is not met at the same phase each time.
MOST_FOR_STRUCTURE = 211
MOST_PER_PERIOD = 10_000
WINDOW_TOLERANCE = 0.01  # of a window's length, by which a whole number of instants may differ


def _for_rigid_body(need: Requirement) -> int:
    if need.error != "rate":
        return FOR_ATTITUDE
    judges_peak = need.index != "settling" and (need.over == "ensemble" or need.probability == 1)
    return FOR_PEAK_RATE if judges_peak else FOR_RATE


def _needed_per_second(scenario: Scenario) -> float:
    sines = [entry.sine for entry in scenario.disturbances if entry.sine]
    sine_periods = [cycle for sine in sines for size, cycle in zip(sine.amplitude, sine.period, strict=True) if size]
    unbalanced = [wheel for wheel in scenario.truth.wheels if wheel.static_imbalance or wheel.dynamic_imbalance]
    events = [later - earlier for earlier, later in pairwise(corners(scenario.disturbances, math.inf))]
    events += [entry.pulse.width for entry in scenario.schedule if entry.pulse]
    highest_mode = free_frequencies(scenario.truth).max(initial=0)
    structure = max(PER_CYCLE * highest_mode, PER_EVENT / min(events, default=math.inf))
    return max(
        min(structure, MOST_FOR_STRUCTURE / scenario.period),
        PER_CYCLE / min(sine_periods, default=math.inf),
        PER_REVOLUTION * max((wheel.max_speed for wheel in unbalanced), default=0) / math.tau,
        PER_WINDOW / min((need.window for need in scenario.requirements if need.window), default=math.inf),
    )


def instants_per_period(scenario: Scenario) -> int:
    if not scenario.requirements:
        return 1
    least = max(math.ceil(_needed_per_second(scenario) * scenario.period - 1e-6), 1)
    least = max(least, *map(_for_rigid_body, scenario.requirements))
    windows = np.array([need.window / scenario.period for need in scenario.requirements if need.window])

    def misfit(count: int) -> float:
        widths = windows * count
        return float(np.abs(np.round(widths) / widths - 1).max(initial=WINDOW_TOLERANCE))

    return least if least > MOST_PER_PERIOD else min(range(least, min(2 * least, MOST_PER_PERIOD) + 1), key=misfit)


class Instants:
    """They are numbered from 0, and every `per_period`-th is a sample of the controller's."""

    def __init__(self, scenario: Scenario, per_period: int | None = None) -> None:
        self.scenario = scenario
        self.per_period = per_period or instants_per_period(scenario)
        self.spacing = scenario.period / self.per_period  # s
        self.count = int((scenario.duration or 0) / self.spacing + 1e-6) + 1
        self.samples = math.ceil(self.count / self.per_period)

    def times(self, first: int, end: int) -> Nanos:
        period = nanos(self.scenario.period)
        samples, parts = np.divmod(np.arange(first, end), self.per_period)
        return np.asarray(samples * period + parts * period // self.per_period)

    def first_from(self, time: float) -> int:
        """The number of the first instant that is not before that time."""
        samples, rest = divmod(int(nanos(time)), period := int(nanos(self.scenario.period)))
        return samples * self.per_period + math.ceil(rest * self.per_period / period)

    @cached_property
    def _changes(self) -> list[int]:
        return sorted({self.first_from(time) for time in self.scenario.setpoint_changes})

    @cached_property
    def _end(self) -> int:
        """A setpoint that comes at the very last instant is never flown, so that instant does not count."""
        return self.count - (self.count > 1 and self.count - 1 in self._changes)

    @cached_property
    def _pointing(self) -> list[tuple[int, int]]:
        runs = groupby(self.scenario.schedule, lambda entry: bool(entry.attitude or entry.point))
        starts = [(self.first_from(next(run).time), points) for points, run in runs]
        return [(first, end) for (first, points), (end, _) in pairwise([*starts, (self.count, False)]) if points]

    def stretches(self, need: Requirement) -> list[range]:
        """The runs of instants that count, in order. No window and no settling time reaches from one into the next."""
        first = self.first_from(need.after)
        end = min(self.first_from(need.before), self._end) if need.before else self._end
        asked = self._pointing if need.error == "attitude" else [(0, self.count)]
        stretches = [range(max(first, start), min(end, stop)) for start, stop in asked]
        if need.index == "settling":
            changes = np.array(self._changes, int)
            edges = [[s.start, *changes[(changes > s.start) & (changes < s.stop)].tolist(), s.stop] for s in stretches]
            stretches = [range(start, stop) for own in edges for start, stop in pairwise(own)]
        return [stretch for stretch in stretches if len(stretch) > bool(need.window)]
