"""Each of the other methods on a small budget: that it flies, and that it is the method which it names."""

import os
import shutil
import subprocess
import sys
from functools import cache

import numpy as np
import polars as pl
import pytest

from helpers import ROOT, craft, fly, ideal, neurosat, reach, rms, scenario, step_to
from neurosat_ros.arrays import tree_map
from neurosat_ros.control.methods import fuzzy, local_models, paired_models, piecewise_linear, plant_model, rbf
from neurosat_ros.control.methods.axis_law import start_signals
from neurosat_ros.control.methods.model_reference import features
from neurosat_ros.control.models.loading import load_controller, make_controller
from neurosat_ros.control.models.registry import LAWS
from neurosat_ros.control.runtime.controller import Controller
from neurosat_ros.learning.axis_data import axis_data
from neurosat_ros.learning.recipes import new_job
from neurosat_ros.learning.training import train
from neurosat_ros.spec.campaign import load_campaign
from neurosat_ros.studies.monte_carlo.campaigns.episodes import Episodes
from neurosat_ros.studies.monte_carlo.campaigns.metrics import measure

pytestmark = pytest.mark.xdist_group("methods")  # they share the trained models
SATELLITE = craft("6u")
REACH = reach(SATELLITE)
BUDGETS = {
    "specialized-inverse": 3,
    "model-reference": 70,
    "predictive": 5,
    "critic": 70,
    "local-models": 2,
    "paired-models": 2,
    "disturbance-filter": 2,
    "piecewise-linear": 3,
    "self-tuning-pid": 6,
    "neural-pid": 8,
    "fuzzy": 8,
    "rbf": 40,
}
SINE = [{"time": 0, "sine": {"amplitude": [0.03, 0.02, 0.03], "period": [6, 7, 8]}}]


@cache
def trained(method, **variant):
    return train(new_job(method, SATELLITE, 0.1, {}, BUDGETS[method], **variant))


def controller_for(method, **changes):
    return Controller(LAWS[method], trained(method)[0].weights | changes, SATELLITE, 0.1)


def signals(**values):
    return start_signals(np.zeros(3))._replace(**{key: np.array(value, float) for key, value in values.items()})


@cache
def nominal():
    source, suite = Episodes(SATELLITE, 0.1, 150), load_campaign("standard").suites["nominal"]
    return [source.draw(suite, np.random.default_rng(n)) for n in range(18)], source.scales


@pytest.mark.parametrize("method", BUDGETS)
def test_it_flies_near_the_pid_from_its_file_and_worse_without_its_learning(method, tmp_path):
    model, _ = trained(method)
    (tmp_path / "model").write_bytes(model.to_bytes())
    learnt, pid = (measure(load_controller(name, SATELLITE), *nominal()) for name in (tmp_path / "model", "pid"))
    unlearnt = measure(Controller(LAWS[method], LAWS[method].unlearnt(model.weights, 4), SATELLITE, 0.1), *nominal())
    assert not learnt["lost"].any() and learnt["rms"].mean() < 1.6 * pid["rms"].mean()
    assert unlearnt["settled"].mean() > 1.3 * learnt["settled"].mean()


def test_the_specialised_inverse_learns_a_heavier_body_from_its_tracking_error():
    heavy = craft(inertia=(1.4 * np.array(SATELLITE.inertia)).tolist())
    flight = fly(controller_for("specialized-inverse"), scenario(SATELLITE, 90, true_satellite=heavy, setpoints=SINE))
    assert flight.controller.state.memory.weights[0, :, 0].mean() > 1.1
    assert rms(flight.error[-200:]) < 0.6 * rms(flight.error[30:230])


def test_the_plant_model_predicts_increments_of_new_flights():
    data = axis_data(new_job("predictive", SATELLITE, 0.1, {}), np.random.default_rng(77))
    commands = np.column_stack([data.sent, data.signals.commands])
    miss = plant_model.increment(trained("predictive")[0].weights, data.signals.changes[:, 0], commands) - data.change
    assert rms(miss) < 0.5 * rms(data.signals.changes[:, 0] - data.change)


def test_model_reference_follows_its_reference_through_a_plant_model_that_stays_frozen():
    pole = pytest.importorskip("neurosat_ros.learning.through_model").POLE
    first, last = (
        train(new_job("model-reference", SATELLITE, 0.1, {}, 1))[0],
        trained("model-reference")[0],
    )
    assert all(np.array_equal(first.weights[key], x) == key.startswith("plant.") for key, x in last.weights.items())
    goal = np.array([0.02, 0, 0])
    rates = fly(controller_for("model-reference"), scenario(SATELLITE, 4, setpoints=step_to(goal, 1))).rate[10:, 0]
    reference = goal[0] * (1 - pole ** np.maximum(np.arange(30) - 1, 0))
    assert rms(rates - reference) < 0.3 * rms(rates - goal[0])


def test_predictive_control_plans_the_least_cost_and_its_penalty_smooths():
    law, now = controller_for("predictive").law, signals(error=[0.5, -0.3, 0.1])
    memory = law.first_memory(np.zeros(3))
    first, later = law.act(now, memory)
    plan = np.column_stack([first, later.plan[:, :-1]])
    plans = plan[:, None] + np.vstack([np.zeros(4), np.random.default_rng(0).normal(0, 0.05, (50, 4))])
    costs = (law.predict(now, plans, later.offset) ** 2).sum(-1) + 4 * (np.diff(plans, prepend=0) ** 2).sum(-1)
    assert (costs.argmin(axis=1) == 0).all()
    gentle, brisk = (
        measure(controller_for("predictive", roughness=np.array([x])), *nominal())["chatter"].mean() for x in (30, 1)
    )
    assert gentle < 0.7 * brisk


def test_the_critic_foresees_the_cost_that_follows():
    torch = pytest.importorskip("torch")
    from neurosat_ros.learning.through_model import DISCOUNT, cost, value

    controller, history = controller_for("critic"), []
    plans = [scenario(SATELLITE, 6, setpoints=step_to(np.random.default_rng(n).normal(0, 0.03, 3))) for n in range(12)]
    step = controller.step
    controller.step = lambda *sample: (step(*sample), history.append(controller.state.senses.signals))[0]
    fly(controller, *plans)
    costs = [cost(torch.tensor(each.error), torch.tensor(np.diff(each.commands)[..., 0])) for each in history[1:]]
    actual = sum(DISCOUNT**n * each.numpy() for n, each in enumerate(costs)).ravel()
    foreseen = value(tree_map(torch.tensor, controller.law.weights), torch.tensor(features(history[0]))).numpy().ravel()
    assert np.corrcoef(actual, foreseen)[0, 1] > 0.9 and 0.5 < foreseen.sum() / actual.sum() < 2


def test_only_the_selected_local_model_acts():
    weights, now = trained("local-models")[0].weights, signals(error=[2.5, 0, -2.5])
    regions = local_models.select(weights["centres"], np.column_stack([now.error, np.zeros(3)]))
    assert len(set(regions)) == 3
    muted = weights["inverses"] * (np.arange(local_models.REGIONS) != regions[0])[:, None]
    whole, without = (
        controller_for("local-models", inverses=each).law.act(now, None)[0] for each in (weights["inverses"], muted)
    )
    assert whole[0] > 0.3 and without.tolist() == [0, *whole[1:]]


@pytest.mark.parametrize(("pair", "factor"), list(enumerate(paired_models.INERTIAS)))
def test_responsibility_goes_to_the_pair_that_fits_the_plant(pair, factor):
    true = craft(inertia=(factor * np.array(SATELLITE.inertia)).tolist())
    flight = fly(controller_for("paired-models"), scenario(SATELLITE, 15, true_satellite=true, setpoints=SINE))
    assert paired_models.responsibilities(flight.controller.state.memory)[0, 1:, pair].min() > 0.8


def test_the_filter_finds_the_disturbance_and_cancels_it():
    torque = np.array([6e-4, -4e-4, 3e-4])
    flight = fly(
        controller_for("disturbance-filter"),
        scenario(ideal(wheel={"delay": 0.1}), 15, setpoints=[], external_torque=torque.tolist()),
    )
    expected = flight.controller.scales.to_axes @ np.linalg.solve(SATELLITE.inertia, torque) * 0.1
    np.testing.assert_allclose(flight.controller.state.memory[0], expected, rtol=0.1)
    assert rms(flight.error[-20:]) < 0.1 * np.abs(flight.error).max()


def test_the_piecewise_model_is_its_linear_equation_and_the_poles_land_where_they_are_placed():
    weights, inputs = trained("piecewise-linear")[0].weights, np.random.default_rng(0).uniform(-1, 1, (20, 5))
    equations, nudge = piecewise_linear.linearise(weights, inputs), 1e-7 * np.arange(1, 6)
    change = piecewise_linear.predict(weights, inputs + nudge) - piecewise_linear.predict(weights, inputs)
    np.testing.assert_allclose(change, equations @ nudge, atol=1e-13)
    for (a, *b), p, q in zip(equations, *piecewise_linear.place_poles(equations), strict=True):
        loop = np.convolve(np.poly([1, 1, a]), [1, *p]) + np.convolve([0, *b], q)
        np.testing.assert_allclose(sorted(np.abs(np.roots(loop)))[-3:], sorted(piecewise_linear.POLES), atol=1e-5)


def test_the_self_tuning_pid_is_a_pid_whose_gains_move():
    law, now = controller_for("self-tuning-pid").law, signals(error=[0.01, 0.5, 3], total=[1, -2, 0.5])
    gains = law.gains(now)
    np.testing.assert_allclose(law.act(now, None)[0], gains[:, 0] * now.error + gains[:, 1] * now.total)
    assert (gains > 0).all() and np.ptp(gains, axis=0).max() > 1e-3
    assert [law.weights[key].shape[0] for key in ("first", "second")] == [4, 4]


def test_the_neural_pids_first_layer_is_proportional_integral_and_derivative():
    controller, outputs = controller_for("neural-pid"), []
    for rate in (0, 1, 1, 1):
        controller.step(np.zeros(3), [0, 0, 1e-3 * rate], np.zeros(4), applied=np.zeros(4))
        outputs.append(controller.law.first_layer(controller.state.senses.signals)[0, 0])
    np.testing.assert_allclose(np.divide(outputs, outputs[1]).T, [[0, 1, 1, 1], [0, 1, 2, 3], [0, 1, 0, 0]], atol=1e-9)


@pytest.mark.parametrize("method", ["self-tuning-pid", "neural-pid"])
def test_the_vultures_improve_on_their_first_generation(method):
    curve = trained(method)[1]
    assert curve[-1] < curve[0] and (np.diff(curve) <= 0).all()


def test_fuzzy_sets_and_rules():
    np.testing.assert_allclose(
        fuzzy.fuzzify(np.array([-9, -0.25, 1])), [[1, 0, 0, 0, 0], [0, 0.25, 0.75, 0, 0], [0, 0, 0, 1, 0]]
    )
    law = LAWS["fuzzy"](LAWS["fuzzy"].start_gains)
    # Half way between two sets of the error, two rules fire equally; an error that is closing needs no command.
    np.testing.assert_allclose(
        law.act(signals(error=[1.5, -7, 1], changes=[[0, 0], [0, 0], [1, 0]]), None)[0], [0.75, -1, 0]
    )


@pytest.mark.parametrize("optimiser", ["pso", "ga"])
def test_both_optimisers_move_the_weights_centres_and_widths_of_gaussians(optimiser):
    model, curve = trained("rbf", optimiser=optimiser)
    assert curve[-1] < min(curve[0], 0.016)  # no output scores 0.058, and SciPy's least squares 0.014
    one = {"weights": np.array([2.0]), "centres": np.array([[3.0, 4]]), "widths": np.array([-0.8])}
    assert rbf.feedback(one, np.array([3.0, 5])) == pytest.approx(2 * np.exp(-0.5))
    assert (
        abs(fly(make_controller(model, SATELLITE, 0.1), scenario(SATELLITE, 8, setpoints=SINE)).error[-1]).max()
        < 0.3 * REACH
    )


def test_a_users_own_controller_joins_by_its_entry_point(tmp_path, monkeypatch):
    example = shutil.copytree(ROOT / "examples/own_controller", tmp_path / "example")
    assert len((example / "own_controller.py").read_text().splitlines()) < 40
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", tmp_path / "site", example]
    subprocess.run(install, check=True, capture_output=True)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
    assert "sliding-mode" in neurosat("list", cwd=tmp_path)
    assert "in command: sliding-mode" in neurosat(
        "simulate", "steps", "--controller", "sliding-mode", "--duration", 5, cwd=tmp_path
    )
    neurosat("train", "sliding-mode", "--satellite", "6u", "--rounds", 2, "--out", "tuned", cwd=tmp_path)
    neurosat(
        "bench",
        "--controller",
        "sliding-mode,tuned",
        "--suite",
        "nominal",
        "--episodes",
        6,
        "--out",
        "study",
        cwd=tmp_path,
    )
    assert pl.read_csv(tmp_path / "study/summary.csv")["lost"].to_list() == [0, 0]
