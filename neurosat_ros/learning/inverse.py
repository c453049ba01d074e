"""Teach the inverse network from random commands, by mini-batch gradient descent with the paper's settings."""

import numpy as np

from neurosat_ros.arrays import Floats, sigmoid
from neurosat_ros.control.methods.inverse import PAPER_DEMAND, Inverse, speed_inputs
from neurosat_ros.control.model import gyroscopic
from neurosat_ros.learning.datasets import HOLD, record
from neurosat_ros.learning.training import Job

SAMPLES = 1000
BATCH = 200
RATE = 0.0007  # on the gradient of half the squared error, summed over the batch
_HOLDS = 5  # commands an episode


def lessons(job: Job, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """What each command changed in the last period that it was held, and the command."""
    source, suite = job.curriculum.lessons(Inverse)
    scales, data = source.scales, record(source, suite, SAMPLES // _HOLDS, _HOLDS * HOLD, rng)
    _, rate, speeds, _, torque, next_rate, next_speeds = (
        part[:, HOLD - 1 :: HOLD].reshape(SAMPLES, -1) for part in data
    )
    before, after, speeds = rate @ scales.to_axes.T, next_rate @ scales.to_axes.T, speeds / scales.tick
    if job.inputs == "wheel-speeds":
        return speed_inputs(scales.model, speeds, next_speeds / scales.tick), torque / scales.torque
    turning = (gyroscopic(scales.model, before, speeds) @ (before + after)[..., None])[..., 0] / 2
    return after - before - turning * (not job.paper), torque / scales.torque


class InverseTrainer:
    """A round is an epoch."""

    def __init__(self, job: Job) -> None:
        rng = np.random.default_rng(job.seed)
        self._inputs, self._targets = lessons(job, rng)
        self.weights = Inverse.new_weights(rng, self._targets.shape[1], self._inputs.shape[1])
        self.weights |= {"demand": PAPER_DEMAND} if job.paper else {}

    def round(self, rng: np.random.Generator, done: float) -> float:
        w, squares = self.weights, 0.0
        for rows in rng.permutation(SAMPLES).reshape(-1, BATCH):
            inputs = self._inputs[rows]
            hidden = sigmoid(inputs @ w["hidden.weight"] + w["hidden.bias"])
            miss = hidden @ w["output.weight"] + w["output.bias"] - self._targets[rows]
            back = miss @ w["output.weight"].T * hidden * (1 - hidden)
            for name, source, signal in (("output", hidden, miss), ("hidden", inputs, back)):
                w[f"{name}.weight"] -= RATE * source.T @ signal
                w[f"{name}.bias"] -= RATE * signal.sum(axis=0)
            squares += np.vdot(miss, miss)
        return float(np.sqrt(squares / self._targets.size))
