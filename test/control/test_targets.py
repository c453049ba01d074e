import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from helpers import ROOT, read_csv
from neurosat_ros.control.guidance.targets import track
from neurosat_ros.physics.quaternions import unit
from neurosat_ros.physics.sky import Sky
from neurosat_ros.spec.orbit import Orbit
from neurosat_ros.spec.pointing import Point
from neurosat_ros.spec.yaml_file import read_yaml

STATION = {"latitude": "49.78 deg", "longitude": "9.97 deg"}
TRUTH = read_csv(ROOT / "test/data/orbit/sky.csv")
DIRECTIONS = {
    "nadir": -unit(np.column_stack([TRUTH[axis] for axis in "xyz"])),
    "velocity": unit(np.column_stack([TRUTH["v" + axis] for axis in "xyz"])),
    **{name: np.column_stack([TRUTH[f"{name}_{axis}"] for axis in "xyz"]) for name in ("sun", "station")},
}


@pytest.fixture(scope="module")
def sky():
    return Sky(Orbit(**read_yaml(ROOT / "test/data/orbit/sky.yaml")["orbit"]), None)


@pytest.mark.parametrize("at", DIRECTIONS)
@pytest.mark.parametrize("axis", [[0, 0, 1], [0, -1, 0], [1, 2, -2]])
def test_the_axis_points_where_it_is_told(sky, at, axis):
    point = Point(axis=axis, at=STATION if at == "station" else at)
    assert np.allclose(
        Rotation.from_quat(track(point, sky, TRUTH["time"])[0]).apply(point.axis), DIRECTIONS[at], atol=1e-4
    )


def test_the_secondary_axis_comes_as_near_as_it_can(sky):
    point = Point(axis=[0, 0, 1], at=STATION, secondary={"axis": [1, 0, 0], "at": "sun"})
    found = Rotation.from_quat(track(point, sky, TRUTH["time"])[0]).apply([1, 0, 0])
    best = np.linalg.norm(np.cross(DIRECTIONS["station"], DIRECTIONS["sun"]), axis=1)
    assert np.allclose(np.sum(found * DIRECTIONS["sun"], axis=1), best, atol=1e-4)


def test_nadir_pointing_turns_at_the_orbits_rate_about_minus_y():
    sky = Sky(Orbit(altitude=500e3, inclination=1), None, oblate=False)
    _, rate, acceleration = track(Point(axis=[0, 0, 1], at="nadir"), sky, np.arange(0, 7000, 7.3))
    assert np.allclose(rate, [0, -np.sqrt(3.986004418e14 / 6878137**3), 0], atol=1e-8)
    assert np.abs(acceleration).max() < 1e-8


def test_rate_and_acceleration_are_the_attitudes_derivatives_through_a_pass(sky):
    seconds = np.arange(0, 6000, 0.25)
    attitude, rate, acceleration = track(Point(axis=[0, 0, 1], at=STATION), sky, seconds)
    turns = Rotation.from_quat(attitude)
    assert np.allclose((turns[:-2].inv() * turns[2:]).as_rotvec() / 0.5, rate[1:-1], atol=1e-7)
    assert np.allclose((rate[2:] - rate[:-2]) / 0.5, acceleration[1:-1], atol=1e-3 * np.abs(acceleration).max())
