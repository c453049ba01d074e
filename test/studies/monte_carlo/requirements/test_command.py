"""`neurosat bench --scenario`: its files and its words, what it reuses, and how it fails."""

import html
import shlex
import shutil
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from helpers import PROPORTIONAL_LAW, ROOT, neurosat, read_csv
from neurosat_ros import load_scenario, monte_carlo
from neurosat_ros.errors import neurosat as command
from neurosat_ros.spec.requirements import Requirement
from neurosat_ros.spec.yaml_file import read_yaml, to_yaml
from neurosat_ros.studies.monte_carlo.requirements.results import Verdict
from neurosat_ros.studies.monte_carlo.requirements.words import conclusion

V2 = ROOT / "test/data/released/v2"
LAW_WITH_A_NEIGHBOUR = "from gains import GAIN\n" + PROPORTIONAL_LAW.replace("0.25", "GAIN")


def test_the_command_gives_verdicts_a_page_and_the_worst_episode(tmp_path):
    needs = [
        {"name": "=<b>", "error": "rate", "limit": "1e-4 deg/s", "after": 20},
        {"name": "peak", "error": "rate", "limit": 1, "interpretation": "ensemble"},
    ]
    faults = [{"time": 15, "kind": "weak", "wheel": 1, "factor": 0.7}]
    plan = load_scenario("review").replace(
        duration=30, requirements=needs, faults=faults, satellite={"name": "<i>", "wheels": {"peak_power": 6}}
    )
    (tmp_path / "plan.yaml").write_text(to_yaml(plan.plain()))
    (tmp_path / "out").mkdir()
    words = ["bench", "--scenario", "plan.yaml", "--episodes", 9, "--controller", "pid", "--out", "out"]
    said, verdicts = neurosat(*words, cwd=tmp_path, status=1), pl.read_csv(tmp_path / "out/requirements.csv")
    assert verdicts.columns == ["name", "controller", "value", "limit", "met"]
    assert verdicts["name", "met"].rows() == [("'=<b>", False), ("peak", True)]
    page = (tmp_path / "out/report.html").read_text()
    assert all("Too few episodes" in text and "fewer than 10" in text for text in (said, page))
    assert "=<b>" not in page and "<i>" not in page
    assert "Taken as ideal: a rigid body; wheels without imbalance" in said
    flown = read_yaml(tmp_path / "out/study.yaml")
    stated = ["mean power", "A rigid body", "phase margin", "kind weak; wheel 1; factor 0.7", "rate [1, 0, 0] deg/s"]
    stated += ["7 mN m", "gyro.noise_density", "inertia ±10%", flown["controllers"]["pid"]]
    stated += [str(flown["provenance"][key]) for key in ("release", "date")]
    assert [text for text in stated if text not in html.unescape(page)] == []

    neurosat(*shlex.split(said.rpartition(": neurosat ")[2])[:-2], "--csv", "worst.csv", cwd=tmp_path)
    rows = read_csv(tmp_path / "worst.csv")
    error = np.linalg.norm([rows[f"setpoint_{axis}"] - rows[f"w{axis}"] for axis in "xyz"], axis=0)[200:]
    worst = pl.read_csv(tmp_path / "out/episodes.csv")["requirement: =<b>"].max()
    assert np.quantile(error, 0.95) == pytest.approx(worst, rel=0.05)  # the verdict also looks between these rows

    for name in ("worst.yaml", "episodes.csv"):
        (tmp_path / "out" / name).write_text("mine")
    said = neurosat(*words, cwd=tmp_path, status=1)
    assert (tmp_path / "out/worst.yaml").read_text() == "mine"
    assert "Figures: out/requirements.csv, out/episodes-2.csv" in said


@pytest.mark.parametrize(
    ("changes", "headline"),
    [
        ({}, "x meets all 2 requirements."),
        ({"high": 1.1}, "x misses none, but 1 of 2 cannot be told yet (unsure): a."),
        ({"episodes": 58}, "x misses none, but 1 of 2 cannot be told yet (too few episodes): a."),
        ({"fallback_share": 0.009}, "x meets all 2 requirements."),
        ({"fallback_share": 0.3}, "x misses 1 of 2: a. The fallback had the wheels for up to 30% of the judged time."),
        (
            {"stopped_share": 0.3},
            "x misses 1 of 2: a. A safety rule had stopped control for up to 30% of the judged time.",
        ),
    ],
)
def test_the_headline_says_meets_only_when_that_is_shown(changes, headline):
    sure = Verdict(Requirement(name="a", error="rate", limit=1), "x", 0.5, 0.4, 0.6, 0.5, 59, 0, None)
    assert conclusion([sure, sure._replace(**changes)], "x") == headline


def test_a_study_is_reused_only_while_what_flew_is_unchanged(tmp_path):
    (tmp_path / "law.py").write_text(LAW_WITH_A_NEIGHBOUR)
    words = ["bench", "--campaign", "exact", "--duration", 10, "--episodes", 2, "--controller", "law.py:Proportional"]
    words += ["--jobs", 1, "--out", "out"]
    (tmp_path / "gains.py").write_text("GAIN = 0.25\n")
    neurosat(*words, cwd=tmp_path)
    written = (tmp_path / "out/pieces/0.safetensors").stat().st_mtime_ns
    (tmp_path / "gains.py").write_text("GAIN = 0.25  # a comment changes nothing\n")
    neurosat(*words, cwd=tmp_path)
    (tmp_path / "gains.py").write_text("GAIN = 0.3\n")
    assert "the code that flies 'Proportional' has changed" in neurosat(*words, cwd=tmp_path, status=2)
    assert (tmp_path / "out/pieces/0.safetensors").stat().st_mtime_ns == written


def test_a_script_with_no_main_guard_flies_on_two_cores_to_the_same_numbers(tmp_path):
    keys = {"controller": "pid", "episodes": 264, "duration": 60}
    script = f"import neurosat_ros\nneurosat_ros.monte_carlo('review', jobs=2, **{keys}).write_parquet('out.parquet')"
    (tmp_path / "script.py").write_text(script)
    subprocess.run([sys.executable, "script.py"], cwd=tmp_path, check=True)
    assert pl.read_parquet(tmp_path / "out.parquet").equals(monte_carlo("review", **keys))


def test_a_cluster_flies_a_law_in_a_file_and_its_failure_is_no_missed_requirement(tmp_path):
    distributed = pytest.importorskip("distributed")
    (tmp_path / "law.py").write_text(PROPORTIONAL_LAW)
    words = ["bench", "--scenario", "review", "--episodes", 8, "--controller", "law.py:Proportional"]

    def uninstall():
        for name in [name for name in sys.modules if name.startswith("neurosat_ros")]:
            sys.modules[name] = None

    options = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, cluster.get_client() as client:
        words += ["--scheduler", cluster.scheduler_address]
        neurosat(*words, "--out", "out", cwd=tmp_path, status=1)
        client.run(uninstall)
        said = neurosat(*words, "--out", "other", cwd=tmp_path, status=3)
    here = monte_carlo("review", controller=f"{tmp_path}/law.py:Proportional", episodes=8)
    assert pl.read_csv(tmp_path / "out/summary.csv").equals(here)
    (line,) = [line for line in said.splitlines() if not line.startswith("Flying")]
    assert line.startswith("error: the cluster at") and "need this package" in line


def test_a_fault_of_ours_has_one_line_and_its_own_status(monkeypatch, capsys):
    monkeypatch.delenv("NEUROSAT_TRACEBACK", raising=False)
    monkeypatch.setattr("neurosat_ros.cli.main.main", lambda: {}["key"])
    with pytest.raises(SystemExit, match="3"):
        command()
    (line,) = capsys.readouterr().err.splitlines()
    assert "a fault in neurosat_ros" in line and "KeyError" in line and "test_command.py" in line


@pytest.mark.parametrize("tracker", [True, False], ids=["as released", "with no tracker"])
def test_the_study_of_the_last_release_opens_whole(tmp_path, tracker):
    study = shutil.copytree(V2 / "verdicts", tmp_path / "study")
    satellite = read_yaml(V2 / "satellite.yaml")
    if not tracker:  # such a study flew a perfect one
        stored = read_yaml(study / "study.yaml")
        del satellite["star_tracker"], stored["scenario"]["satellite"]["star_tracker"]
        (study / "study.yaml").write_text(to_yaml(stored))
    (tmp_path / "satellite.yaml").write_text(to_yaml(satellite))
    shutil.copy(V2 / "scenario.yaml", tmp_path)
    for name in ("episodes.csv", "requirements.csv", "summary.csv", "worst.yaml"):
        (study / name).unlink()
    said = neurosat("bench", "--scenario", "scenario.yaml", "--episodes", 8, "--out", study, cwd=tmp_path)
    assert "earlier release" in said and ("a perfect star tracker" in said) != tracker

    for name in ("episodes.csv", "report.html", "pieces/0.safetensors"):
        assert (study / name).read_bytes() == (V2 / "verdicts" / name).read_bytes()
    released = pl.read_csv(V2 / "verdicts/summary.csv").drop("low", "high")  # its bounds were too sure
    for name in ("summary.csv", "requirements.csv"):
        now = pl.read_csv(study / name)
        for column in set(now.columns) & set(released.columns):
            assert now[column].to_list() == pytest.approx(released[column].to_list())
    assert "neural misses none" in (study / "report-again.html").read_text()
    worst, old = load_scenario(study / "worst.yaml"), load_scenario(V2 / "verdicts/worst.yaml")
    assert worst.truth.has_attitude_sensor
    assert (worst.seed, worst.truth.inertia, worst.truth.wheels) == (old.seed, old.truth.inertia, old.truth.wheels)
    assert (worst.truth.magnetometer, worst.environment) == (old.truth.magnetometer, old.environment)
    assert worst == old or not tracker
