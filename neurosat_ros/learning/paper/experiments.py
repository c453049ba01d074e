"""Rerun the paper's experiments. The networks are trained with the paper's own settings."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from neurosat_ros.control.methods.inverse import invert
from neurosat_ros.control.models.loading import load_controller, make_controller
from neurosat_ros.control.models.registry import BUILT_IN
from neurosat_ros.control.runtime.controller import Controller
from neurosat_ros.learning import elman, inverse
from neurosat_ros.learning.paper.tracking import TESTING_SEEDS, Track, flight, track, tuned_pid
from neurosat_ros.learning.recipes import new_job
from neurosat_ros.learning.training import train
from neurosat_ros.spec.satellite import Satellite

PERIODS = (1.0, 2.0)  # s: the paper's Ts
TRAINING_PERIOD = 0.1  # s, for the claims on training, for which it gives none
EXACT = {"campaign": "exact"}
SIZES = ((8, 256), (24, 2576))  # hidden units and points
ELMAN, TEXTBOOK, FORWARD = "Elman", "textbook PID", "PID with feed-forward"
TEACHER = "feedback-linearization"
PIDS = (TEXTBOOK, FORWARD)
STAGES = len(SIZES) + 1 + len(PERIODS) * (1 + len(PIDS)) + len(PIDS)


@dataclass
class Results:
    curves: dict[str, list[float]] = field(default_factory=dict)  # rms error by epoch, of full torque
    held_out: dict[str, float] = field(default_factory=dict)  # the same, on new data
    teacher: float = 0.0  # rms of the commands that Elman imitates: the error of giving none
    tracks: dict[tuple[str, float, str], Track] = field(default_factory=dict)  # by flight, period and controller

    def error(self, flown: str, period: float, controller: str) -> float:
        return float(self.tracks[flown, period, controller].errors.mean())


def elman_label(units: int, points: int) -> str:
    return f"Elman, {units} units and {points:,} points"


class Experiments:
    def __init__(self, satellite: Satellite, effort: float, advance: Callable[[], None]) -> None:
        """`effort` scales every number of epochs and generations."""
        self._craft, self._effort, self._advance = satellite, effort, advance
        self._results = Results()

    def _rounds(self, full: int) -> int:
        return max(1, round(self._effort * full))

    def _elman(self, period: float, units: int, points: int) -> Controller:
        job = new_job("elman", self._craft, period, EXACT, self._rounds(BUILT_IN["elman"].rounds), paper=True)
        model, curve = train(job, trainer=elman.ElmanTrainer(job, units, points))
        if period == TRAINING_PERIOD:
            new = elman.lessons(job, np.random.default_rng(1), elman.POINTS)
            self._results.teacher = float(np.mean(new[1] ** 2) ** 0.5)
            self._results.curves[elman_label(units, points)] = curve
            self._results.held_out[elman_label(units, points)] = elman.error_and_gradient(model.weights, *new)[0] ** 0.5
        self._advance()
        return make_controller(model, self._craft, period)

    def _inverse(self) -> None:
        job = new_job(
            "inverse", self._craft, TRAINING_PERIOD, EXACT, self._rounds(BUILT_IN["inverse"].rounds), paper=True
        )
        model, self._results.curves["inverse"] = train(job)
        inputs, targets = inverse.lessons(job, np.random.default_rng(1))
        self._results.held_out["inverse"] = float(np.mean((invert(model.weights, inputs) - targets) ** 2) ** 0.5)
        self._advance()

    def _pid(self, name: str, period: float, shape: str) -> Controller:
        controller = tuned_pid(flight(self._craft, period, shape), name == TEXTBOOK, self._rounds(40))
        self._advance()
        return controller

    def _fly(self, flown: str, period: float, name: str, controller: Controller) -> None:
        scenario = flight(self._craft, period, "pulses" if "pulses" in flown else "sine", changed=flown == "changed")
        self._results.tracks[flown, period, name] = track(controller, scenario, list(TESTING_SEEDS))

    def run(self) -> Results:
        for size in SIZES:
            self._elman(TRAINING_PERIOD, *size)
        self._inverse()
        for period in PERIODS:
            controllers = {ELMAN: self._elman(period, *SIZES[1])} | {
                name: self._pid(name, period, "sine") for name in PIDS
            }
            self._fly("sine", period, TEACHER, load_controller(TEACHER, self._craft, period))
            for name, controller in controllers.items():
                for flown in ("sine", "changed", "pulses"):
                    self._fly(flown, period, name, controller)
        for name in PIDS:
            self._fly("own pulses", PERIODS[0], name, self._pid(name, PERIODS[0], "pulses"))
        return self._results
