"""An ONNX policy over ROS."""

import signal
import sys

import numpy as np
import polars as pl
import pytest

from helpers import ROOT
from neurosat_ros import simulate
from neurosat_ros.control.models.loading import load_model
from neurosat_ros.telemetry.recording import read_flight
from policy_files import integrating


def kept(recording):
    return [recording / "models" / name for name in pl.read_csv(recording / "models/flown.csv")["file"]]


@pytest.mark.parametrize("asked", ["rate: [0.02, 0, -0.01]", "attitude: [0.1, 0, 0, 0.995]"])
def test_it_flies_as_in_one_process_and_the_recording_keeps_it(probe, tmp_path, asked):
    plan = tmp_path / "plan.yaml"
    plan.write_text(f"satellite: 6u\nduration: 8\nsetpoints: [{{time: 1, {asked}}}]\n")
    path = integrating(tmp_path / "policy.onnx")
    probe.run("--scenario", plan, "--controller", path, "--speed", "max").finish()
    path.unlink()
    (copy,) = kept(tmp_path / "bag")
    recorded, again = read_flight(tmp_path / "bag"), simulate(plan, controller=copy)
    assert [each.commander for each in recorded.handovers][:1] == ["neural"]
    np.testing.assert_allclose(recorded.torque[:70], again.torque[:70], atol=1e-9)


def test_the_example_trains_exports_and_flies(probe, tmp_path):
    pytest.importorskip("onnxscript")
    options = "--namespace", probe.namespace, "--record", "bag", "--duration", 3
    probe.start(sys.executable, ROOT / "examples/train_recurrent.py", "policy.onnx", 2, *options).finish()
    (copy,) = kept(tmp_path / "bag")
    assert load_model(copy).digest == load_model(tmp_path / "policy.onnx").digest


def test_it_takes_over_in_flight_and_one_that_gives_nan_is_gone_back_on(probe, tmp_path):
    good, bad = integrating(tmp_path / "good.onnx"), integrating(tmp_path / "bad.onnx", np.nan)
    run = probe.flying("--scenario", "steps", "--controller", good, "--duration", 9000, "--speed", "max")
    assert probe.set("controller", str(bad), "neurocontroller").successful
    table = tmp_path / "bag/models/flown.csv"
    probe.wait_for(lambda: table.exists() and "gave NaN" in table.read_text())
    probe.wait_for(lambda: probe.status("in_command") == "neural")
    run.finish(signal.SIGINT)
    assert [load_model(each).digest for each in kept(tmp_path / "bag")] == [
        load_model(x).digest for x in (good, bad, good)
    ]
    assert all(np.isfinite(torque).all() for *_, torque in probe.torques)
