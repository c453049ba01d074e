"""The filter alone, on readings that are made here with SciPy, of bodies that turn at an orbit's rate."""

from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from helpers import craft
from neurosat_ros import load_scenario
from neurosat_ros.arrays import tree_map
from neurosat_ros.compiler.loop import Loop
from neurosat_ros.control.contract import Measurement
from neurosat_ros.control.estimation.attitude.belief import FIELD_UNIT
from neurosat_ros.control.estimation.attitude.filter import (
    FilterParameters,
    filter_attitude,
    start_filter,
)
from neurosat_ros.physics.environment import sky_of

FACES = np.vstack([np.eye(3), -np.eye(3)])
GYRO, WALK, FIELD = np.radians(0.01), 1e-6, 300e-9
ORBIT = 5677  # s


@cache
def sky():
    """Three orbits at 1 Hz, from a sunrise."""
    around = sky_of(load_scenario("nadir")).at(np.arange(4.0 * ORBIT))
    sunrise = np.flatnonzero(np.diff(1 * (around.sunlit[:, 0] > 0)) > 0)[0] + 30
    return type(around)(*(part[sunrise:] for part in around))


def step(parameters, _, state, given):
    state = filter_attitude(parameters, state, given.rate, np.array([True]), np.array([False]), given)
    return state, (state.belief.attitude, state.belief.covariance[:3, :3], state.found, state.belief.field_bias)


def follow(kind="fine", noise=0.5, stated=1, start=0, seconds=2 * ORBIT, count=16, spoil=lambda readings: readings):
    """Six sun sensors, with `noise` in degrees, of which the file states a share; a magnetometer; and a gyro."""
    rng, noise, shape = np.random.default_rng(1), np.radians(noise), (seconds, count, 3)
    satellite = craft(
        "3u",
        gyro={"noise_density": GYRO, "bias_walk": WALK},
        sun_sensors=[{"axis": axis, "kind": kind, "noise": stated * noise} for axis in FACES.tolist()],
        magnetometer={"noise": stated * FIELD},
    )
    around = type(sky())(*(part[start : start + seconds, None].repeat(count, 1) for part in sky()))
    rate = Rotation.random(count, rng).apply([2 * np.pi / ORBIT, 0, 0])
    first = Rotation.from_quat(np.tile(Rotation.random(count, rng).as_quat(), (seconds, 1)))
    truth = first * Rotation.from_rotvec((np.arange(seconds)[:, None, None] * rate).reshape(-1, 3))
    sun, field = (truth.inv().apply(each.reshape(-1, 3)).reshape(shape) for each in (around.sun, around.field))
    gyro = rate + 0.002 * rng.normal(size=shape[1:]) + np.cumsum(WALK * rng.normal(size=shape), axis=0)
    field_bias, cosines = 1.5e-6 * rng.normal(size=shape[1:]), around.sunlit * np.maximum(sun @ FACES.T, 0)
    readings = Measurement(
        gyro + GYRO * rng.normal(size=shape), None, field=field + field_bias + FIELD * rng.normal(size=shape)
    )
    if kind == "fine":
        seen = sun[:, :, None] + noise * rng.normal(size=(seconds, count, 6, 3))
        seen = np.where(cosines[..., None] > 0.5, seen, np.nan)
        readings = readings._replace(sun_directions=seen.reshape(seconds, count, -1))
    else:
        readings = readings._replace(sun_cosines=cosines + noise * rng.normal(size=cosines.shape))
    given = spoil(readings._replace(model_sun=around.sun, model_field=around.field, position=around.position))
    parameters = FilterParameters.of(satellite, 1.0, 1e-3)
    example = tree_map(lambda array: array[0], given)
    loop = Loop(step, (), parameters, None, start_filter(parameters, count), example)
    attitudes, covariances, found, learnt = loop.run(given)
    errors = (Rotation.from_quat(attitudes.reshape(-1, 4)).inv() * truth).as_rotvec().reshape(shape)
    return SimpleNamespace(
        error=np.degrees(np.linalg.norm(errors, axis=-1)),
        normalised=(errors * np.linalg.solve(covariances + 1e-20 * np.eye(3), errors[..., None])[..., 0]).mean(axis=-1),
        found=found[..., 0] > 0,
        sunlit=around.sunlit[:, 0, 0] > 0,
        field_bias_error=FIELD_UNIT * learnt - field_bias,
    )


@pytest.mark.parametrize(("kind", "noise", "in_sunlight"), [("fine", 0.5, 0.35), ("cosine", 2.0, 0.7)])
def test_from_any_attitude_it_is_consistent_through_eclipses_and_learns_the_biases(kind, noise, in_sunlight):
    """With the fine sensors, an optimal filter has 0.27 degrees in sunlight and 1.4 in eclipse."""
    flown = follow(kind, noise)
    assert flown.found[60:].all()
    for part in (flown.sunlit, ~flown.sunlit):
        assert 0.7 < flown.normalised[part][flown.found[part]].mean() < 1.3
    second_orbit = np.arange(len(flown.sunlit)) > ORBIT
    assert np.percentile(flown.error[second_orbit & flown.sunlit], 95) < in_sunlight
    assert np.percentile(flown.error[second_orbit & ~flown.sunlit], 95) < 1.4
    assert np.abs(flown.field_bias_error[-1]).max() < 60e-9


def test_noise_that_the_file_leaves_out_is_learnt():
    flown = follow(stated=0, seconds=3000)
    assert 0.6 < flown.normalised[1000:].mean() < 1.5


def test_in_eclipse_it_does_not_claim_an_attitude_until_sunrise():
    flown = follow(start=4500, seconds=1500)
    sunrise = flown.sunlit.argmax()
    assert not flown.found[:sunrise].any()
    assert flown.found[sunrise + 100 :].all()
    assert flown.error[flown.found].max() < 15


def test_a_moment_of_false_readings_is_ignored_and_a_false_turn_of_the_gyro_is_recovered_from():
    def spoil(readings):
        readings.sun_directions[500:503] *= -1
        readings.field[700:703] *= -1
        readings.rate[1000] += [1.0, 1.0, 0]
        return readings

    flown = follow(spoil=spoil, seconds=1500)
    assert flown.error[400:1000].max() < 3
    assert flown.error[1001].min() > 40
    assert flown.error[1300:].max() < 5
