import numpy as np
import pytest
from scipy.optimize import linprog

from helpers import craft
from neurosat_ros.control.actuation.envelope import Envelope, faces, load, room
from neurosat_ros.spec.presets import preset_names


@pytest.mark.parametrize("layout", preset_names("layout"))
def test_the_envelope_ends_where_a_linear_program_does(layout):
    satellite, rng = craft("6u", layout), np.random.default_rng(0)
    envelope, health = Envelope.of(satellite), rng.uniform(0.3, 1, len(satellite.wheels))
    limits, distances = health * satellite.per_wheel("max_torque"), faces(envelope, health).torque

    def farthest(start, step):
        bounds = [*zip(-limits, limits, strict=True), (0, None)]
        return -linprog([*0 * limits, -1], A_eq=np.c_[satellite.axes, -step], b_eq=start, bounds=bounds).fun

    for step in rng.normal(size=(5, 3)):
        start = satellite.axes @ (limits * rng.uniform(-1, 1, len(limits)))
        assert 1 / load(envelope, distances, step) == pytest.approx(farthest(np.zeros(3), step))
        assert room(envelope, distances, start, step) == pytest.approx(farthest(start, step))
