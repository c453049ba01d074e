from datetime import datetime, timezone

import pytest

from helpers import craft
from neurosat_ros import UserError, load_scenario
from neurosat_ros.spec.yaml_file import to_yaml

ONE = "1 99999U 26999A   26172.39583333  .00000000  00000-0  12000-3 0    15"
TWO = "2 99999  97.4500 250.0000 0012000  80.0000  10.0000 15.19000000    18"
CIRCLE = "orbit: {altitude: 500 km, inclination: 97 deg}\n"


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
