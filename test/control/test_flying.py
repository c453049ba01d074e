"""What the shipped controllers must do in closed loop."""

import numpy as np
import pytest
from scipy.optimize import minimize

from helpers import craft, fly, ideal, reach, rms, scenario, step_to
from neurosat_ros import load_controller, load_scenario
from neurosat_ros.arrays import tree_map
from neurosat_ros.spec.presets import preset_names

BOTH = pytest.mark.parametrize("name", ["neural", "pid"])
SINE = {"amplitude": [0.01, 0.012, 0.008], "period": [9, 13, 11]}
MIXED = [{"time": 1, "rate": [0.02, -0.01, 0.015]}, {"time": 10, "rate": [0.02, -0.01, 0.015], "sine": SINE}]


@pytest.mark.parametrize("name", ["neural", "pid", "feedback-linearization", "self-tuning"])
@pytest.mark.parametrize("preset", ["3u", "6u", "12u", "micro"])
@pytest.mark.parametrize("layout", preset_names("layout"))
def test_every_preset_is_flown_on_every_layout(name, preset, layout):
    satellite = craft(preset, layout)
    size = reach(satellite)
    flight = fly(name, scenario(satellite, 7, setpoints=step_to(size * np.array([3, -2, 2]), 0.5)))
    assert rms(flight.error[-15:]) < 0.15 * size
    assert np.abs(flight.shares).max() <= 1


@pytest.mark.parametrize("period", [0.01, 0.1, 1.0])
@pytest.mark.parametrize(
    ("inertia", "count", "wheel"),
    [
        ([0.002, 0.0021, 0.0019], 3, {"inertia": 5.7e-6, "max_torque": 0.002, "max_speed": 630}),
        ([3000, 4500, 2400], 8, {"inertia": 0.1, "max_torque": 0.3, "max_speed": 600}),
    ],
    ids=["1U", "three tonnes"],
)
def test_the_network_covers_a_1u_to_three_tonnes(inertia, count, wheel, period):
    axes = np.eye(3) if count == 3 else [[np.cos(a), np.sin(a), 0.6] for a in np.arange(8) * np.pi / 4]
    told = craft(inertia=inertia, gyro={}, wheels=[wheel | {"axis": [*map(float, axis)]} for axis in axes])
    size = reach(told, period)
    rough = {"lag": period / 2, "delay": period, "coulomb_friction": wheel["max_torque"] / 100}
    true = craft(**told.plain() | {"gyro": {"noise": size / 100}}, wheel=rough)
    goal = min(3 * size, 0.1 * wheel["inertia"] * wheel["max_speed"] / inertia[0]) * np.array([1, -0.6, 0.4])
    flight = fly("neural", scenario(told, 80 * period, period=period, true_satellite=true, setpoints=step_to(goal)))
    assert rms(flight.error[-30:]) < 0.03 * size


@BOTH
@pytest.mark.parametrize("layout", ["orthogonal", "pyramid", "six"])
@pytest.mark.parametrize("direction", [[1, 0.5, -0.3], [-0.2, 1, 0.9]])
def test_a_long_slew_keeps_its_direction_and_does_not_overshoot(name, layout, direction):
    satellite = craft("6u", layout, {"inertia": 2e-4})
    way = np.array(direction) / np.linalg.norm(direction)
    per_period = np.abs(np.linalg.pinv(satellite.axes) @ np.array(satellite.inertia) @ way).max() / (0.007 * 0.1)
    size = 60 / per_period
    flight = fly(name, scenario(satellite, 14, setpoints=step_to(size * way, 1)))
    along = flight.rate @ way
    assert (np.abs(flight.shares).max(axis=1) > 0.97).sum() >= 50
    assert np.linalg.norm(flight.rate - np.outer(along, way), axis=1).max() < 0.02 * size
    assert 0.99 * size < along.max() < 1.02 * size


@BOTH
@pytest.mark.parametrize(
    ("layout", "goal"), [("orthogonal", [2, 0.1, 0]), ("pyramid", [3, 0.3, -0.2]), ("six", [0, -4, 1])]
)
def test_a_setpoint_out_of_reach_gives_the_nearest_rate_and_no_wind_up(name, layout, goal):
    satellite = craft("6u", layout)
    effect = -np.linalg.solve(satellite.inertia, satellite.axes * 8e-5 * 628)
    count = effect.shape[1]
    load = minimize(lambda x: np.sum((effect @ x - goal) ** 2), np.zeros(count), bounds=[(-1, 1)] * count, tol=1e-12).x
    nearest = effect @ load
    controller = load_controller(name, satellite)
    held = fly(controller, scenario(satellite, 60, setpoints=step_to(goal)))
    assert controller.limited.all()
    assert np.linalg.norm(held.rate[-100:] - nearest, axis=1).max() < 0.05 * np.linalg.norm(nearest)
    assert np.abs(held.speeds).max() < 628

    back = fly(name, scenario(satellite, 75, setpoints=step_to(goal) + step_to([0, 0, 0], 60)))
    full_wheel = 8e-5 * 628 / 0.007 / 0.1  # periods
    share = np.abs(np.linalg.pinv(effect) @ nearest).max()
    assert np.linalg.norm(back.rate[600 + round(full_wheel * share) + 10 :], axis=1).max() < 0.01 * np.linalg.norm(
        nearest
    )
    assert not back.controller.limited.any()


def test_ten_hours_of_holding_a_rate():
    satellite = craft("6u")
    plan = scenario(satellite, 36_000, period=0.5, setpoints=step_to([0.01, -0.02, 0.015]))
    flight = fly("neural", plan)
    hours, changes = flight.error.reshape(10, -1, 3)[:, 1000:], np.diff(flight.shares, axis=0)  # once the wheels idle
    noise = satellite.gyro.white_noise(0.5)
    assert np.abs(hours.mean(axis=1)).max() < 0.5 * noise
    assert np.abs(hours).max() < 10 * noise
    assert rms(hours[-1]) < 1.3 * rms(hours[0])
    assert rms(changes[-7000:]) < 1.3 * rms(changes[1000:8000])
    power = np.abs(np.fft.rfft(hours[-1] - hours[-1].mean(axis=0), axis=0)) ** 2
    assert power.max() < 0.1 * power.sum()  # a limit cycle would be one line; slow noise has a few dozen
    sizes = []
    tree_map(lambda array: sizes.append(np.abs(array).max()), flight.controller.state)
    assert max(sizes) < 1000


@BOTH
@pytest.mark.parametrize("layout", ["pyramid", "tetrahedral", "skew", "six"])
@pytest.mark.parametrize("start", [0, 0.95])
def test_spare_wheels_keep_away_from_zero_and_from_their_limit(name, layout, start):
    satellite = craft("6u", layout)
    null = np.linalg.svd(satellite.axes)[2][-1]
    speeds = (start * 628 * null / np.abs(null).max()).tolist()
    flight = fly(name, scenario(satellite, 90, setpoints=[], initial={"wheel_speeds": speeds}))
    assert np.abs(flight.speeds[-1]).min() > 0.1 * 628 and np.abs(flight.speeds[-1]).max() < 0.6 * 628
    assert np.abs(flight.rate).max() < 0.25 * reach(satellite)


@pytest.mark.parametrize("layout", ["orthogonal", "pyramid"])
@pytest.mark.parametrize(
    "trouble", ["four periods of delay", "five times the noise", "twice the inertia", "half the inertia"]
)
def test_the_network_stays_stable_when_it_is_not_told(layout, trouble):
    told = ideal("6u", layout)
    size, factor = reach(told), {"twice the inertia": 2, "half the inertia": 0.5}.get(trouble, 1)
    noise = 5 if "noise" in trouble else 1
    wheel = {"delay": 0.4 if "delay" in trouble else 0.1, "lag": 0.06, "speed_noise": 0.17 * noise}
    true = craft(
        "6u", layout, wheel, inertia=(factor * np.array(told.inertia)).tolist(), gyro={"noise": 0.02 * noise * size}
    )
    plans = [scenario(told, 40, true_satellite=true, setpoints=MIXED, seed=seed) for seed in range(8)]
    flight = fly("neural", *plans)
    assert rms(flight.error[200:]) < 0.15 * size
    assert np.abs(flight.error[200:]).max() < 0.7 * size


@BOTH
def test_a_faster_loop_is_no_worse_with_stated_lag_and_delay(name):
    satellite = craft("6u", wheel={"lag": 0.06, "delay": 0.05})
    slow, fast = (
        fly(name, *(scenario(satellite, 30, period=period, setpoints=MIXED, seed=seed) for seed in range(8)))
        for period in (0.1, 0.01)
    )
    assert rms(fast.error[::10]) < 1.02 * rms(slow.error)  # both are at the torque limit for most of it
    assert rms(fast.error[1400::10]) < 1.1 * rms(slow.error[140:])  # both are well below the gyro's noise


def test_a_step_is_answered_alike_wherever_it_falls_among_averaged_samples():
    satellite = ideal(wheel={"lag": 0.03, "delay": 0.05})
    plans = [scenario(satellite, 4, period=0.025, setpoints=step_to([0.002, 0, 0], n * 0.025)) for n in (21, 22)]
    flight = fly("neural", *plans)
    assert flight.controller.decimation == 2 and np.ptp(flight.rate[..., 0].max(axis=0)) < 0.01 * 0.002


@BOTH
@pytest.mark.parametrize("period", [0.01, 0.1])
def test_a_stated_consumer_gyro_does_not_make_the_wheels_chatter(name, period):
    satellite = craft("micro", gyro={"noise": "0.03 deg/s"})
    flight = fly(name, scenario(satellite, 30, period=period, setpoints=step_to([0.01, 0, -0.005], 1)))
    later = round(15 / period)
    assert rms(np.diff(flight.shares[later:], axis=0)) < 0.05
    assert np.abs(flight.shares[later:]).max() < 0.4
    assert rms(flight.error[later:]) < np.radians(0.03)


@BOTH
def test_a_spike_in_a_wheels_speed_is_ignored(name):
    satellite = craft("3u")
    spike = [{"time": 20, "wheel": 1, "kind": "speed_spike", "size": "185 rpm"}]
    clean, spiked = (fly(name, scenario(satellite, 25, setpoints=MIXED, faults=faults)) for faults in ([], spike))
    assert np.abs(spiked.rate - clean.rate).max() < 0.05 * reach(satellite)


@pytest.mark.parametrize("seconds", [4, 13])
def test_a_stalled_wheel_is_worked_around_and_trusted_again(seconds):
    satellite, stall = craft("6u"), [{"time": 15, "wheel": 1, "kind": "stalled", "duration": seconds}]
    during = fly("neural", scenario(satellite, 15 + seconds, setpoints=MIXED, faults=stall))
    assert during.controller.health[0, 1] < 0.3
    assert rms(during.error[-10:]) < 0.15 * reach(satellite)
    after = fly("neural", scenario(satellite, 40 + seconds, setpoints=MIXED, faults=stall))
    assert after.controller.health.min() > 0.8
    assert rms(after.error[-50:]) < 0.03 * reach(satellite)


def test_a_wheel_that_seizes_at_speed_leaves_no_chatter():
    flight = fly("neural", load_scenario("faults"))
    assert not flight.controller.state.bending.found.holds.any()
    chatter, error = rms(np.diff(flight.shares[270:], axis=0)), rms(flight.error[270:]) / reach(craft())
    assert chatter < 0.05 and error < 0.05
    if max(chatter, error) >= 0.03:
        pytest.xfail("the shipped weights chatter by 4% of full torque here, where `neural-0.2` gives 1.5%")


def test_the_network_beats_the_pid_after_a_wheel_dies():
    plan = scenario(craft("6u"), 40, setpoints=MIXED, faults=[{"time": 15, "wheel": 2, "kind": "dead"}])
    assert rms(fly("neural", plan).error[200:]) < 0.5 * rms(fly("pid", plan).error[200:])
