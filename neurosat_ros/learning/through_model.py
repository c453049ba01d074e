"""Train a controller through the frozen neural plant model: to follow a reference model, or to please a critic."""

from typing import Any, NamedTuple

import numpy as np
import torch

from neurosat_ros.arrays import Floats, tree_map
from neurosat_ros.control.methods import critic, model_reference
from neurosat_ros.control.methods.axis_law import Signals, next_signals, start_signals
from neurosat_ros.control.methods.plant_model import increment
from neurosat_ros.learning.regression import fit_plant
from neurosat_ros.learning.training import Job

PLANT_ROUNDS = 8
AXES, SAMPLES = 384, 60
LOOKAHEAD = 6  # periods that the critic's controller sees through the model
NOISE = 0.012  # reaches


class Task(NamedTuple):
    """Single axes, with arrays of (sample, axis). The model is varied, since it is only the plants' mean."""

    setpoint: Any
    slope: Any
    curvature: Any
    noise: Any
    load: Any
    gain: Any
    tardiness: Any  # the share of each command that comes a period later than the model says


def tensors(tree: Any) -> Any:
    return tree_map(lambda array: torch.tensor(np.ascontiguousarray(array), dtype=torch.float32), tree)


def draw_task(rng: np.random.Generator) -> Task:
    time, size = np.arange(SAMPLES)[:, None], 6 * 0.03 ** rng.random(AXES)
    turn, phase, wave = 0.16 * 0.15 ** rng.random(AXES), rng.uniform(0, 7, AXES), rng.random(AXES) < 0.4
    steps = size * rng.uniform(-1, 1, (2, 1, AXES)) * (time >= np.array([3, 33])[:, None, None])
    setpoint = np.where(wave, size * (np.sin(turn * time + phase) - np.sin(phase)), steps.sum(axis=0))
    slope = wave * np.diff(setpoint, axis=0, prepend=0)
    curvature = np.diff(slope, axis=0, prepend=0) * (time > 1)
    varied = (rng.uniform(*span, AXES) + 0 * time for span in ((-0.06, 0.06), (0.85, 1.2), (-0.3, 0.7)))
    return tensors(Task(setpoint, slope, curvature, rng.normal(0, NOISE, setpoint.shape), *varied))


class Flight(NamedTuple):
    signals: Signals
    rate: Any
    change: Any


class ThroughModel:
    """The first rounds fit the plant model, and the rest train the controller."""

    def __init__(self, job: Job) -> None:
        torch.set_num_threads(1)
        plant, self._method = fit_plant(job), job.method
        for _ in range(PLANT_ROUNDS):
            plant.round(np.random.default_rng(0), 0)
        self._weights = {
            key: tensors(x).requires_grad_(not key.startswith("plant.")) for key, x in plant.weights.items()
        }
        groups = [["hidden", "output"], [key for key in self._weights if key.startswith("critic.")]]
        self._optimisers = [torch.optim.Adam([self._weights[key] for key in keys]) for keys in groups if keys]

    @property
    def weights(self) -> dict[str, Floats]:
        return {key: tensor.detach().numpy().copy() for key, tensor in self._weights.items()}

    def _step(self, flight: Flight, task: Task, n: int) -> Flight:
        signals, command = flight.signals, model_reference.actor(self._weights, flight.signals)
        sent = torch.cat([command[:, None], signals.commands], dim=1)
        late = torch.cat([sent[:, 1:], sent[:, -1:]], dim=1)
        change = increment(self._weights, flight.change, torch.lerp(sent, late, task.tardiness[n, :, None]))
        moved = task.gain[n] * change + task.load[n]
        error, seen = task.setpoint[n] - flight.rate - moved - task.noise[n], moved + task.noise[n] - task.noise[n - 1]
        return Flight(
            next_signals(signals, error, task.slope[n], task.curvature[n], seen, command), flight.rate + moved, change
        )

    def _descend(self, number: int, loss: torch.Tensor, rate: float) -> None:
        optimiser = self._optimisers[number]
        optimiser.param_groups[0]["lr"] = rate
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(optimiser.param_groups[0]["params"], 1.0)
        optimiser.step()

    def _follow_reference(self, flight: Flight, task: Task, rate: float) -> float:
        reference, misses = flight.rate, []
        for n in range(1, SAMPLES):
            flight, seen = self._step(flight, task, n), max(n - model_reference.WAIT, 0)
            # The reference model hears of a step late, as the plant must, but keeps up with a trend.
            known = task.setpoint[seen] + (task.setpoint[n - 1] - task.setpoint[seen]) * (task.slope[seen] != 0)
            reference = reference + model_reference.reference_change(known - reference, task.slope[n] * (seen > 0))
            roughness = flight.signals.commands[:, 0] - flight.signals.commands[:, 1]
            misses.append(torch.sqrt((reference - flight.rate) ** 2 + 0.3 * roughness**2 + 0.02**2))
        loss = torch.stack(misses).mean()
        self._descend(0, loss, rate)
        return loss.item()

    def _please_critic(self, flight: Flight, task: Task, rate: float) -> float:
        total = 0.0
        for first in range(1, SAMPLES - LOOKAHEAD + 1, LOOKAHEAD):
            flight = start = tree_map(torch.Tensor.detach, flight)
            costs: list[Any] = []
            for n in range(first, first + LOOKAHEAD):
                flight = self._step(flight, task, n)
                costs.append(critic.DISCOUNT ** len(costs) * critic.cost(flight.signals))
            to_come = sum(costs) + critic.DISCOUNT**LOOKAHEAD * critic.value(self._weights, flight.signals)
            self._descend(0, to_come.mean(), rate / 3)
            # Steps of the setpoint cannot be foreseen, so the critic is fitted by absolute error, which they sway less.
            self._descend(1, (critic.value(self._weights, start.signals) - to_come.detach()).abs().mean(), rate)
            total += torch.stack(costs).mean().item()
        return total / (SAMPLES // LOOKAHEAD)

    def round(self, rng: np.random.Generator, done: float) -> float:
        zero, rate = torch.zeros(AXES), 0.02 * (1.02 - done)
        learn = self._please_critic if self._method == "critic" else self._follow_reference
        return learn(Flight(start_signals(zero), zero, zero), draw_task(rng), rate)
