import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from helpers import craft, rms
from neurosat_ros.arrays import tree_map
from neurosat_ros.control.contract import Measurement
from neurosat_ros.control.estimation.attitude.filter import FilterParameters, filter_attitude, start_filter

PERIOD, COUNT, GYRO, TRACKER, WALK = 0.1, 100, 2e-4, 1e-4, 2e-5
STATED = {"gyro": {"noise": GYRO, "bias_walk": WALK}, "star_tracker": {"noise": TRACKER}}


def follow(file, seen=lambda k: k % 5 == 0, spoil=lambda k, q: q, steps=600, kind=float, late=0):
    """A coning body, and a slow tracker that changes sign. Returns each period's errors and covariances."""
    rng, cast = np.random.default_rng(0), lambda x: x if x.dtype == bool else x.astype(kind)
    sensors, past = tree_map(cast, FilterParameters.of(craft("3u", **file), PERIOD, 1e-3)), []
    state, truth = start_filter(sensors, COUNT), Rotation.from_quat(rng.normal(size=(COUNT, 4)))
    bias, phase, rows = 0.003 * rng.normal(size=(COUNT, 3)), rng.uniform(0, 7, (COUNT, 3)), []
    for k in range(steps):
        gyro = 0.05 * np.sin(0.1 * PERIOD * k + phase) + bias + GYRO * rng.normal(size=(COUNT, 3))
        past.append(truth)
        reading = None
        if seen(k) and k >= late:
            noise = np.array(file.get("star_tracker", {}).get("noise", TRACKER)) * rng.normal(size=(COUNT, 3))
            reading = (past[k - late] * Rotation.from_rotvec(noise)).as_quat()
            reading = cast(spoil(k, reading) * rng.choice([-1, 1], (COUNT, 1)))
        flags = np.array([True]), np.array([False])
        state = filter_attitude(sensors, tree_map(cast, state), cast(gyro), *flags, Measurement(gyro, None, reading))
        estimate = state.belief
        angles = (Rotation.from_quat(estimate.attitude).inv() * truth).as_rotvec()
        rows.append((np.hstack([angles, PERIOD * bias - estimate.turn_bias]), estimate.covariance))
        truth = truth * Rotation.from_rotvec(PERIOD * 0.05 * np.sin(0.1 * PERIOD * (k + 0.5) + phase))
        bias = bias + WALK * PERIOD**0.5 * rng.normal(size=(COUNT, 3))
    return (np.array(part) for part in zip(*rows, strict=True))


def normalised(errors, covariances):
    """Its mean is 1 for a filter that knows how wrong it is."""
    return np.mean(errors * np.linalg.solve(covariances, errors[..., None])[..., 0])


def test_the_filter_is_consistent_also_through_a_dropout():
    errors, covariances = follow(STATED, seen=lambda k: k % 5 == 0 and not 300 < k < 500)
    for part in (slice(50, 300), slice(300, 500), slice(500, None)):
        assert 0.8 < normalised(errors[part], covariances[part]) < 1.15
    assert rms(errors[100:300, :, :3]) < 0.8 * TRACKER
    assert rms(errors[-1, :, 3:]) / PERIOD < 5e-5


def test_a_late_tracker_that_is_worse_about_one_axis_is_made_up_for():
    tracker = {"noise": [TRACKER, 8 * TRACKER, TRACKER], "delay": 3 * PERIOD}
    errors, covariances = follow(STATED | {"star_tracker": tracker}, late=3, steps=300)
    assert 0.8 < normalised(errors[50:], covariances[50:]) < 1.15
    assert rms(errors[100:, :, [0, 2]]) < TRACKER  # the body turns by 150 times that in the delay


def test_noise_that_the_file_does_not_state_is_learnt():
    told, untold = (next(follow(file, seen=lambda k: True)) for file in (STATED, {"gyro": {}}))
    assert rms(untold[300:, :, :3]) < 1.15 * rms(told[300:, :, :3]) < 0.6 * TRACKER


@pytest.mark.parametrize(("wrong", "believed"), [(range(200, 201), False), (range(200, 400), True)])
def test_one_wild_reading_is_ignored_and_a_lasting_one_believed(wrong, believed):
    def spoil(k, reading):
        return (Rotation.from_quat(reading) * Rotation.from_rotvec([0.5 * (k in wrong), 0, 0])).as_quat()

    errors, _ = follow(STATED, spoil=spoil, steps=220)
    assert np.abs(errors[205 if believed else 200 :, :, :3] + [0.5 * believed, 0, 0]).max() < (
        0.02 if believed else 5e-4
    )


def test_single_precision_is_enough():
    double, single = (next(follow(STATED, kind=kind, steps=300)) for kind in (float, np.float32))
    assert rms(single[50:] - double[50:]) < 0.05 * rms(double[50:])
