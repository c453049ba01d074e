"""What a batch of scenarios asks for at given times: rates, attitudes, and the sky around them."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from neurosat_ros.arrays import stack_trees, tree_map
from neurosat_ros.control.contract import Request
from neurosat_ros.physics.environment import sky_of
from neurosat_ros.physics.signals import Nanos, Signal, nanos
from neurosat_ros.spec.scenario import Scenario, Setpoint


def _for_each(keys: Sequence[Hashable], find: Callable[[int], Any]) -> Any:
    """`find(member)` with the batch as its first axis, worked out once for each key."""
    firsts = {key: member for member, key in reversed(list(enumerate(keys)))}
    found = {key: find(member) for key, member in firsts.items()}
    if len(found) == 1:
        return tree_map(lambda array: np.broadcast_to(array, (len(keys), *array.shape)), found[keys[0]])
    return stack_trees([found[key] for key in keys])


class Schedule:
    """Times are (batch, times), and results (batch, times, ...)."""

    def __init__(self, scenarios: Sequence[Scenario], outer_loop: bool) -> None:
        self._scenarios, self._outer_loop = scenarios, outer_loop
        self._rates = Signal([scenario.schedule for scenario in scenarios])
        self._spins_down = any(entry.spin_down for scenario in scenarios for entry in scenario.schedule)
        self._detumbles = any(entry.detumble for scenario in scenarios for entry in scenario.schedule)
        self._rolls = any(each.satellite.keep_out or each.satellite.tracker.has_exclusions for each in scenarios)
        self._skies = [
            (each.orbit, each.epoch, each.environment.j2, each.period) if each.orbit else () for each in scenarios
        ]
        if outer_loop or self._spins_down:
            known: dict[Any, int] = {}
            keys = [(sky, each.period, each.schedule) for sky, each in zip(self._skies, scenarios, strict=True)]
            self._keys = [known.setdefault(key, member) for member, key in enumerate(keys)]
            self._tables = {member: self._table(scenarios[member]) for member in known.values()}

    @staticmethod
    def _table(scenario: Scenario) -> tuple[Nanos, Request]:
        """When each entry begins; and what it asks beside a rate, after a row for the time before."""
        entries = [Setpoint(time=0), *scenario.schedule]
        table = Request(
            rate=None,
            attitude=np.array([entry.attitude or [np.nan] * 4 for entry in entries]),
            spin_down=np.array([[entry.spin_down] for entry in entries]),
            detumble=np.array([[entry.detumble] for entry in entries]),
            free_axis=np.array([entry.free_axis or [np.nan] * 3 for entry in entries]),
        )
        return nanos([entry.time for entry in scenario.schedule]), table

    def _target(self, member: int, times: Nanos) -> Request:
        """Its rate is zero unless it is that of a moving target."""
        scenario, (starts, table) = self._scenarios[member], self._tables[member]
        places = np.searchsorted(starts, times, "right")
        table = table._replace(
            detumble=table.detumble if self._detumbles else None, free_axis=table.free_axis if self._rolls else None
        )
        rows, zero = tree_map(lambda column: column.take(places, axis=0), table), np.zeros((len(times), 3))
        target: Request = rows._replace(rate=zero, acceleration=zero + 0 * rows.attitude[:, :1])
        for place in range(max(places[0], 1), places[-1] + 1) if scenario.orbit and len(places) else ():
            if (point := scenario.schedule[place - 1].point) and place in places:
                from neurosat_ros.control.guidance.targets import track

                part = slice(*np.searchsorted(places, [place, place + 1]))
                wholes = target.attitude, target.rate, target.acceleration
                for whole, found in zip(wholes, track(point, sky_of(scenario), times[part] / 1e9), strict=True):
                    whole[part] = found  # type: ignore[index]
        return target

    def at(self, times: Nanos) -> Request:
        rates = self._rates.at(times)
        if not (self._outer_loop or self._spins_down):
            return Request(rates)
        target: Request = _for_each(self._keys, lambda member: self._target(member, times[member]))
        spin_down = target.spin_down if self._spins_down else None
        if not self._outer_loop:
            return Request(rates, spin_down=spin_down)
        return target._replace(rate=rates + target.rate, spin_down=spin_down)

    def surroundings(self, times: Nanos) -> Any:
        """None without an orbit."""
        if not self._skies[0]:
            return None
        return _for_each(self._skies, lambda member: sky_of(self._scenarios[member]).at(times[member] / 1e9))
