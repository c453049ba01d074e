"""Allocation, against least squares and brute force."""

import itertools

import numpy as np
import pytest

from helpers import ideal
from neurosat_ros.control.actuation.allocation import SPEED_LIMIT, allocate, start_plan, update_plan
from neurosat_ros.control.model import Reading, Scales

LAYOUTS = pytest.mark.parametrize("layout", ["orthogonal", "pyramid", "skew", "six"])
ZERO = np.zeros(3)


def at_rest(layout):
    model = Scales.of(ideal("6u", layout), 0.1).model
    return model, start_plan(0 * model.top), 0 * model.top, np.random.default_rng(0)


@LAYOUTS
def test_within_the_limits_it_is_weighted_least_squares(layout):
    model, plan, idle, rng = at_rest(layout)
    for _ in range(20):
        (hold, move), weights, preferred = (
            rng.normal(0, 0.05, (2, 3)),
            rng.uniform(0.5, 2, len(idle)),
            rng.normal(0, 0.03, len(idle)),
        )
        found = allocate(model, plan, hold, move, idle, idle + 1, weights=weights, preferred=preferred)
        least = np.linalg.lstsq(model.effect * weights**0.5, hold + move - model.effect @ preferred, rcond=None)[0]
        np.testing.assert_allclose(found, preferred + weights**0.5 * least, atol=1e-4)


@LAYOUTS
def test_beyond_them_it_comes_near_the_best_corner_and_a_long_slew_keeps_its_direction(layout):
    model, plan, idle, rng = at_rest(layout)
    corners, shares = np.array(list(itertools.product([-1, 1], repeat=len(idle)))), []
    for move in 50 * rng.normal(size=(50, 3)):
        along = (model.stretch**2 * move) @ model.effect
        hasty, straight = (
            allocate(model, plan._replace(straight=np.array([x])), ZERO, move, idle, idle + 1) for x in (0, 1)
        )
        assert np.abs(hasty).max() <= 1 and np.abs(straight).max() == pytest.approx(1)
        assert along @ hasty >= along @ straight - 1e-6
        np.testing.assert_allclose(np.cross(model.effect @ straight, move / np.linalg.norm(move)), 0, atol=1e-4)
        shares.append(along @ hasty / (corners @ along).max())
    assert np.mean(shares) > 0.85


@LAYOUTS
def test_no_wheel_is_driven_past_its_speed_limit_and_one_out_of_use_gets_nothing(layout):
    model, plan, idle, rng = at_rest(layout)
    for _ in range(100):
        speeds, valid = (
            model.top * np.clip(rng.normal(0, 1, len(idle)), -0.98, 0.98),
            1.0 * (rng.random(len(idle)) < 0.8),
        )
        found = allocate(model, plan, *rng.normal(0, 3, (2, 3)), speeds, valid)
        assert (np.abs(speeds + found) <= SPEED_LIMIT * model.top).all() and not found[valid == 0].any()


@LAYOUTS
def test_in_a_tumble_no_wheel_adds_energy_whatever_the_law_asks(layout):
    model, plan, idle, rng = at_rest(layout)
    for rate in 100 * rng.normal(size=(100, 3)):
        speeds = model.top * rng.uniform(-0.9, 0.9, len(idle))
        tumble = update_plan(model, plan, Reading.plain(ZERO, rate, speeds, idle), -rate, speeds)
        found = allocate(model, tumble, *rng.normal(0, 3, (2, 3)), speeds, idle + 1)
        assert (found * ((model.energy * rate) @ model.effect) < 0).all()
