"""Requirements: the indices and quantiles on signals with known answers, and then whole studies."""

import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import stats

from helpers import ideal, neurosat, read_csv, scenario
from neurosat_ros import UserError, load_satellite, load_scenario, monte_carlo, simulate
from neurosat_ros.spec.base import validate
from neurosat_ros.spec.mass import check_inertia
from neurosat_ros.spec.requirements import Requirement
from neurosat_ros.spec.yaml_file import to_yaml
from neurosat_ros.studies.monte_carlo.requirements.dispersion import draw_episode
from neurosat_ros.studies.monte_carlo.requirements.flights import Crew
from neurosat_ros.studies.monte_carlo.requirements.indices import sizes
from neurosat_ros.studies.monte_carlo.requirements.margins import measure_margins
from neurosat_ros.studies.monte_carlo.requirements.quantiles import episodes_needed, exceedances, quantile

TIMES = np.arange(4000) * 0.01
WAVE = np.array([3 + 0 * TIMES, 4 * np.sin(np.pi * TIMES), 0 * TIMES])[:, None]  # its period is 2 s
RAMP = np.array([0.5 * TIMES, 0 * TIMES, 0 * TIMES])[:, None]
LAW = """
from neurosat_ros.control.methods.axis_law import AxisLaw

class Proportional(AxisLaw):
    def act(self, signals, memory):
        return 0.25 * signals.error, memory
"""


def need(**keys):
    return validate(Requirement, {"name": "a", "error": "rate", "limit": 1} | keys, "test")


@pytest.mark.parametrize(
    ("errors", "keys", "largest"),
    [
        (WAVE, {}, 5),
        (WAVE, {"axis": "y"}, 4),
        (WAVE, {"index": "mpe", "window": 2}, 3),
        (WAVE, {"index": "rpe", "window": 2}, 4),
        (RAMP, {"after": 1, "before": 10}, 5),
        (RAMP, {"index": "mpe", "window": 2, "before": 10}, 4.5),
        (RAMP, {"index": "rpe", "window": 2}, 0.5),
        (np.exp(-RAMP[:1]), {"index": "settling", "band": 0.05}, 2 * np.log(20)),
        (WAVE, {"index": "settling", "band": 1}, np.inf),
    ],
)
def test_an_index_of_a_known_error(errors, keys, largest):
    assert sizes(need(**keys), errors, 0.01).max() == pytest.approx(largest, rel=0.006)


@pytest.mark.parametrize("instants", [1, 200])
def test_the_interval_covers_the_true_quantile_though_an_episodes_instants_are_alike(instants):
    random, covered, truth = np.random.default_rng(0), 0, np.exp(stats.norm.ppf(0.9) * np.hypot(0.3, 0.2))
    for _ in range(200):
        drawn = np.exp(0.3 * random.normal(size=(100, 1)) + 0.2 * random.normal(size=(100, instants)))
        value, low, high = quantile(exceedances(drawn[:30]) + exceedances(drawn[30:]), 100, 0.9, instants == 1)
        assert value == pytest.approx(np.quantile(drawn, 0.9, method="inverted_cdf"), rel=0.005)
        covered += low < truth < high
    assert 0.92 * 200 < covered < 200


def test_a_lost_episode_counts_against_and_few_episodes_bound_nothing():
    assert quantile(exceedances(np.array([[0.5], [np.inf]])), 2, 0.95, True).value == np.inf
    assert quantile(exceedances(np.full((20, 1), 0.5)), 20, 0.95, True).high == np.inf
    assert (episodes_needed(0.95), episodes_needed(0.997)) == (59, 998)


def test_the_spread_is_the_scenarios_then_the_measured_then_the_usual():
    measured = load_satellite("3u").replace(uncertainty={"wheels": [{"gain": 0.01, "axis": 1.0}] * 3})
    plan = scenario(measured, 1, setpoints=[], dispersions={"wheel_axis": "2 deg"})
    truths = [draw_episode(plan, 0, n)[0].truth for n in range(300)]
    assert np.std([each.wheels[0].gain for each in truths]) == pytest.approx(0.01, rel=0.15)
    assert np.degrees(np.arccos(min(each.wheels[0].axis[0] for each in truths))) == pytest.approx(2, rel=0.03)
    assert np.ptp([each.inertia[2][2] for each in truths]) == pytest.approx(0.2 * 0.0075, rel=0.05)
    for each in truths:
        check_inertia(np.array(each.inertia))
    assert draw_episode(plan.replace(dispersions="none"), 0, 7)[0].truth == measured


def test_the_margins_of_a_proportional_loop_are_those_of_theory(tmp_path):
    (tmp_path / "law.py").write_text(LAW)
    plan = scenario(ideal("3u", inertia=[0.04] * 3), 1, setpoints=[])
    gain, delay = measure_margins(plan, Crew.of(f"{tmp_path}/law.py:Proportional", plan, "neural"))
    # e[n+1] = e[n] - k e[n-d] is stable for k < 2 sin(pi / (4 d + 2)): 2 with no delay, and 0.25 with 5.8 periods.
    assert gain.value == pytest.approx(20 * np.log10(2 / 0.25), abs=0.6)
    assert delay.value == pytest.approx(0.58, abs=0.1)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"index": "rpe"}, "needs 'window'"),
        ({"probability": 95}, "95 %"),
        ({"limit": "1 deg"}, "limit: 'deg' does not convert"),
        ({"error": "attitude"}, "no setpoint asks"),
        ({"after": 100}, "too near the end"),
    ],
)
def test_a_requirement_that_cannot_be_judged_is_refused(keys, cause):
    with pytest.raises(UserError, match=cause):
        monte_carlo("review", requirements=[{"name": "a", "error": "rate", "limit": 1} | keys])


def test_the_value_is_the_quantile_of_the_flights_themselves():
    plan = load_scenario("review").replace(duration=30)
    flights = [simulate(draw_episode(plan, 3, n)[0], controller="pid") for n in range(3)]
    errors = [np.linalg.norm(each.setpoint - each.rate, axis=1)[each.time >= 20] for each in flights]
    found = monte_carlo(plan, controller="pid", episodes=3, seed=3)
    assert found["value"][0] == pytest.approx(np.quantile(errors, 0.95), rel=0.01)
    assert found["value"][-1] == pytest.approx(max(np.abs(each.wheel_speeds).max() for each in flights))
    assert found["too_few"].all()


def test_the_command_gives_verdicts_a_page_and_the_worst_episode(tmp_path):
    needs = [need(name="=<b>", limit="1e-4 deg/s", after=20), need(name="peak", limit=1, interpretation="ensemble")]
    plan = load_scenario("review").replace(duration=30, requirements=needs, satellite={"wheels": {"peak_power": 6}})
    (tmp_path / "plan.yaml").write_text(to_yaml(plan.plain()))
    words = ["bench", "--scenario", "plan.yaml", "--episodes", 9, "--controller", "pid", "--out", "out"]
    said, verdicts = neurosat(*words, cwd=tmp_path, status=1), pl.read_csv(tmp_path / "out/requirements.csv")
    assert verdicts.columns == ["name", "controller", "value", "limit", "met"]
    assert verdicts["name", "met"].rows() == [("'=<b>", False), ("peak", True)]
    page = (tmp_path / "out/report.html").read_text()
    assert all("Too few episodes" in text and "fewer than 10" in text for text in (said, page))
    assert "=<b>" not in page and "mean power" in page
    neurosat(*shlex.split(said.rpartition(": neurosat ")[2])[:-2], "--csv", "worst.csv", cwd=tmp_path)
    rows = read_csv(tmp_path / "worst.csv")
    error = np.linalg.norm([rows[f"setpoint_{axis}"] - rows[f"w{axis}"] for axis in "xyz"], axis=0)[200:]
    worst = pl.read_csv(tmp_path / "out/episodes.csv")["requirement: =<b>"].max()
    assert np.quantile(error, 0.95, method="inverted_cdf") == pytest.approx(worst)
    Path(tmp_path / "out/worst.yaml").write_text("mine")
    neurosat(*words, cwd=tmp_path, status=1)
    assert (tmp_path / "out/worst.yaml").read_text() == "mine"


@pytest.mark.parametrize(
    ("code", "name", "cause"),
    [(LAW, "", "name its class"), (LAW, ":Other", "it has Proportional"), ("\n1 / 0", ":A", "line 2: ZeroDivision")],
)
def test_a_law_in_a_file_that_cannot_fly_is_refused(tmp_path, code, name, cause):
    (tmp_path / "law.py").write_text(code)
    with pytest.raises(UserError, match=cause):
        simulate(controller=f"{tmp_path}/law.py{name}")


def test_a_cluster_flies_a_law_in_a_file_to_the_same_numbers(tmp_path):
    distributed = pytest.importorskip("distributed")
    (tmp_path / "law.py").write_text(LAW)
    words = [
        "bench",
        "--scenario",
        "review",
        "--duration",
        25,
        "--episodes",
        260,
        "--controller",
        "law.py:Proportional",
    ]
    options = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster:
        neurosat(*words, "--out", "out", "--scheduler", cluster.scheduler_address, cwd=tmp_path, status=1)
    here = monte_carlo("review", controller=f"{tmp_path}/law.py:Proportional", episodes=260, duration=25)
    assert pl.read_csv(tmp_path / "out/summary.csv").equals(here)


def test_the_attitude_counts_only_while_it_is_asked():
    setpoints = [{"time": 0}, {"time": 50, "attitude": [0, 0, np.sin(0.25), np.cos(0.25)]}, {"time": 50.2}]
    asked = [{"name": "a", "error": "attitude", "limit": "1 deg", "probability": 0.5}]
    found = monte_carlo("review", controller="pid", episodes=8, duration=60, setpoints=setpoints, requirements=asked)
    assert found["value", "met"].row(0) == (pytest.approx(0.5, rel=0.02), False)


def test_rows_that_repeat_a_setpoint_or_close_the_flight_do_not_change_its_settling_time():
    need = {"name": "settles", "error": "rate", "index": "settling", "band": "0.1 deg/s", "limit": 5}
    rows = [{"time": n / 2, "rate": [0.05, 0, 0]} for n in range(20)]
    values = [
        monte_carlo(scenario(ideal(), 10, setpoints=setpoints, requirements=[need]), episodes=8)["value"].to_list()
        for setpoints in (rows[:1], rows, [rows[0], {"time": 10}])
    ]
    assert values[0] == values[1] == values[2] and 0 < max(values[0]) < 5


def test_a_written_scenario_keeps_what_its_true_satellite_lacks(tmp_path):
    plan = scenario(load_satellite("6u").replace(max_rate=0.2), 10, true_satellite=ideal("6u"), setpoints=[])
    (tmp_path / "worst.yaml").write_text(to_yaml(plan.plain()))
    assert load_scenario(tmp_path / "worst.yaml").truth.plain() == plan.truth.plain()


def test_a_dispersion_is_noted_as_it_was_applied():
    plan = scenario(ideal(), 10, setpoints=[], dispersions={"delay": "30 ms"})
    episode, drawn = draw_episode(plan, 0, 0)
    assert [drawn[f"{name}_delay"] for name in plan.truth.joint_names] == episode.truth.per_wheel("delay").tolist()
