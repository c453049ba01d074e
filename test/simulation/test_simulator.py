import numpy as np
import pytest

from helpers import craft, fly, ideal, open_loop, reach, rms, scenario
from neurosat_ros.physics.faults import Faults
from neurosat_ros.physics.sensors.rates import RateErrors
from neurosat_ros.physics.signals import Signal, nanos
from neurosat_ros.simulation.simulator import Simulator

SINE = [{"time": 0, "sine": {"amplitude": [0.02, 0.015, 0.01], "period": [7, 9, 11]}}]


def gyro_errors(period, seconds, **gyro):
    plans = [scenario(ideal(gyro=gyro), seconds, period=period, seed=seed) for seed in range(10)]
    return RateErrors(plans, Faults(plans)).draw(nanos(period) * np.arange(round(seconds / period)))[0]


@pytest.mark.parametrize("period", [0.02, 0.5])
def test_an_hour_at_rest_has_the_stated_noise_density_and_no_walk(period):
    errors, density = gyro_errors(period, 3600, noise_density="0.15 deg/√h"), np.radians(0.15) / 60
    for seconds in (1, 100):  # the Allan deviation of white noise falls with the root of the time
        means = errors.reshape(10, -1, round(seconds / period), 3).mean(axis=2)
        assert rms(np.diff(means, axis=1)) / np.sqrt(2) == pytest.approx(density / np.sqrt(seconds), rel=0.08)


@pytest.mark.parametrize("period", [0.02, 0.5])
def test_the_bias_starts_as_stated_and_walks_at_the_stated_density(period):
    errors = gyro_errors(period, 400, bias=[1, 2, 3], bias_walk=1e-3)
    np.testing.assert_array_equal(errors[:, 0], [[1, 2, 3]] * 10)
    assert rms(np.diff(errors[:, :: round(10 / period)], axis=1)) == pytest.approx(1e-3 * np.sqrt(10), rel=0.08)


def test_readings_are_quantised_limited_dropped_and_spiked():
    satellite = ideal("3u", wheel={"speed_resolution": 2}, gyro={"resolution": 0.01, "range": 0.05})
    faults = [
        {"time": 0.15, "kind": "gyro_dropout", "duration": 0.2},
        {"time": 0.4, "kind": "speed_spike", "wheel": 1, "size": 20},
    ]
    initial = {"rate": [0.0234, 0, -0.2], "wheel_speeds": [4.9, 0, 0]}
    simulator, samples = Simulator([scenario(satellite, 1, initial=initial, faults=faults)]), []
    for _ in range(6):
        samples.append(simulator.sample)
        simulator.step(np.zeros((1, 3)))
    np.testing.assert_allclose(samples[0].rate[0], [0.02, 0, -0.05])
    assert [bool(np.isnan(sample.rate).all()) for sample in samples] == [False, False, True, True, False, False]
    assert [sample.wheel_speeds[0].tolist() for sample in samples[3:]] == [[4, 0, 0], [4, 20, 0], [4, 0, 0]]


def test_setpoint_shapes():
    entries = [
        {"time": 1, "rate": [2, 0, 0]},
        {"time": 2, "rate": [4, 0, 0], "ramp": 4},
        {"time": 7, "rate": [1, 0, 0], "sine": {"amplitude": [3, 0, 0], "period": 4, "phase": "90 deg"}},
        {"time": 10, "pulse": {"amplitude": [5, 0, 0], "width": 0.3, "period": 1}},
    ]
    times = {0.9: 0, 1: 2, 3: 2.5, 6.5: 4, 7: 4, 8: 1, 9: -2, 10: 5, 10 + 0.1 * 3: 0, 12.2: 5}
    values = Signal([scenario(ideal(), 20, setpoints=entries).schedule]).at(nanos(list(times)))
    np.testing.assert_allclose(values[0, :, 0], list(times.values()), atol=1e-12)


def test_stepping_equals_the_open_loop_with_unequal_delays_and_rows_between_samples():
    data = craft().plain()
    data["wheels"] = [
        wheel | {"delay": delay} for wheel, delay in zip(data["wheels"], [0, 0.03, 0.1, 0.27], strict=True)
    ]
    torques = np.random.default_rng(0).uniform(-0.01, 0.01, (21, 4))
    commands = [{"time": n / 10, "wheel_torques": torque.tolist()} for n, torque in enumerate(torques)]
    plan = scenario(data, 2, sample_period=0.07, commands=commands, initial={"wheel_speeds": [200] * 4})
    simulator = Simulator([plan.replace(commands=None)])
    times, states = zip(*(simulator.step(torque[None]) for torque in torques), strict=True)
    expected_times, expected = open_loop(plan)
    np.testing.assert_array_equal(np.concatenate(times) / 1e9, expected_times)
    for name in ("attitude", "rate", "wheel_speeds"):
        stepped = np.concatenate([getattr(each, name)[0] for each in states])
        np.testing.assert_allclose(stepped, getattr(expected, name), rtol=0, atol=1e-6)


def test_a_scenario_flies_the_same_alone_and_in_a_batch_and_differs_by_seed():
    dead = [{"time": 2.03, "wheel": 1, "kind": "dead"}]
    plans = [scenario(craft(), 8, setpoints=SINE, seed=1), scenario(craft(), 8, setpoints=SINE, seed=2, faults=dead)]
    together = fly("neural", *plans)
    for n, plan in enumerate(plans):
        np.testing.assert_allclose(fly("neural", plan).rate, together.rate[:, n], rtol=0, atol=1e-12)
    assert np.abs(together.rate[:20, 0] - together.rate[:20, 1]).max() > 1e-6


def test_the_network_keeps_its_lead_on_wheels_commanded_in_speed():
    satellite = craft(driver={"command": "velocity"})
    plans = [scenario(satellite, 25, setpoints=SINE, seed=seed) for seed in range(4)]
    neural, pid = (rms(fly(name, *plans).error[50:]) for name in ("neural", "pid"))
    assert neural < 0.8 * pid < 0.1 * reach(satellite)


def test_thrusters_that_nothing_fires_leave_the_satellite_in_its_place():
    thruster = {"position": [0.1, 0, 0], "direction": [0, 1, 0], "max_force": 0.1}
    simulator = Simulator([scenario(craft(thrusters=[thruster]), 1, setpoints=SINE)])
    simulator.step(np.full((1, 4), 1e-3))
    assert simulator.plant.state.rate.any() and not simulator.plant.state.position.any()
