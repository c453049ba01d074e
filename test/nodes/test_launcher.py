"""What is decided before any node starts."""

import json
import os
import queue
import shutil
import signal

import numpy as np
import pytest

from helpers import craft
from neurosat_ros import simulate
from neurosat_ros.cli.operate import read_rate
from neurosat_ros.errors import REFUSED, UserError
from neurosat_ros.nodes.launcher.graph import MOST_CRASHES, Graph, Sequel, file_options
from neurosat_ros.nodes.launcher.panels import perspective
from neurosat_ros.nodes.launcher.plot import Plot
from neurosat_ros.spec.options import NodeOptions
from neurosat_ros.spec.presets import CONFIG


def graph(**given):
    pytest.importorskip("rclpy")
    return Graph(NodeOptions.read(given))


@pytest.mark.parametrize("name", ["simulation", "hybrid", "hardware"])
def test_the_shipped_parameter_files_state_the_defaults(name):
    changed = NodeOptions.read(file_options(CONFIG / f"{name}.yaml", "sat")).plain()
    assert changed.keys() <= {"scenario", "mode", "plant", "period"} and changed


def test_a_parameter_file_is_read_as_ros_matches_its_names(tmp_path):
    (file := tmp_path / "p.yaml").write_text("""
/**: {ros__parameters: {mode: pid, frame_id: map, real_wheels: [a, b]}}
/other/recorder: {ros__parameters: {record: theirs}}
sat: {recorder: {ros__parameters: {record: ours}}}
/*/pid_fallback: {ros__parameters: {authority: 5e-1}}
/camera: {ros__parameters: {modes: 3}}
""")
    assert file_options(file, "sat") == {"mode": "pid", "real_wheels": ["a", "b"], "record": "ours", "authority": 0.5}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("/**: {ros__parameters: {satelite: 3u}}", "did you mean 'satellite'"),
        ("satellite: 3u", "not a ROS parameter file"),
        ("/**: {ros_parameters: {satellite: 3u}}", "not a ROS parameter file"),
        ("simulator: {ros__parameters: {period: 1}}\nrecorder: {ros__parameters: {period: 2}}", "must agree"),
    ],
)
def test_a_wrong_parameter_file_is_refused_by_cause(tmp_path, text, cause):
    (tmp_path / "p.yaml").write_text(text)
    with pytest.raises(UserError, match=cause):
        file_options(tmp_path / "p.yaml", "")


@pytest.mark.parametrize("plant", ["wheels", "hardware"])
def test_real_wheels_need_a_named_satellite_get_a_watchdog_and_train_nothing(plant, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with pytest.raises(UserError, match="name their satellite"):
        graph(plant=plant, scenario="manual")
    with pytest.raises(UserError, match="neurosat train inverse"):
        graph(plant=plant, satellite="3u", controller="inverse")
    assert not list(tmp_path.rglob("inverse*"))
    assert "watchdog" in graph(plant=plant, satellite="3u").roles


@pytest.mark.parametrize(
    ("role", "sequel"),
    [
        ("neurocontroller", Sequel.GO_ON),
        ("recorder", Sequel.GO_ON),
        ("pid_fallback", Sequel.END),
        ("watchdog", Sequel.END),
    ],
)
def test_a_node_that_keeps_crashing_ends_the_run_only_if_safety_rests_on_it(role, sequel):
    run = graph()
    assert run.after(role, 1) == Sequel.END
    run = graph()
    run.flying = True
    assert {run.after(role, -signal.SIGKILL) for _ in range(20)} == {Sequel.RESTART}
    assert {run.after(role, -signal.SIGSEGV) for _ in range(MOST_CRASHES - 1)} == {Sequel.RESTART}
    assert run.after(role, 1) == run.after(role, REFUSED) == sequel


@pytest.mark.parametrize(("scenario", "rate"), [("demo", "/gyro/x"), ("manual", "/sat/sample/rate[0]")])
def test_the_plot_follows_the_namespace_the_remaps_and_the_wheels(scenario, rate):
    options = NodeOptions.read({"scenario": scenario, "namespace": "sat", "wheels": "six"})
    text = perspective(options, options.load_scenario(), {"rate": "/gyro"})
    assert json.loads(text) and f"'{rate}'" in text and "'/sat/wheel_torque/torque[5]'" in text
    assert ("'/sat/status/pointing_error'" in text) == (scenario == "manual")


def test_the_plots_have_room_around_what_a_scenario_will_draw():
    options, flight = NodeOptions.read({}), simulate("demo")
    plots = json.loads(perspective(options, flight.scenario, {}))["groups"]["pluginmanager"]["groups"].values()
    for plot, values in zip(plots, (flight.rate, flight.wheel_speeds, flight.torque), strict=False):
        low, high = json.loads(plot["groups"]["plugin"]["keys"]["y_limits"]["repr"])
        assert low < values.min() and values.max() + 0.1 * np.ptp(values) < high < low + 2 * np.ptp(values)


def test_a_plot_program_that_fails_is_reported_and_waited_for_no_longer(monkeypatch):
    failing = shutil.which("false")
    monkeypatch.setattr("shutil.which", {"rqt": failing}.get)
    options, warnings = NodeOptions.read({"scenario": "manual"}), queue.SimpleQueue()
    plot = Plot(options, options.load_scenario(), {}, warnings.put)
    assert plot.file.exists()
    plot.open(dict(os.environ))
    assert "rqt ended with status 1" in warnings.get(timeout=20) and not plot.file.exists()
    plot.close()


@pytest.mark.parametrize(("record", "folder"), [("false", None), (False, None), ("True", "runs"), ("./false", ".")])
def test_record_as_a_switch_names_no_folder(record, folder):
    run = graph(record=record)
    assert (run.record and str(run.record.parent)) == folder and ("recorder" in run.roles) == bool(folder)


@pytest.mark.parametrize(
    "words",
    [
        ["2", "-1", "0.5", "deg/s"],
        ["2 deg/s", "-1 deg/s", "0.5 deg/s"],
        ["2", "-1", ".5°/s"],
        ["[2, -1, 5e-1] deg/s"],
        ["0.034906585", "-0.0174532925", "8.72664626e-3"],
        ["2deg/s", "-60 deg/min", "0.00872664626 rad/s"],
    ],
)
def test_a_rate_is_read_as_it_is_typed(words):
    np.testing.assert_allclose(read_rate(words), np.radians([2, -1, 0.5]), rtol=1e-7)


@pytest.mark.parametrize("text", ["1 deg/s", "0,5 0 0", "0 0 1 Hz", "0 0 nan", "1deg/s 2 3", "0 0 1 deg", ""])
def test_a_doubtful_rate_is_refused(text):
    with pytest.raises(UserError):
        read_rate(text.split())


@pytest.mark.parametrize("driver", [{"coil_topic": "/commands"}, {"coil_topic": ""}, {"field_topic": "rate"}])
def test_the_coils_never_share_a_topic_with_the_wheels(driver):
    with pytest.raises(UserError, match="a topic of its own"):
        craft(driver=driver)
