"""The paper's three controllers."""

import numpy as np
import polars as pl
import pytest
from scipy.optimize import approx_fprime

from helpers import craft, fly, ideal, neurosat, read_csv, rms, scenario
from neurosat_ros import UserError, load_controller
from neurosat_ros.control.methods.adaptive import BOUND, Adaptive
from neurosat_ros.control.methods.elman import INPUTS, Elman
from neurosat_ros.control.models.loading import make_controller
from neurosat_ros.control.models.registry import LAWS
from neurosat_ros.control.runtime.controller import Controller
from neurosat_ros.learning.conjugate_gradients import fletcher_reeves
from neurosat_ros.learning.elman import error_and_gradient
from neurosat_ros.learning.recipes import new_job
from neurosat_ros.learning.training import train
from neurosat_ros.spec.campaign import load_campaign
from neurosat_ros.studies.monte_carlo.campaigns.episodes import Episodes
from neurosat_ros.studies.monte_carlo.campaigns.metrics import measure


def figures(controller, satellite):
    source, suite = Episodes(satellite, 0.1, 200), load_campaign("standard").suites["nominal"]
    measured = measure(controller, [source.draw(suite, np.random.default_rng(n)) for n in range(18)], source.scales)
    return {key: values.mean() for key, values in measured.items()}


@pytest.mark.parametrize(
    ("method", "layout", "rounds", "variant"),
    [
        ("elman", "pyramid", 250, {}),
        ("inverse", "six", 4000, {}),
        ("inverse", "orthogonal", 4000, {"inputs": "wheel-speeds"}),
        ("adaptive", "skew", 3, {}),
    ],
)
def test_each_flies_near_the_pid_and_the_learning_does_the_work(method, layout, rounds, variant, tmp_path):
    satellite = craft("12u", layout)
    model, _ = train(new_job(method, satellite, 0.1, {}, rounds, **variant))
    (tmp_path / "model").write_bytes(model.to_bytes())
    learnt, pid = (figures(load_controller(name, satellite), satellite) for name in (tmp_path / "model", "pid"))
    assert learnt["lost"] == 0 and learnt["rms"] < 1.4 * pid["rms"]

    kind = LAWS[method]
    weights = kind.unlearnt(model.weights, len(satellite.wheels))
    assert figures(Controller(kind, weights, satellite, 0.1), satellite)["settled"] > 2 * learnt["settled"]
    with pytest.raises(UserError, match="was trained for"):
        load_controller(tmp_path / "model", craft("12u", "tetrahedral"))


def test_the_papers_own_inverse_control_oscillates_under_delay():
    satellite = craft("12u")
    ours, theirs = (
        figures(
            make_controller(train(new_job("inverse", satellite, 0.1, {}, 1500, paper=paper))[0], satellite, 0.1),
            satellite,
        )
        for paper in (False, True)
    )
    assert theirs["chatter"] > 4 * ours["chatter"]


def test_adaptive_weights_stay_bounded_when_nothing_makes_sense():
    rng = np.random.default_rng(0)
    controller = Controller(
        Adaptive, Adaptive.start_gains | {"learn": np.array([5.0]), "band": np.array([9.0])}, ideal(), 0.1
    )
    for _ in range(300):
        controller.step(*rng.normal(0, 0.1, (2, 3)), rng.normal(0, 100, 4))
    assert max(np.abs(controller.state.first).max(), np.abs(controller.state.second).max()) == BOUND


def test_the_gradient_through_time_is_the_gradient():
    rng = np.random.default_rng(0)
    weights, data = Elman.new_weights(rng, units=4), (rng.normal(size=(6, 2, INPUTS)), rng.normal(size=(6, 2, 3)))
    for key, gradient in error_and_gradient(weights, *data)[1].items():
        numeric = approx_fprime(
            weights[key].ravel(),
            lambda x, key=key: error_and_gradient(weights | {key: x.reshape(weights[key].shape)}, *data)[0],
        )
        np.testing.assert_allclose(gradient.ravel(), numeric, atol=1e-6)


def test_the_directions_are_fletcher_reeves_and_not_polak_ribiere():
    scales = np.array([1.0, 3, 7, 20])

    def bowl(x):
        return scales @ (x**2 + 0.05 * x**4), scales * (2 * x + 0.2 * x**3)

    points = [np.ones(4), *(point for point, _ in fletcher_reeves(bowl, np.ones(4), goal=1e-12, least_gradient=1e-10))]
    assert bowl(points[-1])[0] <= 1e-12
    checked = 0
    for first, second, third in zip(points, points[1:], points[2:], strict=False):
        old, new = bowl(first)[1], bowl(second)[1]
        if np.allclose(
            (second - first) / np.linalg.norm(second - first), -old / np.linalg.norm(old)
        ):  # just after a restart
            along_new, along_old = np.linalg.lstsq(np.column_stack([-new, -old]), third - second, rcond=None)[0]
            if abs(along_old / along_new) > 1e-9:
                assert along_old / along_new == pytest.approx(new @ new / (old @ old), rel=1e-7)
                checked += abs(new @ old) > 1e-4 * (new @ new)  # where the two formulas differ
    assert checked


def test_a_method_with_no_model_is_trained_once_and_cached(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    first, second = (
        neurosat("simulate", "steps", "--controller", "elman", "--csv", name, cwd=tmp_path)
        for name in ("a.csv", "b.csv")
    )
    assert "Training elman" in first and "Training" not in second
    assert (tmp_path / "a.csv").read_text() == (tmp_path / "b.csv").read_text()
    assert (
        rms(
            fly(
                load_controller("elman", craft()), scenario(craft(), 5, setpoints=[{"time": 0, "rate": [0.02, 0, 0]}])
            ).error[-10:]
        )
        < 5e-4
    )


def test_a_dataset_is_seeded_and_true_to_the_physics(tmp_path):
    for name, more in (("a.csv", ()), ("b.npz", ()), ("c.csv", ("--seed", 1)), ("d.csv", ("--teacher", "pid"))):
        neurosat("dataset", "--out", name, "--samples", 400, "--wheels", "six", *more, cwd=tmp_path)
    first, packed, other, taught = (
        read_csv(tmp_path / "a.csv"),
        np.load(tmp_path / "b.npz"),
        *(pl.read_csv(tmp_path / n) for n in ("c.csv", "d.csv")),
    )
    assert len(first) == 400 and all(np.array_equal(first[key], packed[key]) for key in first.dtype.names)
    assert not np.array_equal(first["torque_0"], other["torque_0"])
    change = (first["next_wheel_5"] - first["wheel_5"])[7:150:8] * 8e-5 / 0.1
    np.testing.assert_allclose(change, first["torque_5"][7:150:8], atol=7e-4)
    assert (taught["setpoint_x"] - taught["wx"]).abs().median() < 0.2 * taught["setpoint_x"].abs().mean()


def test_the_experiments_write_a_verdict_on_each_claim(tmp_path):
    neurosat("paper", "--out", "paper", "--effort", 0.002, cwd=tmp_path)
    rows = [
        line
        for line in (tmp_path / "paper/claims.md").read_text().splitlines()
        if line.endswith(("held |", "failed |"))
    ]
    assert {row[2] for row in rows} == set("12345") and len(list((tmp_path / "paper").glob("*.png"))) == 4
    assert rows[2].endswith(
        "failed |"
    )  # 80 epochs of the inverse network are not enough, and the verdict follows the measurement


def test_an_inverse_model_is_refused_for_other_principal_axes():
    model, _ = train(new_job("inverse", craft(), 0.1, {}, 2000))
    make_controller(model, craft(), 0.1).warm_up()
    with pytest.raises(UserError, match="other principal axes"):
        make_controller(model, craft(inertia=[0.13, 0.05, 0.1]), 0.1).warm_up()
