"""rqt with three plots: config/plot.perspective, filled in with a run's topics and its satellite's limits."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from neurosat_ros.errors import UserError
from neurosat_ros.nodes.lifecycle.placement import relayed
from neurosat_ros.spec.options import NodeOptions
from neurosat_ros.spec.presets import CONFIG
from neurosat_ros.spec.scenario import Scenario

PERSPECTIVE = CONFIG / "plot.perspective"
WINDOW = 300  # periods in view
# rqt_plot widens its axes to fit the curves, and never narrows them. So they begin at this part of the wheels' limits.
FIRST_VIEW = 0.02


class Plot:
    def __init__(self, options: NodeOptions, scenario: Scenario, remaps: dict[str, str]) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._program = shutil.which("rqt")
        if not self._program:
            raise UserError("plot: rqt comes with a ROS 2 distribution; without one, use `neurosat plot` afterwards")
        prefix, craft = f"/{options.namespace.strip('/')}".rstrip("/"), scenario.satellite

        def fields(topic: str, *names: str) -> list[str]:
            topic = remaps.get(topic) or remaps.get(f"{prefix}/{topic}") or topic
            return [f"{topic if topic.startswith('/') else f'{prefix}/{topic}'}/{name}" for name in names]

        def each(field: str, count: int = len(craft.wheels)) -> list[str]:
            return [f"{field}[{n}]" for n in range(count)]

        if relayed(scenario):  # a setpoint that is published once would be a single point
            rates = fields("sample", *each("rate", 3), *each("setpoint", 3))
            speeds = fields("sample", *each("wheel_speeds"))
        else:
            rates = fields("rate", *"xyz") + fields("rate_setpoint", *"xyz")
            speeds = fields("wheel_states", *each("velocity"))
        top_speed, top_torque = (craft.per_wheel(key).max() for key in ("max_speed", "max_torque"))
        top_rate = top_speed * craft.per_wheel("inertia").max() / np.linalg.eigvalsh(craft.inertia).max()
        self._panels = [(rates, top_rate), (speeds, top_speed), (fields("wheel_torque", *each("torque")), top_torque)]
        self._seconds = min(WINDOW * max(scenario.period, 0.1), scenario.duration or np.inf)

    def perspective(self) -> str:
        tree = json.loads(PERSPECTIVE.read_text())
        for number, (topics, top) in enumerate(self._panels, 1):
            keys = tree["groups"]["pluginmanager"]["groups"][f"plugin__rqt_plot__Plot__{number}"]["groups"]["plugin"][
                "keys"
            ]
            limit = float(FIRST_VIEW * top)
            settings = {"topics": topics, "x_limits": [0.0, float(self._seconds)], "y_limits": [-limit, limit]}
            keys |= {key: {"type": "repr", "repr": repr(value)} for key, value in settings.items()}
        return json.dumps(tree)

    def open(self, environment: dict[str, str]) -> None:
        """Once the run has begun, since rqt_plot drops a topic that does not exist yet."""
        self._folder = tempfile.TemporaryDirectory(prefix="neurosat_")
        (file := Path(self._folder.name, "neurosat.perspective")).write_text(self.perspective())
        ends_with_starter = ["setpriv", "--pdeathsig", "KILL"] if shutil.which("setpriv") else []
        words = [*ends_with_starter, "nice", str(self._program), "--perspective-file", str(file)]
        self._process = subprocess.Popen(words, env=environment, stdin=subprocess.DEVNULL, start_new_session=True)

    def close(self) -> None:
        """rqt outlives SIGINT and SIGTERM, and has nothing to save."""
        if self._process:
            self._process.kill()
            self._process.wait()
            self._folder.cleanup()
