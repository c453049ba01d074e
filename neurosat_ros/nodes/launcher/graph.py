"""The processes of a run, and what follows when one ends. The launch files and `neurosat run` both act on this."""

import os
import signal
import time
import uuid
from collections import defaultdict
from collections.abc import Callable
from enum import Enum, auto
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from neurosat_ros.control.models.loading import load_fallback, model_for, require_adaptable
from neurosat_ros.errors import REFUSED, UserError, explain
from neurosat_ros.files import check_unused
from neurosat_ros.learning.library import ensure_model
from neurosat_ros.nodes import network
from neurosat_ros.nodes.launcher.plot import Plot
from neurosat_ros.nodes.lifecycle.placement import (
    AWAITING_RQT,
    FLYING,
    INCOMPLETE,
    Placement,
    new_record_folder,
)
from neurosat_ros.spec.options import NodeOptions
from neurosat_ros.spec.parameter_file import read_parameter_file
from neurosat_ros.telemetry.bag_writer import METADATA

ROLES = ("simulator", "neurocontroller", "pid_fallback", "recorder", "learner", "watchdog")
DISPENSABLE = ("neurocontroller", "recorder", "learner")  # the PID flies on without them
MOST_CRASHES = 5  # of one node within a minute; a node that is killed is always brought back
_CRASHES = (-signal.SIGSEGV, -signal.SIGABRT, -signal.SIGBUS, -signal.SIGILL, -signal.SIGFPE)


class Sequel(Enum):
    RESTART = auto()
    GO_ON = auto()  # without that node
    END = auto()


def outcome(returncode: int) -> int:
    """Fast DDS can hang as it shuts down, so a node that has finished well sets an alarm. To end by that is success."""
    return 0 if returncode == -signal.SIGALRM else returncode


def file_options(path: str | Path, namespace: str) -> dict[str, Any]:
    """What a parameter file gives the nodes of a run in that namespace."""
    prefix = f"/{namespace.strip('/')}".rstrip("/")
    return read_parameter_file(Path(path).expanduser(), [f"{prefix}/{role}" for role in ROLES])


class Graph:
    """Making one checks all that can be checked before a process starts, so that a mistake gives one error."""

    def __init__(
        self, options: NodeOptions, remaps: dict[str, str] | None = None, warn: Callable[[str], None] = print
    ) -> None:
        self.options, self.scenario = options, options.load_scenario()
        for needed in ("rclpy", "neurosat_ros.msg"):
            if find_spec(needed) is None:
                raise ModuleNotFoundError(name=needed)
        self._environment = network.environment(options.network) | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        absent = {
            "simulator": options.plant == "hardware",
            "neurocontroller": not self._has_network(),
            "recorder": not options.records,
            "learner": not options.learn,
            "watchdog": options.plant == "sim" or options.shadow,
        }
        self.roles = [role for role in ROLES if not absent.get(role)]
        self.record = options.record_folder or new_record_folder(options.namespace) if options.records else None
        if self.record:
            check_unused(self.record)
        self._plot = Plot(options, self.scenario, remaps or {}, warn) if options.plot else None
        self._placement = Placement(
            run=uuid.uuid4().hex,
            starter=os.getpid(),
            members=tuple(self.roles),
            record=str(self.record or ""),
            perspective=str(self._plot.file) if self._plot else "",
        )
        self.flying, self.status = False, 0  # the first failure's
        self._crashes: dict[str, list[float]] = defaultdict(list)

    def _has_network(self) -> bool:
        """A model is trained only for a simulation: real wheels never get one that nobody has tried."""
        options, craft, period = self.options, self.scenario.satellite, self.scenario.period
        load_fallback(options.controller, craft, period)
        if options.plant == "sim":
            ensure_model(options.controller, craft, period)
        try:
            model = model_for(options.controller, craft, period)
        except UserError:
            if options.learn or options.mode != "pid" or options.controller != "neural":
                raise
            return False  # it would only have stood by
        if options.learn:
            require_adaptable(model)
        return True

    def environment(self) -> dict[str, str]:
        """Of a node that is started now."""
        return self._environment | self._placement._replace(resumed=self.flying).environment()

    def begun(self, line: str) -> bool:
        """Whether this line of a node's output is the first to say that the run has begun. It may open rqt."""
        first = FLYING in line and not self.flying
        self.flying |= first
        if self._plot and (first or AWAITING_RQT in line):
            self._plot.open(self._environment)
        return first

    def after(self, role: str, status: int) -> Sequel:
        """What to do about a node that has ended with `status` while the run was not ending."""
        crashed, now = status > 0 or status in _CRASHES, time.monotonic()
        self._crashes[role] = [when for when in self._crashes[role] if when > now - 60] + [now] * crashed
        hopeless = status in (REFUSED, INCOMPLETE) or len(self._crashes[role]) >= MOST_CRASHES
        on_purpose = status == 0 and role == "pid_fallback"
        if not (role == "simulator" or on_purpose or hopeless or (crashed and not self.flying)):
            return Sequel.RESTART
        if self.flying and role in DISPENSABLE:
            self.note(INCOMPLETE * (role == "recorder"))
            return Sequel.GO_ON
        self.note(status)
        return Sequel.END

    def note(self, status: int) -> None:
        """A node's last exit status. One that Ctrl-C met while it was still loading has not failed."""
        if status not in (-signal.SIGINT, 128 + signal.SIGINT):
            self.status = self.status or (128 - status if status < 0 else status)

    def conclude(self) -> list[str]:
        """Once all nodes have ended: close rqt, draw the plot, and give the lines to show."""
        from neurosat_ros.telemetry.summary import close_recording  # slow to import, and the start should be quick

        if self._plot:
            self._plot.close()
        try:
            return close_recording(self.record) if self.record and (self.record / METADATA).exists() else []
        except (UserError, OSError) as error:
            return [f"Recording: {self.record}", f"No plot: {explain(error)}"]
