"""The flash and stack that flight code takes on a Cortex-M4, as its compiler reports them."""

import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from neurosat_ros.control.models.c_library import POINTING, RATE
from neurosat_ros.errors import UserError

COMPILER = "arm-none-eabi-gcc"
FLAGS = (
    "-std=c99 -Os -mcpu=cortex-m4 -mthumb -mfpu=fpv4-sp-d16 -mfloat-abi=hard -ffp-contract=fast -fno-math-errno "
    "-fno-trapping-math -fno-signed-zeros -ffunction-sections -fdata-sections -fira-region=all -fira-loop-pressure "
    "-fno-caller-saves -fno-move-loop-invariants -fno-schedule-insns2"
)

# What is measured for each cycle: all that its user may call.
USES = {RATE: "`neurosat_step` and the rest of its cycle", POINTING: "`neurosat_pointing_step` likewise, with the sky"}
_OF_EACH = ("init", "clear", "update", "step", "stop", "arm", "read_telemetry", "use_weights")
_SHARED = ("neurosat_reason", "neurosat_load_weights")
_SKY = ("neurosat_find_sky", "neurosat_use_sky", "neurosat_find_target")


def _run(folder: Path, *words: str) -> str:
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        raise UserError(f"{words[0]} failed: {done.stderr.strip()[:300]}")
    return done.stdout


@contextmanager
def compiled(files: dict[str, str]) -> Iterator[Path]:
    """A folder with the files, and `neurosat.o`."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, text in files.items():
            (folder / file).write_text(text)
        _run(folder, COMPILER, *FLAGS.split(), "-fstack-usage", "-c", "neurosat.c")
        yield folder


def footprint(folder: Path, prefix: str) -> tuple[int, int]:
    """Bytes of flash, with the C library's functions, and of stack, for a cycle in a folder that is `compiled`."""
    used = [*(f"{prefix}_{name}" for name in _OF_EACH), *_SHARED, *_SKY * (prefix == POINTING)]
    linking = ["-nostartfiles", "--specs=nano.specs", "-Wl,--gc-sections", f"-Wl,--entry={prefix}_step"]
    linking += [f"-Wl,--undefined={name}" for name in used]
    _run(folder, COMPILER, *FLAGS.split(), *linking, "neurosat.o", "-lm", "-o", "linked")
    code, data = _run(folder, "arm-none-eabi-size", "linked").splitlines()[1].split()[:2]

    frames = {name: int(size) for name, size in re.findall(r":([\w.]+)\t(\d+)", (folder / "neurosat.su").read_text())}
    nested = tuple(f"{prefix}_{name}" for name in ("step", "update", "cycle"))
    own = sum(size for name, size in frames.items() if name.startswith(nested))
    others = sorted(size for name, size in frames.items() if not name.startswith("neurosat"))
    called = sum(others[-2:])  # a stage, and a helper within it
    return int(code) + int(data), own + called
