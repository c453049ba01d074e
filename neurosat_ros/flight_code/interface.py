"""The C entry points of one of the two cycles. Their structs follow from the types of `control.contract`."""

from string import Template

from neurosat_ros.compiler.c_source import structure
from neurosat_ros.compiler.layout import Layout
from neurosat_ros.control.system import ControlSystem
from neurosat_ros.flight_code.cycles import NO_KNOWLEDGE
from neurosat_ros.flight_code.structs import Member, Struct, block

# The arguments of `step`, in order, each with the struct and the member that it is.
_RATE_ARGUMENTS = {
    "setpoint": ("request", "rate"),
    "rate": ("measurement", "rate"),
    "wheel_speeds": ("measurement", "wheel_speeds"),
}
_POINTING_ARGUMENTS = {
    "target": ("request", "attitude"),
    "target_rate": ("request", "rate"),
    "attitude": ("measurement", "attitude"),
    "rate": ("measurement", "rate"),
    "wheel_speeds": ("measurement", "wheel_speeds"),
}
_WITH_COILS = {"field": ("measurement", "field")}

_DECLARATIONS = Template("""\
/* What the cycle remembers, for a debugger or a dump. Never write to it; it may change with each version. */
typedef $names ${prefix}_memory;

typedef struct {
    neurosat_status status;
    const neurosat_weights *weights; /* 0 while the built-in ones fly */
    union {
        float numbers[$memory];
        ${prefix}_memory named;
    } memory;
} ${prefix}_state;

$structs

void ${prefix}_init(${prefix}_state *state);
void ${prefix}_clear(${prefix}_measurement *measurement, ${prefix}_request *request);
int ${prefix}_update(
    ${prefix}_state *state,
    const ${prefix}_measurement *measurement,
    const ${prefix}_request *request,
    ${prefix}_command *command);
int ${prefix}_step($parameters);
void ${prefix}_stop(${prefix}_state *state);
void ${prefix}_arm(${prefix}_state *state);
void ${prefix}_read_telemetry(const ${prefix}_state *state, neurosat_telemetry *telemetry);""")

_REPORT = Template("""static void report(neurosat_status *status, const float *out)
{
$status
}""")

_ENTRY_POINTS = Template("""void ${prefix}_init(${prefix}_state *state)
{
    float out[$status_size];
    state->weights = 0;
    ${prefix}_start(state->memory.numbers, 0, out);
    report(&state->status, out);
}

void ${prefix}_clear(${prefix}_measurement *measurement, ${prefix}_request *request)
{
    static const ${prefix}_measurement no_measurement = $no_measurement;
    static const ${prefix}_request no_request = $no_request;
    *measurement = no_measurement;
    *request = no_request;
}

int ${prefix}_update(
    ${prefix}_state *state,
    const ${prefix}_measurement *measurement,
    const ${prefix}_request *request,
    ${prefix}_command *command)
{
    float in[$inputs], out[$outputs + $status_size];
$gather
    ${prefix}_cycle(state->memory.numbers, in, out$weights);
$scatter
    report(&state->status, out + $outputs);
    return state->status.commander;
}

int ${prefix}_step($parameters)
{
    ${prefix}_measurement measurement;
    ${prefix}_request request;
    ${prefix}_command command;
    ${prefix}_clear(&measurement, &request);
$arguments
    ${prefix}_update(state, &measurement, &request, &command);
$results
    return state->status.commander;
}

static void ${prefix}_event(${prefix}_state *state, float stop)
{
    float out[$status_size];
    ${prefix}_handle(state->memory.numbers, &stop, out);
    report(&state->status, out);
}

void ${prefix}_stop(${prefix}_state *state) { ${prefix}_event(state, 1.0f); }
void ${prefix}_arm(${prefix}_state *state) { ${prefix}_event(state, 0.0f); }

void ${prefix}_read_telemetry(const ${prefix}_state *state, neurosat_telemetry *telemetry)
{
    float out[$knowledge_size];
    ${prefix}_knowledge(0, state->memory.numbers, out);
    telemetry->status = state->status;
    telemetry->weights = state->weights ? state->weights->checksum : 0;
$knowledge
}""")


class Interface:
    def __init__(self, prefix: str, system: ControlSystem, memory: Layout, uploads: bool) -> None:
        """`memory` is that of the cycle's state. The flag says whether the cycle takes its weights as data."""
        measurement, request = system.example_inputs()
        outcome = system.start(1).last
        self.prefix, self._memory, self._uploads = prefix, memory, uploads
        self.measurement = Struct.of(f"{prefix}_measurement", measurement)
        self.request = Struct.of(f"{prefix}_request", request, start=self.measurement.size)
        self.command = Struct.of(f"{prefix}_command", outcome.command)
        self._status = Struct.of("neurosat_status", outcome.status)
        arguments = _POINTING_ARGUMENTS if system.parameters.prepare.pointing else _RATE_ARGUMENTS
        if self.command.get("coils"):
            arguments = arguments | _WITH_COILS
        self._arguments: dict[str, tuple[str, Member]] = {
            argument: (struct, getattr(self, struct).get(name)) for argument, (struct, name) in arguments.items()
        }

    @property
    def state_bytes(self) -> int:
        """On a 32-bit processor."""
        return 4 * (self._status.size + 1 + self._memory.size)

    def _parameters(self) -> str:
        given = [f"const float {argument}[{member.length}]" for argument, (_, member) in self._arguments.items()]
        found = [member.declaration for member in self.command.members]
        return ",\n    ".join([f"\n    {self.prefix}_state *state", *given, *found])

    def declarations(self) -> str:
        structs = "\n\n".join(struct.declaration for struct in (self.measurement, self.request, self.command))
        return _DECLARATIONS.substitute(
            prefix=self.prefix,
            memory=self._memory.size,
            names=structure(self._memory),
            structs=structs,
            parameters=self._parameters(),
        )

    def report(self) -> str:
        """A helper that both cycles share."""
        return _REPORT.substitute(status=block(self._status.from_row("out", "status->")))

    def entry_points(self) -> str:
        knowledge = Struct.of("neurosat_telemetry", NO_KNOWLEDGE)
        arguments = [
            f"copy({struct}.{member.name}, {argument}, {member.length});"
            for argument, (struct, member) in self._arguments.items()
        ]
        return _ENTRY_POINTS.substitute(
            prefix=self.prefix,
            parameters=self._parameters(),
            inputs=self.measurement.size + self.request.size,
            outputs=self.command.size,
            status_size=self._status.size,
            gather=block(self.measurement.to_row("in", "measurement->") + self.request.to_row("in", "request->")),
            weights=", state->weights ? state->weights->numbers : built_in_weights" * self._uploads,
            scatter=block(self.command.from_row("out", "command->")),
            no_measurement=self.measurement.initialiser,
            no_request=self.request.initialiser,
            arguments=block(arguments),
            results=block([f"copy({each.name}, command.{each.name}, {each.length});" for each in self.command.members]),
            knowledge_size=knowledge.size,
            knowledge=block(knowledge.from_row("out", "telemetry->")),
        )
