"""The errors that end a command, and how it reports them."""

import atexit
import gc
import os
import sys
import sysconfig
import traceback
from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from io import TextIOWrapper
from pathlib import Path
from types import ModuleType

OBJECTS_BETWEEN_COLLECTIONS = 100_000  # Python's own is 700
REFUSED = 2  # the exit status of a command or node that could not start
FAILED = 3  # that of a command which failed through no fault of its input; Python's own 1 is a missed requirement
_EXTRAS = {
    "torch": "train",
    "onnx": "onnx",
    "distributed": "cluster",
    "dask": "cluster",
    "mealpy": "swarm",
    "gymnasium": "gym",
}


class UserError(ValueError):
    """Bad input. The message names the cause, and is shown without a traceback."""


class Failure(RuntimeError):
    """A worker or a cluster has failed. The message says which, in one line."""


def first_line(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".strip().splitlines()[0].rstrip(": ")


def suggest(word: str, choices: Iterable[str]) -> str:
    """The end of a message about an unknown word: the nearest valid one, or else all of them."""
    known = list(choices)
    nearest = get_close_matches(word.lower(), known, n=1)
    return f"did you mean '{nearest[0]}'?" if nearest else f"choose from {', '.join(known)}"


def _how_to_install(module: str) -> str:
    pip = f"{sys.executable} -m pip install"
    if sys.prefix == sys.base_prefix and Path(sysconfig.get_path("stdlib"), "EXTERNALLY-MANAGED").exists():
        # Such a Python, as Ubuntu's, refuses pip outside a virtual environment.
        pip = f"{sys.executable} -m venv --system-site-packages .venv && . .venv/bin/activate && pip install"
    if module in _EXTRAS:
        return f"in the repository, run: {pip} '.[{_EXTRAS[module]}]'"
    if module in ("rclpy", "neurosat_ros") or module.endswith("_msgs"):
        return "it needs a sourced ROS 2 distribution, or `make install` on Linux x86-64; `neurosat simulate` does not"
    advice = f"run: {pip} -r {Path(__file__).with_name('requirements.txt')}"
    if "ROS_DISTRO" in os.environ:  # ROS's messages were compiled for the NumPy that it came with
        major = import_module("numpy").__version__[0]
        return f"{advice} 'numpy=={major}.*' && colcon build"
    return advice


def explain(error: UserError | OSError | ModuleNotFoundError) -> str:
    if isinstance(error, ModuleNotFoundError):
        return f"{error.name} is not installed; {_how_to_install(str(error.name).partition('.')[0])}"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)


def import_or_explain(module: str) -> ModuleType:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise UserError(explain(error)) from None


def run_main(module: str) -> None:
    """Run a module's `main`. What the user can mend ends the process with one line."""
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a satellite's name may have letters that the terminal lacks
    try:
        sys.exit(import_module(module).main())
    except KeyboardInterrupt:
        sys.exit(130)
    except (UserError, OSError, ModuleNotFoundError) as error:
        print(f"error: {explain(error)}", file=sys.stderr, flush=True)
        sys.exit(REFUSED)


def neurosat() -> None:
    # Looking for garbage among all that is being imported, and again on the way out, is a third of a short command.
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    try:
        run_main("neurosat_ros.cli.main")
    except SystemExit:
        raise
    except BaseException as error:  # a panic in a library's Rust is no `Exception`
        if os.environ.get("NEUROSAT_TRACEBACK"):
            traceback.print_exc()
        place = traceback.extract_tb(error.__traceback__)[-1]
        own_fault = (
            f"a fault in neurosat_ros, not in your input: {first_line(error)} ({place.filename}, line {place.lineno})"
        )
        cause = str(error) if isinstance(error, Failure) else own_fault
        print(f"error: {cause}; NEUROSAT_TRACEBACK=1 shows more", file=sys.stderr, flush=True)
        sys.exit(FAILED)
