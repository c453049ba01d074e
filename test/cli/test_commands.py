import numpy as np
import pytest

from helpers import neurosat, read_csv
from neurosat_ros.spec.presets import preset_names


def test_simulate_writes_a_row_for_each_sample_period(tmp_path):
    (tmp_path / "plan.yaml").write_text(
        "satellite: 3u\nduration: 3\nsample_period: 0.25\nsetpoints: [{time: 1, rate: [0.01, 0, 0]}]"
    )
    output = neurosat(
        "simulate", "plan.yaml", "--csv", "out.csv", "--picture", "out.png", "--wheels", "skew", cwd=tmp_path
    )
    rows = read_csv(tmp_path / "out.csv")
    assert rows.dtype.names[8:] == (
        *(f"wheel_{n}" for n in range(4)),
        "setpoint_x",
        "setpoint_y",
        "setpoint_z",
        *(f"torque_{n}" for n in range(4)),
    )
    np.testing.assert_array_equal(rows["time"], np.arange(13) / 4)
    assert rows["setpoint_x"].tolist() == [0] * 4 + [0.01] * 9 and rows["wx"][-1] == pytest.approx(0.01, abs=5e-4)
    assert "in command: neural" in output and (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


def test_check_shows_what_follows_from_a_file(tmp_path):
    wheels = "".join(
        f"  - {{axis: {axis}, inertia: 1e-5, max_torque: 2 mNm, max_speed: 6000}}\n" for axis in np.eye(3).tolist()
    )
    (tmp_path / "craft.yaml").write_text(f"mass: 1\ninertia: [0.02, 0.03, 0.04]\nwheels:\n{wheels}")
    output = neurosat("check", "craft.yaml", cwd=tmp_path)
    for expected in (
        "57,296 rpm",
        "write `6000 rpm`",
        "2, 2, 2 mN m",
        "60, 60, 60 mN m s",
        "171.9, 114.6, 85.94 deg/s",
        "no wheel",
    ):
        assert expected in output
    assert "3, 2, 1.5 rad/s" in neurosat("check", "craft.yaml", "--si", cwd=tmp_path)
    assert "wheel_0, wheel_1, wheel_2, wheel_3" in neurosat("check", "craft.yaml", "--wheels", "pyramid", cwd=tmp_path)
    assert "Made by: neurosat train neural --" in neurosat("check", "neural", cwd=tmp_path)


def test_list_names_every_preset(tmp_path):
    output = neurosat("list", cwd=tmp_path)
    assert all(
        f" {name} " in output for kind in ("satellite", "scenario", "layout") for name in [*preset_names(kind), "elman"]
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("simulate demo --csv notes.txt", "never overwritten"),
        ("simulate demo --csv old.csv --period fast", "period: 'fast' is not a number"),
        ("simulate demo --csv old.csv --controller notes.txt", "not a safetensors model"),
        ("simulate manual --csv old.csv", "neurosat run"),
        ("simulate . --csv old.csv", "Is a directory"),
        ("run --scenario stepps", "did you mean 'steps'"),
        ("run --plant hardware --satellite 6u --scenario demo", "scenario manual"),
        ("run --plant wheels --satellite 6u --real-wheels wheel0", "did you mean 'wheel_0'"),
        ("export . --csv old.csv", "not a recording"),
        ("train pid --out notes.txt", "never overwritten"),
        ("train elmann --out model", "did you mean 'elman'"),
        ("bench --out .", "never overwritten"),
        ("bench --suite nominl", "did you mean 'nominal'"),
    ],
)
def test_bad_input_gets_one_error_and_loses_nothing(tmp_path, words, message):
    files = {"notes.txt": "my notes", "old.csv": "time,wx\n0,0\n"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    output = neurosat(*words.split(), cwd=tmp_path, status=2)
    assert message in output and output.count("error") == 1
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files
