"""Teach the Elman network to imitate feedback linearisation, by back-propagation through time."""

import numpy as np

from neurosat_ros.arrays import Floats
from neurosat_ros.control.methods.elman import HIDDEN_UNITS, Elman, sense, start_senses
from neurosat_ros.learning.conjugate_gradients import fletcher_reeves
from neurosat_ros.learning.datasets import record, teacher_for
from neurosat_ros.learning.packing import Packing
from neurosat_ros.learning.training import Job

POINTS = 2576
GOAL = 1e-5  # mean square error
LEAST_GRADIENT = 1e-10
EXPLORATION = 0.05  # shares


def lessons(job: Job, rng: np.random.Generator, points: int) -> tuple[Floats, Floats]:
    """Inputs and the teacher's outputs, each (sample, episode, ...)."""
    samples = 56 if points % 56 == 0 else 32
    source, suite = job.curriculum.lessons(Elman)
    data = record(source, suite, points // samples, samples, rng, teacher_for(source), 0 if job.paper else EXPLORATION)
    model, readings, inputs = source.scales.model, data.readings(source.scales), []
    senses = start_senses(readings[0])
    for reading in readings:
        seen, senses = sense(model, senses, reading)
        inputs.append(seen)
    return np.array(inputs), (data.command / source.scales.torque @ model.effect.T).swapaxes(0, 1)


def error_and_gradient(w: dict[str, Floats], inputs: Floats, targets: Floats) -> tuple[float, dict[str, Floats]]:
    """The mean square error."""
    driven = inputs @ w["hidden.weight"] + w["hidden.bias"]
    hidden = np.zeros((len(inputs) + 1, *driven.shape[1:]))  # the context starts at zero
    for n, drive in enumerate(driven):
        hidden[n + 1] = np.tanh(drive + hidden[n] @ w["context"])
    miss = hidden[1:] @ w["output.weight"] + w["output.bias"] - targets
    outer = 2 * miss / miss.size
    inner, later = outer @ w["output.weight"].T, np.zeros_like(hidden[0])
    for n in reversed(range(len(inputs))):
        later = inner[n] = (inner[n] + later @ w["context"].T) * (1 - hidden[n + 1] ** 2)

    def summed(left: Floats, right: Floats) -> Floats:
        return np.tensordot(left, right, ((0, 1), (0, 1)))

    return float(np.mean(miss**2)), {
        "hidden.weight": summed(inputs, inner),
        "hidden.bias": inner.sum(axis=(0, 1)),
        "context": summed(hidden[:-1], inner),
        "output.weight": summed(hidden[1:], outer),
        "output.bias": outer.sum(axis=(0, 1)),
    }


class ElmanTrainer:
    """A round is an epoch. Unless the paper's settings are asked for, the biases stay zero: at rest, no torque."""

    def __init__(self, job: Job, units: int = HIDDEN_UNITS, points: int = POINTS) -> None:
        rng = np.random.default_rng([job.seed, 0])
        self.weights, self._lessons = Elman.new_weights(rng, units=units), lessons(job, rng, points)
        self._packing = Packing(self.weights, [key for key in self.weights if job.paper or not key.endswith("bias")])
        self._epochs = fletcher_reeves(self._objective, self._packing.pack(self.weights), GOAL, LEAST_GRADIENT)

    def _objective(self, point: Floats) -> tuple[float, Floats]:
        error, gradient = error_and_gradient(self._packing.unpack(point), *self._lessons)
        return error, self._packing.pack(gradient)

    def round(self, rng: np.random.Generator, done: float) -> float | None:
        for point, error in self._epochs:
            self.weights = self._packing.unpack(point)
            return float(np.sqrt(error))
        return None
