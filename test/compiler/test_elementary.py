import numpy as np
import pytest

from neurosat_ros.compiler.loop import Loop


def circular(_, __, state, angles):
    return state, (np.sin(angles), np.cos(angles))


@pytest.mark.parametrize("batch", [1, 11])
def test_sine_and_cosine_are_right_to_two_bits_at_any_angle(batch):
    rng = np.random.default_rng(0)
    spread = rng.normal(size=20_000) * 10.0 ** rng.uniform(-12, 12, 20_000)
    near_zeros = rng.integers(-600_000, 600_000, 5000) * (np.pi / 2)
    angles = np.concatenate([[0, np.nan, np.inf, -np.inf, 1e300, 1e6], spread, rng.uniform(-7, 7, 5000), near_zeros])
    angles = np.resize(angles, (len(angles) // (3 * batch) + 1, batch, 3))
    nothing = np.zeros((batch, 0))
    found = Loop(circular, (), (), nothing, nothing, angles[0]).run(angles)
    with np.errstate(invalid="ignore"):
        np.testing.assert_allclose(found, (np.sin(angles), np.cos(angles)), rtol=4.5e-16, atol=1e-30)
    assert (found[0][0, 0, 0], found[1][0, 0, 0]) == (0, 1)
