"""The launch files, under the real launch and launch_testing. They skip where those are not installed."""

import os
import signal
import sys
from pathlib import Path

import pytest

from helpers import ROOT
from neurosat_ros.telemetry.recording import read_flight

# From the repository's root, `import launch` would find the folder of launch files.
pytest.importorskip("launch_testing", reason="launch_testing comes only with a ROS 2 distribution")
pytest.importorskip("ros2launch", reason="ros2 launch comes only with a ROS 2 distribution")

CASES = Path(__file__).parents[1] / "launch"


def ros2_launch(probe, name, *arguments):
    code = "import sys; from ros2cli.cli import main; sys.exit(main())"
    file = ROOT / "launch" / f"{name}.launch.py"
    return probe.start(sys.executable, "-c", code, "launch", file, f"namespace:={probe.namespace}", *arguments)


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


def test_hardware_waits_for_its_driver(probe):
    run = ros2_launch(probe, "hardware")
    probe.wait_for(lambda: "waiting for the topic" in (probe.status("message") or ""))
    assert "simulator" not in run.nodes()
    run.finish(signal.SIGINT)


@pytest.mark.parametrize(
    ("argument", "reason"),
    [
        ("satelite:=3u", "did you mean 'satellite'"),
        ("wheels:=piramid", "did you mean 'pyramid'"),
        (f"record:={os.devnull}/bag", "Not a directory"),
    ],
)
def test_a_run_that_cannot_start_fails_with_its_reason(probe, argument, reason):
    assert reason in ros2_launch(probe, "sim_pid", argument).finish(status=1)
