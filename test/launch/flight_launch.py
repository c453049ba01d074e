"""A launch_testing test of one launch file: launch_test flight_launch.py file:=FILE expected:=MODE"""

import signal
import tempfile
import unittest
from pathlib import Path

import launch_testing
import launch_testing.actions
import launch_testing.asserts
from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration

from neurosat_ros.telemetry.recording import read_flight


def generate_test_description():
    folder = tempfile.TemporaryDirectory()
    arguments = {"record": f"{folder.name}/bag", "duration": "6", "speed": "2", "satellite": "3u"}
    source = PythonLaunchDescriptionSource(LaunchConfiguration("file"))
    actions = [
        IncludeLaunchDescription(source, launch_arguments=arguments.items()),
        launch_testing.actions.ReadyToTest(),
    ]
    return LaunchDescription(actions), {"folder": folder}


class TestFlying(unittest.TestCase):
    def test_the_run_begins(self, proc_output):
        proc_output.assertWaitFor("flying, t = 4", stream="stdout", timeout=120)


@launch_testing.post_shutdown_test()
class TestAfterwards(unittest.TestCase):
    def test_every_node_ended_cleanly(self, proc_info):
        self.assertEqual(len(proc_info.processes()), 4)
        launch_testing.asserts.assertExitCodes(proc_info, [0, -signal.SIGALRM])  # see graph.outcome

    def test_the_step_was_followed_in_the_files_mode(self, folder, test_args):
        flight = read_flight(Path(folder.name, "bag"))
        self.assertEqual(flight.handovers[0].commander, test_args["expected"])
        self.assertAlmostEqual(flight.table["wx"][-1], 0.04, delta=0.002)
