"""The tutorial and the Python page, run as they are written."""

import re
import shlex
import textwrap
from importlib.util import find_spec

import pytest

from helpers import ROOT, neurosat
from neurosat_ros import simulate
from neurosat_ros.control.policies.operators import OPERATORS


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)


def test_the_tutorial(tmp_path, monkeypatch):
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    for text in blocks("tutorial.md", "yaml"):
        (tmp_path / text.split()[1]).write_text(text, "utf-8")
    *offline, over_ros = (shlex.split(line)[1:] for line in blocks("tutorial.md", "sh"))
    said = [neurosat(*words, cwd=tmp_path) for words in offline]
    assert "neural meets all 2 requirements" in said[-1]
    assert (tmp_path / "scan.png").exists() and (tmp_path / "study/report.html").exists()
    if not find_spec("rclpy"):
        pytest.skip("the last step needs ROS")
    assert "Flew 60 s" in neurosat(*over_ros, "--namespace", "tutorial", cwd=tmp_path)
    assert (tmp_path / "flight/plot.png").exists()


def test_the_python_page(capsys):
    pytest.importorskip("gymnasium")
    exec("\n".join(blocks("python.md", "python")), {})
    assert re.findall(r"mNm \(.*, (\w+)\)", capsys.readouterr().out)[::2] == ["False", "True"]


def test_a_flight_goes_to_pandas():
    pytest.importorskip("pyarrow")
    flight = simulate("demo", duration=1)
    assert flight.table.to_pandas()["wx"].tolist() == flight.rate[:, 0].tolist()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.xdist_group("torch")
def test_the_page_on_policies(tmp_path, monkeypatch):
    pytest.importorskip("onnxscript")
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks("policies.md", "python")), {})
    assert "Policy for 4 wheels, with 60 weights" in neurosat("check", "policy.onnx", cwd=tmp_path)
    page = (ROOT / "docs/policies.md").read_text("utf-8")
    assert OPERATORS.keys() <= set(re.findall(r"\w+", page))


def test_the_pages_on_sensors_and_keep_out(tmp_path, capsys):
    satellite = (ROOT / "config/satellites/6u.yaml").read_text("utf-8")
    (tmp_path / "mine.yaml").write_text(satellite + blocks("sensors.md", "yaml")[0] + blocks("keep_out.md", "yaml")[0])
    said = neurosat("check", "mine.yaml", cwd=tmp_path)
    assert "2 sun sensors" in said and "radiator" in said
    exec("\n".join(blocks("sensors.md", "python")), {})
    assert capsys.readouterr().out.startswith("True")


def test_the_pointing_page(tmp_path):
    scenario, parts = blocks("pointing.md", "yaml")
    (tmp_path / "mine.yaml").write_text(f"{scenario}true_satellite:\n{textwrap.indent(parts, '  ')}", "utf-8")
    assert "has 1 magnetorquers" in neurosat("simulate", "mine.yaml", cwd=tmp_path, status=2)
    (tmp_path / "mine.yaml").write_text(scenario, "utf-8")
    assert "Pointing error" in neurosat("simulate", "mine.yaml", cwd=tmp_path)
    exec("\n".join(blocks("pointing.md", "python")), {})
