"""A batch of true satellites, carried through time under given commands."""

from collections.abc import Sequence

import numpy as np

from neurosat_ros.arrays import Floats, stack_trees
from neurosat_ros.errors import UserError
from neurosat_ros.physics.faults import Faults
from neurosat_ros.physics.kernel import integrate
from neurosat_ros.physics.signals import NEVER, Nanos, Signal, corners, nanos
from neurosat_ros.physics.vehicle import Vehicle, initial_state
from neurosat_ros.spec.scenario import Scenario

LONGEST_STEP = 0.01  # s, unless the scenario gives one
WIDEST_STEP = 0.01  # rad of the fastest motion in a step, unless the scenario gives a step
WIDEST_GIVEN_STEP = 0.3  # rad; a given step is divided beyond this, before it turns unstable
_GAUSS = 0.5 / np.sqrt(3)  # the two Gauss points lie this share of an interval from its middle


def _events(scenario: Scenario) -> list[float]:
    """The times at which a torque jumps for another reason than a command."""
    faults = [fault for fault in scenario.real_faults if fault.kind in ("dead", "weak", "stalled")]
    ends = [fault.time + fault.duration for fault in faults if fault.duration]
    return [*(fault.time for fault in faults), *ends, *corners(scenario.disturbances, np.inf)]


def padded(rows: Sequence[Sequence[float]]) -> Nanos:
    """Lists of seconds to one array, filled up with NEVER."""
    table = np.full((len(rows), max(map(len, rows))), NEVER / 1e9)
    for row, times in zip(table, rows, strict=True):
        row[: len(times)] = times
    return np.asarray(nanos(table))


class Plant:
    """The scenarios share their number of wheels and their step."""

    def __init__(self, scenarios: Sequence[Scenario]) -> None:
        self.vehicle: Vehicle = stack_trees([Vehicle.of(scenario.truth) for scenario in scenarios])
        self.state = np.array([initial_state(scenario) for scenario in scenarios])
        self.delays: Nanos = nanos([scenario.truth.per_wheel("delay") for scenario in scenarios])
        self.faults = Faults(scenarios)
        self._motor = np.zeros_like(self.vehicle.rotor)
        self._events = padded([_events(scenario) for scenario in scenarios])
        self._external = np.array([scenario.external_torque for scenario in scenarios])[:, None]
        shaped = any(scenario.disturbances for scenario in scenarios)
        self._disturbance = Signal([scenario.disturbances for scenario in scenarios]) if shaped else None
        step = scenarios[0].step
        self._steps = (step, WIDEST_GIVEN_STEP) if step else (LONGEST_STEP, WIDEST_STEP)

    def cut(self, start: int, end: int, *more: Nanos) -> Nanos:
        """(batch, intervals + 1): divide a time at the plant's own events and at `more`, each (batch, any)."""
        times = np.concatenate([self._events, *more], axis=1)
        inside = (start < times) & (times < end)
        kept = np.sort(np.where(inside, times, end), axis=1)[:, : inside.sum(axis=1).max()]
        cuts = np.empty((len(kept), kept.shape[1] + 2), np.int64)
        cuts[:, 0], cuts[:, 1:-1], cuts[:, -1] = start, kept, end
        return cuts

    def external_torque(self, times: Nanos) -> Floats:
        return self._external + (self._disturbance.at(times) if self._disturbance else np.zeros((*times.shape, 3)))

    def advance(self, cuts: Nanos, commands: Floats, thrust: Floats | None = None) -> Floats:
        """The states at the end of each interval.

        `commands` (batch, intervals, wheels) are the accepted ones as they reach the motors. `thrust`
        (batch, intervals, 6) is the thrusters' torque, and their force over the mass.
        """
        starts, spans = cuts[:, :-1], np.diff(cuts, axis=1)
        loads = np.zeros((*spans.shape, 9))
        loads[..., :3] = self._external
        if self._disturbance:
            early, late = (self._disturbance.at(starts + (spans * (0.5 + x)).astype(int)) for x in (-_GAUSS, _GAUSS))
            loads[..., :3] += (early + late) / 2
            loads[..., 3:6] = (late - early) / (2e-9 * _GAUSS * np.maximum(spans, 1))[..., None]
        if thrust is not None:
            loads[..., :3] += thrust[..., :3]
            loads[..., 6:] = thrust[..., 3:]
        strength = self.faults.strength(starts) * self.vehicle.gain[:, None]
        brake = self.faults.seized(starts) * self.vehicle.max_torque[:, None]
        targets = np.ascontiguousarray(commands)
        ends: Floats = integrate(
            self.vehicle, self.state, self._motor, spans / 1e9, targets, strength, brake, loads, *self._steps
        )
        if not np.isfinite(self.state).all():
            raise UserError(
                f"by {cuts.max() / 1e9:g} s the satellite moves too fast to simulate; "
                "check the units of its inertia, torques, friction and speeds"
            )
        return ends
