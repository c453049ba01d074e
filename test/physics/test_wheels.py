"""One wheel against closed forms. The body is heavy, so that its own motion does not count."""

import numpy as np
import pytest

from helpers import open_loop, scenario
from neurosat_ros.control.actuation.speed_command import SpeedCommand

J = 1e-4


def plan(torque, start=0, faults=(), **wheel):
    layout = [{"axis": [1, 0, 0], "inertia": J, "max_torque": 0.01, "max_speed": 600} | wheel]
    return scenario(
        {"mass": 1, "inertia": [1e8] * 3, "wheels": layout},
        10,
        initial={"wheel_speeds": [start]},
        commands=[{"time": 0, "wheel_torques": [torque]}],
        faults=[{"wheel": 0} | fault for fault in faults],
    )


def ramp(t):
    return np.maximum(t, 0)


CASES = {
    "speed limit": (plan(1), lambda t: np.minimum(100 * t, 600)),
    "speed limit with friction": (plan(-1, coulomb_friction=1e-3), lambda t: -np.minimum(90 * t, 600)),
    "coasting to a stop": (plan(0, 33.33, coulomb_friction=1e-3), lambda t: ramp(33.33 - 10 * t)),
    "viscous friction": (plan(0, 100, viscous_friction=2e-5), lambda t: 100 * np.exp(-0.2 * t)),
    "reversing": (plan(-4e-3, 33.3, coulomb_friction=1e-3), lambda t: ramp(33.3 - 50 * t) - 30 * ramp(t - 0.666)),
    "below break-away": (plan(1.9e-3, coulomb_friction=1e-3, breakaway_friction=2e-3), lambda t: 0 * t),
    "above break-away": (plan(2.1e-3, coulomb_friction=1e-3, breakaway_friction=2e-3), lambda t: 11 * t),
    "lag": (plan(2e-3, lag=0.3), lambda t: 20 * (t + 0.3 * np.expm1(-t / 0.3))),
    "lag shorter than a step": (plan(2e-3, lag=1e-4), lambda t: 20 * (t + 1e-4 * np.expm1(-t / 1e-4))),
    "delay": (plan(2e-3, delay=0.237), lambda t: 20 * ramp(t - 0.237)),
    "quantisation": (plan(2.4e-3, torque_resolution=1e-3), lambda t: 20 * t),
    "dead": (plan(2e-3, faults=[{"time": 3.05, "kind": "dead"}]), lambda t: 20 * np.minimum(t, 3.05)),
    "weak for a time": (
        plan(2e-3, faults=[{"time": 2, "kind": "weak", "factor": 0.25, "duration": 3}]),
        lambda t: 20 * t - 15 * np.clip(t - 2, 0, 3),
    ),
    "stalled": (
        plan(2e-3, faults=[{"time": 2, "kind": "stalled", "duration": 5}]),
        lambda t: ramp(20 * t - 120 * ramp(t - 2)) + 20 * ramp(t - 7),
    ),
}


@pytest.mark.parametrize(("case", "expected"), CASES.values(), ids=CASES)
def test_a_wheel_follows_its_closed_form(case, expected):
    times, states = open_loop(case)
    np.testing.assert_allclose(states.wheel_speeds[:, 0], expected(times), rtol=0, atol=1e-8)


def test_a_speed_command_starts_at_the_measured_speed_and_zero_torque_holds_it():
    command = SpeedCommand(plan(0).satellite, 0.1)
    assert command.step(np.array([0.005]), np.array([250.0])) == pytest.approx(255)
    for measured in (252, np.nan, 0, 600):
        assert command.step(np.zeros(1), np.array([measured])) == pytest.approx(255)


def test_a_speed_command_does_not_wind_up_on_a_wheel_that_does_not_follow():
    command = SpeedCommand(plan(0).satellite, 0.1)
    assert max(command.step(np.array([0.01]), np.array([20.0]))[0] for _ in range(100)) == pytest.approx(60)
