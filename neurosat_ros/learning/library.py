"""Controllers by name. A method that ships no model is trained for the satellite once, and cached."""

import sys
from pathlib import Path

from rich.console import Console

from neurosat_ros.control.models import loading
from neurosat_ros.control.runtime.attitude_controller import AttitudeController
from neurosat_ros.control.runtime.controller import Controller
from neurosat_ros.files import write_whole
from neurosat_ros.spec.options import Options
from neurosat_ros.spec.satellite import Satellite, load_satellite


def ensure_model(source: str | Path, satellite: Satellite, period: float) -> None:
    path = loading.cache_path(source, satellite, period)
    if path is None or path.exists():
        return
    from neurosat_ros.learning.recipes import new_job, run_job

    console = Console(file=sys.stderr, markup=False, highlight=False, soft_wrap=True)
    console.print(f"There is no {source} model for this satellite yet. It is trained once, and kept as {path}")
    job = new_job(str(source), satellite, period, named={"satellite": "FILE"})
    write_whole(path, run_job(job, console)[0].to_bytes())


def _resolved(satellite: Satellite | str | Path, period: float | str) -> tuple[Satellite, float]:
    seconds = Options.read({"period": period}).period if isinstance(period, str) else period
    return satellite if isinstance(satellite, Satellite) else load_satellite(satellite), seconds or 0.0


def load_controller(source: str | Path, satellite: Satellite | str | Path, period: float | str = 0.1) -> Controller:
    """A controller from its name or a model's path, for this satellite and period (s)."""
    satellite, period = _resolved(satellite, period)
    ensure_model(source, satellite, period)
    return loading.load_controller(source, satellite, period)


def load_attitude_controller(
    source: str | Path, satellite: Satellite | str | Path, period: float | str = 0.1, thrusters: bool = False
) -> AttitudeController:
    """The pointing loop around that controller. With `thrusters` it unloads by those, and not by the coils."""
    satellite, period = _resolved(satellite, period)
    return AttitudeController(load_controller(source, satellite, period), satellite, thrusters)
