from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from neurosat_ros.physics.bright_bodies import clearance
from neurosat_ros.spec.keep_out import Cone
from neurosat_ros.spec.orbit import EARTH_RADIUS


@pytest.mark.parametrize(("body", "expected"), [("sun", [70, -20, 70]), ("earth", [-50, 40, 130])])
def test_clearance_is_from_the_suns_centre_and_from_the_earths_limb(body, expected):
    around = SimpleNamespace(sun=np.array([1.0, 0, 0]), position=np.array([0, 0, -2 * EARTH_RADIUS]))  # a disc of 30°
    attitudes = Rotation.from_euler("y", [[0], [90], [180]], degrees=True).as_quat()
    cone = Cone(name="camera", axis=(0, 0, 1), body=body, angle="20 deg")
    assert np.degrees(clearance(cone, attitudes, around)) == pytest.approx(expected)
