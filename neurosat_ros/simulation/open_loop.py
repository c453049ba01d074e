"""Fly a scenario's list of commands."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from neurosat_ros.arrays import Array, join, split, tree_map
from neurosat_ros.compiler.loop import Loop
from neurosat_ros.physics.effects.environment import Exposure, mean_torque
from neurosat_ros.physics.environment import sky_of
from neurosat_ros.physics.faults import Faults
from neurosat_ros.physics.plant import Motion, advance, start_plant
from neurosat_ros.physics.signals import Nanos, nanos
from neurosat_ros.physics.state import State, require_finite
from neurosat_ros.physics.surroundings import Surroundings
from neurosat_ros.spec.scenario import Scenario

INTERVALS_AT_ONCE = 20_000
LONGEST_INTERVAL = 1.0  # s; the integrator chooses its step once in each
ORBIT_INTERVAL = 0.1  # s; the torque of the environment is worked out once in each


def _step(shared: Any, own: Any, motion: Motion, given: tuple[Array, Surroundings | None]) -> tuple[Motion, State]:
    (plant, exposure), (until, around) = join(shared, own), given
    torque = mean_torque(exposure, around, motion.state, (until - motion.time) / 1e9) if around else 0.0
    motion = advance(plant, motion, until, torque)
    return motion, motion.state


def fly_open_loop(scenario: Scenario) -> Iterator[tuple[Nanos, State]]:
    """Yield the sample times and their states, a stretch at a time."""
    scenario = scenario.model_copy(update={"commands": scenario.commands or ()})
    plant, motion = start_plant([scenario], Faults([scenario]))
    sky = sky_of(scenario) if scenario.orbit else None
    exposure = sky and Exposure.of(scenario.truth, scenario.environment)
    loop = Loop(_step, (), *split((plant, exposure), 1), motion, (motion.time, sky and sky.at(np.zeros(1))))
    sample = scenario.sample_period or scenario.period
    parts = int(np.ceil(sample / (ORBIT_INTERVAL if sky else LONGEST_INTERVAL)))
    last = parts * int((scenario.duration or 0) / sample + 1e-9)
    yield np.zeros(1, np.int64), motion.state
    for first in range(1, last + 1, INTERVALS_AT_ONCE):
        counts = np.arange(first, min(first + INTERVALS_AT_ONCE, last + 1))
        times, rows = nanos(counts / parts * sample), counts % parts == 0
        around = sky and tree_map(lambda array: array[:, None], sky.at((counts - 0.5) / parts * sample))
        states = loop.run((times[:, None, None], around)).at(np.s_[:, 0])
        require_finite(states, times / 1e9)
        yield times[rows], states.at(rows)
