from dataclasses import replace

import numpy as np
import pytest

from helpers import craft, fly, neurosat, rms
from neurosat_ros import UserError, load_controller, load_scenario
from neurosat_ros.control.models.loading import load_model, make_controller
from neurosat_ros.learning.adaptation import Adaptation, adapt
from neurosat_ros.simulation.simulator import Simulator
from neurosat_ros.studies.monte_carlo.campaigns.comparison import Comparison
from neurosat_ros.telemetry.measured import Telemetry


def telemetry(plan):
    simulator, controller, rows = Simulator([plan]), load_controller("neural", plan.satellite), []
    for _ in range(simulator.last_index):
        torque = controller.step(*simulator.sample)
        rows.append((simulator.sample.rate[0], simulator.sample.wheel_speeds[0], torque[0]))
        simulator.step(torque)
    return Telemetry(0.1 * np.arange(len(rows)), *map(np.array, zip(*rows, strict=True)))


def test_adapt_goes_from_a_file_of_telemetry_to_a_model_that_flies_better(tmp_path):
    neurosat("simulate", "mismatch", "--duration", 40, "--csv", "flight.csv", cwd=tmp_path)
    assert "give --satellite" in neurosat("adapt", "flight.csv", "--out", "model", cwd=tmp_path, status=2)
    options = ("flight.csv", "--satellite", "6u", "--controller", "feedback-linearization", "--rounds", 2)
    assert "Accepted" in neurosat("adapt", *options, "--out", "model", cwd=tmp_path)
    plan = load_scenario("mismatch", duration=30)
    before, after = (rms(fly(name, plan).error[100:]) for name in ("feedback-linearization", tmp_path / "model"))
    assert after < 0.5 * before
    assert load_model(tmp_path / "model").satellite.inertia[2][2] == pytest.approx(0.1, rel=0.02)


def test_the_network_gains_from_the_fit_once_and_the_same_again_is_rejected():
    plan = load_scenario("mismatch", duration=40)
    records = [telemetry(plan)]
    first = adapt(records, plan.satellite, load_model("neural"), 0.1, 0, 0, "test")
    assert first.objection is None
    before, after = (
        rms(fly(each, plan).error[100:]) for each in ("neural", make_controller(first.model, plan.satellite, 0.1))
    )
    assert after < 0.9 * before
    assert "not clearly lower" in adapt(records, plan.satellite, first.model, 0.1, 0, 0, "test").objection


def test_a_better_model_that_loses_an_episode_is_rejected():
    comparison = Comparison(200, {"rms": 1, "settled": 1, "lost": 5}, {"rms": 0.5, "settled": 0.1, "lost": 1}, True)
    assert "lost 1 of 200" in Adaptation(None, None, comparison).objection


def test_a_satellite_at_rest_teaches_nothing():
    with pytest.raises(UserError, match="not enough"):
        adapt([telemetry(load_scenario("steps", duration=1.9))], craft(), load_model("neural"), 0.1, 0, 0, "test")


def test_a_fitted_model_keeps_to_the_limits_of_the_file_that_it_flies_with():
    controller = make_controller(replace(load_model("pid"), satellite=craft()), craft(wheel={"max_torque": 0.002}), 0.1)
    assert np.abs(controller.step([0.2, 0, 0], np.zeros(3), np.zeros(4))).max() == pytest.approx(0.002)
