"""The C entry points of the on-board sky."""

from string import Template

import numpy as np

from neurosat_ros.compiler.c_source import Source
from neurosat_ros.compiler.layout import Layout
from neurosat_ros.flight_code.interface import Interface
from neurosat_ros.flight_code.sky import FIRST_DAY, At, Fix, Frame, OnboardAim, find_sky, find_target
from neurosat_ros.flight_code.structs import Struct, block, enumeration
from neurosat_ros.spec.epoch import DAY

# A fix and two aims for a batch of one. They give the structs their form, and are the self-test's case.
FIX = Fix(
    day=np.array([[700.0]]),
    second=np.array([[34200.5]]),
    frame=np.array([[float(Frame.EARTH_FIXED)]]),
    position=np.array([[4.0e6, 1.5e6, 5.4e6]]),
    velocity=np.array([[-5.5e3, -2.5e3, 4.7e3]]),
    age=np.array([[0.75]]),
)
AIMS = (
    OnboardAim(np.array([[0.0, 0, 1]]), np.array([[float(At.STATION)]]), np.array([[0.87, 0.17, 200.0]])),
    OnboardAim(np.array([[1.0, 0, 0]]), np.array([[float(At.SUN)]]), np.zeros((1, 3))),
)
_OF_THE_SKY = {"model_sun": "sun", "model_field": "field", "position": "position"}  # by the measurement's member

_DECLARATIONS = Template("""$frames

/* When and where. An error of 100 m, or of 13 ms, turns a place 500 km away by 0.01 deg. */
typedef struct {
    uint32_t time; /* s since 1970 in UTC, as Unix counts them */
    float fraction; /* s after that */
    int frame; /* of the next two; a GNSS receiver's is EARTH_FIXED, and SGP4's is TEME */
    float position[3]; /* m */
    float velocity[3]; /* m/s */
    float age; /* s from that time until this step, at most 60: the orbit is carried on so far */
} neurosat_fix;

/* In the GCRS, the inertial frame of all attitudes. */
$sky

$targets

/* For NEUROSAT_AT_STATION and NEUROSAT_AT_STAR alone, the place counts. */
$aim

/* Returns 1, or 0 with a sky of NAN if the fix is no place in orbit, too old, or from before 2020. */
int neurosat_find_sky(const neurosat_fix *fix, neurosat_sky *sky);
/* Gives the measurement what its sun sensors, magnetometer and keep-out cones are compared with, if it has any. */
void neurosat_use_sky(const neurosat_sky *sky, neurosat_pointing_measurement *measurement);
/* Points the first axis exactly, and the second, which may be 0, as nearly as it then can. Returns 1, or 0 if the
 * sky and the aims fix no attitude; the request is then to bring the body to rest. */
int neurosat_find_target(
    const neurosat_sky *sky,
    const neurosat_aim *first,
    const neurosat_aim *second,
    neurosat_pointing_request *request);""")

_ENTRY_POINTS = Template("""int neurosat_find_sky(const neurosat_fix *fix, neurosat_sky *sky)
{
    const int32_t day = (int32_t)(fix->time / $day) - $first_day;
    const float second = (float)(fix->time % $day) + fix->fraction;
    float in[10] = {(float)day, second, (float)fix->frame}, out[$sky_size];
    copy(in + 3, fix->position, 3);
    copy(in + 6, fix->velocity, 3);
    in[9] = fix->age;
    neurosat_sky_of_fix(0, in, out);
$sky_from_row
    return !isnan(sky->sun[0]);
}

void neurosat_use_sky(const neurosat_sky *sky, neurosat_pointing_measurement *measurement)
{
$use
}

int neurosat_find_target(
    const neurosat_sky *sky,
    const neurosat_aim *first,
    const neurosat_aim *second,
    neurosat_pointing_request *request)
{
    static const neurosat_aim none = {.at = NEUROSAT_AT_NOTHING};
    float in[$inputs], out[$target_size];
    if (!second) second = &none;
$gather
    neurosat_target_of_aims(0, in, out);
$scatter
    return !isnan(request->attitude[0]);
}""")


class SkyInterface:
    def __init__(self, source: Source, pointing: Interface) -> None:
        """Adds its functions to `source`."""
        sky = find_sky(FIX)
        target = find_target(sky, *AIMS)
        source.add("neurosat_sky_of_fix", lambda _, __, fix: (None, find_sky(fix)), None, Layout(None), Layout(FIX, 1))
        source.add(
            "neurosat_target_of_aims",
            lambda _, __, given: (None, find_target(*given)),
            None,
            Layout(None),
            Layout((sky, *AIMS), 1),
        )
        self.sky = Struct.of("neurosat_sky", sky)
        self.first = Struct.of("neurosat_aim", AIMS[0], start=self.sky.size)
        self.second = Struct.of("neurosat_aim", AIMS[1], start=self.sky.size + self.first.size)
        self._target_size = Layout(target, 1).size
        self.target = Struct.of("", target).only(pointing.request)
        self._measurement = pointing.measurement

    def declarations(self) -> str:
        return _DECLARATIONS.substitute(
            frames=enumeration("NEUROSAT_FRAME", Frame.__members__),
            targets=enumeration("NEUROSAT_AT", At.__members__),
            sky=self.sky.declaration,
            aim=self.first.declaration,
        )

    def entry_points(self) -> str:
        copies = [
            f"copy(measurement->{member}, sky->{own}, 3);"
            for member, own in _OF_THE_SKY.items()
            if self._measurement.get(member)
        ]
        gather = self.sky.to_row("in", "sky->") + self.first.to_row("in", "first->")
        return _ENTRY_POINTS.substitute(
            day=int(DAY),
            first_day=int(FIRST_DAY.timestamp() / DAY),
            sky_size=self.sky.size,
            sky_from_row=block(self.sky.from_row("out", "sky->")),
            use=block(copies or ["(void)sky, (void)measurement;"]),
            inputs=self.sky.size + 2 * self.first.size,
            target_size=self._target_size,
            gather=block(gather + self.second.to_row("in", "second->")),
            scatter=block(self.target.from_row("out", "request->")),
        )
