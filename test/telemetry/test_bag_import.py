"""Bags are written here with the rosbags library, so these tests need no ROS."""

import numpy as np
import pytest
import zstandard
from rosbags.convert import convert
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from helpers import ROOT, craft, scenario, step_to
from neurosat_ros.errors import UserError
from neurosat_ros.spec.yaml_file import to_yaml
from neurosat_ros.tables.columns import Hints
from neurosat_ros.telemetry.bag_writer import FORMAT_VERSION, OPTIONS, SCENARIO
from neurosat_ros.telemetry.sources import read_telemetry

STORE = get_typestore(Stores.ROS2_JAZZY)
for file in (ROOT / "msg").glob("*.msg"):
    text = file.read_text().partition("\nbool guided")[0]  # a ControlSample as the first release recorded it
    STORE.register(get_types_from_msg(text, f"neurosat_ros/msg/{file.stem}"))
TIMES = np.arange(20) * 0.1
SPEEDS = np.outer(TIMES, [1, 2, 3])


def make(kind, *values):
    return STORE.types[kind.replace("/", "/msg/")](*values)


def header(time, frame=""):
    stamp = divmod(1_760_000_000 * 10**9 + round(time * 1e9), 10**9)
    return make("std_msgs/Header", make("builtin_interfaces/Time", *stamp), frame)


def imu(time, rate):
    turn, push, unknown = (
        make("geometry_msgs/Quaternion", 0, 0, 0, 1),
        make("geometry_msgs/Vector3", 0, 0, 0),
        np.zeros(9),
    )
    rate = make("geometry_msgs/Vector3", *rate)
    return make("sensor_msgs/Imu", header(time), turn, unknown, rate, unknown, push, unknown)


def joints(time, names, speeds, frame=""):
    return make("sensor_msgs/JointState", header(time, frame), names, np.zeros(0), np.array(speeds, float), np.zeros(0))


def write(folder, messages, storage=StoragePlugin.MCAP, arrivals=None):
    with Writer(folder, version=8, storage_plugin=storage) as writer:
        connections = {}
        for n, (topic, message) in enumerate(messages):
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, message.__msgtype__, typestore=STORE)
            writer.write(
                connections[topic],
                arrivals[n] if arrivals else n + 1,
                STORE.serialize_cdr(message, message.__msgtype__),
            )
    return folder


def foreign(names=("rw_b", "rw_a", "rw_c")):
    """The gyro runs five times as fast as the wheels."""
    rates = [("/imu/data", imu(time, [time, 0, 0])) for time in np.arange(100) * 0.02]
    return rates + [("/joint_states", joints(t, list(names), row)) for t, row in zip(TIMES, SPEEDS, strict=True)]


@pytest.mark.parametrize("storage", [StoragePlugin.MCAP, StoragePlugin.SQLITE3])
def test_another_programs_bag_is_read_by_its_stamps(tmp_path, storage):
    (record,) = read_telemetry([write(tmp_path / "bag", foreign(), storage)])
    np.testing.assert_allclose(record.times, TIMES)
    np.testing.assert_allclose(record.rates[:, 0], TIMES)
    np.testing.assert_allclose(record.wheel_speeds, SPEEDS[:, [1, 0, 2]])
    assert record.wheel_names == ("rw_a", "rw_b", "rw_c")


def test_a_bags_file_is_read_without_its_metadata(tmp_path):
    (write(tmp_path / "bag", foreign()) / "metadata.yaml").unlink()
    assert len(read_telemetry([tmp_path / "bag"])[0].times) == len(TIMES)


def test_the_satellite_names_the_joints_and_turns_the_gyro(tmp_path):
    satellite = craft("3u", driver={"mounting": [0, 0, 1, 1]})
    (record,) = read_telemetry([write(tmp_path / "bag", foreign(["wheel_2", "wheel_0", "wheel_1"]))], None, satellite)
    np.testing.assert_allclose(record.rates, np.outer(TIMES, [0, 1, 0]), atol=1e-12)
    np.testing.assert_allclose(record.wheel_speeds, SPEEDS[:, [1, 2, 0]])


def test_the_user_chooses_among_topics_and_joints(tmp_path):
    bag = write(tmp_path / "bag", foreign() + [("/spare", imu(time, [7, 7, 7])) for time in TIMES])
    with pytest.raises(UserError, match=r"/imu/data, /spare.*--topic"):
        read_telemetry([bag])
    with pytest.raises(UserError, match="joints rw_a, rw_b, rw_c"):
        read_telemetry([bag], Hints(topics=["spare"]), craft("6u"))
    (record,) = read_telemetry([bag], Hints({"wheel_0": "rw_c"}, topics=["spare"]))
    assert (record.rates == 7).all()
    np.testing.assert_allclose(record.wheel_speeds, SPEEDS[:, 2:])


@pytest.mark.parametrize("relayed", [False, True])
def test_our_bag_gives_what_the_controllers_were_given(tmp_path, relayed):
    names, messages = craft("3u").joint_names, []
    for time, row in zip(TIMES, SPEEDS, strict=True):
        messages += [
            ("/sat/wheel_states", joints(time, names, row + 50, "driver")),
            ("/sat/wheel_states", joints(time, names, row, "simulated")),
            ("/sat/rate", make("neurosat_ros/AttitudeRate", header(time), 1, 2, 3)),
            ("/sat/wheel_torque", make("neurosat_ros/WheelTorque", header(time), row / 1e3)),
        ]
        sample = make("neurosat_ros/ControlSample", header(time), np.zeros(3), np.array([4.0, 5, 6]), -row)
        messages += [("/sat/sample", sample)] * relayed
    bag = write(tmp_path / "bag", messages)
    (bag / SCENARIO).write_text(to_yaml(scenario(craft("3u"), 2, setpoints=step_to([0, 0, 0])).plain()))
    (bag / OPTIONS).write_text(to_yaml({"format_version": FORMAT_VERSION}))
    (record,) = read_telemetry([bag])
    assert (record.rates == ([4, 5, 6] if relayed else [1, 2, 3])).all()
    np.testing.assert_allclose(record.wheel_speeds, -SPEEDS if relayed else SPEEDS)
    np.testing.assert_allclose(record.torques, SPEEDS / 1e3)


def test_a_bag_without_sensors_says_so(tmp_path):
    with pytest.raises(UserError, match="no messages of type"):
        read_telemetry([write(tmp_path / "bag", [("/chatter", make("std_msgs/String", "hello"))])])


def in_order():
    return sorted(foreign(), key=lambda each: (each[1].header.stamp.sec, each[1].header.stamp.nanosec))


def cut_short(bag):
    (store,) = bag.glob("*.mcap")
    store.write_bytes(store.read_bytes()[: int(0.7 * store.stat().st_size)])
    return bag


def without_storage_id(bag):
    (bag / "metadata.yaml").write_text((bag / "metadata.yaml").read_text().replace("ier: mcap", "ier: ''"))
    return bag


def compressed(bag):
    (packed := bag.with_suffix(".mcap.zstd")).write_bytes(zstandard.compress(next(bag.glob("*.mcap")).read_bytes()))
    return packed


def of_ros_1(bag):
    convert([bag], bag.with_suffix(".bag"), "sqlite3", 8, None, "file", None, None, (), (), (), ())
    return bag.with_suffix(".bag")


@pytest.mark.parametrize("change", [cut_short, without_storage_id, compressed, of_ros_1])
def test_a_bag_in_another_state_gives_the_same_readings(tmp_path, change):
    (record,) = read_telemetry([change(write(tmp_path / "bag", in_order()))])
    assert len(record.times) > 12 and ("not closed" in "".join(record.notes)) == (change is cut_short)
    np.testing.assert_allclose(record.wheel_speeds, SPEEDS[: len(record.times), [1, 0, 2]])


def test_a_unit_applies_to_a_bag(tmp_path):
    (record,) = read_telemetry([write(tmp_path / "bag", foreign())], Hints(units={"wheels": "rpm", "wx": "deg/s"}))
    np.testing.assert_allclose(record.wheel_speeds, SPEEDS[:, [1, 0, 2]] * np.pi / 30)
    np.testing.assert_allclose(record.rates[:, 0], np.radians(TIMES))


@pytest.mark.parametrize("names", [["a", "b", "c"], ["motor"] * 3])
def test_each_wheel_may_have_its_own_topic(tmp_path, names):
    wheels = [(f"/rw{n}/state", joints(t, [names[n]], [SPEEDS[k, n]])) for n in range(3) for k, t in enumerate(TIMES)]
    (record,) = read_telemetry([write(tmp_path / "bag", foreign()[:100] + wheels)], None, craft("3u"))
    np.testing.assert_allclose(record.wheel_speeds, SPEEDS)


def test_positions_stand_in_for_speeds(tmp_path):
    angles = [
        make("sensor_msgs/JointState", header(t), ["a"], np.array([9 * t % (2 * np.pi)]), *np.zeros((2, 0)))
        for t in TIMES
    ]
    (record,) = read_telemetry([write(tmp_path / "bag", [("/joints", message) for message in angles])])
    np.testing.assert_allclose(record.wheel_speeds, 9)


def test_sensors_that_count_from_their_own_boot_are_set_by_arrival(tmp_path):
    times = np.arange(200) * 0.1
    rates = [("/imu", imu(t - 1.76e9 + 3, [t, 0, 0])) for t in times]
    speeds = [("/joints", joints(1.005 * t - 1.76e9 + 7, ["a"], [t])) for t in times]
    arrivals = 1.77e18 + 1e9 * np.tile(times, 2) + np.random.default_rng(0).exponential(5e6, 400)
    (record,) = read_telemetry([write(tmp_path / "bag", rates + speeds, arrivals=arrivals.astype(int).tolist())])
    np.testing.assert_allclose(record.wheel_speeds[1:-1, 0], record.rates[1:-1, 0], atol=3e-3)


@pytest.mark.parametrize("ours", [False, True])
def test_an_imu_gives_the_bodys_attitude(tmp_path, ours):
    satellite, half = craft("3u", driver={"mounting": [0, 0, 1, 1], "rate": "imu"}), 0.5**0.5
    messages = [("/imu/data", imu(time, [0, 0, 0])) for time in TIMES]
    for _, message in messages:
        message.orientation = make("geometry_msgs/Quaternion", 0.5, -0.5, 0.5, 0.5)  # the gyro's, a roll of 90 degrees
    bag = write(tmp_path / "bag", messages, arrivals=[1_760_000_000 * 10**9 + n * 10**8 for n in range(len(TIMES))])
    if ours:
        (bag / SCENARIO).write_text(to_yaml(scenario(satellite, 2, setpoints="manual").plain()))
        (bag / OPTIONS).write_text(to_yaml({"format_version": FORMAT_VERSION}))
    np.testing.assert_allclose(
        read_telemetry([bag], None, satellite)[0].quaternions, [[half, 0, 0, half]] * 20, atol=1e-9
    )


def test_a_last_file_of_zeros_spoils_none_of_the_others(tmp_path):
    bag = write(tmp_path / "bag", in_order())
    (whole,) = read_telemetry([bag])
    (bag / "what_a_power_cut_left_1.mcap").write_bytes(bytes(4096))
    (record,) = read_telemetry([bag])
    assert (record.rates == whole.rates).all() and "damaged" in " ".join(record.notes)


def test_rates_that_are_marked_as_missing_are_named(tmp_path):
    messages = foreign()
    for _, message in messages[:100]:
        message.angular_velocity_covariance = np.array([-1.0, *[0] * 8])
    bag, cause = write(tmp_path / "bag", messages), "/imu/data marks its rates as missing"
    assert cause in read_telemetry([bag])[0].notes[0]
    for hints, satellite in ((Hints(topics=["imu/data"]), None), (Hints(), craft("3u"))):
        with pytest.raises(UserError, match=cause):
            read_telemetry([bag], hints, satellite)
