"""Conservation laws over random satellites, and closed forms."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from helpers import ideal, open_loop, scenario
from neurosat_ros import UserError

SEEDS, COUNTS = st.integers(0, 2**32), st.integers(0, 8)
ROUGH = {"coulomb_friction": 4e-4, "breakaway_friction": 1e-3, "viscous_friction": 2e-6, "lag": 0.05, "delay": 0.03}


def random_plan(seed, count, rough):
    """A rough one has motors that drive its wheels through zero and into their limits, and a stall."""
    rng = np.random.default_rng(seed)
    points = [{"mass": rng.uniform(0.5, 2), "position": rng.uniform(-0.2, 0.2, 3).tolist()} for _ in range(12)]
    wheel = {"max_torque": 0.01, "max_speed": 300} | (ROUGH if rough else {})
    layout = [wheel | {"axis": rng.normal(size=3).tolist(), "inertia": rng.uniform(2e-5, 3e-4)} for _ in range(count)]
    initial = {
        "quaternion": Rotation.from_quat(rng.normal(size=4)).as_quat().tolist(),
        "rate": rng.uniform(-0.3, 0.3, 3).tolist(),
        "wheel_speeds": rng.uniform(-250, 250, count).tolist(),
    }
    commands = [{"time": time, "wheel_torques": rng.uniform(-0.015, 0.015, count).tolist()} for time in (0, 3.217, 11)]
    faults = [{"time": 5.05, "kind": "stalled", "wheel": 0, "duration": 4}] * bool(count)
    more = {"commands": commands, "faults": faults} if rough else {}
    return scenario({"mass_points": points, "wheels": layout}, 20, initial=initial, **more)


@given(SEEDS, COUNTS, st.booleans())
def test_momentum_is_conserved(seed, count, rough):
    plan = random_plan(seed, count, rough)
    satellite, (_, states) = plan.satellite, open_loop(plan)
    held = states.wheel_speeds * satellite.per_wheel("inertia")
    inertial = Rotation.from_quat(states.attitude).apply(states.rate @ satellite.inertia + held @ satellite.axes.T)
    assert np.abs(inertial - inertial[0]).max() < 1e-10 * np.linalg.norm(inertial[0])


@given(SEEDS, COUNTS)
def test_energy_is_conserved_where_nothing_dissipates(seed, count):
    plan = random_plan(seed, count, rough=False)
    satellite, (_, states) = plan.satellite, open_loop(plan)
    rotor, rates = satellite.per_wheel("inertia"), states.rate
    spins = states.wheel_speeds + rates @ satellite.axes
    # Each free rotor keeps its own, far larger energy, so the body's is checked apart.
    body = (rates @ (satellite.inertia - (satellite.axes * rotor) @ satellite.axes.T) * rates).sum(axis=1)
    assert np.ptp(body) < 1e-10 * body[0]
    np.testing.assert_allclose(rotor * spins**2, np.tile(rotor * spins[0] ** 2, (len(spins), 1)), rtol=1e-10)


def test_a_body_on_an_air_bearing_swings_as_a_damped_pendulum():
    satellite = {"mass": 4, "inertia": [0.05, 0.06, 0.04], "bearing": {"offset": [0, 0, -1e-3], "drag": 2e-3}}
    times, states = open_loop(scenario(satellite, 30, initial={"rate": [1e-5, 0, 0]}))
    decay = 2e-3 / (2 * 0.05)
    swing = np.sqrt(4 * 9.80665 * 1e-3 / 0.05 - decay**2)
    expected = 1e-5 * np.exp(-decay * times) * (np.cos(swing * times) - decay / swing * np.sin(swing * times))
    np.testing.assert_allclose(states.rate[:, 0], expected, atol=1e-13)


def test_a_wide_swing_keeps_its_energy():
    offset, inertia = np.array([2e-3, -1e-3, -3e-3]), np.diag([0.05, 0.06, 0.04])
    satellite = {"mass": 4, "inertia": inertia.tolist(), "bearing": {"offset": offset.tolist()}}
    _, states = open_loop(scenario(satellite, 20, initial={"rate": [1, 0.5, -2]}))
    height = Rotation.from_quat(states.attitude).apply(offset)[:, 2]
    energy = (states.rate @ inertia * states.rate).sum(axis=1) / 2 + 4 * 9.80665 * height
    assert np.ptp(energy) < 1e-10 and np.ptp(height) > 1e-3


def test_a_table_turns_about_its_axis_alone():
    axis, wheel = np.array([0, 0.6, 0.8]), {"axis": [1, 1, 1], "inertia": 1e-4, "max_torque": 0.01, "max_speed": 600}
    satellite = {"mass": 2, "inertia": [0.02, 0.03, 0.04], "wheels": [wheel], "bearing": {"axis": axis.tolist()}}
    _, states = open_loop(scenario(satellite, 5, commands=[{"time": 0, "wheel_torques": [2e-3]}]))
    moment, along = 0.36 * 0.03 + 0.64 * 0.04, 1.4 / np.sqrt(3)
    np.testing.assert_allclose(states.rate, -1e-4 * along / moment * states.wheel_speeds * axis, atol=1e-12)
    assert states.wheel_speeds[-1] > 100


def test_a_symmetric_body_precesses_as_euler_says():
    times, states = open_loop(scenario({"mass": 1, "inertia": [2, 2, 3]}, 30, initial={"rate": [0.3, 0, 4]}))
    expected = np.column_stack([0.3 * np.cos(2 * times), 0.3 * np.sin(2 * times), np.full_like(times, 4)])
    np.testing.assert_allclose(states.rate, expected, atol=1e-10)


def test_thrust_is_clipped_and_acts_about_the_centre_of_the_mass_points():
    corners = [{"mass": 0.25, "position": [5 + x, y, z]} for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)]
    through_centre = {"position": [5, 0, -1], "direction": [0, 0, 7], "max_force": 0.1}
    commands = [{"time": 0, "thruster_forces": [3]}, {"time": 4, "thruster_forces": [-1]}]
    _, states = open_loop(scenario({"mass_points": corners, "thrusters": [through_centre]}, 10, commands=commands))
    np.testing.assert_allclose(states.velocity[-1], [0, 0, 0.2], atol=1e-12)
    np.testing.assert_allclose(states.position[-1], [0, 0, 0.4 + 1.2], atol=1e-12)
    assert not states.rate.any()


def test_disturbances_are_integrated():
    entries = [
        {"time": 1.03, "torque": [2, 0, 0], "ramp": 2},
        {"time": 5, "sine": {"amplitude": [3, 0, 0], "period": 0.7}},
    ]
    _, states = open_loop(
        scenario({"mass": 1, "inertia": [100] * 3}, 9, disturbances=entries, external_torque=[0.5, 0, 0])
    )
    impulse = 0.5 * 9 + 2 + 2 * 1.97 + 3 * 0.7 / (2 * np.pi) * (1 - np.cos(2 * np.pi * 4 / 0.7))
    assert states.rate[-1][0] == pytest.approx(impulse / 100, abs=1e-9)


@pytest.mark.parametrize("step", [None, 0.1])
def test_huge_wheels_on_a_tiny_body_are_simulated_correctly(step):
    satellite = ideal("3u", inertia=[0.002, 0.0021, 0.0019], wheel={"max_torque": 0.2, "inertia": 1e-4})
    plan = scenario(satellite, 5, step=step, commands=[{"time": 0, "wheel_torques": [0.2, -0.1, 0.05]}])
    times, states = open_loop(plan)
    assert times[-1] == 5
    np.testing.assert_allclose(states.rate @ satellite.inertia, -1e-4 * states.wheel_speeds, atol=1e-10)
    np.testing.assert_allclose(np.abs(states.wheel_speeds[-1]), 628, rtol=0.01)


def test_a_motion_too_fast_to_follow_is_refused():
    with pytest.raises(UserError, match="too fast"):
        open_loop(scenario({"mass": 1, "inertia": [1e-3] * 3}, 10, external_torque=[1e6, 0, 0]))
