"""Fly two satellites from a launch file of your own.

    ros2 launch examples/two_satellites.launch.py

The leader follows a scenario to its end. The follower goes on, steered by /joystick/rate, until Ctrl-C.
"""

from launch import LaunchDescription
from launch.actions import GroupAction, IncludeLaunchDescription
from launch.substitutions import PathJoinSubstitution
from launch_ros.actions import PushRosNamespace, SetParameter, SetRemap
from launch_ros.substitutions import FindPackageShare


def include(name: str, **arguments: str) -> IncludeLaunchDescription:
    file = PathJoinSubstitution([FindPackageShare("neurosat_ros"), "launch", name])
    return IncludeLaunchDescription(file, launch_arguments=arguments.items())


def generate_launch_description() -> LaunchDescription:
    leader = [PushRosNamespace("leader"), include("sim_neuro.launch.py", satellite="3u", duration="10")]
    follower = [
        PushRosNamespace("follower"),
        SetRemap("rate_setpoint", "/joystick/rate"),
        SetParameter("setpoint_timeout", 0.5),
        include("sim_hybrid.launch.py", scenario="manual", authority="0.5"),
    ]
    return LaunchDescription([GroupAction(leader), GroupAction(follower)])
