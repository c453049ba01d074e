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
/* The wheels get torque in NEUROSAT_STATE_CONTROL alone. */
enum { $states };
enum {
    $causes
};

/* As of the last step. */
typedef struct {
    int state, cause;
    int culprit; /* of a runaway: a wheel's number; after those the gyro's x, y and z, and then "several"; or -1 */
    int limited; /* 1 while the setpoint is out of reach, and the nearest rate is held */
    float health[NEUROSAT_WHEELS]; /* from 0, for a wheel that gives no torque or no reading, to 1 */
} neurosat_status;

/* Units are SI, vectors are in the body frame, and torque is the motor's on its wheel. An input that is NaN or infinite
 * gives zero torque, and the next good sample is controlled. To fly on without one wheel's reading, give 1e9 for it.
 * After a stop or a runaway the torque stays zero until the cycle is armed again. */

typedef struct {
    neurosat_status status;
    float memory[$rate_size];
} neurosat_state;

void neurosat_init(neurosat_state *state);
int neurosat_step($rate_parameters);
void neurosat_stop(neurosat_state *state);
void neurosat_arm(neurosat_state *state);

/* The pointing cycle. A quaternion is x, y, z, w, of either sign, and takes body vectors to inertial ones. Give zeros
 * for `attitude` when there is no new reading, and for `target` to follow `target_rate` alone, which is in the target's
 * frame. The field is in tesla. Coils and thrusters get shares of their limits. */

typedef struct {
    neurosat_status status;
    float memory[$pointing_size];
} neurosat_pointing_state;

void neurosat_pointing_init(neurosat_pointing_state *state);
int neurosat_pointing_step($pointing_parameters);
void neurosat_pointing_stop(neurosat_pointing_state *state);
void neurosat_pointing_arm(neurosat_pointing_state *state);

/* In neurosat_self_test.c. Each returns 0, or the number, from 1, of the first sample whose result is wrong. */
int neurosat_self_test(void);
int neurosat_pointing_self_test(void);

#ifdef __cplusplus
}
#endif

#endif
""")

HELPERS = """static void copy(float *to, const float *from, int count)
{
    for (int i = 0; i < count; i++) to[i] = from[i];
}

static int report(neurosat_status *status, const float *numbers)
{
    status->state = (int)numbers[0], status->cause = (int)numbers[2];
    status->culprit = (int)numbers[3], status->limited = (int)numbers[4];
    copy(status->health, numbers + 5, NEUROSAT_WHEELS);
    return (int)numbers[1];
}"""

ENTRY_POINTS = Template("""void ${prefix}_init(${prefix}_state *state)
{
    static const neurosat_status first = {NEUROSAT_STATE_STANDBY, NEUROSAT_CAUSE_NO_SETPOINT, -1, 0, {0.0f}};
    state->status = first;
    for (int i = 0; i < NEUROSAT_WHEELS; i++) state->status.health[i] = 1.0f;
    ${prefix}_start(state->memory, 0, 0);
}

int ${prefix}_step($parameters)
{
    float in[$inputs], out[$outputs + 5 + NEUROSAT_WHEELS];
$gather
    ${prefix}_cycle(state->memory, in, out);
$scatter
    return report(&state->status, out + $outputs);
}

static void ${prefix}_event(${prefix}_state *state, float stop)
{
    float out[3];
    ${prefix}_handle(state->memory, &stop, out);
    state->status.state = (int)out[0], state->status.cause = (int)out[1], state->status.culprit = (int)out[2];
}

void ${prefix}_stop(${prefix}_state *state) { ${prefix}_event(state, 1.0f); }
void ${prefix}_arm(${prefix}_state *state) { ${prefix}_event(state, 0.0f); }""")

SELF_TEST = Template("""$tables

int ${prefix}_self_test(void)
{
    ${prefix}_state state;
    float out[$outputs];
    ${prefix}_init(&state);
    for (int n = 0; n < $samples; n++) {
        const float *in = ${prefix}_inputs + n * $inputs, *expected = ${prefix}_expected + n * $outputs;
        ${prefix}_step(&state, $arguments);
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
