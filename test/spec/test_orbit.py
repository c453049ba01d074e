from datetime import datetime, timezone

import numpy as np
import pytest

from helpers import craft
from neurosat_ros import UserError, load_scenario
from neurosat_ros.control.guidance.targets import track
from neurosat_ros.physics.environment import sky_of
from neurosat_ros.physics.orbit import Trajectory, to_earth
from neurosat_ros.physics.quaternions import to_body
from neurosat_ros.spec.orbit import EARTH_GRAVITY, EARTH_RADIUS
from neurosat_ros.spec.yaml_file import to_yaml

ONE = "1 99999U 26999A   26172.39583333  .00000000  00000-0  12000-3 0    15"
TWO = "2 99999  97.4500 250.0000 0012000  80.0000  10.0000 15.19000000    18"
CIRCLE = "orbit: {altitude: 500 km, inclination: 97 deg}\n"
OMM = (
    "OBJECT_NAME: SAT, NORAD_CAT_ID: 100123, EPOCH: '2026-06-21T09:29:59.999712', MEAN_MOTION: '15.19', "
    "ECCENTRICITY: 0.0012, INCLINATION: 97.45, RA_OF_ASC_NODE: 250, ARG_OF_PERICENTER: 80, MEAN_ANOMALY: 10, "
    "BSTAR: 0.00012, MEAN_MOTION_DOT: 0"
)
FALLING = OMM.replace("0.00012", "0.039").replace("15.19", "15.9")  # it re-enters within three days


@pytest.fixture
def load(tmp_path):
    def read(text):
        (tmp_path / "s.yaml").write_text(f"satellite: 3u\nduration: 10\n{text}\n")
        return load_scenario(tmp_path / "s.yaml")

    return read


@pytest.mark.parametrize(
    "epoch",
    [
        "2026-06-21T09:30:00Z",
        "'2026-06-21 09:30'",
        "2026-06-21T11:30:00+02:00",
        "2026-06-21 09:30:00 UTC",
        "2026-06-21T09:30:00.000",
        "2026/06/21 09:30:00.0",
        "21 Jun 2026 9:30:00.000 UTCG",
        "June 21, 2026, 09:30 GMT",
        "2026-172T09:30:00",
    ],
)
def test_an_epoch_is_read_as_it_is_typed(load, epoch):
    assert load(f"epoch: {epoch}").epoch == datetime(2026, 6, 21, 9, 30, tzinfo=timezone.utc)


def test_an_element_set_may_be_pasted_with_its_name(load):
    assert (
        load(f"orbit:\n  tle: |\n    MY SAT\n    {ONE}\n    {TWO}  ").orbit
        == load(f"orbit: {{tle: [{ONE}, {TWO}]}}").orbit
    )


def test_a_scenario_reads_back_as_it_was_written(load, tmp_path):
    scenario = load(
        f"epoch: 2026-06-21\n{CIRCLE}environment: {{drag: false}}\nsetpoints:\n- {{time: 0, attitude: [0, 0, 0, 1]}}\n"
        "- {time: 5, point: {axis: [0, 0, 1], at: {latitude: 50 deg, longitude: 0},"
        " secondary: {axis: [1, 0, 0], at: Sun}}}"
    )
    (tmp_path / "again.yaml").write_text(to_yaml(scenario.plain()))
    assert load_scenario(tmp_path / "again.yaml") == scenario


def states(scenario, seconds):
    epoch = scenario.epoch or scenario.orbit.own_epoch
    return Trajectory(scenario.orbit, epoch, scenario.environment.j2).over(np.array(seconds, float))


def test_an_omm_and_lines_without_checksums_fly_as_the_two_lines_do(load):
    expected = states(load(f"orbit: {{tle: [{ONE}, {TWO}]}}"), [0, 86400])
    assert states(load(f"orbit: {{{OMM}}}"), [0, 86400]) == pytest.approx(expected, abs=0.1)
    assert states(load(f"orbit: {{tle: [{ONE[:68]}, {TWO[:68]}]}}"), [0, 86400]) == pytest.approx(expected)


def test_keplerian_elements_come_back_from_the_state(load):
    angles = "inclination: 63 deg, ascending_node: 370 deg, argument_of_perigee: 40 deg, true_anomaly: 100 deg"
    position, velocity = load(f"orbit: {{semi_major_axis: 9000 km, eccentricity: 0.2, {angles}}}").orbit.start(None)
    pole, radius = np.cross(position, velocity), np.linalg.norm(position)
    perigee, node = np.cross(velocity, pole) / EARTH_GRAVITY - position / radius, np.cross([0, 0, 1], pole)

    def between(one, other):
        return np.degrees(np.arctan2(np.linalg.norm(np.cross(one, other)), np.dot(one, other)))

    assert 1 / (2 / radius - velocity @ velocity / EARTH_GRAVITY) == pytest.approx(9e6)
    assert np.linalg.norm(perigee) == pytest.approx(0.2)
    found = between(pole, [0, 0, 1]), between([1, 0, 0], node), between(node, perigee), between(perigee, position)
    assert found == pytest.approx((63, 10, 40, 100))
    assert node[1] > 0 and perigee[2] > 0 and position @ velocity > 0


def test_a_mean_anomaly_is_the_share_of_a_period_since_the_perigee(load):
    ellipse = "environment: {j2: false}\norbit: {perigee: 400 km, apogee: 3000 km, inclination: 50 deg"
    period = 2 * np.pi * np.sqrt((EARTH_RADIUS + 1.7e6) ** 3 / EARTH_GRAVITY)
    flown = states(load(ellipse + "}"), [0, period / 4, period / 2])
    assert np.linalg.norm(flown[[0, 2], :3], axis=1) - EARTH_RADIUS == pytest.approx([4e5, 3e6])
    assert states(load(ellipse + ", mean_anomaly: 90 deg}"), [0, 1])[0] == pytest.approx(flown[1], abs=0.01)


def test_a_sun_synchronous_orbit_keeps_its_local_time(load):
    scenario = load("epoch: 2026-11-03T04:00:00Z\norbit: {altitude: 700 km, local_time: 10:30}")
    seconds = np.array([0, 86400.0])
    flown = states(scenario, seconds)
    poles = np.cross(flown[:, :3], flown[:, 3:])
    nodes = np.einsum("tij,tj->ti", to_earth(scenario.epoch, seconds), np.cross([0, 0, 1], poles))
    hours = (4 + np.degrees(np.arctan2(nodes[:, 1], nodes[:, 0])) / 15) % 24
    assert hours == pytest.approx([10.5, 10.5], abs=0.005)  # a node that stood still would lose 0.066
    assert np.degrees(np.arccos(poles[0, 2] / np.linalg.norm(poles[0]))) == pytest.approx(98.19, abs=0.01)


def test_the_age_of_an_old_element_set_is_shown(load):
    assert load(f"epoch: 2026-06-25\norbit: {{{OMM}}}").stale_orbit is None
    assert "is 40 days after" in load(f"epoch: 2026-07-31T09:30\norbit: {{{OMM}}}").stale_orbit
    assert "10.0 years before" in load(f"epoch: 2016-06-21\norbit: {{tle: [{ONE}, {TWO}]}}").stale_orbit


@pytest.mark.parametrize(
    "star",
    [
        "right_ascension: 83.82083 deg, declination: -0.39111 deg",
        "right_ascension: '05:35:17', declination: '-00:23:28'",
        "right_ascension: 5h35m17.0s, declination: \N{MINUS SIGN}0° 23\N{PRIME} 28\N{DOUBLE PRIME}",
    ],
)
def test_a_star_is_a_fixed_target(load, star):
    scenario = load(f"{CIRCLE}setpoints: [{{time: 0, point: {{axis: [0, 0, 1], at: {{{star}}}}}}}]")
    attitudes, rates, _ = track(scenario.schedule[0].point, sky_of(scenario), np.array([0.0, 900]))
    assert to_body(attitudes, np.array([0.107635, 0.994167, -0.006826])) == pytest.approx(np.eye(3)[[2, 2]], abs=1e-5)
    assert np.abs(rates).max() < 1e-12


def test_a_station_stands_at_its_height(load):
    place = "{latitude: 40 deg, longitude: -105 deg, altitude: 1650 m}"
    scenario = load(f"epoch: 2026-06-21\n{CIRCLE}setpoints: [{{time: 0, point: {{axis: [0, 0, 1], at: {place}}}}}]")
    high = scenario.schedule[0].point.at
    top, foot = (sky_of(scenario).station(each, np.zeros(1))[0] for each in (high, high.replace(altitude=0)))
    assert np.linalg.norm(top) - np.linalg.norm(foot) == pytest.approx(1650, abs=0.1)


@pytest.mark.parametrize(
    "text",
    [
        f"orbit: {{{OMM}}}",
        "epoch: 2026-06-21\norbit: {perigee: 500 km, apogee: 600 km, local_time: '1:30 pm', true_anomaly: 450 deg}",
        f"{CIRCLE}setpoints: [{{time: 0, point: {{axis: [1, 0, 0], at: {{right_ascension: 1, declination: 0}}}}}}]",
        "initial: {quaternion: [0, 0, -1, 1]}\nsetpoints: [{time: 0, attitude: [0.71, 0, 0, 0.7]}]",
    ],
)
def test_each_form_reads_back_as_it_was_written(load, tmp_path, text):
    (tmp_path / "again.yaml").write_text(to_yaml(load(text).plain()))
    assert load_scenario(tmp_path / "again.yaml") == load(text)


def test_a_recording_opens_with_what_would_now_be_refused(tmp_path):
    (tmp_path / "options.yaml").touch()
    scenario = {
        "satellite": craft().plain() | {"star_tracker": {"noise": 20.0}},
        "duration": 10,
        "orbit": {"altitude": 5e5, "inclination": 1, "ascending_node": 75.0},
        "setpoints": [{"time": 0, "sine": {"amplitude": [0.01, 0, 0], "period": 10, "phase": 90.0}}],
    }
    (tmp_path / "scenario.yaml").write_text(to_yaml(scenario))
    opened = load_scenario(tmp_path / "scenario.yaml")
    assert np.sin([opened.orbit.ascending_node, opened.schedule[0].sine.phase[0]]) == pytest.approx(np.sin([75, 90]))


def test_data_sheet_units():
    found = craft(
        star_tracker={"noise": "20 arcsec"},
        magnetometer={"noise": "50 nT"},
        residual_dipole=["0.3 Am2", "0.3 A·m²", "300 mA m^2"],
    )
    assert (found.star_tracker.noise, found.magnetometer.noise) == pytest.approx((9.696e-5, 5e-8), rel=1e-4)
    assert found.residual_dipole == pytest.approx([0.3] * 3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("orbit: {altitude: 500, inclination: 1}", "write km"),
        ("orbit: {altitude: 500 km, inclination: 97}", "write deg"),
        ("orbit: {altitude: 500 km}", "altitude and inclination"),
        ("orbit: {position: [6878, 0, 0], velocity: [0, 7.6, 0]}", "write km"),
        ("orbit: {position: [6878 km, 0, 0], velocity: [0, 7.6, 0]}", "falls below"),
        ("orbit: {position: [6878 km, 0, 0], velocity: [0, 12 km/s, 0]}", "does not orbit"),
        (f"orbit: {{tle: [{ONE}, {TWO.replace('97.45', '97.46')}]}}", "line 2 fails its checksum"),
        (f"orbit: {{tle: [{' '.join(ONE.split())}, {TWO}]}}", "line 1 is not in the format"),
        (f"orbit: {{tle: [{TWO}, {ONE}]}}", "line 1 is not in the format"),
        (f"orbit: {{tle: [{ONE}, {TWO[:68]}]}}", "line 2 lacks its checksum"),
        (f"epoch: 2026-07-11\norbit: {{{FALLING}}}", "decayed by 2026-06-2[234].*before the epoch"),
        (f"orbit: {{{OMM.replace('BSTAR', 'B_STAR')}}}", "orbit: unknown key 'B_STAR'"),
        (f"orbit: {{{OMM}, MEAN_ELEMENT_THEORY: DSST}}", "orbit.MEAN_ELEMENT_THEORY: must be 'SGP4'"),
        (
            "orbit: {altitude: 500 km, inclination: 1, ascending_node: 75}",
            "ascending_node: 75 is more than a full turn",
        ),
        ("orbit: {semi_major_axis: 500 km, inclination: 1}", "semi_major_axis puts the perigee 500 km from"),
        ("orbit: {perigee: 500 km, apogee: 400 km, inclination: 1}", "apogee must not be below"),
        ("orbit: {altitude: 500 km, local_time: '10:30'}", "local_time: needs an epoch"),
        ("orbit: {altitude: 500 km, local_time: 10.5}", "time of day"),
        ("epoch: 2026-06-21\norbit: {altitude: 9000 km, local_time: '10:30'}", "no orbit this high"),
        ("setpoints: [{time: 0, sine: {amplitude: [1, 0, 0], period: 9, phase: 90}}]", "write deg"),
        ("setpoints: [{time: 0, attitude: [0, 0, 1, 90]}]", "has the length 90"),
        (
            CIRCLE + "setpoints: [{time: 0, point: {axis: [0, 0, 1], at: {ra: 1, dec: 0}}}]",
            "point.at: unknown key 'ra'",
        ),
        ("epoch: 2026", "date and time"),
        ("epoch: 06/07/2026", "date and time"),
        ("setpoints: [{time: 0, point: {axis: [0, 0, 1], at: nadir}}]", "needs an orbit"),
        (CIRCLE + "setpoints: [{time: 0, point: {axis: [0, 0, 1], at: sun}}]", "need an epoch"),
        (CIRCLE + "setpoints: [{time: 0, point: {axis: [0, 0, 1], at: nadri}}]", "nadir"),
        (CIRCLE + "setpoints: [{time: 0, point: {axis: [0, 0, 1], at: {latitude: 49.8, longitude: 1}}}]", "write deg"),
        ("setpoints: [{time: 0, attitude: [0, 0, 0, 1], rate: [1, 0, 0]}]", "one of attitude, point, rate"),
        ("setpoints: [{time: 0, attitude: [0, 0, 0, 0]}]", "must not be zero"),
    ],
)
def test_a_mistake_is_named(load, text, cause):
    with pytest.raises(UserError, match=cause):
        load(text)
