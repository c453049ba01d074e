import numpy as np
import pytest
from scipy.optimize import lsq_linear

from neurosat_ros.control.guidance.governor import shortfall


@pytest.mark.parametrize("wheels", [3, 4, 6, 8])
def test_the_nearest_rate_is_scipys(wheels):
    rng = np.random.default_rng(wheels)
    effects = rng.normal(size=(200, 3, wheels)) * 10 ** rng.uniform(-0.6, 0.6, (200, 3, 1))
    wanted = rng.normal(size=(200, 3)) * np.abs(effects).sum(axis=-1) * rng.uniform(0.2, 2, (200, 1))
    usable = (np.arange(wheels) > 0) | (wheels == 3) | (rng.random((200, 1)) < 0.5)
    for effect, goal, used, miss in zip(effects, wanted, usable, shortfall(effects, wanted, usable), strict=True):
        best = goal - effect[:, used] @ lsq_linear(effect[:, used], goal, bounds=(-1, 1), method="bvls").x
        assert np.linalg.norm(miss - best) < 1e-3 * np.abs(effect).max()
