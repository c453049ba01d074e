"""What a node says to people: its diagnostics and its log. No node reads either."""

import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from neurosat_ros.nodes.lifecycle.placement import FLYING, Placement
from neurosat_ros.nodes.link.messages import RELIABLE, stamped

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
REPEAT = 1.0  # s between diagnostics when nothing changes
QUIET = 5.0  # s


class Diagnosis(NamedTuple):
    level: bytes
    message: str
    values: dict[str, Any]


class Reporter:
    """A log call can take 60 ms, and a pipe or a disk can block, so all of those are left to a thread."""

    def __init__(self, node: Node, placement: Placement) -> None:
        self._node, self._launched = node, bool(placement.run)
        self.hardware_id = f"neurosat {node.get_namespace()}"
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", RELIABLE)
        self._thread = ThreadPoolExecutor(1)
        self._said, self._due = "", 0.0
        self._logged, self._logged_at = "", 0.0

    def later(self, work: Callable[..., Any], *arguments: Any) -> None:
        self._thread.submit(work, *arguments)

    def _write(self, level: bytes, text: str) -> None:
        logger = self._node.get_logger()
        if level == ERROR:  # rclpy allows one level for each line of source
            logger.error(text)
        elif level == WARN:
            logger.warning(text)
        else:
            logger.info(text)

    def log(self, level: bytes, text: str) -> None:
        """A line that repeats the last is left out for a while."""
        if text != self._logged or time.monotonic() > self._logged_at + QUIET:
            self._logged, self._logged_at = text, time.monotonic()
            self.later(self._write, level, text)

    def tell(self, line: str) -> None:
        """To the launcher, if there is one."""
        if self._launched:
            self.later(os.write, sys.stdout.fileno(), f"{line}\n".encode())

    def tell_time(self, seconds: float) -> None:
        self.tell(f"{FLYING} {seconds:.2f} s")

    def report(self, stamp: int, diagnosis: Diagnosis, at_once: bool) -> None:
        """Publish it if its message has changed, or if it is time to."""
        (level, message, values), now = diagnosis, time.monotonic()
        if message == self._said and now < self._due and not at_once:
            return
        if message != self._said and level != OK:
            self.log(level, message)
        self._said, self._due = message, now + REPEAT
        name = self._node.get_fully_qualified_name()
        status = DiagnosticStatus(level=level, name=name, message=message, hardware_id=self.hardware_id)
        status.values = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
        self._publisher.publish(stamped(DiagnosticArray(status=[status]), stamp))

    def flush(self) -> None:
        self._thread.shutdown()
