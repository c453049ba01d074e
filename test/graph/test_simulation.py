"""The four nodes around the simulator."""

import resource
import shutil
import signal
import time
from collections import defaultdict

import numpy as np
import psutil
import pytest
from rcl_interfaces.srv import DescribeParameters
from rosbags.highlevel import AnyReader
from sensor_msgs.msg import JointState

from helpers import neurosat, read_csv
from neurosat_ros.control.models.loading import shipped
from neurosat_ros.msg import AttitudeRate, WheelTorque
from neurosat_ros.nodes.drivers.commands import ZEROS
from neurosat_ros.nodes.lifecycle.placement import INCOMPLETE
from neurosat_ros.nodes.link.messages import rate_message, stamped
from neurosat_ros.telemetry.recording import read_flight
from neurosat_ros.telemetry.schemas import stamp_of

NODES = {"simulator", "neurocontroller", "pid_fallback", "recorder"}
LONG = ("--scenario", "sine", "--duration", 600)


def read_bag(folder):
    """With the definitions that the bag itself holds."""
    messages = defaultdict(list)
    with AnyReader([folder]) as reader:
        for connection, _, data in reader.messages():
            messages[connection.topic.rpartition("/")[2]].append(reader.deserialize(data, connection.msgtype))
        assert reader.message_count == sum(map(len, messages.values()))
    return messages


@pytest.mark.parametrize(
    "options",
    [
        ("faults",),
        ("demo", "--mode", "hybrid", "--wheels", "six", "--period", "0.02"),
        ("demo", "--mode", "pid", "--satellite", "imager"),
    ],
    ids=["neural", "hybrid", "pid"],
)
def test_lock_step_equals_the_offline_loop(probe, tmp_path, options):
    output = probe.run("--speed", "max", "--scenario", *options, record="123E5").finish()
    neurosat("export", "123E5", "--csv", "graph.csv", cwd=tmp_path)
    neurosat("simulate", *options, "--csv", "offline.csv", cwd=tmp_path)
    assert (tmp_path / "graph.csv").read_text() == (tmp_path / "offline.csv").read_text()

    bag, rows = read_bag(tmp_path / "123E5"), read_csv(tmp_path / "offline.csv")
    for topic in ("rate", "rate_setpoint", "wheel_states", "attitude", "clock", "neural_torque"):
        assert len(bag[topic]) == len(rows), topic
    assert [message.torque[0] for message in bag["wheel_torque"]] == [*rows["torque_0"], *[0] * ZEROS]
    assert {message.header.frame_id for message in bag["wheel_torque"]} == {"simulated"}
    assert abs(stamp_of(bag["rate"][0]) / 1e9 - time.time()) < 300  # or rqt_plot would show nothing
    assert "123E5/plot.png" in output and (tmp_path / "123E5/plot.png").stat().st_size > 10_000


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_process_a_zero_command_and_a_whole_bag(probe, tmp_path, number):
    run = probe.flying(*LONG)
    probe.wait_for(lambda: len(probe.torques) > 10)
    nodes = run.nodes()
    assert nodes.keys() == NODES
    for node in nodes.values():
        assert {socket.laddr.ip for socket in node.net_connections()} <= {"127.0.0.1"}
        assert "torch" not in "".join(mapped.path for mapped in node.memory_maps())
    run.finish(number)
    commands = read_bag(tmp_path / "bag")["wheel_torque"]
    assert commands[-ZEROS - 1].torque.any() and not any(each.torque.any() for each in commands[-ZEROS:])
    assert not probe.torques[-1][2].any()


def test_killed_nodes_come_back_with_no_gap_and_nothing_overwritten(probe, tmp_path):
    run = probe.flying(*LONG)
    probe.wait_for(lambda: (tmp_path / "bag/metadata.yaml").exists() and len(probe.torques) > 25)
    for name in ("recorder", "neurocontroller"):
        run.nodes()[name].kill()
    killed_at = probe.torques[-1][1]
    time.sleep(0.1)
    first_part = (tmp_path / "bag/bag_0.mcap").read_bytes()
    shutil.copytree(tmp_path / "bag", tmp_path / "as_killed")
    probe.wait_for(lambda: probe.status("in_command") == "pid")
    assert "late or gone" in probe.status("reason")
    probe.wait_for(lambda: probe.status("in_command") == "neural" and (tmp_path / "bag/bag_1.mcap").exists())
    run.finish(signal.SIGINT)

    assert set(np.diff([stamp for _, stamp, _ in probe.torques[:-ZEROS]])) == {100_000_000}
    assert (tmp_path / "bag/bag_0.mcap").read_bytes() == first_part
    assert stamp_of(read_bag(tmp_path / "as_killed")["wheel_torque"][-1]) > killed_at - 1e9
    assert len(read_bag(tmp_path / "bag")["rate"]) > len(read_bag(tmp_path / "as_killed")["rate"])


def test_lock_step_outlives_each_killed_node(probe):
    run = probe.flying(*LONG, "--speed", "max")
    for name in ("neurocontroller", "recorder", "pid_fallback"):
        probe.restart(run, name)
        count = len(probe.torques)
        probe.wait_for(lambda count=count: len(probe.torques) > count + 350)
    run.finish(signal.SIGINT)


def test_an_invalid_command_hands_over_to_the_pid(probe, tmp_path):
    run = probe.flying(*LONG)
    forger = probe.node.create_publisher(WheelTorque, "neural_torque", 10)
    probe.wait_for(lambda: forger.get_subscription_count() == 2 and len(probe.torques) > 5)
    stamps = []
    for torque in ([np.nan] * 4, [0.0] * 3):
        probe.wait_for(lambda: probe.status("in_command") == "neural")
        stamps.append(probe.torques[-1][1] + 800_000_000)
        forger.publish(stamped(WheelTorque(torque=torque), stamps[-1]))
        probe.wait_for(lambda: probe.torques[-1][1] > stamps[-1] + 3e8)
    run.finish(signal.SIGINT)
    start = stamp_of(read_bag(tmp_path / "bag")["rate"][0])
    handovers = [each[:2] for each in read_flight(tmp_path / "bag").handovers if "invalid" in each.reason]
    assert handovers == [(pytest.approx((stamp - start) / 1e9), "pid") for stamp in stamps]
    assert all(np.isfinite(each).all() and len(each) == 4 for _, _, each in probe.torques)


def test_two_namespaces_are_steered_by_hand_and_a_restarted_node_gets_the_setpoint_back(new_probe):
    one, other = new_probe(), new_probe()
    runs = [each.run("--scenario", "manual", record=each.namespace) for each in (one, other)]
    for each, rate in ((one, (0.03, 0, 0)), (other, (0, 0, -0.05))):
        each.watch_rates()
        each.wait_for(lambda each=each: each.status("in_command"))
        each.ask(*rate)
    one.wait_for(lambda: np.allclose(one.rates[-1:] or 0, (0.03, 0, 0), atol=1e-3))
    other.wait_for(lambda: np.allclose(other.rates[-1:] or 0, (0, 0, -0.05), atol=1e-3))

    one.restart(runs[0], "pid_fallback")
    count = len(one.torques)
    one.wait_for(lambda: len(one.torques) > count + 20)
    np.testing.assert_allclose(one.rates[-5:], [(0.03, 0, 0)] * 5, atol=2e-3)
    assert one.control.state == one.control.CONTROL and list(one.control.setpoint) == [0.03, 0, 0]
    one.ask(5, 0, 0)
    one.wait_for(lambda: "beyond the wheels' momentum" in one.status("message"))
    for run in runs:
        run.finish(signal.SIGINT)


def test_the_simulator_zeroes_the_command_of_a_stopped_controller_and_modes_switch_by_parameter(probe, tmp_path):
    run = probe.flying("--scenario", "manual", "--wheels", "orthogonal")
    for value, accepted in (("fast", False), ("pid", True)):
        assert probe.set("mode", value).successful == accepted
    probe.wait_for(lambda: probe.status("in_command") == "pid" == probe.status("mode"))
    described = probe.call(
        DescribeParameters, "simulator/describe_parameters", names=["satellite", "speed"]
    ).descriptors
    assert all(each.description and each.read_only for each in described)

    probe.watch_rates()
    probe.ask(0.4, 0, 0)
    probe.wait_for(lambda: abs(probe.torques[-1][2][0]) > 0.006 and probe.rates)
    run.nodes()["pid_fallback"].suspend()
    time.sleep(1.5)
    assert abs(probe.rates[-1][0] - probe.rates[-6][0]) < 0.002  # full torque would add 0.035
    run.finish(signal.SIGINT)


def test_repeated_backward_and_nan_samples(probe):
    """pid_fallback alone, fed by the test."""
    run = probe.alone("pid_fallback", "-p", "mode:=pid")
    goals, rates = (probe.node.create_publisher(AttitudeRate, topic, 10) for topic in ("rate_setpoint", "rate"))
    wheels = probe.node.create_publisher(JointState, "wheel_states", 10)
    probe.wait_for(lambda: probe.status("state") == "ready")
    for tenths, rate in ((50, 0), (51, 0), (51, 0), (52, np.nan), (53, 0), (7, 0), (8, 0)):
        goals.publish(rate_message(tenths * 10**8, np.array([0.01, 0, 0])))
        rates.publish(rate_message(tenths * 10**8, np.full(3, float(rate))))
        wheels.publish(stamped(JointState(name=[f"wheel_{n}" for n in range(4)], velocity=[0.0] * 4), tenths * 10**8))
        time.sleep(0.15)
    run.finish(signal.SIGTERM)
    answers = [(stamp // 10**8, bool(torque.any())) for _, stamp, torque in probe.torques]
    assert answers[:2] + answers[3:] == [
        (50, True),
        (51, True),
        (53, True),
        (7, True),
        (8, True),
        *[(9, False)] * ZEROS,
    ]
    assert answers[2][0] == 52 and np.abs(probe.torques[2][2]).max() < 0.3 * np.abs(probe.torques[1][2]).max()
    assert any("stale or NaN" in each["message"] for each in probe.statuses["pid_fallback"])


def test_a_full_disk_stops_the_recording_and_not_the_control(probe, tmp_path):
    run = probe.flying(*LONG)
    probe.wait_for(lambda: (tmp_path / "bag/metadata.yaml").exists())
    size = (tmp_path / "bag/bag_0.mcap").stat().st_size + 6000
    run.nodes()["recorder"].rlimit(resource.RLIMIT_FSIZE, (size, size))  # a write fails part way, as on a full disk
    probe.wait_for(lambda: probe.status("level", "recorder") == 2)
    count = len(probe.torques)
    probe.wait_for(lambda: len(probe.torques) > count + 10)
    assert "recording stopped" in run.finish(signal.SIGINT, status=INCOMPLETE)
    assert len(read_flight(tmp_path / "bag").table) > 2


def test_a_second_run_is_refused_and_the_first_goes_on(probe, tmp_path):
    first = probe.flying(*LONG)
    assert "namespace" in probe.run(record="second").finish(status=2)
    assert not (tmp_path / "second").exists()
    first.finish(signal.SIGINT)
    assert set(np.diff([stamp for _, stamp, _ in probe.torques[:-ZEROS]])) == {100_000_000}
    assert "never overwritten" in neurosat("run", "--record", "bag", cwd=tmp_path, status=2)


def test_a_simulation_refuses_to_start_beside_a_driver(probe):
    probe.node.create_publisher(JointState, "wheel_states", 10)
    assert "real driver" in probe.run().finish(status=2)
    assert not probe.torques


def test_a_node_that_cannot_start_ends_the_run_with_its_reason(probe, tmp_path):
    (tmp_path / "file").touch()
    assert "recorder: error: file/bag: Not a directory" in probe.run(record="file/bag").finish(status=2)
    assert not probe.torques


def test_the_nodes_end_when_their_starter_is_killed(probe):
    run = probe.flying(*LONG)
    nodes = list(run.nodes().values())
    run.process.kill()
    probe.wait_for(lambda: not any(node.is_running() and node.status() != psutil.STATUS_ZOMBIE for node in nodes), 10)
    assert not probe.torques[-1][2].any()


def test_a_driver_that_starts_late_ends_the_simulation_with_zeros(probe):
    run = probe.flying(*LONG)
    probe.node.create_publisher(JointState, "wheel_states", 10)
    assert "real driver" in run.finish(status=2)
    assert probe.frames == {"simulated"} and not np.any([torque for *_, torque in probe.torques[-ZEROS:]])


def test_the_pid_flies_on_when_the_network_and_the_recorder_cannot_come_back(probe, tmp_path):
    shutil.copy(shipped("neural"), tmp_path / "model")
    run = probe.flying(*LONG, "--speed", "max", "--controller", "model")
    probe.wait_for(lambda: (tmp_path / "bag/models/flown.csv").exists() and (tmp_path / "bag/metadata.yaml").exists())
    nodes = run.nodes()
    nodes["recorder"].suspend()
    for lost in (tmp_path / "model", *(tmp_path / "bag/models").glob("*.safetensors"), tmp_path / "bag/metadata.yaml"):
        lost.write_text("[")
    for name in ("recorder", "neurocontroller"):
        nodes[name].kill()
    probe.wait_for(lambda: run.log.read_text().count("the run goes on without it") == 2)
    count = len(probe.torques)
    probe.wait_for(lambda: len(probe.torques) > count + 500 and probe.control.commander == "pid")
    run.finish(signal.SIGINT, status=INCOMPLETE)
