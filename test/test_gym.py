import runpy

import numpy as np
import pytest

from helpers import ROOT, craft, scenario
from neurosat_ros import UserError
from neurosat_ros.learning.environment.task import Task
from neurosat_ros.simulation.simulator import Simulator

gymnasium = pytest.importorskip("gymnasium")
NAME = "neurosat_ros.gym:RateControl-v0"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", [{"satellite": "3u"}, {"scenario": "faults", "period": "20 Hz"}])
def test_it_passes_gymnasiums_checks(options):
    from gymnasium.utils.env_checker import check_env

    check_env(gymnasium.make(NAME, **options).unwrapped)


def test_the_vector_form_flies_as_the_single_one_and_begins_again():
    single, many = gymnasium.make(NAME, satellite="3u"), gymnasium.make_vec(NAME, 3, satellite="3u")
    np.testing.assert_allclose(single.reset(seed=1)[0], many.reset(seed=1)[0][0])
    actions, ended = np.random.default_rng(0).uniform(-1, 1, (300, 3, 3)), False
    for action in actions:
        assert not ended
        (seen, reward, _, ended, _), (all_seen, rewards, _, all_ended, _) = single.step(action[0]), many.step(action)
        np.testing.assert_allclose([*seen, reward], [*all_seen[0], rewards[0]], atol=1e-4)
    assert ended and all_ended.all()
    assert not many.step(actions[0])[0][:, -3:].any()


def test_the_example_scores_a_policy_below_the_shipped_network():
    example = runpy.run_path(str(ROOT / "examples/score_policy.py"))
    policies = (lambda seen, _: 0 * seen[:, :3], example["my_policy"], example["shipped"]("neural"))
    idle, mine, neural = (example["returns"](policy).mean() for policy in policies)
    assert idle < mine < neural < 0


def same_steps(ours, theirs, steps, rng):
    for _ in range(steps):
        actions = rng.uniform(-1, 1, ours.action_space.shape)
        (*found, info), (*expected, their_info) = ours.step(actions), theirs.step(actions)
        for one, other in zip(found, expected, strict=True):
            np.testing.assert_allclose(one, other, atol=1e-6)
        np.testing.assert_allclose(info["true_rate"], their_info["true_rate"], atol=1e-12)
        assert info.keys() == their_info.keys()


@pytest.mark.parametrize("seed", [7, [5, 1, 5]])
def test_the_vector_form_gives_what_gymnasiums_own_loop_does_under_masks_seeds_and_a_limit(seed):
    options = {"satellite": "3u", "max_episode_steps": 6}
    both = [gymnasium.make_vec(NAME, 3, mode, **options) for mode in ("vector_entry_point", "sync")]
    np.testing.assert_array_equal(*(each.reset(seed=seed)[0] for each in both))
    rng = np.random.default_rng(0)
    for mask, again in [([1, 0, 0], None), ([0, 1, 1], [None, 3, None]), ([0, 0, 1], 11), ([1, 1, 0], None)] * 2:
        same_steps(*both, rng.integers(1, 10), rng)
        found = (each.reset(seed=again, options={"reset_mask": np.array(mask, bool)})[0] for each in both)
        np.testing.assert_allclose(*found, atol=1e-6)


def test_the_environment_flies_the_simulators_plant_through_a_long_scenario_in_orbit():
    setpoints = [{"time": 0, "sine": {"amplitude": [0.01, 0.02, 0], "period": [7, 9, 11]}}]
    plan = scenario(craft("3u"), 60, setpoints=setpoints, orbit={"altitude": "400 km", "inclination": 1})
    environment = gymnasium.make(NAME, scenario=plan)
    environment.reset(seed=2)
    simulator = Simulator([Task(scenario=plan).draw(np.random.default_rng(2))])
    for action in np.random.default_rng(0).uniform(-0.1, 0.1, (600, 3)):
        *_, ended, info = environment.step(action)
        simulator.step(action * plan.satellite.per_wheel("max_torque"))
        for name, expected in simulator.sample._asdict().items():
            np.testing.assert_allclose(info[name], expected[0], atol=1e-9)
    assert ended


@pytest.mark.parametrize(
    ("misuse", "cause"),
    [
        (lambda many: many.reset(seed=[1, 2]), "one for each of the 3"),
        (lambda many: many.reset(options={"reset_mask": np.array([1, 0, 0])}), "3 booleans"),
        (lambda many: many.reset(options={"reset_mask": np.array([True, False, False])}), "first reset"),
        (lambda many: many.step(np.zeros((3, 4))), "call reset"),
        (lambda _: gymnasium.make_vec(NAME, 3, max_episode_steps=0), "max_episode_steps"),
    ],
)
def test_misuse_is_refused_by_its_cause(misuse, cause):
    with pytest.raises(UserError, match=cause):
        misuse(gymnasium.make_vec(NAME, 3))
