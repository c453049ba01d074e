"""Fly a scenario's list of commands."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from neurosat_ros.arrays import Array, Floats, join, split
from neurosat_ros.compiler.loop import Loop
from neurosat_ros.physics.faults import Faults
from neurosat_ros.physics.plant import Motion, advance, require_finite, start_plant
from neurosat_ros.physics.signals import Nanos, nanos
from neurosat_ros.spec.scenario import Scenario

INTERVALS_AT_ONCE = 20_000
LONGEST_INTERVAL = 1.0  # s; the integrator chooses its step once in each
INTERVALS_IN_A_WAVE = 50  # of a disturbance, which is a straight line within each


def _step(shared: Any, own: Any, motion: Motion, until: Array) -> tuple[Motion, Array]:
    motion = advance(join(shared, own), motion, until)
    return motion, motion.state


def fly_open_loop(scenario: Scenario) -> Iterator[tuple[Nanos, Floats]]:
    """Yield the sample times and their states, a stretch at a time."""
    scenario = scenario.model_copy(update={"commands": scenario.commands or ()})
    plant, motion = start_plant([scenario], Faults([scenario]))
    loop = Loop(_step, (), *split(plant, 1), motion, motion.time)
    sample = scenario.sample_period or scenario.period
    waves = [min(entry.sine.period) / INTERVALS_IN_A_WAVE for entry in scenario.disturbances if entry.sine]
    parts = int(np.ceil(sample / min([LONGEST_INTERVAL, *waves])))
    last = parts * int((scenario.duration or 0) / sample + 1e-9)
    yield np.zeros(1, np.int64), motion.state
    for first in range(1, last + 1, INTERVALS_AT_ONCE):
        counts = np.arange(first, min(first + INTERVALS_AT_ONCE, last + 1))
        times, rows = nanos(counts / parts * sample), counts % parts == 0
        states = loop.run(times[:, None, None])[:, 0]
        require_finite(states, times[np.isfinite(states).all(axis=1).argmin()] / 1e9)
        yield times[rows], states[rows]
