"""Benches, and logs with flaws. The flights are integrated here, apart from the package's own physics."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.spatial.transform import Rotation

from neurosat_ros import UserError, load_satellite, simulate
from neurosat_ros.studies.identification import identify
from neurosat_ros.studies.identification.report import describe
from neurosat_ros.telemetry.measured import Telemetry
from neurosat_ros.telemetry.sources import read_telemetry

TIMES, ROTOR, MASS, G = np.arange(600) * 0.1, 1e-4, 4.0, 9.80665
INERTIA, OFFSET, DRAG = np.diag([0.06, 0.08, 0.04]), np.array([2e-5, -4e-5, -3e-4]), 2e-4
WHEEL = {"inertia": ROTOR, "max_torque": 0.02, "max_speed": 600}
NOMINAL = load_satellite("3u").replace(
    mass=MASS, inertia=[0.07] * 3, gyro=None, wheels=[WHEEL | {"axis": axis} for axis in np.eye(3)]
)


def noisy(values, size, seed=0):
    return values + size * np.random.default_rng(seed).standard_normal(np.shape(values))


@cache
def flight(swing=60.0, on_bearing=False):
    def speeds(time):
        return swing * (1 + np.sin(np.multiply.outer(time, [0.5, 0.8, 0.37]) + np.array([0, 1, 2])))

    def slope(time, state):
        turn, rate = Rotation.from_quat(state[3:]), (state[:3] - ROTOR * speeds(time)) / np.diag(INERTIA)
        load = np.cross(OFFSET, turn.inv().apply([0, 0, -MASS * G])) - DRAG * rate
        spin = np.append(state[6] * rate + np.cross(state[3:6], rate), -state[3:6] @ rate) / 2
        return np.append(load * on_bearing - np.cross(rate, state[:3]), spin)

    start = [*(ROTOR * speeds(0) + INERTIA @ [0.05, -0.1, 0.1]), 0.1, 0, 0, 0.99**0.5]
    states = solve_ivp(slope, (0, TIMES[-1]), start, t_eval=TIMES, rtol=1e-7, atol=1e-10).y.T
    rates = (states[:, :3] - ROTOR * speeds(TIMES)) / np.diag(INERTIA)
    wheels = noisy(speeds(TIMES), 0.1 * bool(swing), 1)
    return Telemetry(TIMES, noisy(rates, 2e-4), wheels, quaternions=noisy(states[:, 3:], 1e-3, 2))


def assert_true_inertia(found):
    assert found.enough
    np.testing.assert_allclose(found.satellite.inertia, INERTIA, atol=6e-4)


def test_a_spherical_bearing_gives_its_offset_its_drag_and_the_move_that_balances_it():
    found = identify([flight(on_bearing=True)], NOMINAL.replace(bearing={}))
    assert_true_inertia(found)
    np.testing.assert_allclose(found.satellite.bearing.offset, OFFSET, atol=2e-6)
    assert found.satellite.bearing.drag == pytest.approx(DRAG, rel=0.1)
    assert "+24 mm along z" in "".join(describe(found, balance_mass=0.05))


@pytest.mark.parametrize("wheels", [NOMINAL.wheels, ()], ids=["still", "none"])
def test_a_pendulums_period_and_decay_give_the_offset_and_drag(wheels):
    decay, omega = DRAG / (2 * 0.06), (MASS * G * 3e-4 / 0.06) ** 0.5
    angle = 0.05 * np.exp(-decay * TIMES) * np.cos(omega * TIMES)
    rate = -decay * angle - 0.05 * omega * np.exp(-decay * TIMES) * np.sin(omega * TIMES)
    attitude = Rotation.from_rotvec(np.outer(angle, [1, 0, 0])).as_quat()
    record = Telemetry(TIMES, noisy(np.outer(rate, [1, 0, 0]), 2e-5), np.empty((600, 0)), quaternions=attitude)
    found = identify([record], NOMINAL.replace(inertia=INERTIA, wheels=wheels, bearing={}))
    np.testing.assert_allclose(found.satellite.bearing.offset, [0, 0, -3e-4], atol=2e-6)
    assert found.satellite.bearing.drag == pytest.approx(DRAG, rel=0.1)
    assert found.useful and not found.enough


def test_a_bearing_that_the_file_lacks_is_no_fit():
    found = identify([flight(on_bearing=True)], NOMINAL)
    assert not found.useful and "bearing" in found.misfit


@pytest.mark.parametrize(("sense", "late"), [(1, 0), (-1, 0), (1, 0.1)])
def test_a_table_with_one_gyro_axis_gives_its_moment_and_drag(tmp_path, sense, late):
    # J dw/dt + drag w = -rotor dW/dt, for W = 100 sin(t), from w = 0.5
    fading = DRAG / 0.02
    steady = -ROTOR * 100 / 0.02 * (fading * np.cos(TIMES) + np.sin(TIMES)) / (1 + fading**2)
    rate = steady + (0.5 - steady[0]) * np.exp(-fading * TIMES)
    rows = np.column_stack([1e3 * TIMES, np.degrees(noisy(rate, 1e-3)), sense * 3e3 / np.pi * np.sin(TIMES - late)])
    np.savetxt(tmp_path / "log.csv", rows, delimiter=",", header="millis,gyro (deg/s),rpm", comments="")
    table = NOMINAL.replace(bearing={"axis": [0, 0, 1]}, inertia=0.05, wheels=NOMINAL.wheels[2:])
    found = identify(read_telemetry([tmp_path / "log.csv"], None, table), table)
    assert found.enough and "0.02" in describe(found)[1]
    assert found.satellite.inertia[2][2] == pytest.approx(0.02, rel=0.01)
    assert found.satellite.bearing.drag == pytest.approx(DRAG, rel=0.1)
    assert found.satellite.wheels[0].axis == (0, 0, sense)
    assert found.held_out.error < 0.05 * found.held_out.no_change_error


def test_a_table_at_rest_gives_nothing():
    table = NOMINAL.replace(bearing={"axis": [0, 0, 1]}, wheels=NOMINAL.wheels[2:])
    record = Telemetry(TIMES, noisy(np.zeros((600, 3)), 1e-3), noisy(np.full((600, 1), 50.0), 1, 1))
    assert not identify([record], table).useful


@pytest.mark.parametrize(("least", "most"), [(-0.12, 0.12), (-0.131, 0.109)])
def test_clipped_readings_are_left_out(least, most):
    found = identify([replace(flight(), rates=flight().rates.clip(least, most))], NOMINAL)
    assert_true_inertia(found)
    assert "clipped" in "".join(found.notes)


@pytest.mark.parametrize(("columns", "rows"), [([4, 5, 6], 10), ([1, 2, 3], 5), ([4, 5, 6], 2.5)])
def test_held_readings_count_once(tmp_path, columns, rows):
    table = np.column_stack([TIMES, flight().rates, flight().wheel_speeds])
    table[:, columns] = table[np.ceil(np.arange(600) // rows * rows).astype(int)][:, columns]
    np.savetxt(tmp_path / "log.csv", table[3:], delimiter=",", header="time,wx,wy,wz,wheel_0,wheel_1,wheel_2")
    assert_true_inertia(identify(read_telemetry([tmp_path]), NOMINAL))


@pytest.mark.parametrize(
    ("rates", "speeds", "cause"),
    [
        (np.diag([1, -1, 1]), np.eye(3), "y axis has the wrong sign"),
        (np.eye(3) * 180 / np.pi, np.eye(3), "rates=deg/s"),
    ],
)
def test_a_slip_in_the_log_is_named(rates, speeds, cause):
    record = replace(flight(), rates=flight().rates @ rates, wheel_speeds=flight().wheel_speeds @ speeds)
    found = identify([record], NOMINAL)
    assert not found.useful and cause in describe(found)[0]


def test_a_second_between_the_clocks_is_taken_out():
    assert_true_inertia(identify([Telemetry(TIMES[10:], flight().rates[10:], flight().wheel_speeds[:-10])], NOMINAL))


def test_the_table_preset_is_flown_and_identified(tmp_path):
    flight = simulate("turntable", true_satellite={"inertia": 0.01})
    assert np.degrees(flight.rate[95]) == pytest.approx([0, 0, 30], abs=0.3)
    flight.table["time", "wz", "wheel_0"].write_csv(tmp_path / "log.csv")
    found = identify(read_telemetry([tmp_path], None, table := load_satellite("table")), table)
    assert found.satellite.inertia[2][2] == pytest.approx(0.01, rel=0.01)


@pytest.mark.parametrize(
    ("order", "signs", "size", "cause"),
    [
        ([1, 2, 3, 0], 1, 1, "its scalar is 'qz'.*--column qx=qw --column qy=qx"),
        ([3, 0, 1, 2], 1, 1, "its scalar is 'qx'"),
        ([0, 1, 2, 3], [-1, -1, -1, 1], 1, "change the sign"),
        ([1, 2, 3, 0], 1, np.pi / 180, "rates=rad/s, and its scalar is 'qz'"),
    ],
)
def test_a_quaternion_of_another_convention_is_named(order, signs, size, cause):
    true = flight(on_bearing=True)
    record = replace(true, quaternions=true.quaternions[:, order] * signs, rates=true.rates * size)
    with pytest.raises(UserError, match=cause):
        identify([record], NOMINAL.replace(bearing={}))
