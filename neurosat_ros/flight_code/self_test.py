"""The self-test: samples and Python's answers to them, as C to replay on a board."""

from string import Template

import numpy as np

from neurosat_ros.arrays import Floats, leaves
from neurosat_ros.compiler.c_source import literal, table
from neurosat_ros.flight_code.cycles import Flown
from neurosat_ros.flight_code.interface import Interface
from neurosat_ros.flight_code.sky import FIRST_DAY, find_sky, find_target
from neurosat_ros.flight_code.sky_interface import AIMS, FIX
from neurosat_ros.flight_code.structs import Struct, block
from neurosat_ros.flight_code.templates import COPY
from neurosat_ros.spec.epoch import DAY
from neurosat_ros.spec.satellite import Satellite

TOLERANCE = 0.01  # of a command's limit
SKY_TOLERANCE = 1e-4  # of a vector's or a quaternion's length; about 0.01 deg

_HELPERS = f"""#include <math.h>

{COPY}

static int agree(const float *found, const float *expected, const float *tolerance, int count)
{{
    for (int i = 0; i < count; i++)
        if (!(fabsf(found[i] - expected[i]) <= tolerance[i])) return 0;
    return 1;
}}"""

_OF_A_CYCLE = Template("""$tables

int ${prefix}_self_test(void)
{
    ${prefix}_state state;
    ${prefix}_measurement measurement;
    ${prefix}_request request;
    ${prefix}_command command;
    float out[$outputs];
    ${prefix}_init(&state);
    for (int n = 0; n < $samples; n++) {
        const float *in = ${prefix}_inputs + n * $inputs;
$gather
        ${prefix}_update(&state, &measurement, &request, &command);
$scatter
        if (!agree(out, ${prefix}_expected + n * $outputs, ${prefix}_tolerance, $outputs)) return n + 1;
    }
    return 0;
}""")

_OF_THE_SKY = Template("""$tables

int neurosat_sky_self_test(void)
{
    static const neurosat_fix fix = {${time}u, $fraction, $frame, {$position}, {$velocity}, $age};
    static const neurosat_aim first = $first;
    static const neurosat_aim second = $second;
    neurosat_sky sky;
    neurosat_pointing_request request;
    float out[$outputs];
    neurosat_find_sky(&fix, &sky);
    neurosat_find_target(&sky, &first, &second, &request);
$scatter
    return !agree(out, neurosat_sky_expected, neurosat_sky_tolerance, $outputs);
}""")

_MAIN = """#ifdef NEUROSAT_SELF_TEST_MAIN
int main(void) { return neurosat_self_test() || neurosat_pointing_self_test() || neurosat_sky_self_test(); }
#endif"""


def _tables(prefix: str, **arrays: Floats) -> str:
    return "\n".join(table("float", f"{prefix}_{name}", map(literal, each.ravel())) for name, each in arrays.items())


def _of_a_cycle(interface: Interface, flown: Flown, satellite: Satellite) -> str:
    inputs, expected = flown.input_rows, flown.command_rows
    limits = np.append(satellite.per_wheel("max_torque"), np.ones(expected.shape[1] - len(satellite.wheels)))
    gather = interface.measurement.from_row("in", "measurement.") + interface.request.from_row("in", "request.")
    return _OF_A_CYCLE.substitute(
        tables=_tables(interface.prefix, inputs=inputs, expected=expected, tolerance=TOLERANCE * limits),
        prefix=interface.prefix,
        samples=len(inputs),
        inputs=inputs.shape[1],
        outputs=expected.shape[1],
        gather=block(gather, 2),
        scatter=block(interface.command.to_row("out", "command."), 2),
    )


def _of_the_sky() -> str:
    sky = find_sky(FIX)
    target = find_target(sky, *AIMS)._replace(free_axis=None)
    answers = leaves((sky, target))
    tolerance = np.concatenate([np.full(each.size, SKY_TOLERANCE * np.linalg.norm(each)) for each in answers])
    of_sky = Struct.of("", sky)
    seconds, fraction = divmod(FIRST_DAY.timestamp() + (DAY * FIX.day + FIX.second).item(), 1)
    return _OF_THE_SKY.substitute(
        tables=_tables("neurosat_sky", expected=np.concatenate(answers, axis=None), tolerance=tolerance),
        time=int(seconds),
        fraction=literal(fraction),
        frame=int(FIX.frame.item()),
        position=", ".join(map(literal, FIX.position[0])),
        velocity=", ".join(map(literal, FIX.velocity[0])),
        age=literal(FIX.age.item()),
        first=Struct.of("", AIMS[0]).initialiser,
        second=Struct.of("", AIMS[1]).initialiser,
        outputs=len(tolerance),
        scatter=block(of_sky.to_row("out", "sky.") + Struct.of("", target, of_sky.size).to_row("out", "request.")),
    )


def self_test(cycles: list[tuple[Interface, Flown]], satellite: Satellite) -> str:
    of_cycles = [_of_a_cycle(interface, flown, satellite) for interface, flown in cycles]
    return "\n\n".join([_HELPERS, *of_cycles, _of_the_sky(), _MAIN])
