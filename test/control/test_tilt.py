"""bearing.max_tilt, through the whole cycle. The tilt is taken from the true attitude, by SciPy."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from helpers import craft
from neurosat_ros import simulate
from neurosat_ros.errors import UserError
from neurosat_ros.spec.options import NodeOptions
from neurosat_ros.spec.yaml_file import to_yaml

MAX_TILT = np.radians(20)


def fly(setpoints, name="6u", max_tilt=MAX_TILT, duration=60, **keys):
    satellite = craft(name, "pyramid", bearing={"max_tilt": max_tilt})
    flight = simulate("demo", satellite, setpoints=setpoints, duration=duration, **keys)
    return flight, np.arccos(np.minimum(Rotation.from_quat(flight.attitude).as_matrix()[:, 2, 2], 1)) / max_tilt


@pytest.mark.parametrize("rate", [[0.02, 0, 0], [5, -3, 1]])
def test_a_rate_ends_at_rest_short_of_the_stop_and_the_way_back_is_open(rate):
    flight, tilt = fly([{"time": 0, "rate": rate}, {"time": 40, "rate": [-0.02 * np.sign(x) for x in rate]}])
    resting = (flight.time > 35) & (flight.time < 40)
    assert tilt[resting].min() > 0.85 and tilt.max() < 0.95 and np.abs(flight.rate[resting]).max() < 2e-3
    assert tilt[flight.time > 40].min() < 0.5 and any("max_tilt" in each.reason for each in flight.handovers)


def test_a_turn_that_stays_inside_is_left_alone():
    flight, tilt = fly([{"time": 0, "rate": [0.01, 0, 0.1]}])
    np.testing.assert_allclose(flight.rate[-50:].mean(axis=0), [0.01, 0, 0.1], atol=3e-4)
    assert tilt.max() > 0.5 and not any("max_tilt" in each.reason for each in flight.handovers)


def test_an_attitude_is_reached_though_the_shortest_turn_would_pass_the_stop():
    start = Rotation.from_euler("ZX", [0, 0.8 * MAX_TILT])
    goal = Rotation.from_euler("ZXZ", [1.5, 0.8 * MAX_TILT, 1.5])
    halfway = start * Rotation.from_rotvec((start.inv() * goal).as_rotvec() / 2)
    assert np.arccos(halfway.as_matrix()[2, 2]) > MAX_TILT
    flight, tilt = fly([{"time": 0, "attitude": start.as_quat()}, {"time": 15, "attitude": goal.as_quat()}])
    assert tilt.max() < 0.95 and flight.pointing_error[-1] < 1e-3


def test_wheels_that_spin_down_or_a_push_do_not_reach_the_stop():
    _, tilt = fly([{"time": 0, "spin_down": True}], initial={"wheel_speeds": [150, 0, -150, 0]})
    assert 0.8 < tilt.max() < 1
    _, tilt = fly([{"time": 0, "rate": [0.3, 0, 0]}], initial={"rate": [0.12, 0, 0]})
    assert 0.8 < tilt.max() < 1


@pytest.mark.parametrize("seed", range(12))
def test_no_setpoints_reach_the_stop(seed):
    rng = np.random.default_rng(seed)
    max_tilt, times = np.radians(rng.uniform(8, 45)), np.cumsum([0, *rng.uniform(1, 15, 7)])
    rates = rng.normal(size=(len(times), 3)) * 10 ** rng.uniform(-2, 0.3, (len(times), 1))
    attitudes = Rotation.from_rotvec(rng.normal(size=(len(times), 3)) * [max_tilt, max_tilt, 2]).as_quat()
    setpoints = [
        {"time": time} | ({"rate": rate} if rng.random() < 0.5 else {"attitude": attitude})
        for time, rate, attitude in zip(times, rates, attitudes, strict=True)
    ]
    name, initial = rng.choice(["3u", "6u", "12u", "micro"]), {"wheel_speeds": rng.uniform(-150, 150, 4)}
    assert fly(setpoints, str(name), max_tilt, 120, initial=initial)[1].max() < 1


def test_hardware_without_an_attitude_is_refused(tmp_path):
    (tmp_path / "craft.yaml").write_text(to_yaml(craft(bearing={"max_tilt": "30 deg"}).plain()))
    with pytest.raises(UserError, match="max_tilt needs the attitude"):
        NodeOptions.read({"plant": "hardware", "satellite": str(tmp_path / "craft.yaml")}).load_scenario()
    with pytest.raises(UserError, match="max_tilt"):
        craft(bearing={"max_tilt": 30})
