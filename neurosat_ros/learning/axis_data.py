"""Data sets as the methods of `control.methods` see them: every sample of every axis is a row."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neurosat_ros.arrays import Floats, stack_trees, tree_map
from neurosat_ros.control.methods.axis_law import Senses, Signals, sense, start_senses
from neurosat_ros.control.methods.linear_models import HORIZON
from neurosat_ros.control.models.registry import LAWS
from neurosat_ros.learning.datasets import record, teacher_for
from neurosat_ros.learning.training import Job

EPISODES, SAMPLES = 40, 60


class AxisData(NamedTuple):
    """Arrays of (rows, ...)."""

    signals: Signals
    sent: Floats  # the command that followed
    taught: Floats  # the teacher's, without exploration
    change: Floats  # of the rate, in the period that followed
    turn: Floats  # of the rate, over the HORIZON that followed
    held: NDArray[np.bool_]  # whether the command stayed the same through it


def axis_data(job: Job, rng: np.random.Generator, taught: bool = False, inertia: float = 1.0) -> AxisData:
    """Under random commands of random length, or under feedback linearisation. `inertia` scales the true body's."""
    source, suite = job.curriculum.lessons(LAWS[job.method])
    # With no momentum there is no nutation, and the axes are as independent as these methods take them to be.
    changes = {"inertia_scale": tuple(inertia * np.array(suite.inertia_scale)), "stored_momentum": (0, 0)}
    suite = suite.model_copy(update=changes | {"disturbance": (0.002, 0.01)})
    data = record(
        source, suite, EPISODES, SAMPLES, rng, teacher_for(source) if taught else None, 0.1 * taught, hold=None
    )
    scales, readings = source.scales, data.readings(source.scales)
    sensed: list[Senses] = []
    for reading in readings:
        sensed.append(sense(scales.model, sensed[-1] if sensed else start_senses(reading), reading))
    senses, count = stack_trees(sensed), SAMPLES - HORIZON
    torques = data.torque.swapaxes(0, 1)
    held = np.all([(torques[n : n + count] == torques[:count]).all(axis=-1) for n in range(HORIZON)], axis=0)
    rows = AxisData(
        tree_map(lambda array: array[:count], senses.signals),
        sent=senses.signals.commands[1 : count + 1, ..., 0],
        taught=(data.command.swapaxes(0, 1) / scales.torque @ scales.model.effect.T + senses.turning)[:count],
        change=senses.signals.changes[1 : count + 1, ..., 0],
        turn=senses.rate[HORIZON:] - senses.rate[:count],
        held=np.repeat(held[..., None], 3, axis=-1),
    )
    return tree_map(lambda array: array.reshape(-1, *array.shape[3:]), rows)
