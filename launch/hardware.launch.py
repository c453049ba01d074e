"""Real wheels and a real gyro. Nothing is driven until the first rate_setpoint."""

from launch import LaunchDescription

from neurosat_ros.errors import import_or_explain


def generate_launch_description() -> LaunchDescription:
    return import_or_explain("neurosat_ros.nodes.launcher.launching").describe(plant="hardware")
