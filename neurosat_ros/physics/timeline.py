"""What befalls each satellite of a batch, as one table. A row holds from one event to the next."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats, Table
from neurosat_ros.physics.effects.wheels import accept
from neurosat_ros.physics.faults import Faults
from neurosat_ros.physics.signals import ENTRY, NEVER, Nanos, Signal, corners, nanos
from neurosat_ros.physics.vehicle import Vehicle, thrust_matrix
from neurosat_ros.spec.scenario import Scenario


class Row(NamedTuple):
    end: Array  # (1,) ns
    disturbance: Array  # (ENTRY,) see `signals.value_of`
    torque: Array  # (3,) N m: the constant external torque, and the thrusters'
    push: Array  # (3,) the thrusters' force over the mass
    strength: Array  # (wheels,) the share of each motor's torque that faults leave
    seized: Array  # (wheels,) how many faults hold its bearing
    command: Array  # (wheels,) N m, from the scenario's list of commands, as it reaches the motor

    @classmethod
    def read(cls, row: Array) -> "Row":
        wheels = (row.shape[-1] - ENTRY - 7) // 3
        ends = np.cumsum([0, 1, ENTRY, 3, 3, wheels, wheels, wheels])
        return cls(*(row[..., ends[n] : ends[n + 1]] for n in range(len(cls._fields))))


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


def timeline(scenarios: Sequence[Scenario], faults: Faults) -> tuple[Table, Floats]:
    """The table, and the first row of each scenario, (batch, 1)."""
    events = [_events(scenario) for scenario in scenarios]
    times = np.full((len(events), max(map(len, events)) + 1), NEVER - 1)
    for row, own in zip(times, events, strict=True):
        row[: len(own)] = own
    starts, strength = times[:, :-1], faults.strength(times[:, :-1])
    thrust, commands = np.zeros((*starts.shape, 6)), np.zeros_like(strength)
    for n, scenario in enumerate(scenarios):
        if scenario.commands:
            thrust[n], commands[n] = _commanded(scenario, starts[n])
        thrust[n, :, :3] += scenario.external_torque
    disturbances = Signal([scenario.disturbances for scenario in scenarios]).entries(starts)
    rows = np.concatenate(
        [times[:, 1:, None], disturbances, thrust, strength, faults.seized(starts), commands], axis=-1
    )
    return Table(rows.reshape(-1, rows.shape[-1])), starts.shape[1] * np.arange(len(events), dtype=float)[:, None]
