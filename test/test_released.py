"""What format version 1 stored opens whole. The files were written by commit 7104aea."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from helpers import neurosat
from neurosat_ros import load_controller, load_satellite, load_scenario
from neurosat_ros.control.models.loading import load_model
from neurosat_ros.spec.campaign import load_campaign
from neurosat_ros.telemetry.recording import read_flight
from neurosat_ros.telemetry.sources import read_telemetry

V1 = Path(__file__).parent / "data/released/v1"
MODELS = sorted(path.relative_to(V1) for path in V1.rglob("*.safetensors"))


def test_satellites_scenarios_and_campaigns_open():
    assert load_satellite(V1 / "satellite.yaml").inertia[0] == (0.3, 0.004, -0.003)
    assert load_satellite(V1 / "fitted.yaml").uncertainty.inertia[2][2] > 0
    assert [fault.kind for fault in load_scenario(V1 / "scenario.yaml").faults][-2:] == ["stalled", "weak"]
    assert load_scenario(V1 / "recording/scenario.yaml").truth.inertia[2][2] == 0.1
    assert load_scenario(V1 / "study/worst.yaml").true_satellite
    assert load_campaign(V1 / "campaign.yaml").suites


def test_the_recording_exports_the_same_numbers():
    assert read_flight(V1 / "recording").table.equals(pl.read_csv(V1 / "recording.csv"))
    (record,) = read_telemetry([V1 / "recording"])
    assert record.wheel_speeds.shape == record.torques.shape == (401, 4)


@pytest.mark.parametrize("name", MODELS, ids=str)
def test_each_model_turns_the_body_towards_its_setpoint(name):
    craft, goal = load_satellite("6u"), np.array([0.02, 0, 0])
    controller = load_controller(V1 / name, craft, 0.1)
    torques = [controller.step(goal, np.zeros(3), np.zeros(4)) for _ in range(5)]
    assert -(craft.axes @ np.mean(torques, axis=0))[0] > 1e-3


@pytest.mark.parametrize("models", [("pid", "neural"), (V1 / "shipped/pid.safetensors", V1 / "neural.safetensors")])
def test_the_study_is_taken_up_again_with_its_figures(tmp_path, models):
    study = shutil.copytree(V1 / "study", tmp_path / "study")
    assert load_model(V1 / "neural.safetensors").digest == "ca6bb04effb9"
    (study / "episodes.csv").unlink()
    flown = ("--controller", models[0], "--controller", models[1])
    neurosat("bench", *flown, "--suite", "dispersed", "--episodes", 20, "--jobs", 1, "--out", study, cwd=tmp_path)
    assert pl.read_csv(study / "episodes.csv").drop("drift").equals(pl.read_csv(V1 / "study/episodes.csv"))
