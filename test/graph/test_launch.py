"""The launch files, under the real launch and launch_testing. They skip where those are not installed."""

import os
import signal
import sys
from pathlib import Path

import pytest

from helpers import ROOT
from neurosat_ros.spec.yaml_file import read_yaml
from neurosat_ros.telemetry.recording import read_configuration, read_flight

# From the repository's root, `import launch` would find the folder of launch files.
pytest.importorskip("launch_testing", reason="launch_testing comes only with a ROS 2 distribution")
pytest.importorskip("ros2launch", reason="ros2 launch comes only with a ROS 2 distribution")

CASES = Path(__file__).parents[1] / "launch"
ROS2 = [sys.executable, "-c", "import sys; from ros2cli.cli import main; sys.exit(main())"]


def ros2_launch(probe, name, *arguments):
    file = ROOT / "launch" / f"{name}.launch.py"
    return probe.start(*ROS2, "launch", file, f"namespace:={probe.namespace}", *arguments)


@pytest.mark.parametrize(("name", "mode"), [("sim_neuro", "neural"), ("sim_hybrid", "hybrid"), ("sim_pid", "pid")])
def test_launch_testing(probe, name, mode):
    settings = (f"file:={ROOT / 'launch' / name}.launch.py", f"expected:={mode}", f"namespace:={probe.namespace}")
    probe.start(sys.executable, "-m", "launch_testing.launch_test", CASES / "flight_launch.py", *settings).finish()


def test_ctrl_c_after_a_killed_node_came_back(probe, tmp_path):
    run = ros2_launch(probe, "sim_neuro", "record:=123E5", "period:=5e-2", "duration:=600", "wheels:=six")
    probe.wait_for(lambda: len(probe.torques) > 10)
    run.nodes()["neurocontroller"].kill()
    for commander in ("pid", "neural"):
        probe.wait_for(lambda commander=commander: probe.status("in_command") == commander)
    run.finish(signal.SIGINT)
    assert len(probe.torques[-1][2]) == 6 and not probe.torques[-1][2].any()
    assert read_flight(tmp_path / "123E5").scenario.period == 0.05 and (tmp_path / "123E5/plot.png").exists()


def test_arguments_override_a_parameter_file_and_a_dump_loads_again(probe, tmp_path):
    file = f"params_file:={ROOT / 'config/hardware.yaml'}"
    run = ros2_launch(probe, "hardware", file, "satellite:=3u", "authority:=0.4")
    probe.wait_for(lambda: "waiting for the topic" in (probe.status("message") or ""))
    assert run.nodes().keys() == {"neurocontroller", "pid_fallback", "recorder", "watchdog"}
    name = f"/{probe.namespace}/pid_fallback"
    dump = probe.start(*ROS2, "param", "dump", "--no-daemon", "--spin-time", 4, name).finish()
    run.finish(signal.SIGINT)
    (tmp_path / "dump.yaml").write_text(dump)
    assert read_yaml(tmp_path / "dump.yaml")[name]["ros__parameters"]["satellite"] == "3u"

    before = probe.status("process")
    alone = probe.start(
        *ROS2,
        "run",
        "neurosat_ros",
        "pid_fallback",
        "--ros-args",
        "--params-file",
        "dump.yaml",
        "-r",
        f"__ns:=/{probe.namespace}",
    )
    probe.wait_for(lambda: probe.status("process") != before and probe.status("state") == "ready")
    assert probe.get("authority") == 0.4
    alone.finish(signal.SIGINT)


def test_the_example_flies_two_satellites_and_outlives_the_first(new_probe, tmp_path):
    leader, follower = new_probe("leader"), new_probe("follower")
    run = leader.start(*ROS2, "launch", ROOT / "examples/two_satellites.launch.py")
    leader.wait_for(lambda: "Plot:" in run.log.read_text(), 120)
    old = follower.status("process")
    run.nodes()["pid_fallback"].kill()  # it comes back in its namespace, with its remaps
    follower.wait_for(lambda: follower.status("process") != old and follower.status("in_command"))
    follower.wait_for(lambda: follower.ask(0, 0, 0.02, topic="/joystick/rate") or follower.control.rate[2] > 0.015)
    assert [follower.get(name) for name in ("authority", "setpoint_timeout", "mode")] == [0.5, 0.5, "hybrid"]
    assert "unknown argument" not in run.finish(signal.SIGINT)
    flown = {folder.name.rpartition("-")[2]: read_configuration(folder)[0] for folder in (tmp_path / "runs").iterdir()}
    assert flown["leader"].satellite.mass < flown["follower"].satellite.mass


def test_no_argument_leaks_from_one_include_to_the_next(new_probe, tmp_path):
    one, other = new_probe(), new_probe()
    file = ROOT / "launch/sim_{}.launch.py"
    (tmp_path / "both.launch.xml").write_text(f"""<launch>
      <include file="{str(file).format("pid")}">
        <arg name="namespace" value="{one.namespace}"/> <arg name="wheels" value="six"/> <arg name="record" value="a"/>
      </include>
      <include file="{str(file).format("neuro")}"> <arg name="namespace" value="{other.namespace}"/> </include>
    </launch>""")
    one.start(*ROS2, "launch", "both.launch.xml", "duration:=1", "record:=false").finish()
    assert [path.name for path in tmp_path.iterdir() if path.is_dir()] == ["a"]
    assert [(each.control.mode, len(each.control.wheel_names)) for each in (one, other)] == [("pid", 6), ("neural", 4)]


@pytest.mark.parametrize(
    ("argument", "reason"),
    [
        ("satelite:=3u", "did you mean 'satellite'"),
        ("wheels:=piramid", "did you mean 'pyramid'"),
        ("plant:=wheels", "name their satellite"),
        (f"record:={os.devnull}/bag", "Not a directory"),
    ],
)
def test_a_run_that_cannot_start_fails_with_its_reason(probe, argument, reason):
    assert reason in ros2_launch(probe, "sim_pid", argument).finish(status=1)
