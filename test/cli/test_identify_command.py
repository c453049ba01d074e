import numpy as np
import pytest
from typer.testing import CliRunner

from helpers import craft, neurosat, scenario
from neurosat_ros import load_satellite
from neurosat_ros.cli.main import app
from neurosat_ros.errors import UserError
from neurosat_ros.simulation.closed_loop import ClosedLoop

TRUTH = craft("6u", inertia=[0.11, 0.12, 0.1])


@pytest.fixture(scope="module")
def flown():
    sines = [{"time": 0, "sine": {"amplitude": [0.02] * 3, "period": [7, 11, 13]}}]
    return ClosedLoop(scenario(craft("6u"), 30, true_satellite=TRUTH, setpoints=sines), "pid", "pid").fly().table


@pytest.fixture
def folder(flown, tmp_path, monkeypatch):
    flown.write_csv(tmp_path / "run.csv")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run(words, status=0):
    done = CliRunner().invoke(app, words.split(), catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.output


def test_it_writes_a_satellite_that_loads_and_a_picture(folder):
    said = neurosat("identify", "run.csv", "--satellite", "6u", "--out", "fitted.yaml", cwd=folder)
    fitted = load_satellite(folder / "fitted.yaml")
    np.testing.assert_allclose(fitted.inertia, TRUTH.inertia, atol=2e-4)
    assert 0 < fitted.uncertainty.inertia[2][2] < 2e-3
    assert "assuming no change" in said
    assert (folder / "fitted.fit.png").read_bytes().startswith(b"\x89PNG")


def test_test_data_are_kept_out_of_the_fit(folder, flown):
    flown.with_columns(flown["wx", "wy", "wz"] * 2).write_csv(folder / "other.csv")
    assert "on the test data" in run("identify . --test other.csv --satellite 6u --out fitted.yaml")
    np.testing.assert_allclose(load_satellite("fitted.yaml").inertia, TRUTH.inertia, atol=2e-4)


def test_poor_data_leave_no_file(folder, flown):
    flown[:6].write_csv(folder / "run.csv")
    assert "not enough" in run("identify run.csv --satellite 6u --out fitted.yaml", status=1)
    assert not (folder / "fitted.yaml").exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--out run.csv", "never overwritten"),
        ("--out a.yaml --test run.csv", "nothing to fit"),
        ("--out a.yaml --horizon 5", "needs --test"),
        ("--out a.yaml --picture a.txt", "cannot draw"),
    ],
)
def test_a_refusal_leaves_the_folder_as_it_was(folder, words, cause):
    before = (folder / "run.csv").read_bytes()
    with pytest.raises(UserError, match=cause):
        run(f"identify run.csv --satellite 6u {words}")
    assert [path.read_bytes() for path in folder.iterdir()] == [before]


def test_plot_draws_several_files_and_keeps_their_names_as_text(folder):
    (folder / "$x^$.csv").write_text("time,_$a^$ [rpm]\n0,1\n1,2\n2,4\n")
    (folder / "sub").mkdir()
    (folder / "run.csv").rename(folder / "sub" / "run.csv")
    run("plot $x^$.csv sub --column wheel_0=_$a^$ --out both.svg")
    picture = (folder / "both.svg").read_text()
    assert all(text in picture for text in ("$x^$.csv", "_$a^$", "run.csv", "torque (mN m)"))
    assert "run.plot.png" in run("plot sub/run.csv")


def test_a_model_that_does_not_fit_writes_nothing(folder, flown):
    flown.with_columns(wx=flown["wy"], wy=flown["wx"] ** 2 * 50).write_csv(folder / "run.csv")
    assert "does not fit" in run("identify run.csv --satellite 6u --out fitted.yaml --from 5 --to 25", status=1)
    assert [path.name for path in folder.iterdir()] == ["run.csv"]


def test_the_gaps_that_a_prediction_crosses_include_readings_that_were_left_out(folder, flown):
    clipped = flown.with_columns(wx=flown["wx"].clone().scatter(range(100, 119), 0.5))
    clipped.write_csv(folder / "other.csv")
    assert "crosses 2 s of gaps" in run("identify run.csv --test other.csv --horizon 30 --satellite 6u --out f.yaml")
