"""The Kalman filter and its parts, against closed forms, finite differences and a known truth."""

import numpy as np
import pytest

from helpers import craft, fly, ideal, reach, rms, scenario, step_to
from neurosat_ros import load_controller
from neurosat_ros.arrays import tree_map
from neurosat_ros.control.estimation import estimator, kalman, response, stiction
from neurosat_ros.control.model import Reading, Scales
from neurosat_ros.simulation.simulator import Simulator

SINE = [{"time": 0, "sine": {"amplitude": [0.05, 0.04, 0.06], "period": [3.1, 4.3, 5.3]}}]
LEARNERS = pytest.mark.parametrize("name", ["neural", "self-tuning"])


def covariance(rng, size):
    root = rng.normal(size=(size, size))
    return root @ root.T


@pytest.mark.parametrize("frozen", [np.zeros(7), np.array([1, 0, 0, 0.5, 0, 0, 1])])
def test_an_update_is_the_textbooks(frozen):
    rng, states = np.random.default_rng(0), np.array([1, 2, 5])
    prior, mean, measured, noise = covariance(rng, 7), rng.normal(size=7), rng.normal(size=3), rng.uniform(1, 3, 3)
    picks = np.eye(7)[states]
    gain = (1 - frozen[:, None]) * prior @ picks.T @ np.linalg.inv(picks @ prior @ picks.T + np.diag(noise))
    found, packed = kalman.update(mean, kalman.pack(prior), states, measured, noise, frozen)
    np.testing.assert_allclose(found, mean + gain @ (measured - picks @ mean), atol=1e-3)
    kept = np.eye(7) - gain @ picks  # Joseph's form holds for any gain
    np.testing.assert_allclose(kalman.unpack(packed), kept @ prior @ kept.T + gain * noise @ gain.T, atol=3e-3)


def test_noise_is_added_where_it_is_meant():
    rng = np.random.default_rng(0)
    prior, block, expected = covariance(rng, 5), covariance(rng, 2), np.diag([0, 0, 0, 2.0, 3.0])
    packed = kalman.add_leading(
        kalman.add_variances(kalman.pack(prior), np.array([3.0, 2.0]), [4, 3]), kalman.pack(block)
    )
    expected[:2, :2] = block
    np.testing.assert_allclose(kalman.unpack(packed), prior + expected, rtol=1e-5)


@pytest.mark.parametrize(("lag", "delay"), [(0, 0), (0, 1.3), (0.4, 0), (0.6, 2.25)])
def test_a_response_is_the_integral_of_lag_and_delay(lag, delay):
    times = (np.arange(6000) + 0.5) / 1000
    step = (times > delay) * -np.expm1(-np.maximum(times - delay, 0) / (lag + 1e-9))
    found = response.step_response(lag, delay)
    np.testing.assert_allclose(found, 1 - step.reshape(6, -1).mean(axis=1), atol=1e-5)
    assert found.sum() == pytest.approx(lag + delay, abs=2e-3)


def test_the_covariance_moves_with_the_derivative_of_the_mean():
    """At the end of a long slew, where the gyroscopic torque depends strongly on the inertia."""
    rng, model = np.random.default_rng(0), Scales.of(craft(), 0.1).model
    rate = np.array([20.0, -30, 25])
    reading = Reading.plain(np.zeros(3), rate, model.inverse @ rate + 2, np.zeros(4))
    start = estimator.start_estimate(model, reading, np.full(3, 1e-6), np.full(4, 1e-6))
    start = start._replace(drives=rng.uniform(-1, 1, (4, 7)), directions=np.sign(reading.speeds)[:, None] * np.ones(7))
    for way in 1e-6 * np.eye(len(start.mean)):
        moved, after = (
            estimator.predict(model, each, np.zeros(3))[0]
            for each in (
                start._replace(mean=start.mean + way),
                start._replace(covariance=kalman.pack(np.outer(way, way))),
            )
        )
        change = (moved.mean - estimator.predict(model, start, np.zeros(3))[0].mean) * 1e6
        np.testing.assert_allclose(
            kalman.unpack(after.covariance) * 1e12, np.outer(change, change), atol=0.06 * (change**2).max()
        )


@pytest.mark.parametrize("speed", [0.3, 0.04, -0.02])
@pytest.mark.parametrize("command", [0, 0.06, -0.06, 0.2, -0.2])
def test_a_period_of_sliding_is_that_of_many_small_steps(speed, command):
    friction, breakaway, now = 0.05, 0.08, speed
    for _ in range(2000):
        after = now + (command - friction * np.sign(now or command)) / 2000
        now = 0 if after * now <= 0 and abs(command) < breakaway else after
    state = stiction.start_stiction(np.zeros(3))._replace(breakaway=np.full(3, breakaway))
    drive, direction, _ = stiction.slide(
        Scales.of(ideal("3u"), 0.1).model, state, np.full(3, speed), command, 1, friction
    )
    assert speed + drive[0] - friction * direction[0] == pytest.approx(now, abs=2e-4)


@LEARNERS
def test_it_learns_what_the_file_has_wrong(name):
    told, gains, load = ideal(), [0.85, 1.1, 1.0, 1.15], np.array([1e-4, -5e-5, 8e-5])
    true = craft(wheel={"lag": 0.04, "delay": 0.17}, inertia=(1.3 * np.array(told.inertia)).tolist())
    true = true.replace(
        wheels=[wheel | {"gain": gain} for wheel, gain in zip(true.plain()["wheels"], gains, strict=True)]
    )
    flight = fly(name, scenario(told, 40, true_satellite=true, setpoints=SINE, external_torque=list(load)))
    scales, x = flight.controller.scales, tree_map(lambda a: a[0], flight.controller.state.estimate).states
    np.testing.assert_allclose(x.gain, gains, atol=0.02)
    np.testing.assert_allclose(np.diag(estimator.lightness(scales.model, x)), 1 / 1.3, atol=0.03)
    np.testing.assert_allclose(x.load, 0.1 * scales.to_axes @ np.linalg.solve(true.inertia, load), atol=0.004)
    np.testing.assert_allclose(x.friction, (1e-4 + 2e-7 * np.abs(flight.speeds[-1])) / 0.007, atol=0.005)
    assert x.response.sum() == pytest.approx(2.1, abs=0.05)


@LEARNERS
def test_it_learns_the_noise_of_sensors_that_the_file_calls_ideal(name):
    flight = fly(name, scenario(ideal(), 100, true_satellite=craft(), setpoints=step_to([0.01, 0.01, 0])))
    model, sensors = Scales.of(craft(), 0.1).model, flight.controller.state.sensors
    assert np.mean(sensors.rate.variance**0.5 / model.gyro_noise) == pytest.approx(1, abs=0.3)
    assert np.mean(sensors.speeds.variance**0.5 / model.speed_noise) == pytest.approx(1, abs=0.3)


@LEARNERS
def test_a_known_torque_is_met_at_once_and_not_taken_for_a_load(name):
    torque, peaks = np.array([1e-3, 0, -5e-4]), []
    plan = scenario(craft(), 8, setpoints=[], disturbances=[{"time": 5, "torque": list(torque)}])
    for told in (0, 1):
        controller, simulator, rates = load_controller(name, craft()), Simulator([plan]), []
        for n in range(80):
            simulator.step(controller.step(*simulator.sample, known_torque=torque * told * (n >= 50)))
            rates.append(simulator.sample.rate)
        peaks.append(rms(rates[50:]))
    assert peaks[1] < 0.6 * peaks[0] and np.abs(controller.state.estimate.states.load).max() < 0.01


@LEARNERS
def test_two_spikes_in_a_row_are_ignored_and_a_wheel_that_returns_is_found_again(name):
    spikes = [{"time": time, "wheel": 1, "kind": "speed_spike", "size": 60} for time in (10, 10.1)]
    clean, spiked = (fly(name, scenario(craft(), 15, setpoints=[], faults=faults)) for faults in ([], spikes))
    assert np.abs(spiked.rate - clean.rate).max() < 0.02 * reach(craft())

    controller, simulator = load_controller(name, craft()), Simulator([scenario(craft(), 60, setpoints=[])])
    for n in range(600):
        setpoint, rate, speeds = simulator.sample
        simulator.step(controller.step(setpoint, rate, np.where([0, 200 < n < 400, 0, 0], np.nan, speeds)))
        assert np.abs(rate).max() < 0.25 * reach(craft())
    np.testing.assert_allclose(controller.state.estimate.states.speeds * controller.scales.tick, speeds, atol=1)
