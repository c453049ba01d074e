"""The quantile and its bounds. Each interpretation's coverage is found by simulation."""

import numpy as np
import pytest
from scipy import stats

from neurosat_ros.spec.requirements import Requirement
from neurosat_ros.studies.monte_carlo.requirements.quantiles import Histograms, episodes_needed, quantile
from neurosat_ros.studies.monte_carlo.requirements.results import NEARLY_ALL, least_episodes

TRIALS = 400
MOST_WRONG = stats.binom.ppf(0.99, TRIALS, 0.05)  # of those trials, for a bound that holds with 95% confidence


def tallied(sizes):
    histograms = Histograms(len(sizes))
    for part in np.array_split(sizes, min(2, sizes.shape[1]), axis=1):
        histograms.add(part)
    return histograms


def found(sizes, probability):
    return quantile(tallied(sizes).exceedances(), len(sizes), probability)


def test_the_value_is_the_quantile_of_all_sizes_and_each_episode_has_its_own():
    sizes = np.random.default_rng(0).lognormal(size=(20, 301))
    assert found(sizes, 0.9).value == pytest.approx(np.quantile(sizes, 0.9, method="inverted_cdf"), rel=0.005)
    own = np.quantile(sizes, 0.9, axis=1, method="inverted_cdf")
    assert tallied(sizes).quantiles(0.9) == pytest.approx(own, rel=0.005)


def test_rounding_to_a_level_never_crosses_the_limit():
    assert found(np.full((3, 10), 1.0), 0.5).value <= 1 < found(np.full((3, 10), 1 + 1e-9), 0.5).value
    assert found(np.array([[0.5] * 9 + [1 + 1e-9] * 11]), 0.5).value > 1


@pytest.mark.parametrize("instants", [1, 50], ids=["ensemble", "mixed"])
def test_each_bound_holds_though_an_episodes_instants_are_alike(instants):
    random, truth = np.random.default_rng(0), np.exp(stats.norm.ppf(0.9) * np.hypot(0.3, 0.2))
    draws = (0.3 * random.normal(size=(60, 1)) + 0.2 * random.normal(size=(60, instants)) for _ in range(TRIALS))
    _, low, high = np.transpose([found(np.exp(drawn), 0.9) for drawn in draws])
    assert (high < truth).sum() <= MOST_WRONG and (low > truth).sum() <= MOST_WRONG
    assert np.median(high / low) < 1.5  # and they are not so far apart as to say nothing


@pytest.mark.parametrize(("episodes", "failing", "of_the_others"), [(59, 0.06, 0), (120, 0.051, 0), (120, 0.031, 0.02)])
def test_a_few_whole_episodes_that_fail_seldom_give_a_plain_met(episodes, failing, of_the_others):
    """In each case over 5% of all instants are beyond the limit."""
    random, plain = np.random.default_rng(1), 0
    for _ in range(TRIALS):
        sizes = random.uniform(0.3, 0.6, (episodes, 50))
        sizes[:, : round(50 * of_the_others)] *= 4
        sizes[random.random(episodes) < failing] *= 4
        plain += found(sizes, 0.95).high <= 1
    assert plain <= MOST_WRONG


@pytest.mark.parametrize("episodes", [58, 59, 92, 93, 300])
def test_whole_episodes_have_the_exact_binomial_bounds(episodes):
    for failed in range(0, episodes // 8):
        _, low, high = found(np.where(np.arange(episodes) < failed, 2, 0.5)[:, None], 0.95)
        assert (high <= 1) == (stats.binom.cdf(failed, episodes, 0.05) <= 0.05)
        assert (low >= 1) == (stats.binom.sf(failed - 1, episodes, 0.05) <= 0.05)


def test_every_episode_is_seldom_said_where_over_one_in_twenty_would_fail():
    need = Requirement(name="a", error="rate", limit=1, probability=0.997, interpretation="temporal")
    random, plain = np.random.default_rng(2), 0
    for _ in range(TRIALS):
        sizes = random.uniform(0.3, 0.6, (least_episodes(need), 400))
        sizes[random.random(len(sizes)) < 1.02 * (1 - NEARLY_ALL), :2] *= 4
        plain += tallied(sizes).quantiles(need.probability).max() <= 1
    assert 0 < plain <= MOST_WRONG


def test_a_lost_episode_counts_against_and_few_episodes_bound_nothing():
    assert found(np.array([[0.5], [np.inf]]), 0.95).value == np.inf
    assert found(np.full((20, 100), 0.5), 0.95).high == np.inf
    assert (episodes_needed(0.95), episodes_needed(0.997)) == (59, 998)
