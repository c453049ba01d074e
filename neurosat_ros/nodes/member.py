"""What every node of the graph does: parameters, readiness, diagnostics, its loop, and a clean end."""

import gc
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, TypeVar

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from neurosat_ros.errors import UserError
from neurosat_ros.nodes import network
from neurosat_ros.nodes.graph import FLYING, check_scenario, roles
from neurosat_ros.nodes.inbox import Inbox
from neurosat_ros.nodes.messages import RELIABLE, stamped
from neurosat_ros.spec.options import Options

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
CHORES = 0.1  # s between looks at the graph
HEARTBEAT = 1.0  # s between diagnostics when nothing changes
# A new process can miss the answer to its own announcement. It then sees a driver only at the driver's next, which
# Fast DDS sends every 3 s.
DISCOVERY = 3.4  # s
PATIENCE = 120.0  # s that the others have to start


class Status(NamedTuple):
    level: bytes
    message: str
    values: dict[str, Any]


class Peer(NamedTuple):
    state: str  # starting, ready or stopped
    values: dict[str, str]
    heard: float


class Member(Node):
    role: ClassVar[str]
    settable: ClassVar[tuple[str, ...]] = ()

    def __init__(self) -> None:
        super().__init__(self.role)
        self._seen_all = time.monotonic() + DISCOVERY
        given = {
            name: self.parameter(name, "" if field.default is None else field.default, field.description or "")
            for name, field in Options.model_fields.items()
        }
        self.options = Options.read(given)
        self.scenario = self.options.load_scenario()
        check_scenario(self.options, self.scenario)
        everyone = ",".join(roles(self.options, self.scenario))
        self.members: list[str] = self.parameter("members", everyone, "The nodes of this run.").split(",")
        self.starter = self.parameter("starter", 0, "The process that started this run; the node ends with it.")
        self.resumed = self.parameter("resumed", False, "Whether this node replaces one that ended during the run.")
        self.state, self.ending, self.exit_status = "starting", False, 0
        self.peers: dict[str, Peer] = {}
        self.stamp = 0  # of the newest sample
        self._needs: list[tuple[Any, list[str]]] = []
        self._said, self._said_at = ("", ""), 0.0
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", RELIABLE)
        self.inbox = Inbox(self)
        self.inbox.listen(DiagnosticArray, "/diagnostics", self._on_diagnostics, RELIABLE)

    def parameter(self, name: str, default: Any, description: str) -> Any:
        descriptor = ParameterDescriptor(
            description=description, dynamic_typing=True, read_only=name not in self.settable
        )
        return self.declare_parameter(name, default, descriptor).value

    def publisher(self, kind: Any, topic: str, *listeners: str) -> Any:
        """This node is not ready until those of `listeners` that are in the run can hear it."""
        publisher = self.create_publisher(kind, topic, RELIABLE)
        self._needs.append((publisher, [role for role in listeners if role in self.members]))
        return publisher

    def other_publishers(self, topic: str) -> list[str]:
        """The names of their nodes."""
        names = [info.node_name for info in self.get_publishers_info_by_topic(self.resolve_topic_name(topic))]
        if any(publisher.topic_name == self.resolve_topic_name(topic) for publisher in self.publishers):
            with suppress(ValueError):
                names.remove(self.get_name())
        return names

    def refuse_twin(self, topic: str) -> None:
        """`topic` is one that this node publishes."""
        if self.role in self.other_publishers(topic):
            raise UserError(
                f"another run is under way in the namespace {self.get_namespace()}; stop it, or use another"
            )

    @property
    def all_ready(self) -> bool:
        others = (self.peers.get(role) for role in self.members if role != self.role)
        return self.state == "ready" and all(peer and peer.state == "ready" for peer in others)

    def incarnation(self, role: str) -> str | None:
        """Changes when that node is started again."""
        return self.peers[role].values["process"] if role in self.peers else None

    def tell_time(self, seconds: float) -> None:
        with suppress(OSError):  # the starter has gone, which `_chores` is about to find
            os.write(sys.stdout.fileno(), f"{FLYING} {seconds:.2f} s\n".encode())

    # What a node may add

    def refuse_rivals(self) -> None:
        """Raise a UserError if what is already in the namespace makes it unsafe to start."""

    def prepare(self) -> bool:
        """The last step before the node is ready. It is tried until it returns true."""
        return True

    def status(self) -> Status:
        return Status(OK, "running", {})

    def chores(self) -> None:
        """Ten times a second."""

    def poll(self, now: float) -> float:
        """Act on what has arrived. Returns the time by which to be called again."""
        return now + CHORES

    def finish(self) -> None:
        """The last words before the node ends, for whatever reason."""

    # Diagnostics and readiness

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        for status in message.status:
            if status.hardware_id == self.run_name:
                values = {pair.key: pair.value for pair in status.values}
                self.peers[values["role"]] = Peer(values["state"], values, time.monotonic())

    @property
    def run_name(self) -> str:
        return f"neurosat {self.get_namespace()} {self.starter}"

    def report(self, always: bool = False) -> None:
        """Publish the status if it has changed, or if it is time to."""
        level, message, values = self.status() if self.state == "ready" else Status(OK, self.state, {})
        now, changed = time.monotonic(), (self.state, message) != self._said
        if not (always or changed or now > self._said_at + (HEARTBEAT if self.stamp else 2 * CHORES)):
            return
        if changed and level != OK:
            (self.get_logger().error(message) if level == ERROR else self.get_logger().warning(message))
        self._said, self._said_at = (self.state, message), now
        values = {"role": self.role, "state": self.state, "process": os.getpid()} | values
        status = DiagnosticStatus(
            level=level, name=self.get_fully_qualified_name(), message=message, hardware_id=self.run_name
        )
        status.values = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
        self._diagnostics.publish(stamped(DiagnosticArray(status=[status]), self.stamp or time.time_ns()))

    def _deaf(self) -> set[str]:
        """The members that cannot hear this node yet."""
        deaf: set[str] = set()
        for publisher, listeners in self._needs:
            found = {info.node_name for info in self.get_subscriptions_info_by_topic(publisher.topic_name)}
            deaf |= set(listeners) - (found if publisher.get_subscription_count() >= len(listeners) else set())
        return deaf

    def _chores(self, now: float) -> None:
        if self.starter and os.getppid() != self.starter:
            self.ending = True
        if self.state == "starting" and not self.resumed:
            self.refuse_rivals()
        if self.state == "starting" and (self.resumed or (now > self._seen_all and not self._deaf())):
            self.state = "ready" if self.prepare() else self.state
        if self.state == "starting" and now > self._seen_all + PATIENCE:
            raise UserError(f"no answer from {', '.join(sorted(self._deaf())) or 'the other nodes'} in {PATIENCE:g} s")
        self.chores()
        self.report()

    # The loop

    def run(self) -> None:
        gc.freeze()  # a full collection of all that was imported would take longer than a period
        chores = time.monotonic()
        try:
            while not self.ending:
                wake = self.poll(time.monotonic())
                if time.monotonic() >= chores:
                    self._chores(time.monotonic())
                    chores = time.monotonic() + CHORES
                self.inbox.wait(min(wake, chores) - time.monotonic())
        finally:
            self.finish()
            self.state = "stopped"
            self.report()
            deadline = time.monotonic() + 0.5
            for publisher in self.publishers:
                publisher.wait_for_all_acked(Duration(seconds=max(deadline - time.monotonic(), 1e-3)))


M = TypeVar("M", bound=Member)


@contextmanager
def started(kind: type[M], arguments: list[str]) -> Iterator[M]:
    """Ctrl-C and SIGTERM only ask the node to end; rclpy's own handlers would close its publishers first."""
    signals: list[int] = []
    nodes: list[M] = []

    def stop(number: int, frame: object) -> None:
        signals.append(number)
        for node in nodes:
            node.ending = True

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, stop)
    chosen = "ros" if {"network:=ros", 'network:="ros"'} & set(arguments) else "local"
    network.enter(chosen)
    rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
    try:
        nodes.append(kind())
        if nodes[0].options.network != chosen:
            raise UserError("the network is chosen before parameter files are read: give it as -p network:=ros")
        nodes[0].ending = bool(signals)
        yield nodes[0]
    finally:
        for node in nodes:
            node.destroy_node()
        rclpy.shutdown()


def run_node(kind: type[Member]) -> int:
    with suppress(OSError):
        Path("/proc/self/comm").write_text(kind.role)  # the name that `ps` shows
    with started(kind, sys.argv) as node:
        node.run()
        signal.alarm(0 if node.exit_status else 3)  # see `graph.outcome`
        return node.exit_status
