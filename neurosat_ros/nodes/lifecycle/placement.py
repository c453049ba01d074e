"""What a launcher tells a node about its run. It is no parameter, so that a dump of those describes no one run."""

import json
import os
import sys
import time
from pathlib import Path
from typing import NamedTuple

from neurosat_ros.spec.options import NodeOptions
from neurosat_ros.spec.scenario import Scenario

VARIABLE = "NEUROSAT_PLACEMENT"
FLYING = "flying, t ="  # begins the line on which a node tells its launcher the time of the run
AWAITING_RQT = "waiting for rqt"  # the line on which it asks for the plots
# In shadow the nodes talk on these, as a bag that is played may hold the usual ones.
SHADOW_TOPICS = {"sample": "shadow_sample", "neural_torque": "shadow_neural_torque"}
INCOMPLETE = 3  # the exit status of a recorder that could not write everything


class Placement(NamedTuple):
    """The defaults are those of a node that was started alone."""

    run: str = ""
    starter: int = 0  # the process that the node ends with
    members: tuple[str, ...] = ()  # the roles that it waits for
    resumed: bool = False  # it replaces one that ended during the run
    record: str = ""  # the folder of the recording
    perspective: str = ""  # rqt's file, which exists for as long as the scenario should wait for it
    grace: float = 0.0  # s that a watchdog adds to its time-out

    @classmethod
    def of_this_process(cls) -> "Placement":
        return cls(**json.loads(os.environ.get(VARIABLE, "{}")))

    def environment(self) -> dict[str, str]:
        return {VARIABLE: json.dumps(self._asdict())}


def relayed(scenario: Scenario) -> bool:
    """Whether pid_fallback makes the samples, and passes them on to the others on the topic `sample`."""
    return scenario.manual or guided(scenario)


def guided(scenario: Scenario, plant: str = "sim") -> bool:
    """Whether pid_fallback runs the outer loop. In a manual run it does if there is an attitude, or coils."""
    if plant == "hardware":
        return reads_attitude(scenario, plant) or bool(scenario.satellite.magnetorquers)
    return scenario.manual or scenario.needs_outer_loop or any(entry.spin_down for entry in scenario.schedule)


def reads_attitude(scenario: Scenario, plant: str) -> bool:
    return scenario.satellite.driver.rate == "imu" if plant == "hardware" else guided(scenario)


def unloaders(scenario: Scenario, plant: str) -> tuple[bool, bool]:
    """Whether coils may unload the wheels, and whether thrusters may. Real thrusters have no driver."""
    return (bool(scenario.satellite.magnetorquers), False) if plant == "hardware" else scenario.unloaders


def parameter_arguments(options: NodeOptions) -> list[str]:
    """Texts are quoted, so that ROS takes a folder named 123E5 for a name."""
    pairs = (f"{key}:={json.dumps(value, ensure_ascii=False)}" for key, value in options.plain().items())
    return [word for pair in pairs for word in ("-p", pair)]


def command(role: str) -> list[str]:
    """Start a node under this Python. Its ROS arguments follow."""
    return [sys.executable, str(Path(__file__).parents[1] / "bin" / role), "--ros-args"]


def new_record_folder(namespace: str) -> Path:
    name = "-".join([time.strftime("%Y%m%d-%H%M%S"), *filter(None, namespace.split("/"))])
    folder = Path("runs", name)
    return folder.with_name(f"{name}-{os.getpid()}") if folder.exists() else folder
