"""Files as users type them."""

import numpy as np
import pytest

from neurosat_ros import UserError, load_satellite, load_scenario
from neurosat_ros.spec.options import Options
from neurosat_ros.spec.presets import preset_names
from neurosat_ros.spec.yaml_file import read_yaml, to_yaml
from neurosat_ros.units import COMMON, look_up, to_si

SATELLITE = """\
mass: 2
inertia: [[0.02, 0, 0], [0, 0.03, 0], [0, 0, 0.04]]
wheels:
  - {axis: [0, 0, 2], inertia: 2e-5, max_torque: 1.0e-3, max_speed: 600}
"""
SCENARIO = (
    "satellite: 6u\nduration: 10\nsetpoints:\n  - {time: 0, rate: [0, 0, 0]}\n  - {time: 5, rate: [1 deg/s, 0, 0]}\n"
)


@pytest.fixture
def write(tmp_path):
    def _write(text, name="file.yaml"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return _write


def test_numbers_are_numbers_and_axes_are_normalised(write):
    (wheel,) = load_satellite(write(SATELLITE)).wheels
    assert (wheel.axis, wheel.inertia, wheel.max_torque, wheel.max_speed) == ((0, 0, 1), 2e-5, 1e-3, 600)


@pytest.mark.parametrize(
    "saved",
    [
        SATELLITE.replace("\n", "\r\n").encode("utf-8-sig"),
        SATELLITE.encode("utf-16"),
        SATELLITE.replace(" ", "\N{NO-BREAK SPACE}"),
        f"---\n{SATELLITE}thrusters:\n---\n",
        SATELLITE.replace("mass: 2", 'mass: "2000 g"').replace("2e-5", "200 g cm^2"),
        SATELLITE.replace("[[0.02, 0, 0], [0, 0.03, 0], [0, 0, 0.04]]", "[0.02, 0.03, 0.04]"),
    ],
)
def test_other_ways_to_save_a_file_give_the_same_satellite(write, saved):
    clean, other = load_satellite(write(SATELLITE, "clean.yaml")), load_satellite(write(saved))
    assert (other.mass, other.inertia) == (clean.mass, clean.inertia)
    assert other.wheels[0].inertia == pytest.approx(2e-5, rel=1e-12)


@pytest.mark.parametrize(
    ("text", "unit", "expected"),
    [
        *[(f"6000 {word}", "rad/s", 200 * np.pi) for word in ("rpm", "RPM", "rev/min")],
        *[(f"90{word}", "rad/s", np.pi / 2) for word in (" deg/s", "°/s", " ° / s", " dps", " deg/sec")],
        *[(f"7 {word}", "N m", 0.007) for word in ("mNm", "mN·m", "mN m", "mN*m", "mN-m", "mN.m")],
        *[(f"7 {word}", "N m s", 0.007) for word in ("mNms", "mN·m·s", "mN m s")],
        *[(f"5 {word}", "kg m^2", 5e-7) for word in ("g cm^2", "g·cm²", "gcm2", "g*cm**2")],
        *[(f"60 {word}", "rad/s^0.5", np.pi / 180) for word in ("°/√h", "deg/sqrt(h)", "deg/sqrt(hr)")],
        ("1 °/s/√Hz", "rad/s^0.5", np.pi / 180),
        ("3600 °/h", "rad/s", np.pi / 180),
        ("2 Nm", "N m", 2),
        ("50 ms", "s", 0.05),
        ("\N{MINUS SIGN}1.5e-3", "s", -1.5e-3),
    ],
)
def test_data_sheet_units(text, unit, expected):
    assert to_si(text, unit) == pytest.approx(expected, rel=1e-12)


def test_momentum_may_stand_in_for_a_rotors_inertia(write):
    wheel = load_satellite(write(SATELLITE.replace("inertia: 2e-5", "max_momentum: 12 mNms"))).wheels[0]
    assert wheel.inertia == pytest.approx(2e-5)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("max_torque", "max_torqe", r"wheels\[0\]: unknown key 'max_torqe'; did you mean 'max_torque'"),
        ("mass: 2", "mass: 2\nmass: 3", 'line 2: repeated key "mass"'),
        ("600", "100 Hz", "max_speed: 'Hz' does not say what angle"),
        ("600", "600 kg", "does not convert to rad/s"),
        ("600", "6 rpm**9**9**9", "not a known unit"),
        ("600", "-600", "max_speed: must be positive"),
        ("600", ".nan", "finite"),
        ("600", "true", "must be a number"),
        ("mass: 2", "mass: 2,5", "decimal point"),
        ("mass: 2\n", "", "mass: is missing"),
        ("[0, 0, 2]", "[0, 0, 0]", "axis: must not be zero"),
        ("[0, 0, 2]", "[0, 2]", "axis: has too few values"),
        ("[0.02, 0, 0]", "[0.02, 0.001, 0]", "not symmetric"),
        ("0.02", "-0.02", "not positive definite"),
        ("0.04", "0.06", "triangle inequality"),
        (
            "[[0.02, 0, 0], [0, 0.03, 0], [0, 0, 0.04]]",
            "[[0.189, 0.038, -0.012], [0.038, 0.034, -0.039], [-0.012, -0.039, 0.188]]",
            "triangle inequality",
        ),
        ("2e-5", "0.05", "rotors' inertia exceeds"),
        ("  - {", "\t- {", "line 4: .*tab"),
        (SATELLITE, "# nothing\n", "empty"),
        (SATELLITE, "- 1\n", "key: value"),
    ],
)
def test_a_bad_satellite_is_refused_with_its_file_and_cause(write, old, new, message):
    with pytest.raises(UserError, match=f"file.yaml: .*{message}"):
        load_satellite(write(SATELLITE.replace(old, new)))


BOMB = "a0: &a0 [1, 1, 1, 1, 1, 1, 1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 8}]\n" for n in range(20))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: " + "[" * 100_000, "nested deeper"),
        ("#" * 2_000_000, "larger than"),
        (BOMB, "aliases"),
        ("# 5°".encode("cp1252"), "UTF-8"),
    ],
    ids=["deep", "large", "aliases", "encoding"],
)
def test_a_file_past_the_limits_is_refused(write, text, message):
    with pytest.raises(UserError, match=message):
        load_satellite(write(text))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("time: 5", "time: 0", "times must increase"),
        ("rate: [1", "rte: [1", "did you mean 'rate'"),
        ("6u", "6uu", "did you mean '6u'"),
        ("duration: 10", "", "duration: is missing"),
        ("duration: 10", "duration: 10\ncommands: []", "not both"),
        ("duration: 10", "duration: 10\nfaults: [{time: 1, kind: dead, wheel: 4}]", "no wheel 4"),
        ("duration: 10", "duration: 10\nfaults: [{time: 1, kind: weak, wheel: 0}]", "needs 'factor'"),
        (
            "duration: 10",
            "duration: 10\nfaults: [{time: 1, kind: dead, wheel: last}]",
            "wheel: must be a wheel's number",
        ),
        ("duration: 10", "duration: 10\ninitial: {wheel_speeds: [1]}", "has 1 values, and the satellite has 4"),
        ("duration: 10", "duration: 10\ntrue_satellite: 3u", "has 3 wheels"),
    ],
)
def test_a_bad_scenario_is_refused(write, old, new, message):
    with pytest.raises(UserError, match=message):
        load_scenario(write(SCENARIO.replace(old, new)))


def test_a_scenario_finds_its_satellite_beside_it_and_a_true_one_inherits(write):
    write(SATELLITE, "craft.yaml")
    plan = load_scenario(write(SCENARIO.replace("6u", "craft.yaml\ntrue_satellite: {mass: 3}")))
    assert (plan.satellite.mass, plan.truth.mass, plan.truth.wheels) == (2, 3, plan.satellite.wheels)
    assert plan.schedule[1].rate[0] == pytest.approx(np.pi / 180)


@pytest.mark.parametrize("name", preset_names("scenario"))
@pytest.mark.parametrize("layout", preset_names("layout"))
def test_a_written_scenario_reads_back_exactly(write, name, layout):
    plan = load_scenario(name, "12u" * (not load_scenario(name).true_satellite), layout)
    assert load_scenario(write(to_yaml(plan.plain()))) == plan


def test_the_spare_wheel_dies_only_where_there_is_one():
    assert [fault.wheel for fault in load_scenario("demo", wheels="six").real_faults] == [5]
    assert load_scenario("demo", wheels="orthogonal").real_faults == []


def test_options_take_texts():
    options = Options.read({"period": "2e-2", "duration": "2 min", "speed": "2", "record": "123E5", "plot": "True"})
    assert (options.period, options.duration, options.speed, options.record, options.plot) == (
        0.02,
        120,
        2,
        "123E5",
        True,
    )


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"sped": "2"}, "did you mean 'speed'"),
        ({"speed": "0"}, "positive"),
        ({"mode": "nerual"}, "'neural', 'hybrid' or 'pid'"),
        ({"plant": "wheels", "speed": "max"}, "speed must be 1"),
        ({"namespace": "sat-1"}, "no ROS name"),
        ({"period": "nan"}, "not a number"),
    ],
)
def test_bad_options_are_refused(given, message):
    with pytest.raises(UserError, match=message):
        Options.read(given)


def test_whole_numbers_may_be_quoted_but_not_truths(write):
    plan = load_scenario(write(SCENARIO + 'seed: "3"\nfaults: [{time: 1, kind: dead, wheel: "2"}]'))
    assert (plan.seed, plan.faults[0].wheel) == (3, 2)
    with pytest.raises(UserError, match="seed"):
        load_scenario(write(SCENARIO + "seed: true"))


def test_common_units_have_the_values_of_the_library():
    for unit, spellings in COMMON.items():
        assert spellings == pytest.approx({written: look_up(written, unit) for written in spellings}, rel=1e-15, abs=0)


def test_a_long_scenario_and_texts_that_look_like_numbers_read_back(write):
    rates = np.random.default_rng(0).normal(0, 1e-4, (12_000, 3))
    plan = load_scenario("steps").replace(setpoints=[{"time": n, "rate": rate} for n, rate in enumerate(rates)])
    path = write(to_yaml(plan.plain()))
    assert path.stat().st_size > 1e6 and load_scenario(path) == plan
    texts = {"a": ["123E5", "1e3", "0o7", "null", "", "True", "no", "2026-06-21", "ü", 1e-5, 1e22, None, False]}
    assert read_yaml(write(to_yaml(texts))) == texts
