"""Fly a scenario's list of commands."""

from collections.abc import Iterator

import numpy as np

from neurosat_ros.arrays import Floats
from neurosat_ros.physics.plant import Plant
from neurosat_ros.physics.signals import Nanos, nanos
from neurosat_ros.physics.wheels import accept
from neurosat_ros.spec.scenario import Scenario

INTERVALS_AT_ONCE = 20_000
LONGEST_INTERVAL = 1.0  # s; the integrator chooses its step once in each


def _thrust(scenario: Scenario, forces: Floats) -> Floats:
    """Rows of thruster forces to rows of torque and of force over mass."""
    craft = scenario.truth
    directions = np.array([thruster.direction for thruster in craft.thrusters]).reshape(-1, 3)
    arms = np.array([thruster.position for thruster in craft.thrusters]).reshape(-1, 3) - craft.center_of_mass
    given = np.clip(forces, 0, [thruster.max_force for thruster in craft.thrusters])
    return given @ np.hstack([np.cross(arms, directions), directions / craft.mass])


def fly_open_loop(scenario: Scenario) -> Iterator[tuple[Nanos, Floats]]:
    """Yield the sample times and their states, a stretch at a time."""
    plant, commands = Plant([scenario]), scenario.commands or ()
    plant.vehicle.servo[:] = False  # a list of commands gives the motors' torques, whatever the driver takes
    wheels, thrusters = len(scenario.truth.wheels), len(scenario.truth.thrusters)
    switches = nanos([command.time for command in commands])
    torques = np.array([[0.0] * wheels, *(command.wheel_torques or [0.0] * wheels for command in commands)])
    forces = np.array([[0.0] * thrusters, *(command.thruster_forces or [0.0] * thrusters for command in commands)])
    torques, thrust = accept(plant.vehicle, torques), _thrust(scenario, forces)
    arrivals = np.unique(switches[:, None] + np.append(plant.delays, 0))

    sample = scenario.sample_period or scenario.period
    waves = [min(entry.sine.period) / 50 for entry in scenario.disturbances if entry.sine]
    parts = int(np.ceil(sample / min([LONGEST_INTERVAL, *waves])))
    last = parts * int((scenario.duration or 0) / sample + 1e-9)
    yield np.zeros(1, np.int64), plant.state.copy()
    for first in range(0, last, INTERVALS_AT_ONCE):
        counts = np.arange(first, min(first + INTERVALS_AT_ONCE, last) + 1)
        grid = nanos(counts / parts * sample)
        cuts = plant.cut(grid[0], grid[-1], grid[None], arrivals[None])
        starts = cuts[0, :-1]
        held = torques[np.searchsorted(switches, starts[:, None] - plant.delays, "right"), np.arange(wheels)]
        states = plant.advance(cuts, held[None], thrust[np.searchsorted(switches, starts, "right")][None])[0]
        times = grid[1:][counts[1:] % parts == 0]
        yield times, states[np.searchsorted(cuts[0, 1:], times)]
