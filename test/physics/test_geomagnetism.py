from datetime import datetime

import numpy as np
import ppigrf
import pytest

from neurosat_ros.physics.geomagnetism import field_at, gauss_coefficients


@pytest.mark.parametrize(("year", "held_at", "degree"), [(1995, 1995, 13), (2027, 2027, 13), (2041, 2030, 6)])
def test_the_field_is_ppigrfs_also_at_the_poles(year, held_at, degree):
    rng = np.random.default_rng(0)
    radius, longitude = rng.uniform(6400, 42000, 50), rng.uniform(-np.pi, np.pi, 50)
    colatitude = np.r_[1e-9, np.pi - 1e-6, rng.uniform(0, np.pi, 48)]
    up = np.c_[np.sin(colatitude) * np.cos(longitude), np.sin(colatitude) * np.sin(longitude), np.cos(colatitude)]
    east = np.c_[-np.sin(longitude), np.cos(longitude), 0 * longitude]
    parts = ppigrf.igrf_gc(radius, *np.degrees([colatitude, longitude]), datetime(held_at, 1, 1), max_degree=degree)
    expected = 1e-9 * sum(part.T * axis for part, axis in zip(parts, (up, np.cross(east, up), east), strict=True))
    assert field_at(gauss_coefficients(year, degree), 1e3 * radius[:, None] * up) == pytest.approx(expected, abs=3e-10)
