"""Conservation laws over random satellites, and the compiled kernel against the plain equations."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from helpers import ideal, open_loop, scenario
from neurosat_ros import UserError
from neurosat_ros.arrays import stack_trees
from neurosat_ros.physics import dynamics, wheels
from neurosat_ros.physics.kernel import integrate
from neurosat_ros.physics.vehicle import POSITION, QUATERNION, RATE, SPEEDS, VELOCITY, Vehicle, initial_state

SEEDS, COUNTS = st.integers(0, 2**32), st.integers(0, 8)
ROUGH = {"coulomb_friction": 4e-4, "breakaway_friction": 1e-3, "viscous_friction": 2e-6, "lag": 0.05, "delay": 0.03}


def random_plan(seed, count, rough):
    """A rough one has motors that drive its wheels through zero and into their limits, and a stall."""
    rng = np.random.default_rng(seed)
    points = [{"mass": rng.uniform(0.5, 2), "position": rng.uniform(-0.2, 0.2, 3).tolist()} for _ in range(12)]
    wheel = {"max_torque": 0.01, "max_speed": 300} | (ROUGH if rough else {})
    layout = [wheel | {"axis": rng.normal(size=3).tolist(), "inertia": rng.uniform(2e-5, 3e-4)} for _ in range(count)]
    initial = {
        "quaternion": rng.normal(size=4).tolist(),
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
    held = states[:, SPEEDS] * satellite.per_wheel("inertia")
    inertial = Rotation.from_quat(states[:, QUATERNION]).apply(
        states[:, RATE] @ satellite.inertia + held @ satellite.axes.T
    )
    assert np.abs(inertial - inertial[0]).max() < 1e-10 * np.linalg.norm(inertial[0])


@given(SEEDS, COUNTS)
def test_energy_is_conserved_where_nothing_dissipates(seed, count):
    plan = random_plan(seed, count, rough=False)
    satellite, (_, states) = plan.satellite, open_loop(plan)
    rotor, rates = satellite.per_wheel("inertia"), states[:, RATE]
    spins = states[:, SPEEDS] + rates @ satellite.axes
    # Each free rotor keeps its own, far larger energy, so the body's is checked apart.
    body = (rates @ (satellite.inertia - (satellite.axes * rotor) @ satellite.axes.T) * rates).sum(axis=1)
    assert np.ptp(body) < 1e-10 * body[0]
    np.testing.assert_allclose(rotor * spins**2, np.tile(rotor * spins[0] ** 2, (len(spins), 1)), rtol=1e-10)


@given(SEEDS, st.integers(1, 8), st.booleans())
def test_the_kernel_equals_the_plain_equations(seed, count, servo):
    plan, rng, step = random_plan(seed, count, rough=True), np.random.default_rng(seed), 0.01
    vehicle = Vehicle.of(plan.satellite)._replace(servo=np.full(count, servo))
    state, motor = initial_state(plan), np.zeros(count)
    state[SPEEDS] = rng.choice([0, 0.5, -3, 299, -100], count)
    target = rng.choice([0, 5e-4, -0.01, 0.01], count) * (3000 if servo else 1)
    strength, brake, external, push = (
        rng.uniform(0.5, 1, count),
        rng.choice([0, 0, 0.01], count),
        *rng.normal(0, 1e-3, (2, 3)),
    )
    inputs = (np.array(x)[None, None] for x in (50 * step, target, strength, brake, [*external, 0, 0, 0, *push]))
    fast = integrate(stack_trees([vehicle]), state[None].copy(), motor[None].copy(), *inputs, step, 10.0)

    for _ in range(50):
        mean, motor = wheels.follow(vehicle.lag, motor, target, step)
        drive = wheels.servo_torque(vehicle, state[SPEEDS], target, step) if servo else mean
        torque = wheels.net_torque(vehicle, state[SPEEDS], drive * strength, brake, step)
        state = dynamics.runge_kutta(
            lambda x, t=torque: dynamics.state_slope(vehicle, x, t, external, push), state, step
        )
    np.testing.assert_allclose(fast[0, 0], state, rtol=0, atol=1e-10)


def test_a_symmetric_body_precesses_as_euler_says():
    times, states = open_loop(scenario({"mass": 1, "inertia": [2, 2, 3]}, 30, initial={"rate": [0.3, 0, 4]}))
    expected = np.column_stack([0.3 * np.cos(2 * times), 0.3 * np.sin(2 * times), np.full_like(times, 4)])
    np.testing.assert_allclose(states[:, RATE], expected, atol=1e-10)


def test_thrust_is_clipped_and_acts_about_the_centre_of_the_mass_points():
    corners = [{"mass": 0.25, "position": [5 + x, y, z]} for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)]
    through_centre = {"position": [5, 0, -1], "direction": [0, 0, 7], "max_force": 0.1}
    commands = [{"time": 0, "thruster_forces": [3]}, {"time": 4, "thruster_forces": [-1]}]
    _, states = open_loop(scenario({"mass_points": corners, "thrusters": [through_centre]}, 10, commands=commands))
    np.testing.assert_allclose(states[-1, VELOCITY], [0, 0, 0.2], atol=1e-12)
    np.testing.assert_allclose(states[-1, POSITION], [0, 0, 0.4 + 1.2], atol=1e-12)
    assert not states[:, RATE].any()


def test_disturbances_are_integrated():
    entries = [
        {"time": 1.03, "torque": [2, 0, 0], "ramp": 2},
        {"time": 5, "sine": {"amplitude": [3, 0, 0], "period": 0.7}},
    ]
    _, states = open_loop(
        scenario({"mass": 1, "inertia": [100] * 3}, 9, disturbances=entries, external_torque=[0.5, 0, 0])
    )
    impulse = 0.5 * 9 + 2 + 2 * 1.97 + 3 * 0.7 / (2 * np.pi) * (1 - np.cos(2 * np.pi * 4 / 0.7))
    assert states[-1, RATE][0] == pytest.approx(impulse / 100, abs=1e-9)


@pytest.mark.parametrize("step", [None, 0.1])
def test_huge_wheels_on_a_tiny_body_are_simulated_correctly(step):
    satellite = ideal("3u", inertia=[0.002, 0.0021, 0.0019], wheel={"max_torque": 0.2, "inertia": 1e-4})
    plan = scenario(satellite, 5, step=step, commands=[{"time": 0, "wheel_torques": [0.2, -0.1, 0.05]}])
    times, states = open_loop(plan)
    assert times[-1] == 5
    np.testing.assert_allclose(states[:, RATE] @ satellite.inertia, -1e-4 * states[:, SPEEDS], atol=1e-10)
    np.testing.assert_allclose(np.abs(states[-1, SPEEDS]), 628, rtol=0.01)


def test_a_motion_too_fast_to_follow_is_refused():
    with pytest.raises(UserError, match="too fast"):
        open_loop(scenario({"mass": 1, "inertia": [1e-3] * 3}, 10, external_torque=[1e6, 0, 0]))
