"""Drivers in place of the simulator."""

import signal
import sys
import time

import numpy as np
import pytest
from bench_rig import GOAL, HARDWARE, holds, set_up
from sensor_msgs.msg import JointState

from helpers import NEUROSAT, ROOT, neurosat
from neurosat_ros import load_satellite
from neurosat_ros.msg import ControlStatus, WheelTorque
from neurosat_ros.nodes.link.messages import SENSOR
from neurosat_ros.telemetry.recording import read_flight

IMU = {"rate": "imu", "rate_topic": "imu/data", "mounting": [0.5, 0.5, -0.5, 0.5]}
ROS2_CONTROL = {"command_topic": "wheels/commands", "states_topic": "joint_states"}


@pytest.mark.parametrize(
    "driver",
    [{}, IMU | ROS2_CONTROL | {"command": "effort"}, ROS2_CONTROL | {"command": "velocity"}],
    ids=["ours", "effort", "velocity"],
)
def test_hardware_is_armed_by_a_setpoint_and_ends_with_zero_torque(probe, driver):
    rig = set_up(probe, speeds=np.array([100.0, -100, 100, -100]), **driver)
    run = probe.flying(*HARDWARE)
    time.sleep(0.5)
    assert not rig.commands and probe.control.state == ControlStatus.STANDBY
    probe.ask(*GOAL)
    holds(probe, lambda: rig.rate, GOAL)
    probe.wait_for(lambda: probe.status("in_command") == "neural")
    probe.ask(0.3, 0, 0)
    probe.wait_for(lambda: np.abs(probe.torques[-1][2]).max() > 0.005)
    run.finish(signal.SIGTERM)
    speeds = rig.speeds
    time.sleep(0.3)
    assert np.abs(rig.speeds - speeds).max() < 0.01 and np.abs(speeds).max() > 50
    flight = read_flight(probe.folder / "bag")
    assert flight.table["setpoint_x"][-1] == 0.3 and flight.table["wx"][-1] > 0.02


def test_bad_readings_are_not_believed(probe):
    rig = set_up(probe, resume=True, **IMU)
    run = probe.flying(*HARDWARE)
    frozen = np.array([0.0, 0.001, 0])
    for n, (misread, reason) in enumerate(
        [(lambda r: None, "stale"), (lambda r: r * np.nan, "NaN"), (lambda r: frozen, "does not move")]
    ):
        goal = np.array([0.05 * (-1) ** n, 0, 0])
        probe.ask(*goal)
        rig.misread_rate = misread
        probe.wait_for(lambda reason=reason: reason in probe.status("reason"), 10)
        probe.wait_for(lambda: np.abs(rig.command).max() < 2e-4, 10)  # the wheels only keep their speeds
        assert (probe.status("level"), probe.status("in_command")) == (2, "none")
        rig.misread_rate = lambda rate: rate
        holds(probe, lambda: rig.rate, goal)

    rig.covariance = -1.0  # ROS's mark for no data
    probe.wait_for(lambda: probe.control.state == ControlStatus.BLIND and np.abs(rig.command).max() < 2e-4, 10)
    rig.covariance = 0.0
    for n, reading in enumerate((65535, np.nan)):
        rig.misread_speeds = lambda speeds, reading=reading: np.where([0, 0, 1, 0], reading, speeds)
        probe.ask(*(goal := np.multiply(GOAL, (-1) ** n)))
        holds(probe, lambda: rig.rate, goal)
        assert probe.control.state == ControlStatus.CONTROL and probe.control.wheel_health[2] == 0
    run.finish(signal.SIGINT)


def test_a_fast_gyro_is_averaged_and_positions_do_for_speeds(probe):
    rig = set_up(probe, speeds=np.array([50.0, -50, 50, -50]), gyro_period=0.005)
    rig.gyro_noise, rig.angles_only = 1e-3, True
    run = probe.flying(*HARDWARE)
    probe.wait_for(lambda: probe.control.wheel_speeds and np.allclose(probe.control.wheel_speeds, rig.speeds, atol=1))
    count = rig.gyro_readings
    time.sleep(3)
    each_period = (rig.gyro_readings - count) / 30  # 20, unless the machine is loaded
    rig.gyro_noise = 1e-4
    probe.ask(*GOAL)
    holds(probe, lambda: rig.rate, GOAL)
    run.finish(signal.SIGINT)
    assert np.nanstd(read_flight(probe.folder / "bag").rate[2:28]) < 2.7e-3 / each_period**0.5  # 1.6e-3 is ideal


def test_a_missing_driver_is_named(probe):
    assert "name their satellite" in probe.run("--plant", "hardware").finish(status=2)
    run = probe.run("--plant", "hardware", "--satellite", "6u")
    probe.wait_for(lambda: f"waiting for the topic /{probe.namespace}/rate and" in (probe.status("message") or ""))
    probe.wait_for(lambda: "network:=ros" in run.log.read_text())
    run.finish(signal.SIGINT)


def test_the_serial_example_turns_a_simulated_body_with_one_real_wheel(probe):
    folder, port = ROOT / "examples/serial_wheel", probe.folder / "wheel"
    probe.start(sys.executable, folder / "emulator.py", port)
    probe.wait_for(port.exists)
    driver = probe.start(
        sys.executable, folder / "driver.py", "--ros-args", "-p", f"port:={port}", "-r", f"__ns:=/{probe.namespace}"
    )
    bench = ("--satellite", "6u", "--real-wheels", "wheel_0", "--namespace", probe.namespace)
    assert "drops a stale command" in probe.start(*NEUROSAT, "commission", *bench).finish()

    simulated = WheelTorque(torque=[0.007] * 4)
    simulated.header.frame_id, speeds = "simulated", []
    probe.node.create_subscription(JointState, "wheel_states", lambda m: speeds.append(m.velocity[0]), SENSOR)
    stray = probe.node.create_publisher(WheelTorque, "wheel_torque", 10)
    probe.wait_for(lambda: stray.get_subscription_count() >= 2 and (stray.publish(simulated) or len(speeds) > 50))
    assert np.ptp(speeds) < 2  # it would have gained 80 rad/s
    probe.node.destroy_publisher(stray)

    output = probe.run("--plant", "wheels", "--scenario", "sine", "--duration", 2, *bench, record="sine").finish()
    assert "nobody" not in output and not probe.torques[-1][2].any()
    probe.statuses.clear()

    probe.watch_rates()
    run = probe.flying("--plant", "wheels", "--wheels", "orthogonal", "--scenario", "manual", *bench)
    probe.ask(*GOAL)
    holds(probe, lambda: np.array(probe.rates[-1]), GOAL)  # only the real wheel turns the body about x
    driver.finish(signal.SIGTERM)
    probe.wait_for(lambda: probe.status("in_command") == "none" and not probe.torques[-1][2].any(), 5)
    run.finish(signal.SIGINT)


def test_the_students_table_is_commissioned_flown_and_identified(probe):
    folder, port = ROOT / "examples/serial_wheel/table", probe.folder / "table.tty"
    probe.start(sys.executable, folder / "emulator.py", port)
    probe.wait_for(port.exists)
    place = ("--ros-args", "-p", f"port:={port}", "-r", f"__ns:=/{probe.namespace}")
    probe.start(sys.executable, folder / "driver.py", *place)
    assert "All is as" in probe.neurosat("commission", "--satellite", "table")
    probe.watch_rates(SENSOR)
    run = probe.flying("--plant", "hardware", "--satellite", "table")
    for goal in np.radians([30, -30, 10]):
        probe.ask(0, 0, goal)
        holds(probe, lambda: np.array(probe.rates[-1]), (0, 0, goal), within=np.radians(1))
    assert probe.set("spin_down", True).successful
    probe.wait_for(
        lambda: abs(probe.control.wheel_speeds[0]) < 3 and probe.control.cause == ControlStatus.CAUSE_SPIN_DOWN
    )
    run.finish(signal.SIGINT)
    neurosat("identify", "bag", "--satellite", "table", "--out", "measured.yaml", cwd=probe.folder)
    assert load_satellite(probe.folder / "measured.yaml").inertia[2][2] == pytest.approx(0.008, rel=0.05)


@pytest.mark.parametrize("speed", [0.4, 2])
def test_the_basilisk_example_is_a_plant_at_its_own_pace(probe, speed):
    pytest.importorskip("Basilisk")
    probe.watch_rates()
    clock = ("-r", f"/clock:=/{probe.namespace}/clock")
    place = ("--ros-args", "-r", f"__ns:=/{probe.namespace}", "-p", f"speed:={speed}", *clock)
    plant = probe.start(sys.executable, ROOT / "examples/basilisk/plant.py", *place)
    settings = ("-p", "plant:=hardware", "-p", "satellite:=6u", "-p", "use_sim_time:=true", *clock)
    nodes = [probe.alone(role, *settings) for role in ("pid_fallback", "neurocontroller")]
    probe.wait_for(lambda: probe.rates and probe.status("in_command"))
    probe.ask(*GOAL)
    holds(probe, lambda: np.array(probe.rates[-1]), GOAL)
    probe.wait_for(lambda: probe.control.commander == "neural")
    walls, stamps, _ = zip(*probe.torques, strict=True)
    assert np.median(np.diff(stamps)) == pytest.approx(1e8, rel=0.15) and stamps[-1] < 1e12
    assert np.median(np.diff(walls)) == pytest.approx(0.1 / speed, rel=0.3)
    for each in (*nodes, plant):
        each.finish(signal.SIGINT)


def test_commissioning_reports_a_miswired_bench(probe):
    rig = set_up(probe, "skew")
    rig.miswire = lambda command: command[[1, 0, 2, 3]] * [1, 1, -1, 1]
    rig.misread_speeds = lambda speeds: speeds * [1, 1, 1, 30 / np.pi]
    output = probe.neurosat("commission", "--satellite", "craft.yaml", status=1)
    for finding in (
        "wheel_0: wrong order: its command turned wheel_1",
        "wheel_0: wrong axis",
        "wheel_2: wrong sign",
        "in rpm",
    ):
        assert finding in output
    assert "wheel_3: its axis is within" in output
    assert np.abs(rig.commands).max() < 0.2 * 0.007 and not rig.command.any()


@pytest.mark.parametrize(("command", "finding"), [("wheel_torque", "holds a stale torque"), ("velocity", "All is as")])
def test_commissioning_finds_a_held_torque_and_passes_a_sound_bench(probe, command, finding):
    set_up(probe, "orthogonal", command=command, **IMU)
    output = probe.neurosat("commission", "--satellite", "craft.yaml")
    assert finding in output and "wrong" not in output
