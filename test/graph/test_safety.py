"""No wheel is left driven, whatever happens to the nodes, by a driver that holds its last command."""

import signal
import time

import numpy as np
import pytest
from bench_rig import GOAL, HARDWARE, holds, set_up
from rosbags.highlevel import AnyReader
from std_srvs.srv import Trigger

from helpers import NEUROSAT
from neurosat_ros.control.safety.modes import State
from neurosat_ros.control.safety.status import REASONS, Cause
from neurosat_ros.msg import ControlStatus, WheelTorque
from neurosat_ros.telemetry.bag_files import read_messages
from neurosat_ros.telemetry.recording import read_flight

SLACK = 0.7  # s beyond the time-out, for a loaded machine; a restart takes longer


def push(probe, rig, sign=1, **keys):
    """Until the wheels are at full torque."""
    probe.ask(sign * 0.4, 0, 0, **keys)
    probe.wait_for(lambda: probe.torques and np.abs(probe.torques[-1][2]).max() > 0.005 and rig.command.any())


@pytest.mark.parametrize("command", ["wheel_torque", "effort"])
def test_a_paused_killed_or_alarmed_controller_leaves_zero_torque(probe, command):
    rig = set_up(probe, command=command, resume=True)
    run = probe.flying(*HARDWARE)
    for n, blow in enumerate((signal.SIGSTOP, signal.SIGKILL, signal.SIGALRM)):
        push(probe, rig, (-1) ** n)
        victim = run.nodes()["pid_fallback"]
        victim.send_signal(blow)
        probe.wait_for(lambda: not np.any(rig.commands[-3:]), 0.3 + SLACK)
        if blow == signal.SIGSTOP:
            victim.resume()
            probe.restart(run, "watchdog")
        elif blow == signal.SIGKILL:
            probe.wait_for(lambda: rig.command.any())  # it has its setpoint back
    run.finish()
    assert not rig.command.any() and "watchdog" in probe.frames


def test_speed_commanded_wheels_hold_the_speed_that_they_have(probe):
    rig = set_up(probe, speeds=np.array([100.0, -100, 100, -100]), command="velocity")
    run = probe.flying(*HARDWARE)
    push(probe, rig)
    time.sleep(0.5)
    assert probe.call(Trigger, "stop").success
    time.sleep(0.6)
    held = rig.speeds
    rig.misread_speeds = lambda speeds: speeds + 65535
    time.sleep(0.6)
    assert np.abs(rig.speeds - held).max() < 0.5
    rig.misread_speeds = lambda speeds: speeds
    rig.miswire = lambda command: 0 * command  # the driver restarts, and the wheels run down
    probe.wait_for(lambda: np.abs(rig.speeds).max() < 1)
    probe.wait_for(lambda: np.abs(rig.commands[-1]).max() < 0.05 * 628 + 1, 5)
    run.finish(signal.SIGINT)


def test_only_arm_undoes_a_stop_and_a_restart_changes_nothing(probe):
    rig = set_up(probe)
    run = probe.flying(*HARDWARE, "--duration", 600)
    assert probe.set("mode", "hybrid").successful and probe.set("authority", 0.6).successful
    assert probe.set("disabled_wheels", "wheel_3").successful and not probe.set("authority", 2).successful
    assert "cannot turn" in probe.set("disabled_wheels", "wheel_2,wheel_3").reason
    assert "1] deg/s" in probe.neurosat("steer", 0, "-2", "1 deg/s")
    holds(probe, lambda: rig.rate, np.radians([0, -2, 1]))
    assert not np.any(rig.commands, axis=0)[3]

    assert "stopped" in probe.neurosat("stop")
    count = len(rig.commands) + 1
    for pause, rate in ((0.1, 0.1), (0.1, 0.1), (0.1, 0.2), (1.7, 0.2), (0.3, 0.3)):
        probe.ask(rate, 0, 0)
        time.sleep(pause)
    probe.restart(run, "pid_fallback")
    assert "arm" in probe.neurosat("steer", 0.1, 0, 0, status=2)
    shown = probe.neurosat("status")
    assert all(word in shown for word in ("State:      stopped", "Mode:       hybrid", "out of use", "rpm"))
    assert probe.get("authority") == 0.6
    probe.neurosat("arm")
    probe.wait_for(lambda: probe.control.state == ControlStatus.STANDBY)
    time.sleep(0.5)
    assert not np.any(rig.commands[count:])
    probe.ask(*GOAL)
    holds(probe, lambda: rig.rate, GOAL)
    assert "another run" in (refusal := probe.run(*HARDWARE, record="second").finish(status=2)) or "fight" in refusal
    run.finish(signal.SIGINT)


def test_real_wheels_wait_for_arm_after_a_restart_a_pause_or_a_long_silence(probe):
    rig = set_up(probe, speeds=np.array([100.0, -100, 100, -100]))
    run = probe.flying(*HARDWARE)
    probe.restart(run, "pid_fallback")  # nothing has been in control yet
    probe.wait_for(lambda: probe.ask(*GOAL) or rig.command.any())

    def stays_stopped_until_armed(why):
        probe.wait_for(lambda: probe.control.state == ControlStatus.STOPPED and why in probe.control.reason)
        probe.wait_for(lambda: not rig.command.any())
        count = len(rig.commands)
        probe.wait_for(lambda: probe.ask(*GOAL) or len(rig.commands) > count + 5)
        assert not np.any(rig.commands[count:])
        probe.wait_for(lambda: probe.call(Trigger, "arm").success)
        probe.wait_for(lambda: probe.ask(*GOAL) or probe.control.state == ControlStatus.CONTROL)

    probe.restart(run, "pid_fallback")
    stays_stopped_until_armed("restarted")
    run.nodes()["pid_fallback"].suspend()
    time.sleep(2.3)
    run.nodes()["pid_fallback"].resume()
    stays_stopped_until_armed("held up")
    rig.silent = True
    probe.wait_for(lambda: probe.control.state == ControlStatus.STOPPED)
    assert "driver is still silent" in probe.neurosat("arm", "--wait", 2, status=2)
    rig.silent = False
    stays_stopped_until_armed("fell silent")

    rig.misread_rate = lambda rate: None
    probe.wait_for(lambda: "keep their speeds until" in probe.control.reason)
    rig.misread_rate = lambda rate: rate
    time.sleep(0.6)
    assert probe.control.state == ControlStatus.BLIND
    assert probe.call(Trigger, "arm").success
    probe.wait_for(lambda: probe.control.state == ControlStatus.CONTROL)  # with the setpoint that it had
    output = run.finish(signal.SIGINT)
    away = [each for each in read_flight(probe.folder / "bag").handovers if "away" in each.reason]
    assert len(away) >= 2 and {each.commander for each in away} == {"none"} and "in command: nobody" in output


def test_a_stop_during_a_restart_is_kept_and_no_acknowledged_setpoint_is_missing_from_the_bag(probe):
    rig = set_up(probe, resume=True)
    run = probe.flying(*HARDWARE)
    recorder = run.nodes()["recorder"]
    recorder.suspend()  # so that it cannot find the sender
    probe.neurosat("steer", 0.4, 0, 0)
    recorder.resume()
    probe.wait_for(lambda: len(probe.torques) > 15)
    probe.neurosat("steer", -0.4, 0, 0)

    old = run.nodes()["pid_fallback"]
    old.suspend()
    assert "keep the stop" in probe.neurosat("stop", "--wait", 2)
    old.kill()
    count = len(rig.commands)
    probe.wait_for(lambda: probe.status("process") != str(old.pid) and probe.status("in_command"))
    assert probe.control.state == ControlStatus.STOPPED and not np.any(rig.commands[count:])
    probe.neurosat("arm")
    probe.wait_for(lambda: probe.ask(*GOAL) or rig.command.any())
    run.finish(signal.SIGINT)
    assert [x for x in asked(probe.folder / "bag") if x != GOAL[0]] == [0.4, -0.4]


def asked(bag):
    return [message.x for _, _, message in read_messages(bag, lambda each: each.topic.endswith("/rate_setpoint"))]


STEPPED_CLOCK = """
import os, time
wall = time.time_ns
time.time_ns = lambda: wall() - 3600 * 10**9 * os.path.exists("stepped")
"""


def test_the_time_and_a_setpoint_sent_meanwhile_outlast_a_restart_and_a_step_of_the_wall_clock(probe, monkeypatch):
    (probe.folder / "sitecustomize.py").write_text(STEPPED_CLOCK)
    monkeypatch.setenv("PYTHONPATH", str(probe.folder), prepend=":")
    rig = set_up(probe, resume=True)
    run = probe.flying(*HARDWARE, "--duration", 14)
    probe.ask(0.01, 0, 0)
    probe.wait_for(lambda: len(probe.torques) > 25)
    (probe.folder / "stepped").touch()
    run.nodes()["pid_fallback"].kill()
    probe.ask(*GOAL)
    run.finish()
    flight = read_flight(probe.folder / "bag")
    assert flight.time[-1] == pytest.approx(14, abs=1) and flight.setpoint[[20, -1], 0].tolist() == [0.01, GOAL[0]]
    with AnyReader([probe.folder / "bag"]) as bag:
        assert bag.duration < 20e9
    np.testing.assert_allclose(rig.rate, GOAL, atol=3e-3)


def test_pid_fallback_flies_alone_from_a_parameter_file_and_is_watched(probe):
    rig = set_up(probe, rate_topic="gyro/out")
    (probe.folder / "p.yaml").write_text(
        "/**/acs:\n  ros__parameters: {plant: hardware, satellite: 6u, setpoint_timeout: 1, period: 5e-2}"
    )
    words = ("pid_fallback", "--params-file", "p.yaml", "-r", "rate:=gyro/out", "-r", "__node:=acs")
    node = probe.alone(*words)
    probe.wait_for(lambda: probe.status("in_command"))
    holds(probe, lambda: probe.ask(*GOAL, listeners=1) or rig.rate, GOAL)
    assert probe.control.commander == "pid"
    holds(probe, lambda: rig.rate, (0, 0, 0))  # the stream has ended
    assert "setpoint_timeout" in probe.status("message")

    assert probe.call(Trigger, "stop").success
    node.nodes()
    node.process.kill()
    node = probe.alone(*words)
    probe.wait_for(lambda: probe.status("process") == str(node.process.pid) and probe.status("in_command"))
    assert probe.status("reason") == REASONS[Cause.STOP]
    successor = probe.wait_for(lambda: node.nodes().get("watchdog"))
    probe.wait_for(
        lambda: [probe.status(key, "watchdog") for key in ("process", "state")] == [str(successor.pid), "ready"]
    )
    assert probe.call(Trigger, "arm").success

    push(probe, rig)
    (watchdog,) = node.nodes().values()
    node.process.kill()
    probe.wait_for(lambda: not rig.command.any(), 0.15 + SLACK)
    node = probe.alone(*words)
    probe.wait_for(lambda: probe.ask(*GOAL) or "restarted" in probe.control.reason)
    assert probe.control.state == ControlStatus.STOPPED and not rig.command.any()
    probe.wait_for(lambda: not watchdog.is_running() or watchdog.status() == "zombie", 20)


def test_a_killed_commissioning_leaves_zero_torque(probe):
    rig = set_up(probe)
    commission = probe.start(*NEUROSAT, "commission", "--satellite", "craft.yaml", "--namespace", probe.namespace)
    probe.wait_for(lambda: rig.command.any())
    commission.nodes()
    commission.process.kill()
    probe.wait_for(lambda: not rig.command.any(), 0.3 + SLACK)


def test_a_reversed_wheel_stops_the_run_and_is_named(probe):
    rig = set_up(probe, "orthogonal")
    rig.axes[:, 1] *= -1
    run = probe.flying(*HARDWARE)
    probe.wait_for(lambda: probe.ask(*GOAL) or probe.control.state == ControlStatus.STOPPED)
    assert probe.control.cause == ControlStatus.CAUSE_RUNAWAY and "wheel_1" in probe.control.reason
    probe.restart(run, "pid_fallback")
    probe.ask(*GOAL)
    time.sleep(0.5)
    assert probe.control.state == ControlStatus.STOPPED and not rig.command.any()
    assert "wheel_1" in probe.control.reason
    run.finish(signal.SIGINT)


def test_the_status_message_has_every_state_and_cause():
    assert all(getattr(ControlStatus, state.name) == state for state in State)
    assert all(getattr(ControlStatus, f"CAUSE_{cause.name}") == cause for cause in Cause)


def test_the_watchdog_zeroes_a_torque_whose_sender_it_has_not_heard(probe):
    """As when a restarted controller finds the driver first, and dies again."""
    rig = set_up(probe, command="effort")
    watchdog = probe.alone("watchdog", "-p", "plant:=hardware", "-p", "satellite:=craft.yaml")
    heard = probe.node.create_publisher(WheelTorque, "wheel_torque", 10)
    probe.wait_for(lambda: heard.publish(WheelTorque(torque=[1e-3] * 4)) or time.sleep(0.4) or rig.commands)
    time.sleep(1)
    rig.command = np.full(4, 1e-3)
    probe.wait_for(lambda: not rig.command.any(), 0.3 + SLACK)
    watchdog.finish(signal.SIGINT)
