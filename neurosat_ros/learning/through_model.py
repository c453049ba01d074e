"""Train a controller through the frozen neural plant model: to follow a reference model, or to please a critic.

A period of the controller and that model is compiled, and torch sees it as it sees `neurosat_ros.torch.RateControl`.
The reference model, the critic, the losses and the optimisers are torch's.
"""

from typing import Any, NamedTuple

import numpy as np
import torch

from neurosat_ros.arrays import Array, Floats, tree_map
from neurosat_ros.compiler.function import CompiledFunction, as_rows
from neurosat_ros.control.laws.layers import Weights
from neurosat_ros.control.methods.axis_law import Signals, next_signals, start_signals
from neurosat_ros.control.methods.model_reference import FEATURES, actor, features
from neurosat_ros.control.methods.plant_model import increment
from neurosat_ros.learning.autograd import Compiled
from neurosat_ros.learning.regression import fit_plant
from neurosat_ros.learning.training import Job

PLANT_ROUNDS = 8
AXES, SAMPLES = 384, 60
NOISE = 0.012  # reaches
ACTOR = ("hidden", "output")  # its weights

POLE = 0.65  # of the reference model's error
WAIT = 2  # periods before the reference model answers the setpoint
FASTEST = 0.85  # reaches a period

LOOKAHEAD = 6  # periods that the critic's controller sees through the model
DISCOUNT = 0.92
SMALL, ROUNDING = 0.05, 0.1  # reaches below which the cost, and a unit of the critic, is a square and not a size
ROUGHNESS = 0.5  # the weight on a change of command


class Task(NamedTuple):
    """Single axes, with arrays of (sample, axis). The model is varied, since it is only the plants' mean."""

    setpoint: Array
    slope: Array
    curvature: Array
    noise: Array
    noise_change: Array
    load: Array
    gain: Array
    tardiness: Array  # the share of each command that comes a period later than the model says


def draw_task(rng: np.random.Generator) -> Task:
    time, size = np.arange(SAMPLES)[:, None], 6 * 0.03 ** rng.random(AXES)
    turn, phase, wave = 0.16 * 0.15 ** rng.random(AXES), rng.uniform(0, 7, AXES), rng.random(AXES) < 0.4
    steps = size * rng.uniform(-1, 1, (2, 1, AXES)) * (time >= np.array([3, 33])[:, None, None])
    setpoint = np.where(wave, size * (np.sin(turn * time + phase) - np.sin(phase)), steps.sum(axis=0))
    slope = wave * np.diff(setpoint, axis=0, prepend=0)
    curvature = np.diff(slope, axis=0, prepend=0) * (time > 1)
    noise = rng.normal(0, NOISE, setpoint.shape)
    varied = (rng.uniform(*span, AXES) + 0 * time for span in ((-0.06, 0.06), (0.85, 1.2), (-0.3, 0.7)))
    return Task(setpoint, slope, curvature, noise, np.diff(noise, axis=0, prepend=0), *varied)


class Flight(NamedTuple):
    signals: Signals
    rate: Array
    change: Array


class Transition(NamedTuple):
    """What a period gives. As tensors, each is (axis, numbers)."""

    flight: Any
    features: Array
    rate: Array
    error: Array
    roughness: Array  # the change of command


def _period(plant: Weights, _: Any, variables: tuple[Any, ...], now: Task) -> Transition:
    flight, *weights = variables
    command = actor(dict(zip(ACTOR, weights, strict=True)), flight.signals)
    sent = np.concatenate([command[..., None], flight.signals.commands], axis=-1)
    late = np.concatenate([sent[..., 1:], sent[..., -1:]], axis=-1)
    change = increment(plant, flight.change, sent + now.tardiness * (late - sent))
    moved = now.gain * change + now.load
    rate = flight.rate + moved
    error = now.setpoint - rate - now.noise
    signals = next_signals(flight.signals, error, now.slope, now.curvature, moved + now.noise_change, command)
    return Transition(Flight(signals, rate, change), features(signals), rate, error, command - sent[..., 1])


def cost(error: torch.Tensor, roughness: torch.Tensor) -> torch.Tensor:
    """Nearly the error's size, so that a small error is not forgotten beside a large one."""
    return torch.sqrt(error**2 + ROUGHNESS * roughness**2 + SMALL**2) - SMALL


def value(weights: Weights, seen: torch.Tensor) -> torch.Tensor:
    """The critic: the discounted cost to come, from the features. Its units are even, and it is zero at rest."""
    hidden = torch.sqrt((seen @ weights["critic.hidden"]) ** 2 + ROUNDING**2) - ROUNDING
    return hidden @ weights["critic.output"] + hidden**2 @ weights["critic.squares"]


class ThroughModel:
    """The first rounds fit the plant model, and the rest train the controller."""

    def __init__(self, job: Job) -> None:
        torch.set_num_threads(1)
        self._method = job.method
        fit = fit_plant(job)
        for _ in range(PLANT_ROUNDS):
            fit.round(np.random.default_rng(0), 0)
        self._plant = {key: array for key, array in fit.weights.items() if key.startswith("plant.")}
        self._learnt = {
            key: torch.tensor(array, requires_grad=True) for key, array in fit.weights.items() if key not in self._plant
        }
        groups = [ACTOR, [key for key in self._learnt if key not in ACTOR]]
        self._optimisers = [torch.optim.Adam([self._learnt[key] for key in keys]) for keys in groups if keys]
        zero = np.zeros(AXES)
        at_rest = Flight(start_signals(zero), zero, zero)
        variables = at_rest, *(np.zeros((AXES, *fit.weights[key].shape)) for key in ACTOR)
        self._period = CompiledFunction(_period, (), self._plant, (), variables, Task(*[zero] * len(Task._fields)))
        still = torch.zeros(AXES, 1, dtype=torch.float64)
        self._first = Transition(
            torch.from_numpy(as_rows(at_rest, AXES)), still.expand(-1, FEATURES), still, still, still
        )

    @property
    def weights(self) -> dict[str, Floats]:
        return self._plant | {key: tensor.detach().numpy().copy() for key, tensor in self._learnt.items()}

    def _step(self, last: Transition, given: Floats) -> Transition:
        weights = (self._learnt[key].reshape(1, -1).expand(AXES, -1) for key in ACTOR)
        return Transition(*Compiled.apply(self._period, given, (torch.float64,) * len(last), last.flight, *weights))

    def _descend(self, number: int, loss: torch.Tensor, rate: float) -> None:
        optimiser = self._optimisers[number]
        optimiser.param_groups[0]["lr"] = rate
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(optimiser.param_groups[0]["params"], 1.0)
        optimiser.step()

    def _follow_reference(self, task: Task, rate: float) -> float:
        """The reference model's error decays by POLE a period, as fast as the wheels allow."""
        given = as_rows(task, SAMPLES, AXES)
        sample, reference, misses = self._first, np.zeros(AXES), []
        for n in range(1, SAMPLES):
            sample = self._step(sample, given[n])
            # The reference model hears of a step late, as the plant must, but keeps up with a trend.
            seen = max(n - WAIT, 0)
            known = task.setpoint[seen] + (task.setpoint[n - 1] - task.setpoint[seen]) * (task.slope[seen] != 0)
            wanted = task.slope[n] * (seen > 0) + (1 - POLE) * (known - reference)
            reference = reference + wanted.clip(-FASTEST, FASTEST)
            miss = torch.from_numpy(reference[:, None]) - sample.rate
            misses.append(torch.sqrt(miss**2 + 0.3 * sample.roughness**2 + 0.02**2))
        loss = torch.stack(misses).mean()
        self._descend(0, loss, rate)
        return loss.item()

    def _please_critic(self, task: Task, rate: float) -> float:
        given = as_rows(task, SAMPLES, AXES)
        sample, total = self._first, 0.0
        for first in range(1, SAMPLES - LOOKAHEAD + 1, LOOKAHEAD):
            sample = start = tree_map(torch.Tensor.detach, sample)
            costs: list[Any] = []
            for n in range(first, first + LOOKAHEAD):
                sample = self._step(sample, given[n])
                costs.append(DISCOUNT ** len(costs) * cost(sample.error, sample.roughness)[:, 0])
            to_come = sum(costs) + DISCOUNT**LOOKAHEAD * value(self._learnt, sample.features)
            self._descend(0, to_come.mean(), rate / 3)
            # Steps of the setpoint cannot be foreseen, so the critic is fitted by absolute error, which they sway less.
            self._descend(1, (value(self._learnt, start.features) - to_come.detach()).abs().mean(), rate)
            total += torch.stack(costs).mean().item()
        return total / (SAMPLES // LOOKAHEAD)

    def round(self, rng: np.random.Generator, done: float) -> float:
        learn = self._please_critic if self._method == "critic" else self._follow_reference
        return learn(draw_task(rng), 0.02 * (1.02 - done))
