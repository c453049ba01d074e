import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from helpers import craft, scenario
from neurosat_ros import UserError, load_attitude_controller, monte_carlo
from neurosat_ros.simulation.simulator import Simulator

UNTURNED, STILL = [0, 0, 0, 1], [0, 0, 0]


def point(name, satellite, turns, duration=40, period=0.1, seen=lambda k: True, **keys):
    """From rest to each of these rotation vectors. Returns the remaining turns, rates and speeds, by sample."""
    simulator = Simulator([scenario(satellite, duration, period=period, setpoints=[], **keys)] * len(turns))
    pointer, target, rows = load_attitude_controller(name, satellite, period), Rotation.from_rotvec(turns), []
    for k in range(simulator.last_index):
        state, (_, rate, speeds) = simulator.plant.state.copy(), simulator.sample[:3]
        attitude = (-1) ** k * state.attitude if seen(k) else None
        simulator.step(pointer.step((-1) ** (k // 3) * target.as_quat(), STILL, attitude, rate, speeds))
        rows.append(((Rotation.from_quat(state.attitude).inv() * target).as_rotvec(), state.rate, state.wheel_speeds))
    return [np.array(part) for part in zip(*rows, strict=True)], pointer


def size(vectors):
    return np.linalg.norm(vectors, axis=-1)


@pytest.mark.parametrize("name", ["neural", "pid", "self-tuning", "feedback-linearization"])
def test_slews_take_the_short_way_within_the_rate_limit(name):
    turns = np.array([[3.1, 0, 0], [0, 4, 0], [0.6, -1, 0.8], [0, 0, 0.01], [0, 0, 0]])
    (left, rate, _), _ = point(name, craft("6u", max_rate="8 deg/s"), turns, 50)
    assert np.all(0.1 * size(rate).sum(axis=0)[:3] < 1.05 * size(left[0])[:3])
    assert np.degrees(size(rate)).max() < 8
    assert np.degrees(size(left[-50:])).max() < 0.05


def test_a_slew_is_nearly_as_quick_as_the_torque_allows():
    (left, *_), _ = point("neural", craft("3u"), [[1.0, 0, 0]], 15)
    arrived = 0.1 * np.flatnonzero(size(left[:, 0]) > 0.002).max()
    assert 1 < arrived / (2 * np.sqrt(0.034 / 0.004)) < 1.4


def test_a_slew_stays_within_the_momentum_that_is_left():
    small = craft("3u", wheel={"max_speed": 150})
    (left, _, speeds), _ = point("neural", small, [[2.5, 0, 0], [-2.5, 0, 0]], 70, initial={"wheel_speeds": [70, 0, 0]})
    assert np.abs(speeds).max() < 0.98 * 150
    assert size(left[-1]).max() < 0.002


def test_a_slew_goes_on_through_attitudes_at_which_the_wheels_are_full():
    (left, _, speeds), _ = point(
        "neural", craft("3u"), [[0, 0, np.pi / 2]], 60, initial={"wheel_speeds": [480, 480, 0]}
    )
    assert np.abs(speeds).max() > 0.9 * 628
    assert size(left[-1]) < 0.002


def test_a_gyros_bias_is_learnt_from_a_slow_tracker():
    bias, satellite = [0.003, -0.002, 0.001], craft("6u")
    truth = satellite.replace(gyro={"bias": bias})
    (left, *_), pointer = point("neural", satellite, [[0.2, 0, 0]], seen=lambda k: k % 10 == 5, true_satellite=truth)
    assert np.allclose(pointer.gyro_bias, bias, atol=5e-5)
    assert size(left[-50:]).max() < 5e-4


def test_a_table_turns_about_its_one_axis():
    wheel = craft("3u").wheels[2].plain()
    table = craft("3u", bearing={"axis": [0, 0, 1]}).replace(wheels=[wheel])
    (left, *_), _ = point("neural", table, [[0, 0, 2.0]], 20)
    assert size(left[-1]) < 0.002


def test_a_bad_sample_gets_no_torque_and_the_next_is_flown():
    pointer, target = load_attitude_controller("neural", craft("3u")), [0.1, 0, 0, 1]
    assert np.allclose(pointer.step(target, STILL, [0, 0, 0, 0], STILL, STILL), 0, atol=2e-4)
    assert not pointer.step(target, STILL, UNTURNED, [np.nan, 0, 0], STILL).any()
    assert not pointer.step(target, [np.inf, 0, 0], UNTURNED, STILL, STILL).any()
    assert pointer.step(target, STILL, UNTURNED, STILL, STILL)[0] < -4e-4  # a slew begins gently


def test_the_coils_are_used_only_when_the_field_is_given():
    pointer, given = (
        load_attitude_controller("pid", craft("3u-coils")),
        (UNTURNED, STILL, UNTURNED, STILL, [500, 94, 94]),
    )
    pointer.step(*given)
    assert not pointer.dipoles.any()
    pointer.step(*given, field=[0, 0, 3e-5])
    assert np.cross(pointer.dipoles, [0, 0, 3e-5]) == pytest.approx([-0.3 * 3e-5, 0, 0], abs=1e-8)


def test_any_batch_axes_and_a_wrong_shape():
    pointer = load_attitude_controller("pid", craft("6u"))
    assert pointer.step(UNTURNED, STILL, UNTURNED, np.zeros((2, 5, 3)), np.zeros(4)).shape == (2, 5, 4)
    with pytest.raises(UserError, match="reset"):
        pointer.step(UNTURNED, STILL, UNTURNED, STILL, np.zeros(4))
    with pytest.raises(UserError, match="target must have 4 values"):
        pointer.step(STILL, STILL, UNTURNED, STILL, np.zeros(4))


def test_a_monte_carlo_judges_the_attitude():
    need = {"error": "attitude", "index": "ape", "probability": 0.99, "after": 60}
    needs = [need | {"name": "wide", "limit": "0.2 deg"}, need | {"name": "narrow", "limit": "1 arcsec"}]
    assert monte_carlo("pass", episodes=8, duration=100, requirements=needs)["met"].to_list() == [True, False]
