import numpy as np
import pytest

from helpers import craft, fly, neurosat
from neurosat_ros import UserError, load_controller
from neurosat_ros.control.laws.neural import Neural
from neurosat_ros.control.laws.pid import Pid
from neurosat_ros.control.loading import load_model
from neurosat_ros.learning.curriculum import Curriculum
from neurosat_ros.learning.recipes import RECIPES, new_job
from neurosat_ros.learning.search import costs, episode_costs
from neurosat_ros.learning.training import Job, train
from neurosat_ros.learning.world import Moment, build, fly_period, sense
from neurosat_ros.spec.campaign import load_campaign
from neurosat_ros.studies.episodes import Episodes

SHORT = load_campaign("training").model_copy(update={"periods": 100})


def test_the_training_world_flies_as_the_simulator_does():
    """With a wheel more than the satellite has, which must change nothing."""
    source = Episodes(craft("6u"), 0.1, 100)
    plans = [source.draw(load_campaign("standard").suites["wheel_failure"], np.random.default_rng(n)) for n in range(4)]
    (world, moments, motion), law = build(plans, 0.1, 5), Pid(load_model("pid").weights)
    samples, rates = [Moment(*parts) for parts in zip(*moments, strict=True)], []
    state = law.start(world.model, sense(world, samples[0], motion))
    for moment in samples:
        rates.append(motion.spin[:, :3])
        _, _, motion, state = fly_period(law, world, moment, motion, state)
    assert np.abs(fly("pid", *plans).rate - rates).max() < 0.02 * source.scales.reach


def test_backpropagation_improves_a_new_network_and_resumes_exactly(tmp_path):
    pytest.importorskip("torch")
    job, checkpoint = Job("neural", Curriculum(SHORT), rounds=4, seed=0, command="test"), tmp_path / "checkpoint"
    whole, curve = train(job, RECIPES["neural"])

    def interrupt(curve):
        if len(curve) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(job, RECIPES["neural"], checkpoint, interrupt)
    with pytest.raises(UserError, match="belongs to `test`"):
        train(Job("neural", job.curriculum, 4, 1, "other"), RECIPES["neural"], checkpoint)
    resumed, resumed_curve = train(job, RECIPES["neural"], checkpoint)
    assert resumed_curve == curve
    assert all(np.array_equal(resumed.weights[key], array) for key, array in whole.weights.items())

    def mean_cost(weights):
        return episode_costs(Neural(weights), *job.curriculum.batch(Neural, np.random.default_rng(9), 70)).mean()

    untrained = Neural.new_weights(np.random.default_rng([0, 0]))
    assert mean_cost(load_model("neural").weights) < mean_cost(whole.weights) < mean_cost(untrained)


def test_specialising_reports_before_and_after_and_covers_a_refused_case(tmp_path):
    pytest.importorskip("torch")
    (tmp_path / "short.yaml").write_text("periods: 100\nsuites: {only: {lag: 0.5, gyro_noise: 0.01}}")
    options = ("--satellite", "micro", "--period", 2, "--campaign", "short.yaml", "--rounds", 1, "--out", "model")
    output = neurosat("train", "neural", *options, cwd=tmp_path)
    assert "before" in output and "100 fresh episodes" in output
    assert {path.name for path in tmp_path.iterdir()} == {"short.yaml", "model", "model.png"}
    assert load_controller(tmp_path / "model", craft("micro"), 2).name == "neural"


def test_a_search_mends_poor_gains():
    poor = load_model("pid").weights | {"kp": np.array([0.1]), "ki": np.array([0.01])}
    job = new_job("pid", craft("3u"), 0.1, {"campaign": "lessons"}, rounds=8, start=poor)
    tuned = train(job, RECIPES["pid"])[0].weights
    before, after = costs(Pid, [poor, tuned], job.curriculum.batch(Pid, np.random.default_rng(9), 30))
    assert after < before - 0.3
