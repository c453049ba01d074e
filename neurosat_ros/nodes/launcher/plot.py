"""rqt, as a process beside a run."""

import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path

from neurosat_ros.errors import UserError
from neurosat_ros.spec.options import NodeOptions
from neurosat_ros.spec.scenario import Scenario


class Plot:
    """Its `file` exists until rqt has ended, which tells a simulator that waits for rqt to wait no longer."""

    def __init__(
        self, options: NodeOptions, scenario: Scenario, remaps: dict[str, str], warn: Callable[[str], None]
    ) -> None:
        from neurosat_ros.nodes.launcher.panels import perspective  # slow to import, and few runs need it

        self._program, self._warn = shutil.which("rqt"), warn
        if not self._program:
            raise UserError("plot: rqt comes with a ROS 2 distribution; without one, use `neurosat plot` afterwards")
        self._process: subprocess.Popen[bytes] | None = None
        self._closing = False
        self._folder = tempfile.TemporaryDirectory(prefix="neurosat_")
        self.file = Path(self._folder.name, "neurosat.perspective")
        self.file.write_text(perspective(options, scenario, remaps))

    def open(self, environment: dict[str, str]) -> None:
        """Once the nodes are ready, since rqt_plot drops a topic that does not exist yet. It opens only once."""
        if self._process:
            return
        ends_with_starter = ["setpriv", "--pdeathsig", "KILL"] if shutil.which("setpriv") else []
        words = [*ends_with_starter, "nice", str(self._program), "--perspective-file", str(self.file)]
        self._process = subprocess.Popen(words, env=environment, stdin=subprocess.DEVNULL, start_new_session=True)
        threading.Thread(target=self._watch, args=(self._process,), daemon=True).start()

    def _watch(self, process: "subprocess.Popen[bytes]") -> None:
        status = process.wait()
        self.file.unlink(missing_ok=True)
        if status and not self._closing:  # 0 is a window that the user closed
            how = f"was ended by {signal.Signals(-status).name}" if status < 0 else f"ended with status {status}"
            self._warn(f"rqt {how}; the run goes on without it, and `neurosat plot` draws its recording")

    def close(self) -> None:
        """rqt outlives SIGINT and SIGTERM, and has nothing to save."""
        self._closing = True
        if self._process:
            self._process.kill()
            self._process.wait()
        self._folder.cleanup()
