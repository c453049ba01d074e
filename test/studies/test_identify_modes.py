"""Logs that ring. The flights are integrated here, in hybrid coordinates, apart from the package's own physics."""

import numpy as np
import pytest

from helpers import ROOT
from neurosat_ros import load_satellite, load_scenario
from neurosat_ros.studies.identification import identify
from neurosat_ros.studies.identification.report import describe
from neurosat_ros.telemetry.measured import Telemetry
from neurosat_ros.telemetry.sources import read_telemetry

INERTIA, ROTOR, STEP = np.diag([0.16, 0.2, 0.11]), 1e-4, 0.01
WHEELS = [{"axis": axis, "inertia": ROTOR, "max_torque": 0.01, "max_speed": 600} for axis in np.eye(3)]
NOMINAL = load_satellite("6u").replace(inertia=[0.18, 0.17, 0.13], gyro=None, wheels=WHEELS)
WING, BOOM = (0.9, 0.01, [0.2, 0, 0.05]), (1.6, 0.02, [0.03, 0.17, 0])


def flight(modes=(), delay=0.0, period=0.1, noise=1e-4, shaking=0.0, seed=0, duration=80):
    """Steps in rate under a proportional loop. A mode is its frequency with the hub held, damping and coupling."""
    rng = np.random.default_rng(seed)
    frequency, damping = (np.array([mode[n] for mode in modes]) for n in (0, 1))
    omega, coupling = 2 * np.pi * frequency, np.array([mode[2] for mode in modes]).reshape(-1, 3)
    inverse = np.linalg.inv(np.block([[INERTIA - ROTOR * np.eye(3), coupling.T], [coupling, np.eye(len(modes))]]))
    spin = np.cross(np.eye(3)[:, None], np.eye(3))

    def slope(state, torque, time):
        rate, bending, stored, bent = np.split(state, np.cumsum([3, len(modes), 3]))
        momentum = (INERTIA - ROTOR * np.eye(3)) @ rate + stored + bending @ coupling
        load = shaking * np.sin(7.0 * time) - torque - momentum @ (rate @ spin.reshape(3, 9)).reshape(3, 3)
        springs = -2 * damping * omega * bending - omega**2 * bent
        return np.concatenate([inverse @ np.concatenate([load, springs]), torque, bending])

    state = np.concatenate([np.zeros(3 + len(modes)), ROTOR * np.array([100, -50, 80]), np.zeros(len(modes))])
    setpoints, history, rows = rng.uniform(-0.02, 0.02, (duration // 5 + 1, 3)), [np.zeros(3)] * 100, []
    for time in STEP * np.arange(round(duration / STEP)):
        history.append(state[:3])
        if round(time / STEP) % round(period / STEP) == 0:
            read = history[-1 - round(delay / STEP)] + noise * rng.standard_normal(3)
            speeds = state[3 + len(modes) :][:3] / ROTOR - state[:3] + 0.1 * rng.standard_normal(3)
            torque = np.clip(0.15 * (read - setpoints[int(time / 5)]), -0.01, 0.01)
            rows.append((time, read, speeds))
        first = slope(state, torque, time)
        second = slope(state + STEP / 2 * first, torque, time + STEP / 2)
        third = slope(state + STEP * (2 * second - first), torque, time + STEP)
        state = state + STEP * (first + 4 * second + third) / 6
    return Telemetry(*map(np.array, zip(*rows, strict=True)))


def test_two_modes_and_the_gyros_delay_are_found():
    stated = [{"frequency": 1.2, "axis": [1, 0, 0], "share": 0.1}, {"frequency": 9, "axis": [0, 0, 1], "share": 0.05}]
    found = identify([flight([WING, BOOM], delay=0.03)], NOMINAL.replace(modes=stated))
    *fitted, kept = found.satellite.modes
    for mode, (frequency, damping, coupling) in zip(fitted, [WING, BOOM], strict=True):
        assert mode.frequency == pytest.approx(frequency, rel=0.02)
        assert mode.damping == pytest.approx(damping, abs=0.005)
        assert mode.coupling == pytest.approx(coupling, abs=0.015)
    assert kept.frequency == 9
    assert found.satellite.gyro.delay == pytest.approx(0.03, abs=0.004)
    np.testing.assert_allclose(found.satellite.inertia, INERTIA, atol=0.002)
    assert "Hz, damping" in "".join(describe(found))


def test_a_mode_near_a_third_of_the_sampling_rate_is_found():
    (mode,) = identify([flight([(2.8, 0.005, [0, 0.25, 0])], noise=3e-5)], NOMINAL).satellite.modes
    assert mode.frequency == pytest.approx(2.8, rel=0.03)


def test_basilisks_hinged_wings_are_found():
    case = ROOT / "test/data/basilisk/06_wings"
    truth = load_scenario(case / "case.yaml").satellite
    nominal = truth.replace(modes=None, inertia=[0.48, 0.18, 0.4])
    (mode,) = identify(read_telemetry([case / "expected.csv"]), nominal).satellite.modes
    assert mode.frequency == pytest.approx(truth.modes[0].frequency, rel=0.01)
    assert mode.coupling == pytest.approx(truth.modes[0].coupling, abs=0.01)


def test_a_rigid_body_gets_its_delay_and_no_mode():
    found = identify([flight(delay=0.05, duration=40)], NOMINAL)
    assert found.enough and not found.satellite.modes
    assert found.satellite.gyro.delay == pytest.approx(0.05, abs=0.005)


def test_shaking_from_outside_is_no_mode():
    found = identify([flight(shaking=1e-3, duration=40)], NOMINAL)
    assert found.enough and not found.satellite.modes
