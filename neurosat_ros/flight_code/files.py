"""The files that `neurosat codegen` writes, as text."""

import shutil
import textwrap
from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

import numpy as np

from neurosat_ros.arrays import tree_map
from neurosat_ros.compiler.c_source import Source, literal, table
from neurosat_ros.compiler.layout import Layout
from neurosat_ros.compiler.loop import UNTRACEABLE
from neurosat_ros.control.cycle import supervised
from neurosat_ros.control.models.c_library import FlightCode, digest_of
from neurosat_ros.control.models.loading import load_fallback, make_controller, model_for
from neurosat_ros.control.safety.modes import State
from neurosat_ros.control.safety.status import COMMANDERS, Cause
from neurosat_ros.errors import UserError
from neurosat_ros.flight_code import cycles, footprint, templates
from neurosat_ros.spec.options import Mode
from neurosat_ros.spec.satellite import Satellite

TOLERANCE = 0.01  # of a command's limit, in the self-test
_COUNTS = {"wheel_speeds": "WHEELS", "torque": "WHEELS", "coils": "COILS", "thrusters": "THRUSTERS"}


def _as_text(name: str) -> str:
    """Nothing in the result can end a comment, or a table's cell."""
    return quote(name, safe=" ,:()+=")


def _parts(tree: Any) -> Iterator[tuple[str, int, int]]:
    """The name, start and size of each array, when they lie end to end."""
    start = 0
    for name, array in tree._asdict().items():
        if array is not None:
            yield name, start, array.shape[-1]
            start += array.shape[-1]


def _signature(prefix: str, cycle: cycles.Cycle) -> str:
    arrays = [
        f"{kind} {name}[{f'NEUROSAT_{_COUNTS[name]}' if name in _COUNTS else size}]"
        for kind, tree in (("const float", cycle.inputs), ("float", cycle.outputs))
        for name, _, size in _parts(tree)
    ]
    return ",\n    ".join([f"\n    {prefix}_state *state", *arrays])


def _add_cycle(source: Source, prefix: str, cycle: cycles.Cycle) -> tuple[str, int]:
    """The entry points, and the size of the state."""
    first = tree_map(lambda array: array[0], cycle.pilot.start(1))
    state, inputs = Layout(first), Layout(cycle.inputs, 1)
    source.add(f"{prefix}_start", lambda constants, *_: (constants, None), first, state, Layout(None))
    source.add(f"{prefix}_cycle", partial(cycles.step, cycle.pilot), cycle.pilot.parameters, state, inputs)
    source.add(f"{prefix}_handle", cycles.handle, None, state, Layout(np.zeros(1, bool)))
    return templates.ENTRY_POINTS.substitute(
        prefix=prefix,
        parameters=_signature(prefix, cycle),
        inputs=inputs.size,
        outputs=Layout(cycle.outputs, 1).size,
        gather="\n".join(f"    copy(in + {start}, {name}, {size});" for name, start, size in _parts(cycle.inputs)),
        scatter="\n".join(f"    copy({name}, out + {start}, {size});" for name, start, size in _parts(cycle.outputs)),
    ), state.size


def _self_test(prefix: str, cycle: cycles.Cycle, satellite: Satellite) -> str:
    inputs, expected = cycle.rows(cycle.inputs), cycle.rows(cycle.outputs)
    limits = np.append(satellite.per_wheel("max_torque"), np.ones(expected.shape[1] - len(satellite.wheels)))
    tables = {"inputs": inputs, "expected": expected, "tolerance": TOLERANCE * limits}
    arguments = [f"in + {start}" for _, start, _ in _parts(cycle.inputs)]
    return templates.SELF_TEST.substitute(
        tables="\n".join(table("float", f"{prefix}_{name}", map(literal, x.ravel())) for name, x in tables.items()),
        prefix=prefix,
        samples=len(inputs),
        inputs=inputs.shape[1],
        outputs=expected.shape[1],
        arguments=", ".join(arguments + [f"out + {start}" for _, start, _ in _parts(cycle.outputs)]),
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
    network = None if mode == "pid" else make_controller(model, satellite, period)
    pilot = supervised(network, load_fallback(controller, satellite, period), satellite, mode)
    source, makers = Source(), {"neurosat": cycles.rate_cycle, "neurosat_pointing": cycles.pointing_cycle}
    flown = {prefix: make(pilot, satellite, period) for prefix, make in makers.items()}
    try:
        added = {prefix: _add_cycle(source, prefix, cycle) for prefix, cycle in flown.items()}
    except UNTRACEABLE as error:
        raise UserError(f"controller '{controller}' cannot be written as C: {error}") from None
    about = {
        "version": version("neurosat_ros"),
        "satellite": _as_text(satellite.name or name),
        "satellite_digest": digest_of(satellite),
        "controller": _as_text(model.method if network else "pid"),
        "model_digest": model.digest
        if network or model.method == "pid"
        else model_for("pid", satellite, period).digest,
        "mode": mode,
        "period": repr(float(period)),
        "joints": ", ".join(map(_as_text, satellite.joint_names)),
    }
    banner, actuators = (
        templates.BANNER.substitute(about),
        {name: n for name, _, n in _parts(flown["neurosat_pointing"].outputs)},
    )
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
        rate_size=added["neurosat"][1],
        pointing_size=added["neurosat_pointing"][1],
        rate_parameters=_signature("neurosat", flown["neurosat"]),
        pointing_parameters=_signature("neurosat_pointing", flown["neurosat_pointing"]),
    )
    top, tests = f'{banner}#include "neurosat.h"', [_self_test(*pair, satellite) for pair in flown.items()]
    files = {
        "neurosat.h": header,
        "neurosat.c": "\n\n".join([top, source.text, templates.HELPERS, *(text for text, _ in added.values())]) + "\n",
        "neurosat_self_test.c": "\n\n".join([top, "#include <math.h>", *tests, templates.SELF_TEST_MAIN]) + "\n",
    }
    states = {prefix: 4 * (size + 4 + len(satellite.wheels)) for prefix, (_, size) in added.items()}
    return files | ({"neurosat.md": _page(files, about, states, source)} if page else {})
