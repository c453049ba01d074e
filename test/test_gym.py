import runpy

import numpy as np
import pytest

from helpers import ROOT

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
