"""The errors of pointing: an axis's direction, knowledge and keep-out, against geometry."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from helpers import ideal
from neurosat_ros import UserError, load_scenario, monte_carlo, simulate
from neurosat_ros.physics.environment import sky_of
from neurosat_ros.spec.orbit import EARTH_RADIUS
from neurosat_ros.spec.requirements import Requirement
from neurosat_ros.studies.monte_carlo.requirements.dispersion import draw_episode
from neurosat_ros.studies.monte_carlo.requirements.errors import errors

CONES = [
    {"name": "camera", "axis": [0, 0, 1], "body": "sun", "angle": "35 deg"},
    {"name": "radiator", "axis": [0, 1, 0], "body": "earth", "angle": "5 deg"},
]


def across(axis, turns):
    trace = SimpleNamespace(observed=SimpleNamespace(attitude_error=turns.as_rotvec().T[:, None]))
    return errors(Requirement(name="a", error="attitude", across=axis, limit=1), [], trace, 1)[:, 0].T


def test_the_error_across_an_axis_is_the_angle_to_where_it_should_point_whatever_the_roll():
    axis = np.array([2, -1, 2]) / 3
    turns = Rotation.random(200, random_state=0)
    found = across(axis.tolist(), turns)
    assert np.linalg.norm(found, axis=1) == pytest.approx(np.arccos(turns.apply(axis) @ axis))
    rolls = Rotation.from_rotvec(np.outer(np.linspace(-3, 3, 200), axis))
    assert across(axis.tolist(), rolls * turns) == pytest.approx(found)
    opposite = Rotation.from_rotvec([[np.pi, 0, 0], [0, 0, np.pi], [0, 0, 0]])
    assert np.linalg.norm(across("z", opposite), axis=1) == pytest.approx([np.pi, 0, 0])


def test_knowledge_and_keep_out_are_those_of_the_flights_themselves():
    """The controller is told of no cones, so it flies into one. Its tracker is turned by a known angle."""
    needs = [{"name": cone["name"], "error": "keep_out", "cone": cone["name"]} for cone in CONES]
    needs += [{"name": "any", "error": "keep_out"}, {"name": "known", "error": "knowledge", "limit": 1, "after": 30}]
    needs += [{"name": "known x", "error": "knowledge", "across": "x", "limit": "0.1 deg", "after": 30}]
    plan = load_scenario("imaging").replace(
        duration=60,
        setpoints=[
            {"time": 0, "point": {"axis": [0, 0, 1], "at": "sun", "secondary": {"axis": [0, -1, 0], "at": "nadir"}}}
        ],
        true_satellite={"keep_out": CONES, "star_tracker": {"misalignment": ["1 deg", 0, 0]}},
        requirements=needs,
    )
    found = monte_carlo(plan, controller="pid", episodes=2)
    values, met = dict(found["name", "value"].rows()), dict(found["name", "met"].rows())

    depths = []
    for number in range(2):
        flight = simulate(draw_episode(plan, 0, number)[0], controller="pid")
        around, attitudes = sky_of(plan).at(flight.time), Rotation.from_quat(flight.attitude)
        distance = np.linalg.norm(around.position, axis=1)
        from_sun = np.arccos((attitudes.apply([0, 0, 1]) * around.sun).sum(axis=1))
        from_nadir = np.arccos(-(attitudes.apply([0, 1, 0]) * around.position).sum(axis=1) / distance)
        from_limb = from_nadir - np.arcsin(EARTH_RADIUS / distance)
        depths.append([np.radians(35) - from_sun.min(), np.radians(5) - from_limb.min()])
    camera, radiator = np.max(depths, axis=0)
    assert [values["camera"], values["radiator"]] == pytest.approx([camera, radiator], abs=1e-3)
    assert camera > 0 > radiator and values["any"] == values["camera"]
    assert (met["camera"], met["radiator"], met["any"]) == (False, True, False)
    assert np.degrees(values["known"]) == pytest.approx(1, rel=0.02) and met["known x"]


def test_a_cone_that_the_satellite_lacks_is_refused():
    plan = load_scenario("imaging").replace(satellite={"keep_out": CONES})
    with pytest.raises(UserError, match="did you mean 'camera'"):
        monte_carlo(plan, requirements=[{"name": "a", "error": "keep_out", "cone": "camra"}])


@pytest.mark.parametrize("probability", [None, 0.95])
def test_a_keep_out_reads_back_with_its_probability(probability):
    need = Requirement(name="a", error="keep_out", probability=probability)
    assert Requirement(**need.plain()).probability == (probability or 1)


def test_a_target_whose_roll_the_controller_chooses_moves_on_between_the_samples():
    """Held for half a period, this pass over a station would seem to be missed by over 100 arcsec."""
    plan = load_scenario("pass")
    plan = plan.replace(
        satellite=ideal("3u-coils", star_tracker={}, keep_out=[CONES[0] | {"angle": "1 deg"}]),
        duration=800,
        setpoints=plan.setpoints[1:2],
        dispersions="none",
        requirements=[{"name": "a", "error": "attitude", "limit": 1, "probability": 1, "after": 700}],
    )
    assert np.degrees(monte_carlo(plan, controller="pid", episodes=2)["value"][0]) * 3600 < 30


@pytest.mark.parametrize(
    ("keys", "size"), [({}, 13), ({"axis": "y"}, 4), ({"axis": [3, 4, 0]}, 5), ({"across": "z"}, 5)]
)
def test_the_part_of_a_rate_about_or_across_an_axis(keys, size):
    trace = SimpleNamespace(observed=SimpleNamespace(rate_error=np.array([3.0, 4, 12])[:, None, None]))
    assert np.linalg.norm(errors(Requirement(name="a", error="rate", limit=1, **keys), [], trace, 1)) == pytest.approx(
        size
    )
