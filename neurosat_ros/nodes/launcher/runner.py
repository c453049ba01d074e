"""Start a graph's processes and see them to the end, without a ROS distribution."""

import queue
import signal
import subprocess
import threading
import time
from collections.abc import Callable

from neurosat_ros.nodes.launcher.graph import Graph, Sequel, outcome
from neurosat_ros.nodes.lifecycle.placement import FLYING, command, parameter_arguments

GRACE = 20.0  # s that a node has to end cleanly, also on a busy machine: a recorder that is killed loses data


class Runner:
    def __init__(self, graph: Graph, say: Callable[[str], None], progress: Callable[[float], None]) -> None:
        self._graph, self._say, self._progress = graph, say, progress
        self._running: dict[str, subprocess.Popen[str]] = {}
        self._events: queue.SimpleQueue[tuple[str, str | int | None]] = queue.SimpleQueue()
        self._deadline: float | None = None  # set once the run is ending

    def _start(self, role: str) -> None:
        # In a session of its own, a node gets each signal once: from here, and not also from the terminal.
        process = subprocess.Popen(
            [*command(role), *parameter_arguments(self._graph.options)],
            env=self._graph.environment() | {"RCUTILS_CONSOLE_OUTPUT_FORMAT": "{message}"},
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
        for process in self._running.values():
            process.send_signal(number)
            process.send_signal(signal.SIGCONT)

    def _end(self) -> None:
        if self._deadline is None:
            self._deadline = time.monotonic() + GRACE
            self._signal(signal.SIGINT)

    def _heard(self, role: str, line: str) -> None:
        graph = self._graph
        graph.begun(line)
        if line.startswith(FLYING):
            self._progress(float(line.removeprefix(FLYING).split()[0]))
        elif graph.flying or self._deadline is None:  # nodes that all refuse to start say so once
            self._say(f"{role}: {line}")

    def _ended(self, role: str, status: int) -> None:
        del self._running[role]
        how = f"was ended by {signal.Signals(-status).name}" if status < 0 else f"ended with status {status}"
        if self._deadline:
            self._graph.note(status)
        elif (sequel := self._graph.after(role, status)) == Sequel.RESTART:
            self._say(f"{role} {how}; starting it again")
            self._start(role)
        elif sequel == Sequel.GO_ON:
            self._say(f"{role} {how}; the run goes on without it")
        else:
            if status < 0:
                self._say(f"{role} {how}")
            self._end()

    def run(self) -> int:
        """The run's exit status. Ctrl-C, SIGTERM and a closed terminal are ordinary ways to end it."""
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: self._events.put(("", None)))
        try:
            for role in self._graph.roles:
                self._start(role)
            while self._running:
                self._attend()
        finally:
            self._signal(signal.SIGINT)
        return self._graph.status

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
