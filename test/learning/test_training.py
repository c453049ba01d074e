import numpy as np
import pytest

from helpers import craft, fly, neurosat
from neurosat_ros import UserError, load_controller
from neurosat_ros.control.laws.neural import Neural
from neurosat_ros.control.laws.pid import Pid
from neurosat_ros.control.models.loading import load_model
from neurosat_ros.learning.batch import Batch
from neurosat_ros.learning.cost import Outcome
from neurosat_ros.learning.curriculum import Curriculum
from neurosat_ros.learning.recipes import new_job
from neurosat_ros.learning.search import costs
from neurosat_ros.learning.training import Job, train
from neurosat_ros.spec.campaign import load_campaign

SHORT = load_campaign("training").model_copy(update={"periods": 100})
UNTRAINED = Neural.new_weights(np.random.default_rng(0)) | load_model("self-tuning").weights


def test_training_flies_as_the_simulator_does():
    lessons, weights = Curriculum(load_campaign("lessons"), craft("6u")), load_model("pid").weights
    episodes = [each._replace(pointing=False) for each in lessons.episodes(Pid, np.random.default_rng(0), 4)]
    rough = Batch(Pid, weights, episodes).fly(weights).errors
    exact = fly("pid", *(each.scenario for each in episodes)).error / episodes[0].scales.reach
    assert np.abs(rough - exact).max() < 0.02


def test_an_attitude_loop_takes_back_the_angle_that_was_lost():
    lessons, weights = Curriculum(load_campaign("lessons"), craft("6u")), load_model("pid").weights
    suite = lessons.campaign.suites[next(iter(lessons.campaign.suites))].replace(shapes=["ramps"], gyro_bias=3)
    episodes = lessons.episodes(Pid, np.random.default_rng(0), 8, suites=[suite])
    batches = (Batch(Pid, weights, [each._replace(pointing=flag) for each in episodes]) for flag in (False, True))
    free, pointed = (np.abs(batch.fly(weights).errors.sum(axis=0)).mean() for batch in batches)
    assert pointed < 0.2 * free


def test_the_costs_slopes_are_its_derivatives():
    rng = np.random.default_rng(0)
    outcome = Outcome(rng.normal(size=(30, 2, 3)), rng.normal(size=(30, 2, 4)), 1.0 * (rng.random((30, 2, 1)) < 0.7))
    for field, slope in zip(("errors", "commands"), outcome.slopes(), strict=True):
        way = 1e-6 * rng.normal(size=slope.shape)
        more, less = (outcome._replace(**{field: getattr(outcome, field) + way * sign}).costs() for sign in (1, -1))
        np.testing.assert_allclose((more - less) / 2, (slope * way).sum(axis=(0, 2)), rtol=1e-5)


def test_backpropagation_gives_the_derivative_of_a_flight():
    lessons, rng = Curriculum(SHORT, craft("6u")), np.random.default_rng(0)
    suite = SHORT.suites["mild"].replace(shapes=["sine"], size=0.5, stored_momentum=0.3)
    batch = Batch(Neural, UNTRAINED, lessons.episodes(Neural, rng, 8, suites=[suite]), differentiable=True)
    _, slopes = batch.gradients(UNTRAINED)
    for key in ("axis.input.weight", "wheel.noise.bias", "head.gains.weight", "kp"):
        way = 1e-7 * rng.normal(size=UNTRAINED[key].shape)
        more, less = costs([batch], [UNTRAINED | {key: UNTRAINED[key] + way * sign} for sign in (1, -1)])
        assert np.median(np.abs((slopes[key] * way).reshape(8, -1).sum(axis=1) / ((more - less) / 2) - 1)) < 1e-3


def test_training_improves_a_new_network_and_resumes_exactly(tmp_path):
    lessons, checkpoint = Curriculum(SHORT, craft("6u")), tmp_path / "checkpoint"
    job = Job("neural", lessons, rounds=16, seed=0, command="test", start=UNTRAINED)
    whole, curve = train(job)

    def interrupt(curve):
        if len(curve) == 12:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(job, checkpoint, interrupt)
    with pytest.raises(UserError, match="belongs to `test`"):
        train(Job("neural", lessons, 16, 1, "other"), checkpoint)
    resumed, resumed_curve = train(job, checkpoint)
    assert resumed_curve == curve
    assert all(np.array_equal(resumed.weights[key], array) for key, array in whole.weights.items())

    fresh = Batch(Neural, UNTRAINED, lessons.episodes(Neural, np.random.default_rng(9), 200))
    shipped, trained, untrained = costs([fresh], [load_model("neural").weights, whole.weights, UNTRAINED]).mean(axis=1)
    assert shipped < trained < untrained


def test_specialising_reports_before_and_after_and_covers_a_refused_case(tmp_path):
    (tmp_path / "short.yaml").write_text("periods: 100\nsuites: {only: {lag: 0.5, gyro_noise: 0.01}}")
    options = ("--satellite", "micro", "--period", 2, "--campaign", "short.yaml", "--rounds", 1, "--out", "model")
    output = neurosat("train", "neural", *options, cwd=tmp_path)
    assert "before" in output and "100 fresh episodes" in output
    assert {path.name for path in tmp_path.iterdir()} == {"short.yaml", "model", "model.png"}
    assert load_controller(tmp_path / "model", craft("micro"), 2).name == "neural"


def test_a_search_mends_poor_gains():
    poor = load_model("pid").weights | {"kp": np.array([0.1]), "ki": np.array([0.01])}
    job = new_job("pid", craft("3u"), 0.1, {"campaign": "lessons"}, rounds=8, start=poor)
    batch = Batch(Pid, poor, job.curriculum.episodes(Pid, np.random.default_rng(9), 30))
    before, after = costs([batch], [poor, train(job)[0].weights]).mean(axis=1)
    assert after < before - 0.3
