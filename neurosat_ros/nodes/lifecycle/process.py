"""A node as a process: its network, its signals, its spin, and an end that lets its last words out."""

import argparse
import gc
import inspect
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import rclpy
from rclpy.duration import Duration
from rclpy.signals import SignalHandlerOptions

from neurosat_ros.errors import UserError
from neurosat_ros.msg import Heartbeat
from neurosat_ros.nodes import network
from neurosat_ros.nodes.lifecycle.executor import LeanExecutor
from neurosat_ros.nodes.lifecycle.graph_node import GraphNode
from neurosat_ros.nodes.lifecycle.placement import SHADOW_TOPICS
from neurosat_ros.spec.options import NodeOptions
from neurosat_ros.spec.parameter_file import nearest_option, read_parameter_file

LAST_WORDS = 0.5  # s for the readers to acknowledge them
TEARDOWN = 3  # s; see `launcher.graph.outcome`
THREAD_TURN = 5e-4  # s for which a background thread may keep the callbacks waiting
ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
N = TypeVar("N", bound=GraphNode)


def _check_rclpy() -> None:
    if "autostart" not in inspect.signature(GraphNode.create_timer).parameters:  # the newest part that the nodes use
        raise UserError(
            "the nodes need the rclpy of ROS 2 Jazzy or later. On x86-64, `make install` brings it, in a terminal "
            "where no distribution is sourced; `neurosat simulate` needs no ROS"
        )


def _early_options(role: str, arguments: list[str]) -> NodeOptions:
    """The network and the names must be known before ROS can be asked for the parameters."""
    parser = argparse.ArgumentParser(role, usage="%(prog)s --ros-args [--params-file FILE] [-p NAME:=VALUE] ...")
    parser.add_argument("-p", "--param", "--params-file", action="append", default=[], dest="sources")
    parser.add_argument("-r", "--remap", action="append", default=[])
    found, given = parser.parse_known_args(arguments[1:])[0], dict[str, Any]()
    remaps = dict(rule.partition(":=")[::2] for rule in reversed(found.remap))
    node = f"{remaps.get('__ns', '').rstrip('/')}/{remaps.get('__node', remaps.get('__name', role))}"
    for source in found.sources:
        name, assigned, value = source.partition(":=")
        name = name.rpartition(":")[2]  # a rule may begin with its node
        if assigned and (nearest := nearest_option(name)):
            raise UserError(f"unknown parameter '{name}'; did you mean '{nearest}'?")
        given |= {name: value.strip("'\"")} if assigned else read_parameter_file(Path(source), [node])
    return NodeOptions.read({key: given[key] for key in ("network", "namespace", "shadow") if key in given})


@contextmanager
def running(kind: type[N], arguments: list[str], teardown: int = 0) -> Iterator[tuple[N, LeanExecutor]]:
    """Ctrl-C and SIGTERM only ask the node to end; rclpy's own handlers would close its publishers first."""
    signals: list[int] = []
    nodes: list[N] = []

    def ask_to_end(number: int, frame: object) -> None:
        signals.append(number)
        for node in nodes:
            node.ending = True

    for number in ENDING_SIGNALS:
        signal.signal(number, ask_to_end)
    _check_rclpy()
    early = _early_options(kind.role, arguments)
    network.enter(early.network)
    remaps = {"__ns": f"/{early.namespace.strip('/')}"} | (SHADOW_TOPICS if early.shadow else {})
    rules = [word for name, new in remaps.items() for word in ("-r", f"{name}:={new}")]  # an earlier rule wins
    try:
        rclpy.init(args=[*arguments, "--ros-args", *rules], signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise UserError(str(error).partition(", at ")[0]) from None
    try:
        nodes.append(node := kind())
        if node.options.network != early.network:
            raise UserError("give `network` once, in one parameter file or as -p network:=ros")
        node.ending, executor = bool(signals), LeanExecutor(node, node.batch)
        try:
            yield node, executor
        finally:
            _sign_off(node)
        signal.alarm(0 if node.exit_status else teardown)
    finally:
        for node in nodes:
            node.destroy_node()
        rclpy.shutdown()


def _sign_off(node: GraphNode) -> None:
    node.finish()
    node.peers.beat(Heartbeat.ENDED)
    node.report()
    node.reporter.flush()
    deadline = time.monotonic() + LAST_WORDS
    for publisher in node.publishers:
        publisher.wait_for_all_acked(Duration(seconds=max(deadline - time.monotonic(), 1e-3)))


def run_node(kind: type[GraphNode]) -> int:
    with suppress(OSError):
        Path("/proc/self/comm").write_text(kind.role)  # the name that `ps` shows
    sys.setswitchinterval(THREAD_TURN)
    with running(kind, sys.argv, TEARDOWN) as (node, executor):
        gc.freeze()  # a full collection of all that was imported would take longer than a period
        while not node.ending:
            executor.spin_once()
        asked_at = time.monotonic()
        while node.lingers(time.monotonic() - asked_at):
            executor.spin_once()
    for number in ENDING_SIGNALS:  # launch repeats a Ctrl-C, and Python drops its handlers as it exits
        signal.signal(number, signal.SIG_IGN)
    return node.exit_status
