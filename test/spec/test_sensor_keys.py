import math

import pytest

from neurosat_ros import load_satellite, load_scenario
from neurosat_ros.errors import UserError
from neurosat_ros.spec.satellite import Satellite

BARE = load_satellite("3u")
SUN_SENSOR = {"axis": [1, 0, 0], "field_of_view": "60 deg"}
CAMERA = {"name": "camera", "axis": [0, 0, 1], "body": "sun", "angle": "35 deg"}


def test_a_perfect_sensor_is_told_from_none_also_once_saved_and_has_the_same_digest():
    listed = Satellite.model_validate(BARE.replace(star_tracker={}, magnetometer={}).plain())
    assert (listed.has_attitude_sensor, listed.has_magnetometer, listed.has_tracker) == (True, True, True)
    bare = Satellite.model_validate(BARE.replace(name=None).plain())
    assert (bare.has_attitude_sensor, bare.has_magnetometer, bare.has_tracker) == (False, False, True)
    assert listed.identity() == BARE.identity() == BARE.plain()


def test_sun_sensors_leave_no_tracker_to_be_assumed():
    without = BARE.replace(sun_sensors=[SUN_SENSOR])
    assert without.has_attitude_sensor
    assert not without.has_tracker
    assert without.replace(star_tracker={}).identity() != without.identity()


def test_a_tracker_has_one_noise_or_three():
    assert BARE.replace(star_tracker={"noise": "1 deg"}).plain()["star_tracker"] == {"noise": math.radians(1)}
    assert BARE.replace(star_tracker={"noise": ["1 deg", 0, 2]}).tracker.noises == (math.radians(1), 0, 2)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"star_tracker": {"noise": [1, 2]}}, "star_tracker.noise: give one number, or three"),
        ({"star_tracker": {"noise": "-1 deg"}}, "must not be negative"),
        ({"star_tracker": {"sun_exclusion": "40 deg"}}, "needs the `axis`"),
        ({"star_tracker": {"axis": [0, 1, 0], "sun_exclusion": 40}}, "write deg"),
        ({"sun_sensors": [SUN_SENSOR | {"field_of_view": "120 deg"}]}, "half angle"),
        ({"magnetometer": {"bias": [300, 0, 0]}}, "write nT"),
        ({"keep_out": [CAMERA, CAMERA]}, "same name"),
        ({"keep_out": [CAMERA | {"body": "moon"}]}, "'sun' or 'earth'"),
    ],
)
def test_a_wrong_sensor_or_cone_is_refused_by_cause(keys, cause):
    with pytest.raises(UserError, match=cause):
        BARE.replace(**keys)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"keep_out": [CAMERA]}, "cone 'camera' .* Sun: .* an orbit.* an epoch"),
        ({"sun_sensors": [SUN_SENSOR]}, "sun_sensors .* Sun"),
        ({"star_tracker": {"axis": [0, 1, 0], "earth_exclusion": 0}}, "earth_exclusion .* Earth: .* an orbit"),
    ],
)
def test_what_needs_a_sky_is_refused_without_one(keys, cause):
    with pytest.raises(UserError, match=cause):
        load_scenario("demo", BARE.replace(**keys))
    assert load_scenario("nadir", BARE.replace(**keys)).dated


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"satellite": "3u"}, "needs magnetorquers"),
        ({"epoch": None}, "field needs"),
        ({"faults": [{"time": 0, "kind": "sun_sensor_dropout"}]}, "no such sun sensor"),
        ({"faults": [{"time": 0, "kind": "magnetometer_dropout", "sensor": 0}]}, "takes no 'sensor'"),
    ],
)
def test_a_setpoint_or_fault_that_the_satellite_cannot_have_is_refused(changes, cause):
    with pytest.raises(UserError, match=cause):
        load_scenario("nadir").replace(setpoints=[{"time": 0, "detumble": True}], **changes)
