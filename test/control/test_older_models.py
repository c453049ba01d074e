"""Models of format version 1 fly no worse than they did."""

from pathlib import Path

import numpy as np
import pytest

from helpers import craft
from neurosat_ros import load_controller
from neurosat_ros.control.models.loading import load_model
from neurosat_ros.control.models.registry import LAWS
from neurosat_ros.simulation.simulator import Simulator
from neurosat_ros.spec.campaign import load_campaign
from neurosat_ros.studies.monte_carlo.campaigns.episodes import Episodes

V1 = Path(__file__).parents[1] / "data/released/v1"
# mrad/s, as commit 7104aea flew these episodes: the mean over them of the median error that the gyro read
ERRORS = {"neural": 0.649, "adapted": 0.855, "pid": 3.33, "elman": 3.24, "fuzzy": 3.58, "inverse": 4.25}
ERRORS |= {"shipped/self-tuning": 0.816, "shipped/feedback-linearization": 1.95, "shipped/pid": 3.4}


@pytest.mark.parametrize("name", ERRORS)
def test_its_error_is_no_larger(name):
    source, suites = Episodes(craft(), 0.1, 150), load_campaign("standard").suites
    plans = [
        source.draw(suites[key], np.random.default_rng(n)) for key in ("dispersed", "wheel_failure") for n in range(12)
    ]
    controller, simulator, errors = load_controller(V1 / f"{name}.safetensors", craft()), Simulator(plans), []
    for _ in range(150):
        errors.append(simulator.sample.setpoint - simulator.sample.rate)
        simulator.step(controller.step(*simulator.sample))
    assert 1e3 * np.median(np.linalg.norm(errors, axis=2), axis=0).mean() < 1.02 * ERRORS[name]


@pytest.mark.parametrize("name", ["neural", "pid"])
def test_it_is_written_again_with_its_version_and_digest(name, tmp_path):
    stored = load_model(V1 / f"{name}.safetensors")
    (tmp_path / "copy").write_bytes(stored.to_bytes())
    copy = load_model(tmp_path / "copy")
    assert (copy.law_version, copy.digest) == (1, stored.digest)
    assert LAWS[name].version > 1
