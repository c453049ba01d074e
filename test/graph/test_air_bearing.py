"""A lab's whole bench: a platform on a spherical bearing in a Helmholtz cage, behind ros2_control and an Imu."""

import signal
import time

import numpy as np
from bench_rig import CAGE_FIELD, HARDWARE, holds, set_up
from geometry_msgs.msg import Twist, Vector3
from rosbags.highlevel import AnyReader
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Empty, Float64MultiArray

from helpers import craft
from neurosat_ros.msg import AttitudeRate, ControlStatus, WheelTorque
from neurosat_ros.telemetry.bag_files import read_messages
from neurosat_ros.telemetry.recording import read_flight

MAX_TILT, MAX_DIPOLE = np.radians(15), 2.0
DRIVER = {
    "command": "effort",
    "command_topic": "wheels/commands",
    "states_topic": "joint_states",
    "rate": "imu",
    "rate_topic": "imu/data",
    "mounting": [0.5, 0.5, -0.5, 0.5],
}
COILS = [{"axis": axis, "max_dipole": MAX_DIPOLE} for axis in np.eye(3).tolist()]


def platform(probe, speeds=0.0, **changes):
    rig = set_up(probe, speeds=speeds, satellite=craft("6u", "orthogonal", driver=DRIVER, **changes))
    rig.orients = True
    return rig


def across_field(rig):
    """The part of the momentum that coils can take out."""
    return np.linalg.norm(np.cross(rig.attitude.apply(rig.momentum), CAGE_FIELD)) / np.linalg.norm(CAGE_FIELD)


def test_commissioning_names_a_reversed_and_a_dead_coil(probe):
    rig = platform(probe, magnetorquers=COILS)
    rig.miswire_coils = lambda dipoles: dipoles * [1, -1, 0]
    output = probe.neurosat("commission", "--satellite", "craft.yaml", status=1)
    for finding in ("it reads 206 microtesla", "coil 0: its torque is", "coil 1: wrong sign", "coil 2: the gyro saw"):
        assert finding in output
    assert not rig.coil_commands[-1].any()


def test_the_whole_bench(probe):
    thruster = {"position": [0, 0.1, 0], "direction": [0, 0, -1], "max_force": 0.01}
    keys = {"magnetorquers": COILS, "bearing": {"max_tilt": MAX_TILT}, "thrusters": [thruster]}
    rig = platform(probe, speeds=np.array([300.0, -200, 0]), **keys)
    rig.angles_only = True
    joystick = probe.node.create_publisher(Twist, "twist_setpoint", 10)
    button = probe.node.create_publisher(Empty, "stop_request", 10)
    run = probe.flying(*HARDWARE)
    assert not rig.commands and not rig.coil_commands

    # A joystick that is held over brings the platform to rest short of its stop.
    probe.wait_for(lambda: joystick.publish(Twist(angular=Vector3(x=0.15, y=0.05))) or rig.largest_tilt > MAX_TILT / 2)
    holds(probe, lambda: rig.rate, (0, 0, 0), within=5e-3)
    assert 0.8 * MAX_TILT < rig.largest_tilt < MAX_TILT
    assert probe.control.cause == ControlStatus.CAUSE_TILT and "max_tilt" in probe.control.reason

    # Meanwhile the coils unload the wheels, by a field that they have not spoilt, and rest for the magnetometer.
    before, began, count = across_field(rig), time.monotonic(), len(rig.coil_commands)
    probe.wait_for(lambda: len(rig.coil_commands) > count + 32)
    on = np.any(rig.coil_commands[count:], axis=1)
    assert 0.5 < on.mean() < 0.9 and np.abs(rig.coil_commands).max() <= MAX_DIPOLE
    assert (before - across_field(rig)) / before / (time.monotonic() - began) > 0.4 * 0.004  # of the coils' gain
    field = rig.attitude.inv().apply(CAGE_FIELD) / np.linalg.norm(CAGE_FIELD)
    dipoles = np.array(rig.coil_commands[count:])[on]
    assert np.median(np.abs(dipoles @ field) / np.linalg.norm(dipoles, axis=1)) < 0.03  # a spoilt field gives 0.2

    # They are under the stop and the watchdog.
    probe.wait_for(lambda: rig.dipoles.any())
    probe.wait_for(lambda: button.publish(Empty()) or probe.control.state == ControlStatus.STOPPED)
    count = len(rig.coil_commands) + 2
    probe.wait_for(lambda: len(rig.coil_commands) > count + 6)
    assert not np.any(rig.coil_commands[count:])
    probe.neurosat("arm")
    probe.wait_for(lambda: joystick.publish(Twist()) or rig.dipoles.any())
    run.nodes()["pid_fallback"].suspend()
    probe.wait_for(lambda: not rig.dipoles.any() and not rig.command.any(), 1.0)
    run.nodes()["pid_fallback"].resume()

    assert "thrusters have no driver" in run.finish(signal.SIGINT)
    assert not rig.dipoles.any() and rig.largest_tilt < MAX_TILT
    assert read_flight(probe.folder / "bag").table["dipole_0"].abs().max() > 0
    recorded = {topic.partition(probe.namespace)[2] for topic, _, _ in read_messages(probe.folder / "bag", bool)}
    assert recorded >= {"/imu/mag", "/coil_commands", "/twist_setpoint", "/stop_request"}


def test_the_coils_alone_slow_a_tumble(probe):
    rig = platform(probe, magnetorquers=COILS)
    rig.rate = np.array([0.1, -0.1, 0.05])
    run = probe.flying(*HARDWARE, record="false")
    assert probe.set("detumble", True).successful
    probe.wait_for(lambda: probe.ask(0, 0, 0) or probe.control.cause == ControlStatus.CAUSE_DETUMBLE)
    energy = rig.rate @ rig.satellite.inertia @ rig.rate
    probe.wait_for(lambda: rig.rate @ rig.satellite.inertia @ rig.rate < 0.97 * energy)  # left alone, it keeps it
    assert np.abs(rig.speeds).max() < 10  # stopping the body would take them to 200 rad/s
    run.finish(signal.SIGINT)


def test_in_shadow_nothing_is_commanded_and_another_controllers_motion_is_no_fault(probe):
    rig = platform(probe, magnetorquers=COILS)
    theirs, shadow, causes = probe.node.create_publisher(Float64MultiArray, DRIVER["command_topic"], 10), [], set()
    probe.node.create_subscription(WheelTorque, "shadow_torque", lambda m: shadow.append(m.torque[0]), 10)
    run = probe.flying(*HARDWARE, "--shadow")
    assert "watchdog" not in run.nodes()

    def push_the_wrong_way():
        probe.ask(0.05, 0, 0)
        theirs.publish(Float64MultiArray(data=[0.003, 0, 0]))
        causes.add(probe.control.cause)
        return rig.rate[0] < -0.12

    probe.wait_for(push_the_wrong_way)
    assert causes <= {ControlStatus.CAUSE_NO_SETPOINT, ControlStatus.CAUSE_NONE, ControlStatus.CAUSE_LATE}
    assert probe.control.shadow and list(probe.control.wheel_health) == [1, 1, 1] and shadow[-1] < -0.005
    assert "In shadow" in run.finish(signal.SIGINT)
    assert not probe.torques and not rig.coil_commands and {each[0] for each in rig.commands} == {0.003}


def test_in_shadow_a_whole_bag_of_our_own_is_flown_as_it_was(new_probe):
    flown, probe = new_probe(), new_probe()
    flown.run("--speed", "max", "--duration", 12, record="flown").finish()
    kinds = {"rate": AttitudeRate, "rate_setpoint": AttitudeRate, "wheel_states": JointState, "clock": Clock}
    kinds |= {"wheel_torque": WheelTorque, "neural_torque": WheelTorque}
    publishers = {name: probe.node.create_publisher(kind, name, 50) for name, kind in kinds.items() if name != "clock"}
    publishers["clock"] = probe.node.create_publisher(Clock, "/clock", 50)
    run = probe.run("--plant", "hardware", "--satellite", "6u", "--shadow", "--use-sim-time")
    probe.wait_for(lambda: probe.status("state", "recorder") == "ready")
    with AnyReader([probe.folder / "flown"]) as bag:
        for connection, _, data in bag.messages():
            if publisher := publishers.get(name := connection.topic.rpartition("/")[2]):
                time.sleep(0.02 * (name == "clock"))
                publisher.publish(data)
                time.sleep(0.03 * (name == "clock"))
    run.finish(signal.SIGINT)
    first, again = (read_flight(probe.folder / name) for name in ("flown", "bag"))
    assert {each.commander for each in again.handovers[1:]} <= {"neural", "pid"} and min(
        probe.control.wheel_health
    ) == 1
    assert not [each for each in again.handovers if "losing" in each.reason or "away" in each.reason]
    impulses = [np.abs(flight.torque).sum() for flight in (first, again)]
    assert 0.5 < impulses[1] / impulses[0] < 3
