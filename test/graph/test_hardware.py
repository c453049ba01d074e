"""Drivers in place of the simulator."""

import signal
import sys
import time

import numpy as np
import pytest
from bench_rig import Rig
from std_srvs.srv import Trigger

from helpers import NEUROSAT, ROOT, craft
from neurosat_ros.spec.yaml_file import to_yaml
from neurosat_ros.telemetry.recording import read_flight

GOAL = (0.03, -0.02, 0.04)
IMU = {"rate": "imu", "rate_topic": "imu/data", "mounting": [0.5, 0.5, -0.5, 0.5]}
ROS2_CONTROL = {"command_topic": "wheels/commands", "states_topic": "joint_states"}
HARDWARE = ("--plant", "hardware", "--satellite", "craft.yaml")


def set_up(probe, layout=None, speeds=0.0, **driver):
    satellite = craft("6u", layout, driver=driver)
    (probe.folder / "craft.yaml").write_text(to_yaml(satellite.plain()))
    return Rig(probe.node, satellite, speeds)


def holds(probe, read, goal):
    """Until the rate has stayed at the goal for a second."""
    errors = []
    probe.wait_for(
        lambda: errors.append(np.abs(read() - goal).max()) or (len(errors) > 50 and max(errors[-50:]) < 1.5e-3), 30
    )


@pytest.mark.parametrize(
    "driver",
    [{}, IMU | ROS2_CONTROL | {"command": "effort"}, ROS2_CONTROL | {"command": "velocity"}],
    ids=["ours", "effort", "velocity"],
)
def test_hardware_is_armed_by_a_setpoint_and_ends_with_zero_torque(probe, driver):
    rig = set_up(probe, speeds=np.array([100.0, -100, 100, -100]), **driver)
    run = probe.flying(*HARDWARE)
    time.sleep(0.5)
    assert not rig.commands and "not armed" in probe.status("reason")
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


def test_gyro_faults_give_zero_torque_and_stop_disarms(probe):
    rig = set_up(probe)
    run = probe.flying(*HARDWARE)
    frozen = np.array([0.0, 0.001, 0])
    for n, (misread, reason) in enumerate(
        [(lambda r: None, "stale"), (lambda r: r * np.nan, "NaN"), (lambda r: frozen, "does not move")]
    ):
        goal = np.array([0.05 * (-1) ** n, 0, 0])
        probe.ask(*goal)
        rig.misread_rate = misread
        probe.wait_for(lambda reason=reason: reason in probe.status("reason") and not rig.command.any(), 10)
        assert (probe.status("level"), probe.status("in_command")) == (2, "none")
        rig.misread_rate = lambda rate: rate
        holds(probe, lambda: rig.rate, goal)

    for n in range(25):  # a publisher that was left running
        probe.ask(0.3, 0, 0)
        time.sleep(0.1)
        if n == 5:
            assert rig.command.any() and probe.call(Trigger, "stop").success
            time.sleep(0.1)
            count = len(rig.commands)
    assert not np.any(rig.commands[count:]) and "disarmed" in probe.status("reason")
    old = run.nodes()["pid_fallback"]
    old.kill()
    probe.wait_for(lambda: probe.status("process") != str(old.pid) and "disarmed" in (probe.status("reason") or ""))
    assert not np.any(rig.commands[count:])
    probe.ask(*GOAL)
    holds(probe, lambda: rig.rate, GOAL)
    run.finish(signal.SIGINT)


def test_the_watchdog_zeroes_a_driver_that_holds_a_dead_controllers_torque(probe):
    rig = set_up(probe, command="effort", **ROS2_CONTROL)
    run = probe.flying(*HARDWARE)
    probe.ask(0.4, 0, 0)
    probe.wait_for(lambda: np.abs(rig.command).max() > 0.005)
    run.nodes()["pid_fallback"].kill()
    probe.wait_for(lambda: not rig.command.any(), 1)
    holds(probe, lambda: rig.rate, (0.4, 0, 0))
    assert "another" in probe.run(*HARDWARE, record="second").finish(status=2)
    run.finish(signal.SIGINT)


def test_a_missing_driver_is_named(probe):
    run = probe.run("--plant", "hardware")
    probe.wait_for(lambda: "waiting for the topic rate and wheel_states" in (probe.status("message") or ""))
    assert "network:=ros" in run.finish(signal.SIGINT)


def test_the_serial_example_turns_a_simulated_body_with_one_real_wheel(probe):
    folder, port = ROOT / "examples/serial_wheel", probe.folder / "wheel"
    probe.start(sys.executable, folder / "emulator.py", port)
    probe.wait_for(port.exists)
    driver = probe.start(
        sys.executable, folder / "driver.py", "--ros-args", "-p", f"port:={port}", "-r", f"__ns:=/{probe.namespace}"
    )
    bench = ("--satellite", "6u", "--real-wheels", "wheel_0", "--namespace", probe.namespace)
    assert "drops a stale command" in probe.start(*NEUROSAT, "commission", *bench).finish()

    probe.watch_rates()
    run = probe.flying("--plant", "wheels", "--wheels", "orthogonal", "--scenario", "manual", *bench)
    probe.ask(*GOAL)
    holds(probe, lambda: np.array(probe.rates[-1]), GOAL)  # only the real wheel turns the body about x
    driver.finish(signal.SIGTERM)
    probe.wait_for(lambda: probe.status("in_command") == "none" and not probe.torques[-1][2].any(), 5)
    run.finish(signal.SIGINT)


def test_the_basilisk_example_is_a_plant(probe):
    pytest.importorskip("Basilisk")
    probe.watch_rates()
    plant = probe.start(
        sys.executable, ROOT / "examples/basilisk/plant.py", "--ros-args", "-r", f"__ns:=/{probe.namespace}"
    )
    run = probe.flying("--plant", "hardware")
    probe.wait_for(lambda: probe.rates)
    probe.ask(*GOAL)
    holds(probe, lambda: np.array(probe.rates[-1]), GOAL)
    run.finish(signal.SIGINT)
    plant.finish(signal.SIGINT)


def test_commissioning_reports_a_miswired_bench(probe):
    rig = set_up(probe, "skew")
    rig.miswire = lambda command: command[[1, 0, 2, 3]] * [1, 1, -1, 1]
    rig.misread_speeds = lambda speeds: speeds * [1, 1, 1, 30 / np.pi]
    output = probe.start(*NEUROSAT, "commission", "--satellite", "craft.yaml", "--namespace", probe.namespace).finish(
        status=1
    )
    for finding in (
        "wheel_0: wrong order: its command turned wheel_1",
        "wheel_0: wrong axis",
        "wheel_2: wrong sign",
        "in rpm",
    ):
        assert finding in output
    assert "wheel_3: its axis is within" in output
    assert np.abs(rig.commands).max() < 0.2 * 0.007 and not rig.command.any()


@pytest.mark.parametrize(
    ("command", "status", "finding"), [("wheel_torque", 1, "holds_last_command: true"), ("velocity", 0, "All is as")]
)
def test_commissioning_finds_a_held_torque_and_passes_a_sound_bench(probe, command, status, finding):
    set_up(probe, "orthogonal", command=command, **IMU)
    output = probe.start(*NEUROSAT, "commission", "--satellite", "craft.yaml", "--namespace", probe.namespace).finish(
        status=status
    )
    assert finding in output and "wrong" not in output
