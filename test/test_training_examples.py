"""The examples that train a policy, for a few rounds each."""

import runpy

import numpy as np
import pytest

from helpers import ROOT, craft
from neurosat_ros import load_controller

pytest.importorskip("torch")
pytest.importorskip("onnxscript")
pytestmark = [pytest.mark.filterwarnings("ignore"), pytest.mark.xdist_group("torch")]


def mean_return(policy):
    environment = pytest.importorskip("gymnasium").make_vec("neurosat_ros.gym:RateControl-v0", 16)
    controller, limits = policy and load_controller(policy, craft()), craft().per_wheel("max_torque")
    _, info = environment.reset(seed=1000)
    total = 0
    for _ in range(300):
        torque = controller.step(info["setpoint"], info["rate"], info["wheel_speeds"]) if policy else np.zeros((16, 4))
        _, rewards, *_, info = environment.step(torque / limits)
        total += rewards.mean()
    return total


def test_the_recurrent_network_learns_through_the_simulator(tmp_path):
    runpy.run_path(str(ROOT / "examples/train_recurrent.py"))["train"](tmp_path / "policy.onnx", 8)
    assert mean_return(tmp_path / "policy.onnx") > 0.5 * mean_return(None)


def test_stable_baselines_learns_in_the_environment(tmp_path, monkeypatch):
    pytest.importorskip("stable_baselines3")
    monkeypatch.setattr("torch.distributions.Distribution._validate_args", True)  # which the example changes
    runpy.run_path(str(ROOT / "examples/train_stable_baselines.py"))["train"](tmp_path / "policy.onnx", 24_000)
    assert mean_return(tmp_path / "policy.onnx") > mean_return(None)
