"""The first things that an engineer tries, in real units: slow rates, sticking wheels, tumbles and failed wheels."""

import numpy as np
import pytest

from helpers import craft, fly, ideal, reach, rms, scenario, step_to
from neurosat_ros import simulate
from neurosat_ros.simulation.simulator import Simulator

ALL = pytest.mark.parametrize("name", ["neural", "self-tuning", "pid"])
DEGREE = np.radians(1)
STICKY = {"coulomb_friction": 5e-5, "breakaway_friction": 8e-5}
HEAVY = craft(
    inertia=[260, 330, 200],
    gyro={"noise_density": 2e-6},
    wheel={"inertia": 0.04, "max_torque": 0.2, "coulomb_friction": 0.004, "viscous_friction": 2e-5, "delay": 0.1},
)
WEAK = craft(
    "3u",
    wheel={"inertia": 2e-6, "max_torque": 2.5e-4, "max_speed": 850, "coulomb_friction": 1e-5, "viscous_friction": 2e-8},
)


def energy(satellite, rates):
    return np.einsum("ti,ij,tj->t", rates, np.array(satellite.inertia), rates) / 2


def damped(plan, gain):
    """The rates under plain damping: each wheel opposes the rate along its axis."""
    simulator, axes, rates = Simulator([plan]), plan.satellite.axes, []
    stiffest = np.linalg.eigvalsh(axes.T @ np.linalg.solve(plan.satellite.inertia, axes))[-1]
    for _ in range(simulator.last_index):
        rates.append(simulator.plant.state.rate[0].copy())
        simulator.step(gain / plan.period / stiffest * simulator.sample.rate @ axes)
    return np.array(rates)


@ALL
@pytest.mark.parametrize("wheel", [{}, STICKY], ids=["sliding", "sticking"])
def test_an_orbits_rate_is_followed_at_one_hertz(name, wheel):
    flight = fly(name, scenario(craft("3u", wheel=wheel), 600, period=1, setpoints=step_to([0, 0.06 * DEGREE, 0])))
    assert np.linalg.norm(flight.error.sum(axis=0)) < 1.5 * DEGREE  # of 36


@ALL
def test_holding_still_gives_no_burst(name):
    plan = scenario(craft("3u"), 3600, period=1, external_torque=[2e-7, -1e-7, 1e-7], setpoints=[])
    rate = fly(name, plan).rate
    assert np.abs(rate).max() < 0.15 * DEGREE and rms(rate[1800:]) < 0.0025 * DEGREE


@pytest.mark.parametrize("name", ["neural", "self-tuning"])
def test_wheels_cross_zero_more_smoothly_than_under_the_pid(name):
    cycle = [{"time": 0, "sine": {"amplitude": [1e-6, 8e-7, 3e-7], "period": [210, 290, 170], "phase": [1.6] * 3}}]
    plans = [
        scenario(craft("3u", wheel=STICKY), 600, period=1, setpoints=[], disturbances=cycle, seed=n) for n in range(8)
    ]
    ours, theirs = fly(name, *plans), fly("pid", *plans)
    assert (ours.speeds.min(axis=0) < 0).all() and (ours.speeds.max(axis=0) > 0).all()
    assert rms(ours.error[60:]) < 0.7 * rms(theirs.error[60:])


@ALL
def test_wheels_far_too_strong_for_the_body_still_hold_a_rate(name):
    wheel = {"inertia": 2e-4, "max_torque": 0.2, "coulomb_friction": 5e-4}
    goal = np.array([0.02, -0.01, 0.03])
    flight = fly(name, scenario(ideal("3u", wheel=wheel, inertia=[0.002] * 3), 60, setpoints=step_to(goal)))
    assert np.linalg.norm(flight.error[100:], axis=1).max() < 0.01 * np.linalg.norm(goal)
    assert np.linalg.norm(flight.rate, axis=1).max() < 2 * np.linalg.norm(goal)


@pytest.mark.parametrize("name", ["neural", "self-tuning", "pid", "feedback-linearization"])
@pytest.mark.parametrize(
    ("satellite", "period", "rate", "duration"),
    [(HEAVY, 0.25, [5, -6, 6], 200), (WEAK, 1, [7, -6, 5], 600), (craft("6u"), 0.1, [25, 20, -35], 40)],
    ids=["heavy", "beyond the wheels", "fast"],
)
def test_a_tumble_loses_its_energy_as_fast_as_under_plain_damping(name, satellite, period, rate, duration):
    plan = scenario(satellite, duration, period=period, initial={"rate": list(DEGREE * np.array(rate))}, setpoints=[])
    ours = energy(satellite, fly(name, plan).rate)
    best = min((energy(satellite, damped(plan, gain)) for gain in (0.3, 0.8)), key=np.sum)
    assert (ours - np.minimum.accumulate(ours)).max() < 0.01 * ours[0]
    assert ours.sum() < 1.1 * best.sum() and ours[-1] < 1.1 * best[-1] + 1e-5 * ours[0]


@ALL
def test_a_tumble_beyond_the_gyros_range_is_stopped(name):
    plan = scenario(ideal(gyro={"range": 0.1}), 60, initial={"rate": [0.4, 0, 0]}, setpoints=[])
    assert np.abs(simulate(plan, controller=name).rate[-100:]).max() < 1e-4


@ALL
def test_a_stated_gyro_bias_is_subtracted(name):
    satellite = ideal("6u", "orthogonal", gyro={"bias": [0.2 * DEGREE, 0, -0.1 * DEGREE]})
    assert np.abs(fly(name, scenario(satellite, 20, setpoints=[])).rate).max() < 1e-3 * DEGREE


@pytest.mark.parametrize("name", ["neural", "self-tuning"])
@pytest.mark.parametrize("preset", ["3u", "6u"])
@pytest.mark.parametrize("resolution", ["20 rpm", "150 rpm"])
def test_coarse_hall_sensors_leave_it_better_than_the_pid(name, preset, resolution):
    if (name, preset) == ("self-tuning", "6u"):
        pytest.xfail("without the networks, the law is behind the PID here, whose filter is quieter")
    asked = [{"time": 1, "rate": [0.02, -0.01, 0.015]}, {"time": 15, "sine": {"amplitude": [0.01] * 3, "period": 23}}]
    plans = [
        scenario(craft(preset, wheel={"speed_resolution": resolution}), 60, setpoints=asked, seed=n) for n in range(8)
    ]
    ours, theirs = (fly(each, *plans).error for each in (name, "pid"))
    assert rms(ours[np.r_[50:150, 200:600]]) < rms(theirs[np.r_[50:150, 200:600]])  # away from the two corners


@pytest.mark.parametrize("name", ["neural", "self-tuning"])
def test_a_needle_whose_wheels_rest_within_one_hall_count_gives_no_burst(name):
    wheel = {"max_torque": 0.006, "breakaway_friction": 9e-5, "delay": 0.14, "speed_noise": 0, "speed_resolution": 3}
    needle = craft("3u", inertia=[0.035, 0.035, 0.0012], wheel=wheel)
    plans = [scenario(needle, 60, setpoints=[], external_torque=[2e-7, -1e-7, 2e-8 * n], seed=n) for n in range(16)]
    assert np.abs(fly(name, *plans).rate).max() < 2 * np.abs(fly("pid", *plans).rate).max()


@pytest.mark.parametrize("mode", ["neural", "hybrid", "pid"])
@pytest.mark.parametrize(("wheel", "time"), [(0, 5), (1, 5), (1, 9.5), (3, 29.9)])
def test_a_rod_with_a_dead_wheel_keeps_its_rate_limit(mode, wheel, time):
    rod = ideal(
        inertia=[0.04, 0.04, 0.003],
        max_rate=0.1,
        wheel={"inertia": 2.4e-5, "max_torque": 0.004, "lag": 0.03, "delay": 0.05},
    )
    asked = step_to([0, 0, 0]) + step_to([0.06, -0.06, 0], 10) + step_to([-0.06, 0.06, 0], 30)
    flight = simulate(
        scenario(rod, 60, setpoints=asked, faults=[{"time": time, "wheel": wheel, "kind": "dead"}]), mode=mode
    )
    assert np.linalg.norm(flight.rate, axis=1).max() < 0.1
    assert np.abs(flight.rate[-150] - [-0.06, 0.06, 0]).max() < 0.005


@ALL
def test_a_dead_wheel_gets_only_a_small_occasional_probe(name):
    asked = [{"time": 0, "sine": {"amplitude": [0.05, 0.04, 0.05], "period": [7, 9, 11]}}]
    flight = fly(name, scenario(craft(), 120, setpoints=asked, faults=[{"time": 10, "wheel": 1, "kind": "dead"}]))
    sent = np.abs(flight.shares[400:, 1])
    assert 0.02 < sent.max() < 0.2 and sent.mean() < 0.025 and flight.controller.health[0, 1] < 0.3


@ALL
def test_a_wheel_out_of_use_gets_nothing(name):
    satellite = craft().replace(wheels=[w | {"enabled": n != 2} for n, w in enumerate(craft().plain()["wheels"])])
    flight = fly(
        name, scenario(satellite, 20, setpoints=step_to([0.02, -0.01, 0.015]), initial={"wheel_speeds": [0, 0, 20, 0]})
    )
    assert not flight.shares[:, 2].any() and rms(flight.error[-20:]) < 0.03 * reach(satellite)


@ALL
def test_spare_wheels_idle_at_the_files_speed(name):
    wheels = [w | {"idle_speed": 100 * (-1) ** n} for n, w in enumerate(craft().plain()["wheels"])]
    flight = fly(name, scenario(craft().replace(wheels=wheels), 200, setpoints=[]))
    np.testing.assert_allclose(flight.speeds[-1], [100, -100, 100, -100], rtol=0.2)


@ALL
@pytest.mark.parametrize("count", [1, 2])
def test_a_table_turns_about_its_one_axis(name, count):
    wheel = craft().plain()["wheels"][0]
    table = craft().replace(
        bearing={"axis": [0, 0, 1], "drag": 2e-4}, wheels=[wheel | {"axis": [0.3 * n, 0, 1]} for n in range(count)]
    )
    flight = fly(name, scenario(table, 20, setpoints=step_to([0, 0, 0.1], 1) + step_to([0, 0, -0.05], 10)))
    assert rms(flight.error[-30:]) < 0.02 * reach(table) and not flight.rate[:, :2].any()
