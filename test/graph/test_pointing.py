"""Pointing through the nodes."""

import signal

import numpy as np
import polars as pl
import pytest
from bench_rig import HARDWARE, set_up
from geometry_msgs.msg import Quaternion, QuaternionStamped
from scipy.spatial.transform import Rotation
from visualization_msgs.msg import Marker, MarkerArray

from helpers import neurosat
from neurosat_ros.msg import ControlStatus
from neurosat_ros.telemetry.recording import read_flight

TARGET = Rotation.from_rotvec([0.2, -0.1, 0.3])
THRUSTERS = """
satellite:
  mass: 12
  inertia: [0.1, 0.12, 0.06]
  wheels: {layout: orthogonal, max_torque: 7 mNm, max_momentum: 20 mNms, max_speed: 600}
  thrusters: [{position: [0, 0.1, 0], direction: [0, 0, -1], max_force: 0.01}]
duration: 30
initial: {wheel_speeds: [450, 0, 0]}
setpoints: [{time: 0, rate: [0, 0, 0]}, {time: 2, attitude: [0, 0, 0.1, 1]}, {time: 25, spin_down: true}]
"""
CAMERA = """
satellite: 6u-camera
duration: 25
epoch: 2026-06-21T05:50:00Z
orbit: {altitude: 500 km, inclination: 97.4 deg, ascending_node: 20 deg}
initial: {rate: [0.01, 0.02, 0]}
setpoints: [{time: 0, detumble: true}, {time: 3, point: {axis: [0, 0, 1], at: sun}}]
faults: [{time: 20, kind: gyro_dropout}]
"""


@pytest.mark.parametrize(
    ("options", "column"),
    [
        (("pass", "--duration", 60), "dipole_0"),
        (("thrusters.yaml", "--mode", "pid"), "thrust_0"),
        (("camera.yaml",), "dipole_0"),
    ],
    ids=["coils", "thrusters", "sun sensors and keep-out"],
)
def test_lock_step_points_and_unloads_as_the_offline_loop_does(probe, tmp_path, options, column):
    (tmp_path / "thrusters.yaml").write_text(THRUSTERS)
    (tmp_path / "camera.yaml").write_text(CAMERA)
    assert "Pointing error" in probe.run("--speed", "max", "--scenario", *options).finish()
    neurosat("simulate", *options, "--csv", "offline.csv", cwd=tmp_path)
    graph, offline = read_flight(tmp_path / "bag").table, pl.read_csv(tmp_path / "offline.csv")
    assert graph.columns == offline.columns and graph[column].abs().max() > 0
    assert np.allclose(graph.to_numpy(), offline.to_numpy(), rtol=1e-7, atol=1e-8, equal_nan=True)


def test_the_newer_setpoint_is_followed_and_an_attitude_outlives_a_restart(probe, tmp_path):
    shown = []
    probe.node.create_subscription(MarkerArray, "markers", shown.append, 5)
    run = probe.flying("--scenario", "manual", "--speed", 3)
    probe.neurosat("steer", "--attitude", *-TARGET.as_quat())
    probe.restart(run, "pid_fallback")
    probe.wait_for(lambda: probe.control.pointing_error < 1e-3)
    assert "deg off" in probe.neurosat("status")
    assert {marker.ns for marker in shown[-1].markers} == {"body", "target"}
    for turn in (marker.pose.orientation for marker in shown[-1].markers):
        assert (Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]) * TARGET.inv()).magnitude() < 2e-3

    publisher = probe.node.create_publisher(QuaternionStamped, "attitude_setpoint", 10)
    probe.wait_for(lambda: publisher.get_subscription_count() >= 3)
    publisher.publish(QuaternionStamped(quaternion=Quaternion(w=0.0)))
    probe.wait_for(lambda: "zero or not finite" in run.log.read_text())
    probe.ask(0.02, 0, 0)
    probe.wait_for(lambda: abs(probe.control.rate[0] - 0.02) < 1e-3 and shown[-1].markers[-1].action == Marker.DELETE)
    run.finish(signal.SIGINT)
    error = read_flight(tmp_path / "bag").pointing_error
    assert np.isnan(error[[0, -1]]).all() and np.nanmin(error) < 1e-3


def test_hardware_points_by_a_slow_imu_that_is_mounted_askew(probe):
    rig = set_up(probe, speeds=np.array([100.0, -100, 100, -100]), rate="imu", mounting=[0.5, 0.5, -0.5, 0.5])
    run = probe.flying(*HARDWARE)
    probe.neurosat("steer", "--attitude", *TARGET.as_quat())
    probe.wait_for(lambda: "the attitude is not read" in probe.status("message"))
    assert rig.attitude.magnitude() < 0.02
    rig.orients, errors = True, []
    probe.wait_for(
        lambda: (
            errors.append((rig.attitude.inv() * TARGET).magnitude()) or (len(errors) > 50 and max(errors[-50:]) < 3e-3)
        )
    )
    probe.neurosat("stop")
    probe.wait_for(lambda: np.isnan(probe.control.attitude_setpoint).all() and not rig.command.any())
    run.finish(signal.SIGINT)
    assert np.nanmin(read_flight(probe.folder / "bag").pointing_error) < 3e-3


def test_hardware_with_a_bare_gyro_is_not_armed_by_an_attitude(probe):
    rig = set_up(probe)
    run = probe.flying(*HARDWARE)
    assert "takes an Imu" in probe.neurosat("steer", "--attitude", 0, 0, 0, 1, status=2)
    publisher = probe.node.create_publisher(QuaternionStamped, "attitude_setpoint", 10)
    probe.wait_for(lambda: publisher.publish(QuaternionStamped()) or "only an Imu" in run.log.read_text())
    assert probe.control.state == ControlStatus.STANDBY and not rig.commands
    run.finish(signal.SIGINT)
