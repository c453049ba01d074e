import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from helpers import craft
from neurosat_ros import load_scenario
from neurosat_ros.compiler.loop import Loop
from neurosat_ros.control.guidance.free_roll import RollParameters, choose_roll, rolled, start_roll
from neurosat_ros.control.guidance.targets import track
from neurosat_ros.physics.bright_bodies import clearance, exclusions
from neurosat_ros.physics.environment import sky_of

TRACKER = {"axis": [0, -1, -0.3], "sun_exclusion": "40 deg", "earth_exclusion": "25 deg"}


def step(parameters, _, state, given):
    target, rate, acceleration, axis, sun, position = given
    state, rolling = choose_roll(parameters, state, target, rate, axis, sun, position)
    return state, rolled(state, rolling, axis, target, rate, acceleration)


def an_orbit_at_nadir(node, axis=(0, 0, 1.0)):
    """The target's own attitudes, the rolled motion, and the tracker's clearance under each, in degrees."""
    orbit = {"altitude": "500 km", "inclination": "97.4 deg", "ascending_node": f"{node} deg"}
    plan, seconds = load_scenario("nadir").replace(orbit=orbit), np.arange(5700.0)
    satellite, around = craft("3u", star_tracker=TRACKER), sky_of(plan).at(seconds)
    own = track(plan.schedule[0].point, sky_of(plan), seconds)
    given = tuple(each[:, None] for each in (*own, axis + 0 * around.sun, around.sun, around.position))
    loop = Loop(step, (), RollParameters.of(satellite, 1.0), None, start_roll(1), tuple(each[0] for each in given))
    flown = [each[:, 0] for each in loop.run(given)]
    cones = exclusions(satellite.tracker)
    rooms = [np.degrees(np.min([clearance(cone, q, around) for cone in cones], axis=0)) for q in (own[0], flown[0])]
    return own[0], flown, rooms


@pytest.mark.parametrize("node", [150, 170])
def test_a_tracker_that_the_sun_would_blind_is_rolled_clear_and_the_axis_stays_on_its_mark(node):
    own, (attitudes, rates, _), (unrolled, room) = an_orbit_at_nadir(node)
    assert np.mean(unrolled < 0) > 0.2
    assert room.min() > 0
    turns = Rotation.from_quat(attitudes)
    assert turns.apply([0, 0, 1]) == pytest.approx(Rotation.from_quat(own).apply([0, 0, 1]), abs=1e-12)
    assert np.abs((turns[1:-1].inv() * turns[2:]).as_rotvec() - (rates[1:-1] + rates[2:]) / 2).max() < 2e-6
    assert np.degrees(np.abs(rates).max()) < 0.51


def test_a_roll_that_is_clear_or_not_free_is_left_alone():
    for node, axis in ((0, (0, 0, 1.0)), (170, (0, 0, 0.0))):
        own, (attitudes, _, _), _ = an_orbit_at_nadir(node, axis)
        assert attitudes == pytest.approx(own, abs=1e-12)
