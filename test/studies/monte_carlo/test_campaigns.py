import re
import shutil
import signal
import subprocess
import time
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from scipy import stats

from helpers import NEUROSAT, ideal, neurosat, read_csv, scenario, step_to
from neurosat_ros import load_controller
from neurosat_ros.control.contract import Proposal
from neurosat_ros.control.cycle import Cycle
from neurosat_ros.control.model import Scales
from neurosat_ros.control.models.loading import shipped
from neurosat_ros.control.system import ControlSystem
from neurosat_ros.studies.monte_carlo.campaigns.metrics import measure
from neurosat_ros.studies.monte_carlo.campaigns.tally import Tally

pytestmark = pytest.mark.xdist_group("bench")  # they share one study
SMALL = ("--suite", "nominal,wheel_failure", "--wheels", "orthogonal,six", "--episodes", 12, "--duration", 12)
CONTROLLERS = ("--controller", "pid", "--controller", "=<b>.safetensors")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bench")
    shutil.copy(shipped("neural"), folder / "=<b>.safetensors")
    assert "±" in neurosat("bench", *SMALL, *CONTROLLERS, "--out", "study", cwd=folder)
    return folder


def test_the_summary_has_the_episodes_means_and_intervals(study):
    summary, episodes = (pl.read_csv(study / "study" / name) for name in ("summary.csv", "episodes.csv"))
    assert len(summary) == 6 and len(episodes) == 72  # no wheel may fail in the orthogonal layout
    row = summary.row(-1, named=True)
    own, pid = (episodes.filter(layout="six", suite="wheel_failure", controller=name) for name in ("'=<b>", "pid"))
    low, high = stats.ttest_1samp(own["rms"], 0).confidence_interval()
    assert (row["rms"], row["rms_margin"]) == pytest.approx(((low + high) / 2, (high - low) / 2))
    assert row["settled_ratio"] == pytest.approx(own["settled"].mean() / pid["settled"].mean())
    assert row["worst_episode"] == own.sort("lost", "settled", nulls_last=False)["episode"][-1]


def test_the_report_stands_alone_and_keeps_names_as_text(study):
    page = (study / "study/report.html").read_text()
    assert "=&lt;b&gt;" in page and "=<b>" not in page
    assert {source[:15] for source in re.findall(r'(?:src|href)="([^"]*)', page)} == {"data:image/png;"}


def test_an_episode_replays_as_a_scenario(study):
    neurosat("episode", "study", "wheel_failure", 7, "--wheels", "six", "--out", "episode.yaml", cwd=study)
    neurosat("simulate", "episode.yaml", "--csv", "episode.csv", cwd=study)
    rows = read_csv(study / "episode.csv")[:-1]
    errors = [rows[f"setpoint_{axis}"] - rows[f"w{axis}"] for axis in "xyz"]
    flown = pl.read_csv(study / "study/episodes.csv").filter(layout="six", suite="wheel_failure", episode=7)
    assert np.sqrt(np.mean(np.square(errors))) == pytest.approx(flown["rms"][-1], rel=1e-9)
    assert "Scenario: 12 s" in neurosat("check", "study/worst.yaml", cwd=study)


def test_a_cluster_gives_the_same_numbers(study):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        neurosat("bench", *SMALL, *CONTROLLERS, "--out", "cluster", "--scheduler", cluster.scheduler_address, cwd=study)
    for name in ("summary.csv", "episodes.csv"):
        assert (study / "cluster" / name).read_text() == (study / "study" / name).read_text()


def test_an_interrupted_study_keeps_its_work_and_goes_on(tmp_path):
    words = [
        "bench",
        "--controller",
        "pid",
        "--suite",
        "nominal",
        "--episodes",
        "2000",
        "--duration",
        "10",
        "--jobs",
        "1",
        "--out",
        "study",
    ]
    restore = lambda: signal.signal(signal.SIGINT, signal.default_int_handler)  # noqa: E731
    run = subprocess.Popen([*NEUROSAT, *words], cwd=tmp_path, preexec_fn=restore)
    first = tmp_path / "study/pieces/0.safetensors"
    while not first.exists() and run.poll() is None:
        time.sleep(0.01)
    run.send_signal(signal.SIGINT)
    assert run.wait(60) == 130
    assert 250 <= pl.read_csv(tmp_path / "study/summary.csv")["episodes"][0] < 2000
    written = first.stat().st_mtime_ns
    assert "another study" in neurosat(*words, "--seed", 1, cwd=tmp_path, status=2)
    neurosat(*words, cwd=tmp_path)
    assert pl.read_csv(tmp_path / "study/episodes.csv")["episode"].to_list() == list(range(2000))
    assert first.stat().st_mtime_ns == written


@dataclass(frozen=True)
class Scripted:
    """Full torque on the x wheel for 12 periods, and then back for 2."""

    def start(self, parameters, batch):
        return np.zeros((batch, 1))

    def __call__(self, parameters, count, estimate, reference):
        torque, unset = np.where(count < 12, -1, count < 14) * parameters, count < 0
        return count + 1, Proposal(torque, unset, unset, unset)


def scripted(satellite):
    parameters = load_controller("pid", satellite).system.parameters._replace(network=np.array([0.004, 0, 0]))
    return SimpleNamespace(system=ControlSystem(Cycle(Scripted()), parameters))


def test_an_episode_that_ends_in_nan_is_lost_and_the_others_go_on():
    plans = [scenario(ideal("3u"), 10, setpoints=[], external_torque=[torque, 0, 0]) for torque in (0, 1e9)]
    found = measure(load_controller("pid", ideal("3u")), plans, Scales.of(ideal("3u"), 0.1))
    assert found["lost"].tolist() == [0, 1] and np.isfinite(found["rms"]).tolist() == [True, False]
    tally, names = Tally(), {"layout": "own", "suite": "any", "controller": "pid", "episode": [0, 1]}
    tally.add(pl.DataFrame(names | found).fill_nan(None))
    assert tally.summary()["lost", "worst_episode", "rms"].row(0) == (1, 1, found["rms"][0])


def test_the_figures_of_a_known_flight():
    satellite = ideal("3u", inertia=[0.04 + 2.4e-5, 0.04, 0.04])  # 0.01 rad/s a period
    plans = [scenario(satellite, 10, setpoints=step_to([goal, 0, 0])) for goal in (0.1, 0.2)]
    near, far = (measure(scripted(ideal("3u")), [plan], Scales.of(satellite, 0.1)) for plan in plans)
    errors = 0.01 * np.array([*range(10, -3, -1), -1])
    expected = {
        "rms": np.sqrt((errors**2).sum() / 300),
        "settled": 0,
        "drift": 0,
        "settling_time": 1.4,
        "overshoot": 0.2,
        "lost": 0,
    }
    expected |= {"effort": np.sqrt(14 / 300), "chatter": np.sqrt(5 / 297), "saturation": 0.14}
    assert {key: value[0] for key, value in near.items()} == pytest.approx(expected, abs=1e-9)
    assert far["lost"][0] == 1 and far["drift"][0] == pytest.approx(0.1 * 6)  # 0.1 rad/s short, once settled


def test_results_are_those_of_the_suite_and_model_that_were_named(tmp_path):
    (tmp_path / "own.yaml").write_text("periods: 100\nsuites: {gain_1: {}, gain_1.5: {wheel_gain: 1.5}}")
    shutil.copy(shipped("pid"), tmp_path / "neural.safetensors")
    words = ("bench", "--campaign", "own.yaml", "--suite", "gain_1.5", "--episodes", 2, "--jobs", 1, "--out", "study")
    neurosat(*words, "--controller", "neural.safetensors", cwd=tmp_path)
    assert {*pl.read_csv(tmp_path / "study/episodes.csv")["suite"]} == {"gain_1.5"}
    (tmp_path / "study/worst.yaml").write_text("edited")
    assert "study/worst-2.yaml" in neurosat(*words, "--controller", "neural.safetensors", cwd=tmp_path)
    assert "another study" in neurosat(*words, "--controller", "neural", cwd=tmp_path, status=2)
