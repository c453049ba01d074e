"""A node that drives real wheels without a launcher starts a watchdog of its own, which outlives it."""

import os
import subprocess

from neurosat_ros.nodes.lifecycle.graph_node import GraphNode
from neurosat_ros.nodes.lifecycle.placement import Placement, command, parameter_arguments
from neurosat_ros.telemetry.schemas import WATCHDOG


class OwnWatchdog:
    def __init__(self, node: GraphNode, grace: float = 0.0) -> None:
        self._node, self._grace = node, grace
        self._process: subprocess.Popen[bytes] | None = None

    def _start(self, resumed: bool) -> None:
        node, driver = self._node, self._node.scenario.satellite.driver
        topics = (
            "wheel_torque",
            "heartbeat",
            "checkpoint",
            "checkpoint_copy",
            "stop_request",
            "/clock",
            driver.command_topic,
            driver.states_topic,
            driver.coil_topic,
        )
        remaps = {"__node": f"{node.get_name()}_{WATCHDOG}", "__ns": node.get_namespace()}
        remaps |= {topic: node.resolve_topic_name(topic) for topic in topics}
        rules = [word for name, new in remaps.items() for word in ("-r", f"{name}:={new}")]
        self._process = subprocess.Popen(
            [*command(WATCHDOG), *rules, *parameter_arguments(node.options)],
            env=os.environ | Placement(starter=os.getpid(), resumed=resumed, grace=self._grace).environment(),
            stdin=subprocess.DEVNULL,
            start_new_session=True,  # so that a signal to this node's group does not take the watchdog too
        )

    def watching(self) -> bool:
        """Start one if the graph has none, or again if it has ended."""
        if self._process.poll() is not None if self._process else not self._node.peers.get(WATCHDOG):
            self._start(resumed=self._node.ready)
        return self._node.peers.is_ready(WATCHDOG)

    def end(self) -> None:
        if self._process:
            self._process.terminate()
            self._process.wait()
