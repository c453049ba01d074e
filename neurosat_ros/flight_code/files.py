"""The files that `neurosat codegen` writes, as text."""

import shutil
import textwrap
from functools import partial
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

import numpy as np

from neurosat_ros.arrays import tree_map
from neurosat_ros.compiler.c_source import Source, literal, table
from neurosat_ros.compiler.graph import Untraceable
from neurosat_ros.compiler.layout import Layout
from neurosat_ros.control.models.c_library import POINTING, RATE, FlightCode, digest_of
from neurosat_ros.control.models.loading import load_supervised, model_for
from neurosat_ros.control.safety.modes import State
from neurosat_ros.control.safety.status import COMMANDERS, Cause
from neurosat_ros.errors import UserError
from neurosat_ros.flight_code import cycles, footprint, templates
from neurosat_ros.flight_code.interface import Interface
from neurosat_ros.spec.options import Mode
from neurosat_ros.spec.satellite import Satellite

TOLERANCE = 0.01  # of a command's limit, in the self-test


def _as_text(name: str) -> str:
    """Nothing in the result can end a comment, or a table's cell."""
    return quote(name, safe=" ,:()+=")


def _add_cycle(source: Source, prefix: str, flown: cycles.Flown) -> int:
    """Returns the size of its state."""
    system = flown.system
    first = tree_map(lambda array: array[0], system.start(1))
    state, inputs = Layout(first), Layout(system.example_inputs(), 1)
    source.add(f"{prefix}_start", cycles.start, first, state, Layout(None))
    source.add(f"{prefix}_cycle", partial(cycles.step, system.cycle), system.parameters, state, inputs)
    source.add(f"{prefix}_handle", cycles.handle, None, state, Layout(np.zeros(1, bool)))
    return state.size


def _self_test(interface: Interface, flown: cycles.Flown, satellite: Satellite) -> str:
    prefix, inputs, expected = interface.prefix, flown.input_rows, flown.command_rows
    limits = np.append(satellite.per_wheel("max_torque"), np.ones(expected.shape[1] - len(satellite.wheels)))
    tables = {"inputs": inputs, "expected": expected, "tolerance": TOLERANCE * limits}
    return templates.SELF_TEST.substitute(
        interface.replay(),
        tables="\n".join(table("float", f"{prefix}_{name}", map(literal, x.ravel())) for name, x in tables.items()),
        prefix=prefix,
        samples=len(inputs),
        inputs=inputs.shape[1],
        outputs=expected.shape[1],
    )


def _page(files: dict[str, str], about: dict[str, Any], states: dict[str, int], source: Source) -> str:
    if shutil.which(footprint.COMPILER):
        sizes = {prefix: [f"{x:,}" for x in found] for prefix, found in footprint.footprint(files, [*states]).items()}
        method = "Measured with the command above. Flash has the C library's functions in it, and the stack does not."
    else:
        sizes = {prefix: ["not measured", f"about {source.work[f'{prefix}_cycle'] + 500:,}"] for prefix in states}
        method = f"With `{footprint.COMPILER}` installed, `neurosat codegen` measures the flash and the stack."
    rows = [
        f"| `{prefix}_step` | {sizes[prefix][0]} | {size:,} | {sizes[prefix][1]} |" for prefix, size in states.items()
    ]
    more = {"flags": footprint.FLAGS, "samples": cycles.TEST_SAMPLES, "tolerance": f"{TOLERANCE:.0%}"}
    return templates.PAGE.substitute(about | more, rows="\n".join(rows), method=method)


def flight_code(
    satellite: Satellite, name: str, period: float, controller: str, mode: Mode, page: bool = True
) -> dict[str, str]:
    """The text of each file, by its name. `name` is the satellite's, if its file gives none."""
    model = model_for(controller, satellite, period)
    if isinstance(model, FlightCode):
        raise UserError(f"controller '{controller}' is flight code already; name a controller or a model")
    mode = "pid" if model.method == "pid" else mode
    system = load_supervised(controller, satellite, period, mode)
    flown = {
        RATE: cycles.rate_flight(system, satellite, period),
        POINTING: cycles.pointing_flight(system, satellite, period),
    }
    source = Source()
    try:
        memory = {prefix: _add_cycle(source, prefix, each) for prefix, each in flown.items()}
    except Untraceable as error:
        raise UserError(f"controller '{controller}' cannot be written as C: {error}") from None
    interfaces = {prefix: Interface(prefix, each.system, memory[prefix]) for prefix, each in flown.items()}
    if mode == "pid" and model.method != "pid":
        model = model_for("pid", satellite, period)
    about = {
        "version": version("neurosat_ros"),
        "satellite": _as_text(satellite.name or name),
        "satellite_digest": digest_of(satellite),
        "controller": _as_text(model.method),
        "model_digest": model.digest,
        "mode": mode,
        "period": repr(float(period)),
        "joints": ", ".join(map(_as_text, satellite.joint_names)),
    }
    banner = templates.BANNER.substitute(about)
    actuators = {member.name: member.size for member in interfaces[POINTING].command}
    header = templates.HEADER.substitute(
        about,
        banner=banner,
        mode_number=COMMANDERS.index(mode),
        wheels=len(satellite.wheels),
        coils=actuators.get("coils", 0),
        thrusters=actuators.get("thrusters", 0),
        commanders=", ".join(f"NEUROSAT_{each.upper()}" for each in COMMANDERS),
        states=", ".join(f"NEUROSAT_STATE_{each.name}" for each in State),
        causes="\n    ".join(textwrap.wrap(", ".join(f"NEUROSAT_CAUSE_{each.name}" for each in Cause), 116)),
        rate_interface=interfaces[RATE].declarations(),
        pointing_interface=interfaces[POINTING].declarations(),
    )
    top = f'{banner}#include "neurosat.h"'
    entry_points = [interfaces[RATE].helpers(), *(each.entry_points() for each in interfaces.values())]
    tests = [_self_test(interfaces[prefix], each, satellite) for prefix, each in flown.items()]
    files = {
        "neurosat.h": header,
        "neurosat.c": "\n\n".join([top, source.text, *entry_points]) + "\n",
        "neurosat_self_test.c": "\n\n".join([top, "#include <math.h>", *tests, templates.SELF_TEST_MAIN]) + "\n",
    }
    states = {prefix: 4 * (size + 4 + len(satellite.wheels)) for prefix, size in memory.items()}
    return files | ({"neurosat.md": _page(files, about, states, source)} if page else {})
