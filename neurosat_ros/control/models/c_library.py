"""Flight code from `neurosat codegen`, built for this computer, so that `simulate` and `bench` can fly the C itself."""

import ctypes
import hashlib
import json
import os
import re
import shlex
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from neurosat_ros.arrays import Array
from neurosat_ros.compiler.machine import CACHE
from neurosat_ros.compiler.tracer import call_foreign
from neurosat_ros.control.contract import Measurement, Pilot, Reference
from neurosat_ros.control.guidance.slew import Target
from neurosat_ros.control.models.model_file import ANY_SATELLITE, ModelFile
from neurosat_ros.control.models.registry import LAWS
from neurosat_ros.control.outer_loop import Demand
from neurosat_ros.control.pointing import Pointed
from neurosat_ros.control.runtime.controller import Controller
from neurosat_ros.control.safety.status import COMMANDERS, Report
from neurosat_ros.errors import UserError
from neurosat_ros.files import write_whole
from neurosat_ros.spec.satellite import Satellite

UNREAD = 1e9  # rad/s; what flight code is given for a wheel that is not read

# The compiled loop holds each member's state as doubles, and hands it over with the inputs.
_ADAPTER = """#include "neurosat.c"
#if NEUROSAT_COILS
#define MORE , in + 14 + W, out, out + W
#elif NEUROSAT_THRUSTERS
#define MORE , out, out + W
#else
#define MORE , out
#endif
enum { W = NEUROSAT_WHEELS, OUT = W + NEUROSAT_COILS + NEUROSAT_THRUSTERS };
const int memory_size = sizeof(((neurosat_pointing_state *)0)->memory) / sizeof(float);

#define ADAPT(prefix, inputs, ...) \\
void prefix##_adapted(const double *from, double *to) { \\
    prefix##_state state; \\
    const int size = sizeof state.memory / sizeof(float); \\
    float in[inputs], out[OUT] = {0}; \\
    if (from[memory_size] == 0) prefix##_init(&state); \\
    else for (int i = 0; i < size; i++) state.memory[i] = from[i]; \\
    for (int i = 0; i < inputs; i++) in[i] = from[memory_size + 1 + i]; \\
    const int commander = prefix##_step(&state, __VA_ARGS__); \\
    for (int i = 0; i < memory_size; i++) *to++ = i < size ? state.memory[i] : 0; \\
    *to++ = 1, *to++ = state.status.state, *to++ = commander, *to++ = state.status.cause; \\
    *to++ = state.status.culprit, *to++ = state.status.limited; \\
    for (int i = 0; i < W; i++) *to++ = state.status.health[i]; \\
    for (int i = 0; i < OUT; i++) *to++ = out[i]; \\
}
ADAPT(neurosat, 6 + W, in, in + 3, in + 6, out)
ADAPT(neurosat_pointing, 17 + W, in, in + 4, in + 7, in + 11, in + 14 MORE)
"""


@dataclass(frozen=True)
class FlightCode(ModelFile):
    """It holds the code, so a worker on another machine needs no file, but a C compiler."""

    header: bytes = b""
    code: bytes = b""

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.header + self.code).hexdigest()[:12]

    @property
    def mode(self) -> Any:
        return COMMANDERS[int(self.defined("MODE"))]

    def defined(self, name: str) -> float:
        if not (found := re.search(rf"#define NEUROSAT_{name} ([\d.e+-]+)\s".encode(), self.header)):
            raise UserError(f"{self.command}: was not written by `neurosat codegen`")
        return float(found[1])


def digest_of(satellite: Satellite) -> str:
    return hashlib.sha256(json.dumps(satellite.identity()).encode()).hexdigest()[:12]


def flight_code(source: str | Path) -> FlightCode | None:
    """None unless `source` is a `neurosat.c`, or a folder that has one."""
    path = Path(source).expanduser()
    if source in LAWS:
        return None
    path = path if path.name == "neurosat.c" else path / "neurosat.c"
    if not path.is_file():
        return None
    return FlightCode(
        "flight-code",
        {},
        ANY_SATELLITE,
        str(source),
        0,
        header=path.with_suffix(".h").read_bytes(),
        code=path.read_bytes(),
    )


@cache
def _built(header: bytes, code: bytes) -> ctypes.CDLL:
    words = [*shlex.split(os.environ.get("CC", "cc")), "-std=c99", "-O1", "-shared", "-fPIC", "adapter.c", "-lm"]
    path = CACHE / f"{hashlib.sha256(header + code + f'{_ADAPTER}{words}'.encode()).hexdigest()[:32]}.so"
    if not path.exists():
        with tempfile.TemporaryDirectory() as folder:
            for name, text in {"neurosat.h": header, "neurosat.c": code, "adapter.c": _ADAPTER.encode()}.items():
                Path(folder, name).write_bytes(text)
            done = subprocess.run([*words, "-o", "built"], cwd=folder, capture_output=True, text=True, check=False)
            if done.returncode:
                raise UserError(f"the flight code does not build: {done.stderr.strip()[:300]}")
            write_whole(path, Path(folder, "built").read_bytes())
    return ctypes.CDLL(str(path))


@dataclass(frozen=True)
class CCycle:
    """The step of a `Pilot`. Its parameters are the addresses of the rate and the pointing cycle."""

    coils: int
    thrusters: int
    points: ClassVar[bool] = True

    def __call__(self, addresses: Array, state: Array, sensed: Measurement, asked: Any) -> tuple[Array, Array, Any]:
        speeds, wheels = np.where(sensed.wheels_valid, sensed.wheel_speeds, UNREAD), sensed.wheel_speeds.shape[-1]
        given = [asked.rate, sensed.rate, speeds]
        if pointing := isinstance(asked, Target):
            field: Array = np.zeros(3) if sensed.field is None else sensed.field
            missing: tuple[Array, ...] = asked.attitude, sensed.attitude, field
            target, attitude, field = (np.where(np.isfinite(x), x, 0) for x in missing)
            given = [target, asked.rate, attitude, sensed.rate, speeds, field]
        ends = np.cumsum([0, state.shape[-1], 1, 1, 1, 1, 1, wheels, wheels, self.coils, self.thrusters]).tolist()
        found = call_foreign(addresses[int(pointing)], np.concatenate([state, *given]), ends[-1])
        state, *report, torque, coils, thrusters = (found[start:end] for start, end in pairwise(ends))
        if not pointing:
            return state, torque, Report(*report)
        shares = coils if self.coils and sensed.field is not None else None, thrusters if self.thrusters else None
        return state, torque, Pointed(Report(*report), Demand(sensed.rate, Reference(asked.rate), *shares))


class CController(Controller):
    """Its `pilot` is a whole cycle, with its own fallback and mode. It has no more of a controller than that."""

    whole = True

    def __init__(self, code: FlightCode, satellite: Satellite, period: float) -> None:
        coils, thrusters = int(code.defined("COILS")), int(code.defined("THRUSTERS"))
        if (made := code.defined("PERIOD")) != period:
            raise UserError(f"{code.command}: was made for a period of {made:g} s, not {period:g} s; make it again")
        if f"(digest {digest_of(satellite)})".encode() not in code.header:
            raise UserError(
                f"{code.command}: was made for another satellite, or before its file changed; make it again"
            )
        library = _built(code.header, code.code)
        size = ctypes.c_int.in_dll(library, "memory_size").value + 1
        functions = library.neurosat_adapted, library.neurosat_pointing_adapted
        addresses = np.array([ctypes.cast(each, ctypes.c_void_p).value for each in functions], float)
        self.name, self.period, self.wheels = code.command, period, len(satellite.wheels)
        self.pilot = Pilot(CCycle(coils, thrusters), addresses, lambda batch: np.zeros((batch, size)))

    def _refuse(self, *_: Any, **__: Any) -> Any:
        raise UserError(f"{self.name}: flight code flies in `simulate` and `bench` alone; name the model that made it")

    step = warm_up = _refuse
