"""The indices, on signals with known answers."""

import numpy as np
import pytest

from neurosat_ros.spec.requirements import Requirement
from neurosat_ros.studies.monte_carlo.requirements.indices import INDICES

SPACING = 0.01
TIMES = np.arange(1001) * SPACING
WAVE = np.array([3 + 0 * TIMES, 4 * np.sin(np.pi * TIMES), 0 * TIMES])[:, None]  # its period is 2 s
RAMP = (0.5 * TIMES)[None, None]


def sizes(errors, cuts=(), **keys):
    need = Requirement(name="a", error="rate", limit=1, **keys)
    index = INDICES[need.index](need, errors.shape[-1], SPACING)
    return np.hstack([found for part in np.split(errors, cuts, axis=-1) for found in index.take(part)])


@pytest.mark.parametrize(
    ("errors", "keys", "largest"),
    [
        (WAVE, {}, 5),
        (WAVE, {"index": "mpe", "window": 2}, 3),
        (WAVE, {"index": "rpe", "window": 2}, 4),
        (RAMP, {"index": "mpe", "window": 2}, 4.5),
        (RAMP, {"index": "mpe", "window": 7.3}, 5 - 7.3 / 4),
        (RAMP, {"index": "rpe", "window": 2}, 0.5),
        (RAMP, {"index": "rpe", "window": 60}, 2.5),
        (np.exp(-RAMP), {"index": "settling", "band": 0.05}, 6.0),  # the first instant after 2 ln 20
        (WAVE, {"index": "settling", "band": 1}, np.inf),
    ],
)
def test_an_index_of_a_known_error(errors, keys, largest):
    assert sizes(errors, **keys).max() == pytest.approx(largest)


@pytest.mark.parametrize("window", [0.37, 2, 7.3])
def test_every_instant_counts_equally_in_the_rpe(window):
    for instant in (0, 1, 500, 999, 1000):
        spike = np.zeros_like(RAMP)
        spike[..., instant] = 1
        assert (sizes(spike, index="rpe", window=window) > 0.9).mean() == pytest.approx(1 / len(TIMES))


@pytest.mark.parametrize("index", INDICES)
def test_it_does_not_matter_how_the_flight_is_cut_into_parts(index):
    random = np.random.default_rng(0)
    for _ in range(20):
        errors = random.normal(size=(3, 2, 600)) * np.exp(-np.arange(600) / 200)
        errors[:, 1, 100:110] = np.nan
        keys = {"ape": {}, "settling": {"band": 1}}.get(index, {"window": SPACING * random.integers(2, 700)})
        whole = np.sort(sizes(errors, index=index, **keys))
        cuts = np.sort(random.choice(np.arange(1, 600), random.integers(1, 40), replace=False))
        assert np.sort(sizes(errors, cuts, index=index, **keys)) == pytest.approx(whole)


def test_a_missing_error_spoils_only_the_windows_that_hold_it():
    errors = np.ones_like(RAMP)
    errors[..., 300] = np.nan
    assert np.isinf(sizes(errors, index="mpe", window=1)).sum() == 101
