from datetime import datetime, timezone

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from helpers import ROOT, craft, read_csv
from neurosat_ros import UserError
from neurosat_ros.physics.effects.environment import Exposure, environment_torque
from neurosat_ros.physics.quaternions import unit
from neurosat_ros.physics.sky import Sky
from neurosat_ros.physics.surroundings import Surroundings
from neurosat_ros.spec.orbit import Environment, Orbit
from neurosat_ros.spec.pointing import Station
from neurosat_ros.spec.yaml_file import read_yaml

DATA = ROOT / "test/data/orbit"
MU, RADIUS = 3.986004418e14, 6378137.0
EQUINOX = datetime(2026, 3, 20, 15, tzinfo=timezone.utc)


def columns(table, *names):
    return np.column_stack([table[name] for name in names])


def worst(found, expected):
    return np.linalg.norm(found - expected, axis=1).max()


def test_an_element_set_gives_astropys_sky():
    truth, sky = read_csv(DATA / "sky.csv"), Sky(Orbit(**read_yaml(DATA / "sky.yaml")["orbit"]), None)
    around = sky.at(truth["time"])
    assert worst(around.position, columns(truth, "x", "y", "z")) < 10
    assert worst(around.velocity, columns(truth, "vx", "vy", "vz")) < 0.01
    assert worst(around.field, columns(truth, "field_x", "field_y", "field_z")) < 2e-9
    assert worst(around.sun, columns(truth, "sun_x", "sun_y", "sun_z")) < 1e-4
    station = sky.station(Station(latitude="49.78 deg", longitude="9.97 deg"), truth["time"])
    assert worst(unit(station - around.position), columns(truth, "station_x", "station_y", "station_z")) < 1e-4


def test_two_body_motion_is_basilisks():
    truth = read_csv(DATA / "libration.csv")
    around = Sky(Orbit(**read_yaml(DATA / "libration.yaml")["orbit"]), None, oblate=False).at(truth["time"])
    assert worst(around.position, columns(truth, "x", "y", "z")) < 0.1


def test_j2_turns_a_sun_synchronous_orbit_once_a_year():
    around = Sky(Orbit(altitude="500 km", inclination="97.4 deg"), None).at(np.arange(0, 86400, 60.0))
    normal = np.cross(around.position, around.velocity)
    drift = np.polyfit(np.arange(1440) / 1440, np.degrees(np.arctan2(normal[:, 0], -normal[:, 1])), 1)[0]
    assert drift == pytest.approx(360 / 365.24, rel=0.01)


def test_the_sky_is_the_same_whichever_times_are_asked_first():
    orbit, seconds = Orbit(altitude="500 km", inclination=1), 32400 + np.array([-1e-6, 0])
    late, in_turn = Sky(orbit, EQUINOX).at(seconds), Sky(orbit, EQUINOX).at(np.r_[0, 11000, seconds])
    assert worst(late.position, in_turn.position[2:]) < 0.01
    assert worst(late.position[:1], late.position[1:]) < 0.02
    assert worst(late.field[:1], late.field[1:]) < 1e-10


def test_the_eclipse_lasts_as_long_as_the_shadow_is_wide():
    radius = RADIUS + 500e3
    seconds = np.arange(0, 2 * np.pi * np.sqrt(radius**3 / MU), 0.5)
    sunlit = Sky(Orbit(altitude=500e3, inclination=0), EQUINOX, oblate=False).at(seconds).sunlit
    assert 1 - sunlit.mean() == pytest.approx(np.arcsin(RADIUS / radius) / np.pi, abs=5e-4)
    assert np.sum((sunlit > 0) & (sunlit < 1)) * 0.5 == pytest.approx(2 * 8.4, abs=1.5)  # the Sun is 0.53 deg wide


def test_elements_that_have_decayed_are_refused():
    with pytest.raises(UserError, match="no orbit near the epoch 2090"):
        Sky(Orbit(**read_yaml(DATA / "sky.yaml")["orbit"]), EQUINOX.replace(year=2090)).at(np.zeros(1))


def test_drag_and_sunlight_are_the_sums_over_the_faces():
    rng, size, centre = np.random.default_rng(1), np.array([0.1, 0.2, 0.34]), np.array([0.01, -0.005, 0.02])
    satellite = craft("6u", size=size.tolist(), center_of_mass=centre.tolist(), residual_dipole=[0.001, 0, 0])
    exposure = Exposure.of(satellite, Environment(gravity_gradient=False))
    for _ in range(10):
        turn, sun, field = Rotation.from_quat(rng.normal(size=4)), unit(rng.normal(size=3)), 3e-5 * rng.normal(size=3)
        around = Surroundings(np.array([7e6, 0, 0]), np.array([0, 7e3, 2e3]), field, sun, *np.c_[[0.5, 4.5e-6, 1e-13]])
        flow, light = turn.inv().apply([[0, 7e3 - 7e6 * 7.292115e-5, 2e3], sun])
        expected = np.cross([0.001, 0.002, 0], turn.inv().apply(field))
        for normal in np.vstack([np.eye(3), -np.eye(3)]):
            area, cosine = size.prod() / abs(normal @ size), max(normal @ light, 0)
            force = -0.5 * 1e-13 * 2.2 * area * max(normal @ flow, 0) * flow
            force -= 0.5 * 4.5e-6 * area * cosine * (0.8 * light + 2 * (0.2 * cosine + 0.1 / 3) * normal)
            expected += np.cross(normal * size / 2 - centre, force)
        found = environment_torque(exposure, around, turn.as_quat(), np.array([0, 0.002, 0]))
        assert np.allclose(found, expected, rtol=1e-9, atol=1e-20)
