"""A simulated satellite under the PID, with a bounded correction from the network."""

from launch import LaunchDescription

from neurosat_ros.errors import import_or_explain


def generate_launch_description() -> LaunchDescription:
    return import_or_explain("neurosat_ros.nodes.launcher.launching").describe(mode="hybrid")
