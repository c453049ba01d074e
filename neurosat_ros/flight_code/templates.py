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

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define NEUROSAT_PERIOD $period /* s between two steps */
#define NEUROSAT_MODE $mode_number /* who is meant to be in command */
#define NEUROSAT_WHEELS $wheels
#define NEUROSAT_COILS $coils
#define NEUROSAT_THRUSTERS $thrusters

/* Who is in command, as a step returns it. */
$commanders
$states
$causes

/* As of the last step. */
typedef struct {
    int state;
    int cause;
    int culprit; /* of a runaway: a wheel's number; after those the gyro's x, y and z, and then "several"; or -1.
                    Or, where the cause is about a keep-out cone, its number */
    int limited; /* 1 while the setpoint is out of reach */
    float health[NEUROSAT_WHEELS]; /* from 0, for a wheel that gives no torque or no reading, to 1 */
    int ringing; /* 1 while the law in command has backed off, as it found itself oscillating */
    int commander;
} neurosat_status;

typedef struct {
    neurosat_status status;
    float attitude[4]; /* as estimated; NAN until it is found, and in the rate cycle */
    float target[4]; /* with the roll that was chosen for it; NAN unless the request has a free_axis */
    float target_rate[3]; /* rad/s, likewise */
    float gyro_bias[3]; /* rad/s: the file's, and what the pointing cycle has learnt beyond that */
    float magnetometer_bias[3]; /* T, likewise; NAN unless the attitude filter uses the field */
    uint32_t weights; /* the checksum of the upload that flies, or 0 */
} neurosat_telemetry;

/* A cause in words. */
const char *neurosat_reason(int cause);

$weights

/* Units are SI, vectors are in the body frame, and torque is the motor's on its wheel. Give NAN for a reading that is
 * missing, and for an acceleration that is not known. A wheel that is not read is left out, and while the gyro is not
 * read the wheels keep their speeds. With no setpoint, and from a stop or a runaway until it is armed, the torque is
 * zero.
 *
 * `update` is the whole cycle. Begin its structs with `clear`, after which nothing is read and nothing asked. `step` is
 * the same for the members that it has as arguments. */

$rate_interface

/* The pointing cycle. A quaternion is x, y, z, w, of either sign, and takes body vectors to inertial ones. Give NAN or
 * zeros for the measured attitude when there is no new reading, and for the target to follow its rate alone, which is
 * in the target's frame. The field is in tesla. Coils and thrusters get shares of their limits. */

$pointing_interface

/* The Sun, the field and the targets, from the time and the orbit. */

$sky_interface

/* In neurosat_self_test.c. Each returns 0, or the number, from 1, of the first sample whose result is wrong. */
int neurosat_self_test(void);
int neurosat_pointing_self_test(void);
int neurosat_sky_self_test(void);

#ifdef __cplusplus
}
#endif

#endif
""")

COPY = """static void copy(float *to, const float *from, int count)
{
    for (int i = 0; i < count; i++) to[i] = from[i];
}"""

REASON = Template("""const char *neurosat_reason(int cause)
{
    switch (cause) {
$cases
    default: return "no such cause";
    }
}""")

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

Link with `-Wl,--gc-sections -lm`, which drops what you do not call. Never use `-ffast-math`: it removes the
checks for NaN.

## Memory

In bytes. You provide the state, and the memory for any uploaded weights. There is no other RAM beside the stack.

| Entry points | Flash | State | Stack |
|---|---|---|---|
$rows

$method

## Self-test

Build `neurosat_self_test.c` too, and call `neurosat_self_test()` or `neurosat_pointing_self_test()` on your board. Each
replays $samples samples of a simulated flight, and returns 0 if every command is within $tolerance of its limit of the
Python controller's. It keeps its state on the stack. `neurosat_sky_self_test()` checks one fix and one target.
On a computer:

```sh
cc -std=c99 -O1 -DNEUROSAT_SELF_TEST_MAIN neurosat.c neurosat_self_test.c -lm -o self_test && ./self_test && echo passed
```

The makers of neurosat_ros have run such code in simulation and on an emulated Cortex-M4, and never on a real board.
""")
