"""What the benchmarks of speed share: the processor time and the memory of a whole command, on one core."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

# A child inherits its parent's peak of memory, so the command is started by a small process that reports on it.
METER = """import os, subprocess, sys
_, status, used = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
sys.exit(bool(status))"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def use_one_core() -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def neurosat(folder: str | Path, *words: object, python: str = sys.executable) -> Cost:
    """With its start-up. What it compiles is kept in the folder, and so is Python's byte code, as after an install."""
    caches = dict.fromkeys(("XDG_CACHE_HOME", "NUMBA_CACHE_DIR", "PYTHONPYCACHEPREFIX"), f"{folder}/cache")
    environment = os.environ | caches | {"PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, "-S", "-c", METER, python, "-m", "neurosat_ros", *map(str, words)]
    done = subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.PIPE)
    return Cost(*map(float, done.stdout.split()))
