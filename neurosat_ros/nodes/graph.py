"""The processes of a run, and what follows when one ends. The launch files and `neurosat run` both act on this."""

import json
import os
import shutil
import signal
import sys
import time
from collections import defaultdict
from importlib.util import find_spec
from pathlib import Path

from neurosat_ros.control.loading import load_fallback
from neurosat_ros.errors import REFUSED, UserError, explain
from neurosat_ros.files import check_unused
from neurosat_ros.learning.library import load_controller
from neurosat_ros.nodes import network
from neurosat_ros.spec.options import Options
from neurosat_ros.spec.scenario import Scenario
from neurosat_ros.telemetry.bag_writer import METADATA

FLYING = "flying, t ="  # begins the line on which a node tells its starter the time of the run
INCOMPLETE = 3  # the exit status of a recorder that could not write everything
MOST_CRASHES = 5  # of one node within a minute; a node that is killed is always brought back


def roles(options: Options, scenario: Scenario) -> list[str]:
    """The nodes of a run."""
    wanted = {
        "simulator": options.plant != "hardware",
        "neurocontroller": True,
        "pid_fallback": True,
        "recorder": True,
        "learner": options.learn,
        "watchdog": options.plant != "sim" and scenario.satellite.driver.needs_watchdog,
    }
    return [role for role, present in wanted.items() if present]


def outcome(returncode: int) -> int:
    """Fast DDS can hang as it shuts down, so a node that has finished well sets an alarm. To end by that is success."""
    return 0 if returncode == -signal.SIGALRM else returncode


def check_scenario(options: Options, scenario: Scenario) -> None:
    if scenario.setpoints is None:
        raise UserError(f"scenario '{options.scenario}' has no setpoints; fly an open loop with `neurosat simulate`")
    if options.plant == "hardware" and not scenario.manual:
        raise UserError("plant hardware is armed only by a setpoint that you publish: use scenario manual")
    options.real_joints(scenario.satellite)


def ros_arguments(options: Options, more: dict[str, object]) -> list[str]:
    """Texts are quoted, so that ROS takes a folder named 123E5 for a name."""
    words = ["--ros-args"]
    for key, value in (options.plain() | more).items():
        words += ["-p", f"{key}:={json.dumps(value, ensure_ascii=False)}"]
    return words + ["-r", f"__ns:=/{options.namespace.strip('/')}"] * bool(options.namespace)


def new_record_folder(options: Options) -> Path:
    name = "-".join([time.strftime("%Y%m%d-%H%M%S"), *filter(None, options.namespace.split("/"))])
    folder = Path("runs", name)
    return folder.with_name(f"{name}-{os.getpid()}") if folder.exists() else folder


class Graph:
    """Making one checks all that can be checked before a process starts, so that a mistake gives one error."""

    def __init__(self, options: Options) -> None:
        self.scenario = scenario = options.load_scenario()
        check_scenario(options, scenario)
        self.roles = roles(options, scenario)
        load_fallback(options.controller, scenario.satellite, scenario.period)
        try:
            load_controller(options.controller, scenario.satellite, scenario.period)
        except UserError:
            if options.learn or options.mode != "pid" or options.controller != "neural":
                raise
            self.roles.remove("neurocontroller")  # it would only have stood by
        self.record = Path(options.record).expanduser() if options.record else new_record_folder(options)
        check_unused(self.record)
        self.options = options.model_copy(update={"record": str(self.record)})
        self.plotter = self._plotter() if options.plot else None
        for needed in ("rclpy", "neurosat_ros.msg", *["torch"] * options.learn):
            if find_spec(needed) is None:
                raise ModuleNotFoundError(name=needed)
        self.environment = network.environment(options.network) | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        self._crashes: dict[str, list[float]] = defaultdict(list)

    def _plotter(self) -> list[str]:
        program = [found] if (found := shutil.which("rqt_plot")) else ["ros2", "run", "rqt_plot", "rqt_plot"]
        if not shutil.which(program[0]):
            raise UserError(
                "plot: rqt_plot comes with a ROS 2 distribution; without one, use `neurosat plot` afterwards"
            )
        prefix = f"/{self.options.namespace.strip('/')}".rstrip("/")
        if self.scenario.manual:  # a setpoint that is published once would be a single point
            fields = [f"sample/{field}[{n}]" for field in ("rate", "setpoint") for n in range(3)]
        else:
            fields = [f"{topic}/{axis}" for topic in ("rate", "rate_setpoint") for axis in "xyz"]
        return [*program, "--empty", *(f"{prefix}/{field}" for field in fields)]

    def command(self, role: str, resumed: bool = False) -> list[str]:
        more = {"members": ",".join(self.roles), "starter": os.getpid(), "resumed": resumed}
        return [sys.executable, str(Path(__file__).with_name("bin") / role), *ros_arguments(self.options, more)]

    def comes_back(self, role: str, status: int, flying: bool) -> bool:
        """Whether a node that ended with `status` is started again. If not, the run ends with that status."""
        if not flying and status > 0:
            return False
        if status == 1:
            self._crashes[role] = [when for when in self._crashes[role] if when > time.monotonic() - 60]
            self._crashes[role].append(time.monotonic())
        on_purpose = status == 0 and role == "pid_fallback"
        return not (role == "simulator" or on_purpose or status == REFUSED or len(self._crashes[role]) >= MOST_CRASHES)

    def conclude(self) -> list[str]:
        """Once the recorder has ended: draw the plot, and give the lines to show."""
        from neurosat_ros.telemetry.summary import close_recording  # slow to import, and the start should be quick

        try:
            return close_recording(self.record) if (self.record / METADATA).exists() else []
        except (UserError, OSError) as error:
            return [f"Recording: {self.record}", f"No plot: {explain(error)}"]
