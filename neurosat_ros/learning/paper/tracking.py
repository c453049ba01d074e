"""The flights that the paper's claims on tracking are tested by, and the PIDs that the network is set against."""

from typing import Any, NamedTuple

import cma
import numpy as np

from neurosat_ros.arrays import Each, Floats
from neurosat_ros.control.contract import gains
from neurosat_ros.control.laws.pid import Pid
from neurosat_ros.control.model import Scales
from neurosat_ros.control.models.loading import load_model
from neurosat_ros.control.runtime.controller import Controller
from neurosat_ros.simulation.simulator import Simulator
from neurosat_ros.spec.satellite import Satellite
from neurosat_ros.spec.scenario import Scenario

SAMPLES = 160
CYCLE = 80.0  # s, of the sine about x and of the pulses
TEXTBOOK = {"feed": 0.0, "lead": 0.0, "gyroscopic": 0.0, "relief": 0.0, "band": 1e9}  # leaves P, I and D alone
BRISK = gains(kp=1.0, ki=0.6, kd=0.05, lead=0.7)  # a second start, for periods far longer than the latency
TUNING_SEEDS, TESTING_SEEDS = range(2), range(100, 110)


class Track(NamedTuple):
    times: Floats
    setpoints: Floats  # (sample, flight, 3)
    rates: Floats

    @property
    def errors(self) -> Floats:
        """The rms of each flight after its first cycle's first quarter, rad/s."""
        return np.sqrt(np.mean((self.setpoints - self.rates)[self.times >= CYCLE / 4] ** 2, axis=(0, 2)))


def flight(satellite: Satellite, period: float, shape: str, changed: bool = False) -> Scenario:
    """The amplitude takes a tenth of the wheels' momentum. A changed plant has 30% more inertia and 15% less torque."""
    scales = Scales.of(satellite, period)
    amplitude = (0.1 * scales.reach * scales.model.top.min() * np.array([1, -0.8, 0.6])).tolist()
    shapes = {
        "sine": {"sine": {"amplitude": amplitude, "period": [CYCLE, 1.2 * CYCLE, 1.5 * CYCLE]}},
        "pulses": {"pulse": {"amplitude": amplitude, "width": CYCLE / 2, "period": CYCLE}},
    }
    truth = satellite.plain()
    if changed:
        truth["inertia"] = (1.3 * np.array(satellite.inertia)).tolist()
        truth["wheels"] = [wheel | {"gain": 0.85 * wheel.get("gain", 1)} for wheel in truth["wheels"]]
    timing = {"period": period, "duration": max(SAMPLES * period, 2 * CYCLE), "step": period / 10}
    return Scenario.model_validate(
        {"satellite": satellite, "true_satellite": truth, "setpoints": [{"time": 0} | shapes[shape]]} | timing
    )


def track(controller: Controller, scenario: Scenario, seeds: list[int]) -> Track:
    simulator, rows = Simulator([scenario.model_copy(update={"seed": seed}) for seed in seeds]), []
    controller.reset()
    for _ in range(simulator.last_index):
        rows.append((simulator.sample.setpoint, simulator.plant.state.rate.copy()))
        simulator.step(controller.step(*simulator.sample))
    return Track(np.arange(len(rows), dtype=float) * scenario.period, *np.swapaxes(rows, 0, 1))


def tuned_pid(scenario: Scenario, textbook: bool, generations: int) -> Controller:
    """The gains with the least rms error on this very flight, by CMA-ES."""
    start = load_model(Pid.name).weights
    fixed = {key: np.array([value]) for key, value in TEXTBOOK.items() if textbook}
    fixed["smoothing"] = np.zeros(1)  # on a rigid body a PID is at its best with the gyro heard in full
    free = sorted(start.keys() - fixed.keys())

    def controller(logarithms: Floats) -> Controller:
        weights = {key: np.exp(logarithms[..., n : n + 1]) for n, key in enumerate(free)}
        weights |= {key: value + 0 * logarithms[..., :1] for key, value in fixed.items()}
        return Controller(Pid, Each(weights) if logarithms.ndim > 1 else weights, scenario.satellite, scenario.period)

    def search(first: dict[str, Floats]) -> Any:
        options = {"popsize": 12, "seed": 1, "verbose": -9}
        strategy = cma.CMAEvolutionStrategy(np.log([first[key][0] for key in free]), 0.4, options)
        for _ in range(generations):
            asked = strategy.ask()
            candidates = controller(np.repeat(asked, len(TUNING_SEEDS), axis=0))
            errors = track(candidates, scenario, [*TUNING_SEEDS] * len(asked)).errors
            strategy.tell(asked, np.log(errors.reshape(len(asked), -1).mean(axis=1)).tolist())
        return strategy.result

    return controller(min(map(search, (start, start | BRISK)), key=lambda result: result.fbest).xbest)
