"""What befalls each satellite of a batch, as one table. A row holds from one event to the next."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats, Table
from neurosat_ros.physics.effects.disturbance import Sines
from neurosat_ros.physics.effects.wheels import accept
from neurosat_ros.physics.faults import Faults
from neurosat_ros.physics.signals import NEVER, Nanos, Signal, corners, nanos
from neurosat_ros.physics.vehicle import Vehicle, thrust_matrix
from neurosat_ros.spec.scenario import Scenario


class Row(NamedTuple):
    start: Array  # (1,) ns
    end: Array  # (1,) ns
    torque: Array  # (3,) N m at its start: the constant external torque, the disturbance's level, and the thrusters'
    ramp: Array  # (3,) N m/s, of that
    push: Array  # (3,) the thrusters' force over the mass
    strength: Array  # (wheels,) the share of each motor's torque that faults leave
    seized: Array  # (wheels,) how many faults hold its bearing
    command: Array  # (wheels,) N m, from the scenario's list of commands, as it reaches the motor
    sines: Sines | None  # from its start


class Timeline(NamedTuple):
    """Tables with the same rows. One that would hold nothing for any member of the batch is None."""

    events: Table  # start, end, torque, ramp, strength, seized
    commands: Table | None  # push, command
    sines: Table | None

    def row(self, index: Array) -> Row:
        events = self.events.row(index)
        wheels = (events.shape[-1] - 8) // 2
        start, end, torque, ramp, strength, seized = _columns(events, 1, 1, 3, 3, wheels, wheels)
        push, command = _columns(self.commands.row(index), 3, wheels) if self.commands else (np.zeros(3), 0.0)
        sines = Sines(*_columns(self.sines.row(index), 3, 3, 3)) if self.sines else None
        return Row(start, end, torque, ramp, push, strength, seized, command, sines)


def _columns(row: Array, *widths: int) -> list[Array]:
    return [row[..., first:end] for first, end in pairwise(np.cumsum([0, *widths]))]


def _table(*columns: Array) -> Table:
    """From arrays of (batch, rows, width)."""
    rows = np.concatenate(columns, axis=-1)
    return Table(rows.reshape(-1, rows.shape[-1]))


def _events(scenario: Scenario) -> Nanos:
    """The times at which a torque jumps for another reason than a controller's command."""
    faults = [fault for fault in scenario.real_faults if fault.kind in ("dead", "weak", "stalled")]
    ends = [nanos(fault.time) + nanos(fault.duration) for fault in faults if fault.duration]
    times = [*nanos([0, *(fault.time for fault in faults), *corners(scenario.disturbances, np.inf)]), *ends]
    if scenario.commands:
        delays = nanos([0, *scenario.truth.per_wheel("delay")])
        times += [*(nanos([command.time for command in scenario.commands])[:, None] + delays).ravel()]
    return np.array(sorted(set(times)))


def _commanded(scenario: Scenario, times: Nanos) -> tuple[Floats, Floats]:
    """At each time: the thrusters' torque and their force over the mass, and the wheels' commands."""
    craft, commands = scenario.truth, scenario.commands or ()
    switches, wheels, thrusters = nanos([command.time for command in commands]), len(craft.wheels), len(craft.thrusters)
    torques = np.array([[0.0] * wheels, *(command.wheel_torques or [0.0] * wheels for command in commands)])
    forces = np.array([[0.0] * thrusters, *(command.thruster_forces or [0.0] * thrusters for command in commands)])
    thrust = np.clip(forces / [thruster.max_force for thruster in craft.thrusters], 0, 1) @ thrust_matrix(craft).T
    arrived = np.searchsorted(switches, times[:, None] - nanos(craft.per_wheel("delay")), "right")
    return thrust[np.searchsorted(switches, times, "right")], accept(Vehicle.of(craft), torques)[arrived, range(wheels)]


def timeline(scenarios: Sequence[Scenario], faults: Faults) -> tuple[Timeline, Floats]:
    """Also the first row of each scenario, (batch, 1)."""
    events = [_events(scenario) for scenario in scenarios]
    times = np.full((len(events), max(map(len, events)) + 1), NEVER - 1)
    for row, own in zip(times, events, strict=True):
        row[: len(own)] = own
    starts, ends = times[:, :-1], times[:, 1:]
    strength = faults.strength(starts)
    thrust, commands = np.zeros((*starts.shape, 6)), np.zeros_like(strength)
    for n, scenario in enumerate(scenarios):
        if scenario.commands:
            thrust[n], commands[n] = _commanded(scenario, starts[n])
    entry = Signal([scenario.disturbances for scenario in scenarios]).entries(starts)
    since = starts[..., None] - entry.start
    steady = np.array([[scenario.external_torque] for scenario in scenarios]) + thrust[..., :3]
    torque, ramp = steady + entry.level_after(since), entry.slope_after(since)
    sines = Sines(entry.amplitude, 2 * np.pi / entry.period, entry.phase).later(since / 1e9)
    tables = Timeline(
        events=_table(starts[..., None], ends[..., None], torque, ramp, strength, faults.seized(starts)),
        commands=None if scenarios[0].commands is None else _table(thrust[..., 3:], commands),
        sines=_table(*sines) if sines.amplitude.any() else None,
    )
    return tables, starts.shape[1] * np.arange(len(events), dtype=float)[:, None]
