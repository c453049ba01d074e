"""The C's own sky, in single precision, against the simulator's from ERFA."""

import ctypes
import re
from datetime import datetime, timedelta, timezone

import erfa
import numpy as np
import pytest
from c_code import address, built, write

from helpers import ROOT
from neurosat_ros import load_scenario
from neurosat_ros.control.guidance.targets import track
from neurosat_ros.flight_code.sky import At, Frame
from neurosat_ros.physics.environment import sky_of
from neurosat_ros.physics.orbit import to_earth
from neurosat_ros.physics.quaternions import between
from neurosat_ros.physics.sky import Sky
from neurosat_ros.simulation.simulator import Simulator
from neurosat_ros.spec.orbit import Orbit
from neurosat_ros.spec.pointing import Point, Star, Station

pytestmark = pytest.mark.xdist_group("flight_code")
WHEN = [("time", "u4"), ("fraction", "f4")]
FIX = np.dtype([*WHEN, ("frame", "i4"), ("position", "3f4"), ("velocity", "3f4"), ("age", "f4")])
AIM = np.dtype([("axis", "3f4"), ("at", "i4"), ("place", "3f4")])
SKY = np.dtype([("position", "3f4"), ("velocity", "3f4"), ("sun", "3f4"), ("field", "3f4"), ("earth", "4f4")])
REQUEST = np.dtype([("rate", "3f4"), ("acceleration", "3f4"), ("attitude", "4f4"), ("others", "16f4")])
GOOD = (1_800_000_000, 0.5, Frame.GCRS, [7e6, 0, 0], [0, 7.5e3, 0], 0)


def find_sky(library, *fix):
    sky = np.zeros((), SKY)
    return library.neurosat_find_sky(address(np.array(fix, FIX)), address(sky)), sky


def as_struct(aim):
    if aim is None:
        return None
    if isinstance(aim.at, Station):
        return np.array((aim.axis, At.STATION, (aim.at.latitude, aim.at.longitude, aim.at.altitude)), AIM)
    if isinstance(aim.at, Star):
        return np.array((aim.axis, At.STAR, (aim.at.right_ascension, aim.at.declination, 0)), AIM)
    return np.array((aim.axis, At[aim.at.upper()], (0, 0, 0)), AIM)


def find_target(library, sky, first, second=None):
    request = np.zeros((), REQUEST)
    given = ctypes.c_void_p() if second is None else address(second)
    return library.neurosat_find_target(address(sky), address(first), given, address(request)), request


def as_given(frame, epoch, time, around):
    """The position and velocity in that frame."""
    turn = to_earth(epoch, time)[0]
    position, velocity = turn @ around.position[0], turn @ around.velocity[0]
    if frame == Frame.EARTH_FIXED:
        return position, velocity - np.cross([0, 0, 7.292115e-5], position)
    if frame == Frame.TEME:
        sidereal = erfa.rz(-erfa.gmst82(2440587.5, (epoch.timestamp() + time[0]) / 86400), np.eye(3))
        return sidereal @ position, sidereal @ velocity
    return around.position[0], around.velocity[0]


def test_the_sun_the_field_and_the_targets_agree_with_the_simulators(pid):
    library, rng, worst = built(pid), np.random.default_rng(0), np.zeros(5)
    for number in range(30):
        epoch = datetime(2024, 1, 1, tzinfo=timezone.utc) + timedelta(seconds=int(rng.integers(16 * 365 * 86400)))
        perigee, (inclination, node) = rng.uniform(3e5, 9e5), rng.uniform(0, np.pi, 2)
        orbit = Orbit(perigee=perigee, apogee=perigee * rng.uniform(1, 3), inclination=inclination, ascending_node=node)
        sky, time, frame = Sky(orbit, epoch), rng.uniform(60, 6000, 1), Frame(number % 3)
        around = sky.at(time)
        age = rng.uniform(0, 60) * (number % 2)
        then = time - age
        fix = epoch.timestamp() + then[0] // 1, then[0] % 1, frame, *as_given(frame, epoch, then, sky.at(then)), age
        found, on_board = find_sky(library, *fix)
        assert found
        errors = [
            np.degrees(np.linalg.norm(on_board["sun"] - around.sun)),
            np.linalg.norm(on_board["field"] - around.field) / np.linalg.norm(around.field),
        ]
        longitude, latitude, _ = erfa.gc2gd(erfa.WGS84, to_earth(epoch, time)[0] @ around.position[0])
        below = {"latitude": 0.99 * latitude, "longitude": longitude + 0.01, "altitude": 1650}
        star = {"right_ascension": rng.uniform(0, 6), "declination": rng.uniform(-1.2, 1.2)}
        aims = [{"at": at} for at in ("nadir", "sun", "velocity", below, star)]
        aims += [{"at": at, "secondary": {"axis": [1, 0, 0], "at": "velocity"}} for at in ("nadir", below)]
        for aim in aims:
            point = Point(axis=rng.normal(size=3).tolist(), **aim)
            attitude, rate, acceleration = track(point, sky, time)
            found, request = find_target(library, on_board, as_struct(point), as_struct(point.secondary))
            assert found
            misses = (
                between(attitude[0], request["attitude"].astype(float)),
                request["rate"] - rate,
                request["acceleration"] - acceleration,
            )
            worst = np.maximum(worst, [*errors, *np.degrees([np.linalg.norm(miss) for miss in misses])])
    assert (worst < [0.012, 0.005, 0.02, 1e-3, 1e-4]).all()


@pytest.mark.parametrize(
    ("part", "value"),
    [
        (5, 61),
        (0, 86400),
        (1, np.nan),
        (2, 7),
        (3, [7e3, 0, 0]),
        (3, [np.inf, 0, 0]),
        (4, [0, 7.5, 0]),
        (4, [np.nan, 0, 0]),
    ],
)
def test_a_bad_fix_gives_no_sky_and_a_request_to_rest(pid, part, value):
    found, sky = find_sky(built(pid), *GOOD[:part], value, *GOOD[part + 1 :])
    assert not found and np.isnan(sky["field"]).all()
    found, request = find_target(built(pid), sky, np.array(([0, 0, 1], At.NADIR, 0), AIM))
    assert not found and np.isnan(request["attitude"]).all() and not request["rate"].any()


@pytest.mark.parametrize(
    "aims",
    [
        [([0, 0, 0], At.NADIR)],
        [([0, 0, 1], 9)],
        [([0, 0, 1], At.NADIR), ([0, 0, -2], At.SUN)],
        [([0, 0, 1], At.SUN), ([1, 0, 0], At.SUN)],
    ],
)
def test_aims_that_fix_no_attitude_are_refused(pid, aims):
    found, sky = find_sky(built(pid), *GOOD)
    assert found
    assert not find_target(built(pid), sky, *(np.array((*aim, 0), AIM) for aim in aims))[0]


def test_the_manuals_program_points_a_satellite_without_a_tracker_at_nadir(tmp_path):
    """The simulator gives it readings and, every ten seconds, a fix. It gives no sky and no target."""
    plan = load_scenario("deployment").replace(
        duration=300,
        initial={"rate": [0, 0, 0]},
        setpoints=[{"time": 0, "point": {"axis": [0, 0, 1], "at": "nadir"}}],
        requirements=(),
    )
    write(tmp_path, plan.satellite, "pid", plan.period)
    (program,) = re.findall(r"```c\n(#include.*?)```", (ROOT / "docs/flight_code.md").read_text("utf-8"), re.DOTALL)
    with (tmp_path / "neurosat.c").open("a") as file:
        file.write(program + "void begin(void) { neurosat_pointing_init(&state); }\n")
    library, simulator, sky, command = built(tmp_path), Simulator([plan]), sky_of(plan), np.zeros((2, 3), "f4")
    library.begin()
    for second in range(300):
        then, read = np.array([second - second % 10.0]), simulator.measurement
        given = as_given(Frame.EARTH_FIXED, plan.epoch, then, sky.at(then))
        fix = np.array((plan.epoch.timestamp() + then[0], 0, Frame.EARTH_FIXED, *given, second % 10), FIX)
        readings = [each.astype("f4") for each in (read.rate, read.wheel_speeds, read.field, read.sun_directions)]
        library.every_period(*map(address, (fix, *readings, command)))
        simulator.unload(command[1], ())
        simulator.step(command[0])
    target = track(plan.schedule[0].point, sky, np.array([300.0]))[0]
    assert np.degrees(np.linalg.norm(between(simulator.plant.state.attitude, target))) < 3
