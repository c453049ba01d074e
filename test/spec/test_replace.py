import numpy as np
import pytest

from neurosat_ros import UserError, load_satellite, load_scenario

MOTOR = {"axis": [0, 0, 1], "inertia": 1e-4, "stall_torque": "40 mNm", "no_load_speed": 400, "dead_band": "8 %"}


def test_replace_converts_units_and_leaves_the_rest():
    old = load_satellite("6u")
    new = old.replace(mass="13000 g", inertia=np.diag([0.1, 0.12, 0.06]), gyro={"bias": np.full(3, 0.01)})
    assert (new.mass, new.inertia[1][1], new.gyro.bias) == (13, 0.12, (0.01,) * 3)
    assert (new.wheels, new.gyro.noise_density, old.mass) == (old.wheels, old.gyro.noise_density, 12)
    assert old.replace() == old


def test_a_dict_changes_every_wheel_and_a_name_the_layout():
    old = load_satellite("6u")
    new = old.replace(wheels={"max_momentum": "100 mNms"})
    assert new.per_wheel("inertia") * new.per_wheel("max_speed") == pytest.approx([0.1] * 4)
    assert old.replace(wheels="six") == load_satellite("6u", "six")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"mas": 3}, "did you mean 'mass'"),
        ({"inertia": (1, 1, 3)}, "triangle"),
        ({"wheels": {"max_torque": "3 kg"}}, r"wheels\[0\].max_torque"),
        ({"wheels": {"idle_speed": 2000}}, "rpm"),
        ({"driver": {"command": "duty"}}, "stall_torque"),
    ],
)
def test_replace_validates(changes, cause):
    with pytest.raises(UserError, match=cause):
        load_satellite("6u").replace(**changes)


def test_a_scenario_takes_names_and_parts():
    plan = load_scenario("steps").replace(satellite="3u", duration="2 min", true_satellite={"mass": 5})
    assert (plan.satellite, plan.duration) == (load_satellite("3u"), 120)
    assert plan.truth == plan.satellite.replace(mass=5)


def test_one_motor_turns_a_table():
    table = load_satellite("3u").replace(wheels=[MOTOR], bearing={"axis": [0, 0, 2]}, driver={"command": "duty"})
    wheel = table.wheels[0]
    assert wheel.max_torque / wheel.stall_torque + wheel.max_speed / wheel.no_load_speed == pytest.approx(1)
    assert wheel.replace(no_load_speed=800).max_speed == 2 * wheel.max_speed
    assert table.blind_axis() is None
    assert table.replace(bearing={"axis": [1, 0, 0]}).blind_axis() == pytest.approx([1, 0, 0])


def test_a_wheel_out_of_use_leaves_no_spare():
    old = load_satellite("6u")
    new = old.replace(wheels=[old.wheels[0].replace(enabled=False), *old.wheels[1:]])
    assert (new.blind_axis(), new.spare_wheels) == (None, [])
