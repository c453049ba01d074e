"""Targets behind the Earth."""

import numpy as np
import pytest

from neurosat_ros import load_scenario
from neurosat_ros.spec.orbit import EARTH_GRAVITY, EARTH_RADIUS
from neurosat_ros.studies.monte_carlo.requirements.checks import hidden_target
from neurosat_ros.studies.monte_carlo.requirements.instants import Instants
from neurosat_ros.studies.monte_carlo.requirements.results import Verdict

RADIUS = EARTH_RADIUS + 600e3
POLAR_RADIUS = 6356752.3  # m
MEAN_MOTION = (EARTH_GRAVITY / RADIUS**3) ** 0.5
NORTH_POLE = {"latitude": "90 deg", "longitude": 0}
# From the equator, northward: the pole's horizon is the plane z = POLAR_RADIUS.
RISES = np.arcsin(POLAR_RADIUS / RADIUS) / MEAN_MOTION
SETS = np.pi / MEAN_MOTION - RISES


def hidden(at, **keys):
    plan = load_scenario("imaging").replace(
        duration=3000,
        orbit={"altitude": "600 km", "inclination": "90 deg"},
        environment={"j2": False},
        setpoints=[{"time": 0, "point": {"axis": [0, 0, 1], "at": at}}],
        requirements=[{"name": "a", "error": "attitude", "limit": 0.1} | keys],
    )
    (need,) = plan.requirements
    found = hidden_target(need, Instants(plan))
    return found, Verdict(need, "pid", 0.01, 0.01, 0.01, 0.9, 100, 0, found).met


def test_a_place_must_be_above_the_horizon_for_all_the_time_that_counts():
    assert hidden(NORTH_POLE, after=RISES + 5, before=SETS - 5) == (None, True)
    assert hidden(NORTH_POLE, before=SETS - 5) == (pytest.approx((0, RISES, True), abs=4), False)
    assert hidden(NORTH_POLE, after=RISES + 5) == (pytest.approx((SETS, 3000, True), abs=4), False)


def test_a_slew_may_begin_before_the_place_rises_but_it_must_rise():
    slew = {"index": "settling", "band": 0.01, "limit": 60}
    assert hidden(NORTH_POLE, **slew)[1]
    assert not hidden(NORTH_POLE, before=RISES - 5, **slew)[1]


def test_a_star_behind_the_earth_is_noted_and_is_no_miss():
    found, met = hidden({"right_ascension": 0, "declination": "-90 deg"})
    half_angle = np.arcsin(EARTH_RADIUS / RADIUS)
    assert found[:2] == pytest.approx((np.pi / 2 + np.array([-half_angle, half_angle])) / MEAN_MOTION, abs=2)
    assert met
