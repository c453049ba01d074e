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
from string import Template
from typing import Any, NamedTuple

import numpy as np

from neurosat_ros.arrays import Array
from neurosat_ros.compiler.machine import CACHE
from neurosat_ros.compiler.tracer import call_foreign
from neurosat_ros.control.contract import Command, Measurement, Request, Status
from neurosat_ros.control.cycle import Outcome
from neurosat_ros.control.models.model_file import ANY_SATELLITE, ModelFile
from neurosat_ros.control.models.registry import LAWS
from neurosat_ros.control.runtime.controller import Controller
from neurosat_ros.control.safety.status import COMMANDERS, start_status
from neurosat_ros.control.system import ControlSystem
from neurosat_ros.errors import UserError
from neurosat_ros.files import write_whole
from neurosat_ros.spec.satellite import Satellite

RATE, POINTING = "neurosat", "neurosat_pointing"  # the prefixes of the two cycles
Fields = tuple[tuple[str, int], ...]  # the name and size of each member of a struct; 0 is the size of a lone number

# The compiled loop holds each member's state as doubles, and hands it over with the inputs.
_ADAPTER = Template("""
const int ${prefix}_size = sizeof(((${prefix}_state *)0)->memory) / sizeof(float);

void ${prefix}_adapted(const double *from, double *to)
{
    ${prefix}_state state;
    ${prefix}_measurement measurement;
    ${prefix}_request request;
    ${prefix}_command command;
    neurosat_telemetry telemetry;
    state.weights = 0;
    if (*from++ == 0) ${prefix}_init(&state);
    else for (int i = 0; i < ${prefix}_size; i++) state.memory.numbers[i] = from[i];
    from += ${prefix}_size;
$gather
    ${prefix}_update(&state, &measurement, &request, &command);
    ${prefix}_read_telemetry(&state, &telemetry);
    *to++ = 1;
    for (int i = 0; i < ${prefix}_size; i++) *to++ = state.memory.numbers[i];
$scatter
}
""")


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
        if not (found := re.search(rf"#define NEUROSAT_{name} ([\d.e+-]+)u?\s".encode(), self.header)):
            raise UserError(f"{self.command}: was not written by `neurosat codegen`")
        return float(found[1])

    def check_made_for(self, satellite: Satellite, period: float) -> None:
        if (made := self.defined("PERIOD")) != period:
            raise UserError(f"{self.command}: was made for a period of {made:g} s, not {period:g} s; make it again")
        if f"(digest {digest_of(satellite)})".encode() not in self.header:
            raise UserError(
                f"{self.command}: was made for another satellite, or before its file changed; make it again"
            )

    def fields(self, struct: str) -> Fields:
        """Of a struct in the header."""
        if not (found := re.search(rf"typedef struct {{([^}}]*)}} {struct};", self.header.decode())):
            raise UserError(f"{self.command}: was written by an earlier `neurosat codegen`; make it again")
        members = re.findall(r"^ *(?:float|int) (\w+)(?:\[(\w+)\])?;", found[1], re.MULTILINE)
        return tuple(
            (name, int(self.defined(size.removeprefix("NEUROSAT_")) if size[:1].isalpha() else size or 0))
            for name, size in members
        )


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


def _adapter(code: FlightCode, prefix: str) -> str:
    def numbers(variable: str, struct: str) -> list[str]:
        return [
            f"{variable}.{name}{f'[{n}]' * (size > 0)}" for name, size in code.fields(struct) for n in range(size or 1)
        ]

    inputs = numbers("measurement", f"{prefix}_measurement") + numbers("request", f"{prefix}_request")
    outputs = numbers("command", f"{prefix}_command") + numbers("state.status", "neurosat_status")
    outputs += numbers("telemetry", "neurosat_telemetry")
    return _ADAPTER.substitute(
        prefix=prefix,
        gather="\n".join(f"    {number} = *from++;" for number in inputs),
        scatter="\n".join(f"    *to++ = {number};" for number in outputs),
    )


@cache
def _built(header: bytes, code: bytes, adapter: bytes) -> ctypes.CDLL:
    words = [*shlex.split(os.environ.get("CC", "cc")), "-std=c99", "-O1", "-shared", "-fPIC", "adapter.c", "-lm"]
    path = CACHE / f"{hashlib.sha256(header + code + adapter + str(words).encode()).hexdigest()[:32]}.so"
    if not path.exists():
        with tempfile.TemporaryDirectory() as folder:
            for name, text in {"neurosat.h": header, "neurosat.c": code, "adapter.c": adapter}.items():
                Path(folder, name).write_bytes(text)
            done = subprocess.run([*words, "-o", "built"], cwd=folder, capture_output=True, text=True, check=False)
            if done.returncode:
                raise UserError(f"the flight code does not build: {done.stderr.strip()[:300]}")
            write_whole(path, Path(folder, "built").read_bytes())
    return ctypes.CDLL(str(path))


class CState(NamedTuple):
    memory: Array  # a flag that it has begun, and the memory of the C
    last: Outcome


def _in_order(tree: Any, fields: Fields) -> list[Array]:
    """The parts of a measurement or a request as its struct has them. One that is not given is missing."""
    parts = [(getattr(tree, name), name, size) for name, size in fields]
    return [
        np.full(size or 1, np.nan if size and name != "known_torque" else 0.0) if part is None else 1.0 * part
        for part, name, size in parts
    ]


@dataclass(frozen=True)
class CCycle:
    """One of the two cycles of the C. Its parameters are the address of its function."""

    memory: int  # numbers
    measurement: Fields
    request: Fields
    command: Fields
    status: Fields
    telemetry: Fields

    def _known(self, parts: dict[str, Array]) -> dict[str, Array]:
        """What the Python cycle would give of the telemetry, beside its command and status."""
        asked = dict(self.request)
        names = ["attitude"] * ("attitude" in asked) + ["target", "target_rate"] * ("free_axis" in asked)
        return {name: parts[name] for name in names}

    def start(self, address: Array, batch: int) -> CState:
        command = Command(**{name: np.zeros((batch, size)) for name, size in self.command})
        status = start_status(batch, command.torque.shape[-1])
        unknown = {name: np.full((batch, size), np.nan) for name, size in self.telemetry}
        return CState(np.zeros((batch, 1 + self.memory)), Outcome(command, status, **self._known(unknown)))

    def __call__(
        self, address: Array, state: CState, measurement: Measurement, request: Request
    ) -> tuple[CState, Outcome]:
        given = [state.memory, *_in_order(measurement, self.measurement), *_in_order(request, self.request)]
        outputs = self.command + self.status + self.telemetry
        sizes = {"memory": 1 + self.memory} | {name: size or 1 for name, size in outputs}
        ends = np.cumsum([0, *sizes.values()]).tolist()
        found = call_foreign(address[0], np.concatenate(given), ends[-1])
        parts = {name: found[start:end] for name, (start, end) in zip(sizes, pairwise(ends), strict=True)}
        command = Command(**{name: parts[name] for name, _ in self.command})
        status = Status(**{name: parts[name] for name in Status._fields})
        status = status._replace(limited=status.limited > 0, ringing=status.ringing > 0)
        outcome = Outcome(command, status, **self._known(parts))
        return CState(parts["memory"], outcome), outcome


@dataclass(frozen=True)
class CSystem(ControlSystem):
    """Flight code has its fallback, its mode and its pointing built in."""

    pointing_system: "CSystem | None" = None

    def supervised(self, *_: Any, **__: Any) -> ControlSystem:
        return self

    def pointing(self, members: Any) -> ControlSystem:
        return self.pointing_system or self


def _system(code: FlightCode, library: ctypes.CDLL, prefix: str, pointing: CSystem | None = None) -> CSystem:
    cycle: Any = CCycle(
        memory=ctypes.c_int.in_dll(library, f"{prefix}_size").value,
        measurement=code.fields(f"{prefix}_measurement"),
        request=code.fields(f"{prefix}_request"),
        command=code.fields(f"{prefix}_command"),
        status=code.fields("neurosat_status"),
        telemetry=code.fields("neurosat_telemetry"),
    )
    address: Any = np.array([ctypes.cast(library[f"{prefix}_adapted"], ctypes.c_void_p).value], float)
    return CSystem(cycle, address, pointing_system=pointing)


class CController(Controller):
    """It has the `system` of a controller, for the rollout, and cannot be stepped."""

    def __init__(self, code: FlightCode, satellite: Satellite, period: float) -> None:
        code.check_made_for(satellite, period)
        adapter = '#include "neurosat.c"\n' + _adapter(code, RATE) + _adapter(code, POINTING)
        library = _built(code.header, code.code, adapter.encode())
        system = _system(code, library, RATE, _system(code, library, POINTING))
        self._adopt(code.command, system, satellite, period)

    def steppable(self) -> ControlSystem:
        raise UserError(f"{self.name}: flight code flies in `simulate` and `bench` alone; name the model that made it")
