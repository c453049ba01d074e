"""Satellites and scenarios as people copy them from a data sheet, CAD or a spreadsheet."""

import numpy as np
import pytest

from helpers import craft
from neurosat_ros import UserError, load_satellite, load_scenario
from neurosat_ros.spec.yaml_file import to_yaml
from neurosat_ros.units import to_si

TENSOR = "inertia: [[0.1, 0.002, 0], [0.002, 0.13, 0], [0, 0, 0.05]]"
WHEEL = "inertia: 8e-5, max_speed: 625"
CRAFT = f"name: 2026\nmass: 12\n{TENSOR}\nwheels: {{layout: pyramid, tilt: 30 deg, max_torque: 7 mNm, {WHEEL}}}\n"
PLAN = "satellite: 6u\nduration: 10\nsetpoints: {file: profile.csv}\n"


@pytest.fixture
def write(tmp_path):
    def _write(text, name="file.yaml"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return _write


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (TENSOR, "inertia: {Ixx: 0.1, Iyy: 0.13, Izz: 0.05, Ixy: 0.002}"),
        (TENSOR, "inertia: {ixx: 0.1, iyy: 0.13, izz: 0.05, iyx: -0.002, notation: positive}"),
        (TENSOR, "Ixx: 0.1\nIyy: 0.13\nIzz: 50000 kg mm^2\nIxy: 0.002\nIxz: 0\nIyz: 0"),
        (TENSOR, "inertia: [[0.1, 0.0019, 0], [0.0021, 0.13, 0], [0, 0, 0.05]]"),
        (WHEEL, "inertia: 8e-5, max_momentum: 50 mNms"),
        (WHEEL, "max_speed: 625, max_momentum: 50 mNms"),
        (WHEEL, WHEEL + ", max_momentum: 51 mNms"),
    ],
)
def test_each_form_gives_the_same_satellite(write, old, new):
    craft = load_satellite(write(CRAFT.replace(old, new)))
    np.testing.assert_allclose(craft.inertia, [[0.1, 0.002, 0], [0.002, 0.13, 0], [0, 0, 0.05]])
    np.testing.assert_allclose([craft.per_wheel("inertia") / 8e-5, craft.per_wheel("max_speed") / 625], np.ones((2, 4)))
    np.testing.assert_allclose(craft.axes[2], [0.5] * 4)
    assert craft.name == "2026" and load_satellite(write(to_yaml(craft.plain()))) == craft


def test_replace_takes_a_layout_with_a_tilt():
    craft = load_satellite("3u").replace(wheels={"layout": "six", "tilt": "30 deg", "lag": 0})
    np.testing.assert_allclose([craft.axes[2], craft.per_wheel("max_torque")], [[0.5] * 6, [0.004] * 6])


@pytest.mark.parametrize(
    ("text", "unit", "expected"),
    [
        *[(f"60 {word}", "rad/s", 2 * np.pi) for word in ("r/min", "min^-1", "min⁻¹")],
        *[(f"1 {word}", "N m", 7.0615518e-3) for word in ("oz-in", "oz·in", "in-oz", "ozf in")],
        ("1 oz-in-s^2", "kg m^2", 7.0615518e-3),
        ("1 oz-in^2", "kg m^2", 1.8289978e-5),
        *[(f"1 {word}", "kg m^2", 2.9263965e-4) for word in ("lbm-in^2", "lb·in²", "lb in2")],
        ("1 Am2", "A m^2", 1),
    ],
)
def test_units_of_other_data_sheets(text, unit, expected):
    assert to_si(text, unit) == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("625", "6.000 rpm", "thousands separator"),
        ("625", "6,000 rpm", "decimal point"),
        ("7 mNm", "7 MNm", "capital M"),
        ("7 mNm", "0,007", "decimal point"),
        ("7 mNm", "7,5 mNm", "decimal point"),
        ("[0, 0, 0.05]", "[0,05, 0]", "'0,05' reads as two values"),
        ("625", "625, max_momentum: 30 mNms", "50 mN m s, and max_momentum 30"),
        ("30 deg", "30", "radians"),
        ("pyramid", "skew", "has none"),
        ("pyramid", "piramid", "did you mean 'pyramid'"),
        (TENSOR, "Ixx: 1\nIyy: 1", "Izz is missing"),
        ("mass: 12", "mass: 12\nduration: 3", "belongs in a scenario"),
    ],
)
def test_what_is_wrong_is_named(write, old, new, cause):
    with pytest.raises(UserError, match=cause):
        load_satellite(write(CRAFT.replace(old, new)))


@pytest.mark.parametrize(
    ("source", "cause"),
    [("neural", "is a controller"), ("demo", "is a scenario"), ("a\0", "no such"), ("a" * 999, "no such"), (3, "int")],
    ids=range(5),
)
def test_what_is_no_satellite_is_named(source, cause):
    with pytest.raises(UserError, match=cause):
        load_satellite(source)


@pytest.mark.parametrize(
    "table",
    [
        "time,wx,wy,wz\n0,0,0,0\n2.5,0.01745329252,0,0\n",
        "t [ms];x [deg/s];y [deg/s];z [deg/s];remark\n0;0;0;0;rest\n2500;1,0;0;0;\n",
        "Time,rate_x,rate_y,rate_z\n2026-03-04 10:15:00,0,0,0\n2026-03-04 10:15:02.5,1 deg/s,0,0\n",
    ],
)
def test_setpoints_come_from_a_table_beside_the_scenario(write, table):
    write(table, "profile.csv")
    plan = load_scenario(write(PLAN + "period: 20 Hz"))
    np.testing.assert_allclose([[row.time, *row.rate] for row in plan.schedule], [[0] * 4, [2.5, np.pi / 180, 0, 0]])
    assert plan.period == 0.05
    last = load_scenario(write(PLAN.replace("}", ", interpolate: true}"))).schedule[-1]
    assert (last.time, last.ramp) == pytest.approx((0, 2.5), abs=1e-5)


def test_interpolated_rows_must_be_in_order_to_the_last(write):
    write("time,wx,wy,wz\n0,0,0,0\n10,1,0,0\n5,0,0,0", "rows.csv")
    with pytest.raises(UserError, match="5 s follows 10 s"):
        load_scenario(write("satellite: 3u\nduration: 1\nsetpoints: {file: rows.csv, interpolate: true}"))


def test_a_layout_does_not_copy_that_the_first_wheel_is_out_of_use():
    first, *rest = load_satellite("6u").plain()["wheels"]
    satellite = load_satellite("6u").replace(wheels=[first | {"enabled": False}, *rest])
    assert load_satellite(satellite, "six").per_wheel("enabled").all()


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("46000.5,0,0,0\n46000.51,1,0,0", "day numbers"),
        ("0,0,0,0\n1,1,,0", "1 s lacks a rate"),
        ("0,0,0,0\nlater,1,0,0", "line 3"),
        ("1,0,0,0\n0,1,0,0", "times must increase"),
    ],
)
def test_a_table_with_a_flaw_is_refused(write, rows, cause):
    write(f"time,wx,wy,wz\n{rows}\n", "profile.csv")
    with pytest.raises(UserError, match=cause):
        load_scenario(write(PLAN))


def test_rpm_taken_for_rad_s_is_refused_unless_it_was_flown(write):
    path = write("satellite: 3u\nduration: 1\ninitial: {wheel_speeds: [0, 2000, 0]}")
    with pytest.raises(UserError, match="2000 rpm"):
        load_scenario(path)
    write("format_version: 1", "options.yaml")
    with pytest.raises(UserError, match="2000 rpm"):
        load_scenario(path)
    assert load_scenario(path.rename(path.with_name("scenario.yaml"))).initial.wheel_speeds[1] == 2000


def test_another_satellite_does_not_fly_as_the_old_body():
    other = load_satellite("6u").replace(inertia=[0.1, 0.1, 0.1])
    with pytest.raises(UserError, match="true_satellite"):
        load_scenario("mismatch", other)
    with pytest.raises(UserError, match="true_satellite"):
        load_scenario("mismatch").replace(satellite="12u")
    fitted = other.replace(uncertainty={"gyro_bias": [0, 0, 0]})
    assert load_scenario("mismatch", fitted).truth.inertia == load_scenario("mismatch").truth.inertia


@pytest.mark.parametrize(
    "inertia",
    [
        [0.1, -0.01, 0, -0.01, 0.13, 0, 0, 0, 0.05],
        {"Lxx": 0.1, "Lyy": 0.13, "Lzz": 0.05, "Lxy": 0.01, "Lxz": 0, "notation": "positive"},
    ],
)
def test_a_tensor_may_be_nine_numbers_or_a_cad_programs_entries(inertia):
    assert craft(inertia=inertia).inertia == ((0.1, -0.01, 0), (-0.01, 0.13, 0), (0, 0, 0.05))


@pytest.mark.parametrize(
    ("inertia", "cause"),
    [
        ({"Lxx": 0.1, "Lyy": 0.13, "Lzz": 0.05, "Lxy": 0.01}, "give Lxy with either sign"),
        ({"Lxx": 0.1, "Ixx": 0.2}, "give Lxx or Ixx"),
        ({"Px": 0.1}, "unknown key 'Px'"),
        ({"J_xx": "a", "J_yy": 1, "J_zz": 1}, "J_xx: 'a' is not a number"),
        ([0.1, 0.13, 0.05, 0, 0, 0], "several orders"),
    ],
)
def test_a_wrong_tensor_is_named_by_the_files_own_keys(inertia, cause):
    with pytest.raises(UserError, match=cause):
        craft(inertia=inertia)
