"""What many tests need."""

import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from neurosat_ros import load_controller, load_satellite
from neurosat_ros.arrays import tree_map
from neurosat_ros.control.model import Scales
from neurosat_ros.simulation.open_loop import fly_open_loop
from neurosat_ros.simulation.simulator import Simulator
from neurosat_ros.spec.base import validate
from neurosat_ros.spec.satellite import Satellite
from neurosat_ros.spec.scenario import Scenario

ROOT = Path(__file__).parents[1]
NEUROSAT = [sys.executable, "-m", "neurosat_ros"]
IDEAL = {"lag": 0, "delay": 0, "speed_noise": 0, "coulomb_friction": 0, "viscous_friction": 0}
PROPORTIONAL_LAW = """
from neurosat_ros.control.methods.axis_law import AxisLaw

class Proportional(AxisLaw):
    def act(self, signals, memory):
        return 0.25 * signals.error, memory
"""


def craft(name="6u", layout=None, wheel=None, **changes):
    """A preset, with keys of the satellite and of every wheel replaced."""
    data = load_satellite(name, layout).plain() | changes
    return validate(Satellite, data | {"wheels": [each | (wheel or {}) for each in data["wheels"]]}, "test")


def ideal(name="6u", layout=None, wheel=None, **changes):
    return craft(name, layout, IDEAL | (wheel or {}), **({"gyro": {}} | changes))


def scenario(satellite, duration, **keys):
    return validate(Scenario, {"satellite": satellite, "duration": duration} | keys, "test")


def step_to(rate, time=0):
    return [{"time": time, "rate": [float(part) for part in rate]}]


def reach(satellite, period=0.1):
    return Scales.of(satellite, period).reach


def open_loop(plan):
    times, states = tree_map(lambda *parts: np.concatenate(parts), *fly_open_loop(plan))
    return times / 1e9, states


def fly(controller, *plans):
    """A bare controller. Arrays are (sample, ...) for one scenario, and (sample, scenario, ...) for more."""
    if isinstance(controller, str | Path):
        controller = load_controller(controller, plans[0].satellite, plans[0].period)
    simulator, rows = Simulator(plans), []
    for _ in range(simulator.last_index):
        state, sample = simulator.plant.state.copy(), simulator.sample
        torque = controller.step(*sample)
        rows.append((sample.setpoint, state.rate, state.wheel_speeds, torque))
        simulator.step(torque)
    setpoint, rate, speeds, torque = (
        np.array(part)[:, 0 if len(plans) == 1 else slice(None)] for part in zip(*rows, strict=True)
    )
    shares = torque / plans[0].satellite.per_wheel("max_torque")
    return SimpleNamespace(
        setpoint=setpoint, rate=rate, error=setpoint - rate, speeds=speeds, shares=shares, controller=controller
    )


def rms(values):
    return float(np.sqrt(np.mean(np.square(values))))


def neurosat(*words, cwd, status=0):
    done = subprocess.run([*NEUROSAT, *map(str, words)], cwd=cwd, capture_output=True, text=True, timeout=600)
    assert not re.search("Traceback|Warning:", done.stderr + done.stdout), done.stderr + done.stdout
    assert done.returncode == status, done.stderr + done.stdout
    return done.stdout + done.stderr


def read_csv(path):
    return np.genfromtxt(path, delimiter=",", names=True)
