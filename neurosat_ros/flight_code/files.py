"""The files that `neurosat codegen` writes, as text."""

import json
import shutil
from functools import partial
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

import numpy as np

from neurosat_ros.arrays import tree_map
from neurosat_ros.compiler.c_source import Parameters, Source
from neurosat_ros.compiler.graph import Untraceable
from neurosat_ros.compiler.layout import Layout
from neurosat_ros.control.models.c_library import POINTING, RATE, FlightCode, digest_of
from neurosat_ros.control.models.loading import load_supervised, model_for
from neurosat_ros.control.safety.modes import State
from neurosat_ros.control.safety.status import COMMANDERS, REASONS, Cause
from neurosat_ros.control.system import ControlSystem
from neurosat_ros.errors import UserError
from neurosat_ros.flight_code import cycles, footprint, templates
from neurosat_ros.flight_code.interface import Interface
from neurosat_ros.flight_code.self_test import TOLERANCE, self_test
from neurosat_ros.flight_code.sky_interface import SkyInterface
from neurosat_ros.flight_code.structs import block, enumeration
from neurosat_ros.flight_code.upload import NO_DECLARATIONS, Weights, use_declaration
from neurosat_ros.spec.options import Mode
from neurosat_ros.spec.satellite import Satellite


def _as_text(name: str) -> str:
    """Nothing in the result can end a comment, or a table's cell."""
    return quote(name, safe=" ,:()+=")


def _add_cycle(source: Source, prefix: str, system: ControlSystem, uploads: bool) -> Interface:
    first = tree_map(lambda array: array[0], system.start(1))
    state, inputs, nothing = Layout(first), Layout(system.example_inputs(), 1), Layout(None)
    parameters = system.parameters
    if uploads:
        parameters = parameters._replace(network=Parameters(parameters.network))
        source.add(f"{prefix}_restart_law", cycles.restart_law, None, state, nothing)
    source.add(f"{prefix}_start", cycles.start, first, state, nothing)
    source.add(f"{prefix}_cycle", partial(cycles.step, system.cycle), parameters, state, inputs)
    source.add(f"{prefix}_handle", cycles.handle, None, state, Layout(np.zeros(1, bool)))
    source.add(f"{prefix}_knowledge", cycles.knowledge, parameters.prepare, nothing, state)
    return Interface(prefix, system, state, uploads)


def _reason() -> str:
    cases = [f"case NEUROSAT_CAUSE_{cause.name}: return {json.dumps(REASONS[cause])};" for cause in Cause]
    return templates.REASON.substitute(cases=block(cases))


def _header(about: dict[str, Any], interfaces: dict[str, Interface], sky: SkyInterface, weights: Weights | None) -> str:
    counts = {member.name: member.size for member in interfaces[POINTING].command.members}
    declared = {
        prefix: each.declarations() + use_declaration(prefix) * bool(weights) for prefix, each in interfaces.items()
    }
    return templates.HEADER.substitute(
        about,
        banner=templates.BANNER.substitute(about),
        mode_number=COMMANDERS.index(about["mode"]),
        wheels=counts["torque"],
        coils=counts.get("coils", 0),
        thrusters=counts.get("thrusters", 0),
        commanders=enumeration("NEUROSAT", COMMANDERS),
        states=enumeration("NEUROSAT_STATE", State.__members__),
        causes=enumeration("NEUROSAT_CAUSE", Cause.__members__),
        weights=weights.declarations() if weights else NO_DECLARATIONS,
        rate_interface=declared[RATE],
        pointing_interface=declared[POINTING],
        sky_interface=sky.declarations(),
    )


def _page(files: dict[str, str], about: dict[str, Any], states: dict[str, int], source: Source) -> str:
    if shutil.which(footprint.COMPILER):
        with footprint.compiled(files) as folder:
            sizes = {prefix: [f"{size:,}" for size in footprint.footprint(folder, prefix)] for prefix in states}
        method = "Measured with the command above. Flash has the C library's functions in it, and the stack does not."
    else:
        sizes = {prefix: ["not measured", f"about {source.work[f'{prefix}_cycle'] + 500:,}"] for prefix in states}
        method = f"With `{footprint.COMPILER}` installed, `neurosat codegen` measures the flash and the stack."
    rows = [
        f"| {footprint.USES[prefix]} | {sizes[prefix][0]} | {size:,} | {sizes[prefix][1]} |"
        for prefix, size in states.items()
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
    source, weights = Source(), Weights.of(system, satellite, period)
    try:
        interfaces = {prefix: _add_cycle(source, prefix, each.system, bool(weights)) for prefix, each in flown.items()}
    except Untraceable as error:
        raise UserError(f"controller '{controller}' cannot be written as C: {error}") from None
    sky = SkyInterface(source, interfaces[POINTING])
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
    top = templates.BANNER.substitute(about) + '#include "neurosat.h"'
    code = [top, source.text, templates.COPY, interfaces[RATE].report(), _reason()]
    code += [weights.built_in(), weights.entry_points()] if weights else []
    code += [*(each.entry_points() for each in interfaces.values()), sky.entry_points()]
    tests = self_test([(interfaces[prefix], each) for prefix, each in flown.items()], satellite)
    files = {
        "neurosat.h": _header(about, interfaces, sky, weights),
        "neurosat.c": "\n\n".join(code) + "\n",
        "neurosat_self_test.c": f"{top}\n\n{tests}\n",
    }
    states = {prefix: each.state_bytes for prefix, each in interfaces.items()}
    return files | ({"neurosat.md": _page(files, about, states, source)} if page else {})
