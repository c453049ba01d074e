"""A simulated satellite under the neurocontroller, with the PID standing by."""

from launch import LaunchDescription

from neurosat_ros.errors import import_or_explain


def generate_launch_description() -> LaunchDescription:
    return import_or_explain("neurosat_ros.nodes.launcher.launching").describe(mode="neural")
