"""What version 0.2.0 stored opens whole. The files were written by commit 9f1ea40."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from helpers import rms
from neurosat_ros import load_satellite, load_scenario, simulate
from neurosat_ros.control.models.loading import load_model
from neurosat_ros.spec.yaml_file import read_yaml
from neurosat_ros.telemetry.recording import read_configuration, read_flight
from neurosat_ros.telemetry.sources import read_telemetry
from neurosat_ros.telemetry.summary import close_recording

V2 = Path(__file__).parent / "data/released/v2"
FLOWN = V2 / "recording/models/neural-a04131c94e9e.safetensors"
# The rms and the median of the rate's error (rad/s) in the preset `steps`, as that commit flew each model.
RELEASED_ERRORS = {"neural": (8.01e-3, 6.4e-5), "pid": (8.35e-3, 1.6e-4), "self-tuning": (7.91e-3, 8.8e-5)}


def test_the_files_give_the_satellite_and_the_scenario_that_were_recorded():
    """A stored scenario has every key that is not at its default, so new keys must not change a digest either."""
    stored = read_yaml(V2 / "recording/scenario.yaml")
    assert load_satellite(V2 / "satellite.yaml").plain() == stored["satellite"]
    assert load_scenario(V2 / "scenario.yaml").plain() == stored
    scenario, options = read_configuration(V2 / "recording")
    assert scenario.plain() == stored
    assert options["controller"] == "neural"


def test_the_recording_exports_the_same_numbers():
    released, table = pl.read_csv(V2 / "recording.csv"), read_flight(V2 / "recording").table
    # The orbit is not recorded, but worked out again. That release interpolated it to 3 cm, and the field to 1e-5.
    worked_out = {"x y z": 0.03, "vx vy vz": 1e-4, "bx by bz": 3e-10}
    for names, tolerance in worked_out.items():
        assert table[names.split()].to_numpy() == pytest.approx(released[names.split()].to_numpy(), abs=tolerance)
    recorded = released.drop(" ".join(worked_out).split())
    assert table[recorded.columns].equals(recorded)


def test_the_recording_and_its_export_are_the_same_telemetry_but_for_noise():
    (recorded,), (exported,) = read_telemetry([V2 / "recording"]), read_telemetry([V2 / "recording.csv"])
    assert rms(recorded.rates - exported.rates) < 2e-4
    assert recorded.wheel_speeds == pytest.approx(exported.wheel_speeds, abs=1)


def test_the_recording_is_drawn_and_summed_up(tmp_path):
    folder = shutil.copytree(V2 / "recording", tmp_path / "recording")
    said = "\n".join(close_recording(folder))
    assert "Flew 60 s" in said and "Time in command: neural 60 s" in said
    assert (folder / "plot.png").stat().st_size > 10_000


def test_the_recorded_model_flies_its_scenario_to_the_same_end():
    assert load_model(FLOWN).digest == "a04131c94e9e"
    released, flight = pl.read_csv(V2 / "recording.csv"), simulate(V2 / "recording/scenario.yaml", controller=FLOWN)
    orbit, wheels = ["x", "y", "z"], ["wheel_0", "wheel_1", "wheel_2"]
    assert flight.table[orbit].to_numpy() == pytest.approx(released[orbit].to_numpy(), abs=0.01)
    assert flight.table[wheels].row(-1) == pytest.approx(released[wheels].row(-1), abs=1)
    assert np.degrees(flight.pointing_error[-50:]).max() < 0.1


@pytest.mark.parametrize("name", RELEASED_ERRORS)
def test_each_model_flies_no_worse_than_it_did(name):
    flight = simulate("steps", controller=V2 / f"{name}.safetensors")
    errors = np.linalg.norm(flight.setpoint - flight.rate, axis=1)
    released_rms, released_median = RELEASED_ERRORS[name]
    assert len(flight.handovers) == 1
    assert rms(errors) < 1.05 * released_rms
    assert np.median(errors) < 1.25 * released_median  # it is mostly noise, which another draw moves by a tenth
