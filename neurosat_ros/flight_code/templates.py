"""The parts of the C files that are the same for every satellite."""

from string import Template

BANNER = Template("""/* Made by `neurosat codegen` of neurosat_ros $version. Make it again rather than edit it.
 *
 * Satellite:  $satellite (digest $satellite_digest)
 * Controller: $controller (model $model_digest), in $mode mode, every $period s
 * Wheels:     $joints
 */
""")

HEADER = Template("""$banner#ifndef NEUROSAT_H
#define NEUROSAT_H

#ifdef __cplusplus
extern "C" {
#endif

#define NEUROSAT_PERIOD $period /* s between two steps */
#define NEUROSAT_MODE $mode_number /* who is meant to be in command */
#define NEUROSAT_WHEELS $wheels
#define NEUROSAT_COILS $coils
#define NEUROSAT_THRUSTERS $thrusters

/* Who is in command, as a step returns it. */
enum { $commanders };
enum { $states };
enum {
    $causes
};

/* As of the last step. */
typedef struct {
    int state;
    int cause;
    int culprit; /* of a runaway: a wheel's number; after those the gyro's x, y and z, and then "several"; or -1 */
    int limited; /* 1 while the setpoint is out of reach */
    float health[NEUROSAT_WHEELS]; /* from 0, for a wheel that gives no torque or no reading, to 1 */
    int ringing; /* 1 while the law in command has backed off, as it found itself oscillating */
} neurosat_status;

/* Units are SI, vectors are in the body frame, and torque is the motor's on its wheel. Give NAN for a reading that is
 * missing, and for an acceleration that is not known. A wheel that is not read is left out, and while the gyro is not
 * read the wheels keep their speeds. With no setpoint, and from a stop or a runaway until it is armed, the torque is
 * zero.
 *
 * `update` is the whole cycle. `step` is the same with no acceleration, known torque or spin-down asked for. */

$rate_interface

/* The pointing cycle. A quaternion is x, y, z, w, of either sign, and takes body vectors to inertial ones. Give NAN or
 * zeros for the measured attitude when there is no new reading, and for the target to follow its rate alone, which is
 * in the target's frame. The field is in tesla. Coils and thrusters get shares of their limits. */

$pointing_interface

/* In neurosat_self_test.c. Each returns 0, or the number, from 1, of the first sample whose result is wrong. */
int neurosat_self_test(void);
int neurosat_pointing_self_test(void);

#ifdef __cplusplus
}
#endif

#endif
""")

INTERFACE = Template("""typedef struct {
    neurosat_status status;
    float memory[$memory];
} ${prefix}_state;

$structs

void ${prefix}_init(${prefix}_state *state);
int ${prefix}_update(
    ${prefix}_state *state,
    const ${prefix}_measurement *measurement,
    const ${prefix}_request *request,
    ${prefix}_command *command);
int ${prefix}_step($parameters);
void ${prefix}_stop(${prefix}_state *state);
void ${prefix}_arm(${prefix}_state *state);""")

HELPERS = Template("""static void copy(float *to, const float *from, int count)
{
    for (int i = 0; i < count; i++) to[i] = from[i];
}

/* Returns who is in command. */
static int report(neurosat_status *status, const float *out)
{
$status
    return (int)out[$commander];
}""")

ENTRY_POINTS = Template("""void ${prefix}_init(${prefix}_state *state)
{
    float out[$status_size];
    ${prefix}_start(state->memory, 0, out);
    report(&state->status, out);
}

int ${prefix}_update(
    ${prefix}_state *state,
    const ${prefix}_measurement *measurement,
    const ${prefix}_request *request,
    ${prefix}_command *command)
{
    float in[$inputs], out[$outputs + $status_size];
$gather
    ${prefix}_cycle(state->memory, in, out);
$scatter
    return report(&state->status, out + $outputs);
}

int ${prefix}_step($parameters)
{
    ${prefix}_measurement measurement = {$no_measurement};
    ${prefix}_request request = {$no_request};
    ${prefix}_command command;
$arguments
    const int commander = ${prefix}_update(state, &measurement, &request, &command);
$results
    return commander;
}

static void ${prefix}_event(${prefix}_state *state, float stop)
{
    float out[$status_size];
    ${prefix}_handle(state->memory, &stop, out);
    report(&state->status, out);
}

void ${prefix}_stop(${prefix}_state *state) { ${prefix}_event(state, 1.0f); }
void ${prefix}_arm(${prefix}_state *state) { ${prefix}_event(state, 0.0f); }""")

SELF_TEST = Template("""$tables

int ${prefix}_self_test(void)
{
    ${prefix}_state state;
    ${prefix}_measurement measurement;
    ${prefix}_request request;
    ${prefix}_command command;
    float out[$outputs];
    ${prefix}_init(&state);
    for (int n = 0; n < $samples; n++) {
        const float *in = ${prefix}_inputs + n * $inputs, *expected = ${prefix}_expected + n * $outputs;
$gather
        ${prefix}_update(&state, &measurement, &request, &command);
$scatter
        for (int i = 0; i < $outputs; i++)
            if (!(fabsf(out[i] - expected[i]) <= ${prefix}_tolerance[i])) return n + 1;
    }
    return 0;
}""")

SELF_TEST_MAIN = """#ifdef NEUROSAT_SELF_TEST_MAIN
int main(void) { return neurosat_self_test() || neurosat_pointing_self_test(); }
#endif"""

PAGE = Template("""# Flight code

| | |
|---|---|
| Satellite | `$satellite` |
| Controller | `$controller`, model `$model_digest`, in $mode mode, every $period s |
| Made by | neurosat_ros $version |

`neurosat.h` says how to call it. Build `neurosat.c` with your program. For a Cortex-M4:

```sh
arm-none-eabi-gcc $flags -c neurosat.c
```

Link with `-Wl,--gc-sections -lm`, which drops the cycle that you do not call. Never use `-ffast-math`: it removes the
checks for NaN.

## Memory

In bytes. You provide the state; there is no other RAM beside the stack.

| Cycle | Flash | State | Stack |
|---|---|---|---|
$rows

$method

## Self-test

Build `neurosat_self_test.c` too, and call `neurosat_self_test()` or `neurosat_pointing_self_test()` on your board. Each
replays $samples samples of a simulated flight, and returns 0 if every command is within $tolerance of its limit of the
Python controller's. It keeps its state on the stack. On a computer:

```sh
cc -std=c99 -O1 -DNEUROSAT_SELF_TEST_MAIN neurosat.c neurosat_self_test.c -lm -o self_test && ./self_test && echo passed
```

The makers of neurosat_ros have run such code in simulation and on an emulated Cortex-M4, and never on a real board.
""")
