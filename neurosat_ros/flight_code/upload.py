"""New weights for flight code that is already on board: the file to send, and the C that checks and takes it.

An upload is 32-bit little-endian words: an identity, the numbers as IEEE 754 floats, and the CRC-32 of all before it.
The numbers are the law's weights and the satellite as that law is told it, since an adapted model brings its own.
"""

import hashlib
import zlib
from string import Template
from typing import Any, NamedTuple

import numpy as np

from neurosat_ros.arrays import Floats, tree_map
from neurosat_ros.compiler.c_source import literal, table
from neurosat_ros.compiler.layout import Layout
from neurosat_ros.control.models.c_library import POINTING, RATE, FlightCode, digest_of
from neurosat_ros.control.models.loading import load_supervised, model_for
from neurosat_ros.control.rate_loop import RateLoop
from neurosat_ros.control.system import ControlSystem
from neurosat_ros.errors import UserError
from neurosat_ros.spec.satellite import Satellite

WORD = 4  # bytes

NO_DECLARATIONS = """/* This controller takes no upload of weights. */
typedef struct {
    uint32_t checksum;
} neurosat_weights;"""

_DECLARATIONS = Template("""\
#define NEUROSAT_WEIGHTS_IDENTITY $identity /* of the law, its size, the satellite and the period */
#define NEUROSAT_UPLOAD_BYTES $bytes /* of a file from `neurosat upload` */

/* It is yours, and must stay where it is while a cycle uses it. */
typedef struct {
    uint32_t identity;
    float numbers[$count];
    uint32_t checksum;
} neurosat_weights;

enum { NEUROSAT_UPLOAD_OK, NEUROSAT_UPLOAD_WRONG_SIZE, NEUROSAT_UPLOAD_CORRUPT, NEUROSAT_UPLOAD_FOR_OTHER_CODE };

/* Checks an upload, and only then copies it to `weights`. Call it between two steps, and `use_weights` after it. */
int neurosat_load_weights(neurosat_weights *weights, const void *upload, size_t bytes);""")

_USE_DECLARATION = Template("""
/* Checks the weights again, and starts the law afresh on them; 0 gives the built-in ones. A refusal changes nothing. */
int ${prefix}_use_weights(${prefix}_state *state, const neurosat_weights *weights);""")

_LOADING = Template("""typedef union {
    uint32_t bits;
    float number;
} word;

static word word_at(const unsigned char *bytes, int place)
{
    word found = {0};
    for (int i = 3; i >= 0; i--) found.bits = found.bits << 8 | bytes[4 * place + i];
    return found;
}

/* The CRC-32 of zlib and Ethernet. It starts with all bits set, and is inverted at the end. */
static uint32_t crc_with(uint32_t crc, uint32_t bits)
{
    crc ^= bits;
    for (int i = 0; i < 32; i++) crc = crc >> 1 ^ (crc & 1 ? 0xedb88320u : 0);
    return crc;
}

static int verdict(uint32_t crc, uint32_t checksum, uint32_t identity)
{
    if ((uint32_t)~crc != checksum) return NEUROSAT_UPLOAD_CORRUPT;
    return identity == NEUROSAT_WEIGHTS_IDENTITY ? NEUROSAT_UPLOAD_OK : NEUROSAT_UPLOAD_FOR_OTHER_CODE;
}

int neurosat_load_weights(neurosat_weights *weights, const void *upload, size_t bytes)
{
    uint32_t crc = 0xffffffffu;
    if (!upload || bytes != NEUROSAT_UPLOAD_BYTES) return NEUROSAT_UPLOAD_WRONG_SIZE;
    for (int n = 0; n <= $count; n++) crc = crc_with(crc, word_at(upload, n).bits);
    const int found = verdict(crc, word_at(upload, $count + 1).bits, word_at(upload, 0).bits);
    if (found != NEUROSAT_UPLOAD_OK) return found;
    weights->identity = word_at(upload, 0).bits;
    for (int n = 0; n < $count; n++) weights->numbers[n] = word_at(upload, 1 + n).number;
    weights->checksum = word_at(upload, $count + 1).bits;
    return NEUROSAT_UPLOAD_OK;
}

static int check_weights(const neurosat_weights *weights)
{
    uint32_t crc = crc_with(0xffffffffu, weights->identity);
    for (int n = 0; n < $count; n++) crc = crc_with(crc, (word){.number = weights->numbers[n]}.bits);
    return verdict(crc, weights->checksum, weights->identity);
}""")

_USE = Template("""int ${prefix}_use_weights(${prefix}_state *state, const neurosat_weights *weights)
{
    const int found = weights ? check_weights(weights) : NEUROSAT_UPLOAD_OK;
    if (found != NEUROSAT_UPLOAD_OK) return found;
    state->weights = weights;
    ${prefix}_restart_law(state->memory.numbers, 0, 0);
    return NEUROSAT_UPLOAD_OK;
}""")


class Weights(NamedTuple):
    """All of a controller that an upload replaces."""

    identity: int
    numbers: Floats

    @classmethod
    def of(cls, system: ControlSystem, satellite: Satellite, period: float) -> "Weights | None":
        """None where the PID flies alone, or a network whose weights are a part of its code."""
        loop, parameters = system.cycle.network, system.parameters.network
        if not isinstance(loop, RateLoop):
            return None
        shapes: Any = tree_map(np.shape, parameters)
        text = f"{loop.kind.name} {loop.kind.version} {loop.decimated} {shapes} {digest_of(satellite)} {float(period)}"
        identity = int.from_bytes(hashlib.sha256(text.encode()).digest()[:WORD], "little")
        return cls(identity, Layout(parameters).pack(parameters))

    def to_bytes(self) -> bytes:
        with np.errstate(over="ignore"):
            body = self.identity.to_bytes(WORD, "little") + self.numbers.astype("<f4").tobytes()
        return body + zlib.crc32(body).to_bytes(WORD, "little")

    def declarations(self) -> str:
        count = len(self.numbers)
        return _DECLARATIONS.substitute(identity=f"{self.identity}u", count=count, bytes=WORD * (count + 2))

    def built_in(self) -> str:
        return table("float", "built_in_weights", map(literal, self.numbers))

    def entry_points(self) -> str:
        uses = (_USE.substitute(prefix=prefix) for prefix in (RATE, POINTING))
        return "\n\n".join([_LOADING.substitute(count=len(self.numbers)), *uses])


def use_declaration(prefix: str) -> str:
    return _USE_DECLARATION.substitute(prefix=prefix)


def make_upload(code: FlightCode, controller: str, satellite: Satellite) -> bytes:
    """It is refused here if that code would refuse it."""
    period = code.defined("PERIOD")
    code.check_made_for(satellite, period)
    if b"NEUROSAT_WEIGHTS_IDENTITY" not in code.header:
        raise UserError(f"{code.command}: takes no upload, as it flies the PID alone or is from an earlier version")
    if isinstance(model_for(controller, satellite, period), FlightCode):
        raise UserError(f"controller '{controller}' is flight code; name a controller or a model")
    weights = Weights.of(load_supervised(controller, satellite, period, code.mode), satellite, period)
    if not weights or weights.identity != code.defined("WEIGHTS_IDENTITY"):
        raise UserError(
            f"controller '{controller}' needs other code than {code.command}, as its law, its size or the samples "
            "that it averages differ; make new flight code with `neurosat codegen`"
        )
    return weights.to_bytes()
