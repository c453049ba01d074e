"""Start a graph's processes and see them to the end, without a ROS distribution."""

import queue
import signal
import subprocess
import threading
import time
from collections.abc import Callable

from neurosat_ros.nodes.graph import FLYING, Graph, outcome

GRACE = 8.0  # s that a node has to end cleanly
PLOTTER = "rqt_plot"


class Runner:
    def __init__(self, graph: Graph, say: Callable[[str], None], progress: Callable[[float], None]) -> None:
        self._graph, self._say, self._progress = graph, say, progress
        self._running: dict[str, subprocess.Popen[str]] = {}
        self._events: queue.SimpleQueue[tuple[str, str | int | None]] = queue.SimpleQueue()
        self._plotter = graph.plotter
        self._flying = False
        self._deadline: float | None = None  # set once the run is ending
        self._status = 0

    def _start(self, role: str, command: list[str]) -> None:
        # In a session of its own, a node gets each signal once: from here, and not also from the terminal.
        process = subprocess.Popen(
            command,
            env=self._graph.environment | {"RCUTILS_CONSOLE_OUTPUT_FORMAT": "{message}"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            start_new_session=True,
        )
        self._running[role] = process
        threading.Thread(target=self._listen, args=(role, process), daemon=True).start()

    def _listen(self, role: str, process: "subprocess.Popen[str]") -> None:
        for line in process.stdout or ():
            self._events.put((role, line.rstrip()))
        self._events.put((role, outcome(process.wait())))

    def _signal(self, number: int) -> None:
        for role, process in self._running.items():
            process.send_signal(signal.SIGKILL if role == PLOTTER else number)
            process.send_signal(signal.SIGCONT)

    def _end(self) -> None:
        if self._deadline is None:
            self._deadline = time.monotonic() + GRACE
            self._signal(signal.SIGINT)

    def _heard(self, role: str, line: str) -> None:
        if line.startswith(FLYING):
            self._flying = True
            self._progress(float(line.removeprefix(FLYING).split()[0]))
            if self._plotter and self._deadline is None:
                self._start(PLOTTER, self._plotter)
                self._plotter = None
        elif self._flying or self._deadline is None:  # nodes that all refuse to start say so once
            self._say(f"{role}: {line}")

    def _ended(self, role: str, status: int) -> None:
        del self._running[role]
        if role == PLOTTER or (self._deadline and status in (-signal.SIGINT, 130)):
            return
        if self._deadline is None and self._graph.comes_back(role, status, self._flying):
            self._say(f"{role} ended with status {status}; starting it again")
            self._start(role, self._graph.command(role, resumed=self._flying))
            return
        if status < 0:
            self._say(f"{role} was ended by {signal.Signals(-status).name}")
        self._status = self._status or (128 - status if status < 0 else status)
        self._end()

    def run(self) -> int:
        """The run's exit status. Ctrl-C, SIGTERM and a closed terminal are ordinary ways to end it."""
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: self._events.put(("", None)))
        try:
            for role in self._graph.roles:
                self._start(role, self._graph.command(role))
            while self._running:
                self._attend()
        finally:
            self._signal(signal.SIGINT)
        return self._status

    def _attend(self) -> None:
        if self._deadline and time.monotonic() > self._deadline:
            self._signal(signal.SIGKILL)
        try:
            role, event = self._events.get(timeout=0.2)
        except queue.Empty:
            return
        if event is None:
            self._end()
        elif isinstance(event, str):
            self._heard(role, event)
        else:
            self._ended(role, event)
