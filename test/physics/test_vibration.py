"""Modes, imbalance, fast disturbances and the gyro's response, in steps as long as a closed loop takes them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from plain_equations import angles_between, solve
from scipy.spatial.transform import Rotation

from helpers import ideal, open_loop, scenario
from neurosat_ros import UserError
from neurosat_ros.arrays import tree_map
from neurosat_ros.control.contract import Measurement
from neurosat_ros.control.sensing.gyro import GyroParameters, read_gyro, start_gyro
from neurosat_ros.physics.effects.modes import free_frequencies
from neurosat_ros.simulation.simulator import Simulator

UNBALANCED = {"static_imbalance": 1e-6, "dynamic_imbalance": 2e-8, "position": [0.02, 0.06, -0.1]}
SINES = [{"time": 0, "sine": {"amplitude": [3e-4, 2e-4, 1e-4], "period": [0.1, 0.023, 0.9], "phase": 1}}]
SPINNING = {"rate": [0.02, -0.01, 0.03], "wheel_speeds": [200, 160, 240, -60]}
GYRO_DELAY = 0.007  # s


def modes_at(*frequencies, damping=0.005):
    axes = ([1, 2, 1], [2, -1, 1], [0, 1, -1])
    return [
        {"frequency": f, "damping": damping, "axis": a, "share": 0.3} for f, a in zip(frequencies, axes, strict=False)
    ]


def shaky(modes):
    """All of these have the same effects, so that they share their compiled code."""
    wheel = UNBALANCED | {"lag": 0.03, "imbalance_direction": [0, 1, 0]}
    satellite = ideal(wheel=wheel, modes=modes, gyro={"bandwidth": 8, "delay": GYRO_DELAY})
    return scenario(satellite, 10, initial=SPINNING, disturbances=SINES)


def stepped(plans, torques):
    """The output rows' states, (batch, rows, ...), and the gyro's readings, (batch, samples, 3)."""
    simulator, states, readings = Simulator(plans), [], []
    for torque in torques:
        readings.append(simulator.sample.rate)
        states.append(simulator.step(torque[None])[1])
    return tree_map(lambda *parts: np.concatenate(parts, axis=1), *states), np.stack(readings, axis=1)


def random_torques(samples, size=4e-3):
    return np.random.default_rng(1).uniform(-size, size, (samples, 4))


@pytest.mark.parametrize("frequencies", [(1.1, 2.7), (12, 29)], ids=["soft", "stiff and met by the wheels"])
def test_a_closed_loops_long_steps_follow_the_plain_equations(frequencies):
    plan, torques, samples = shaky(modes_at(*frequencies)), random_torques(8), 0.1 * np.arange(8)
    exact = solve(plan, torques, np.sort([*samples, *samples[1:] - GYRO_DELAY]))
    states, readings = stepped([plan], torques)
    still = plan.replace(satellite={"modes": {"coupling": [0, 0, 0]}, "wheels": dict.fromkeys(UNBALANCED)})
    rigid = stepped([still, plan], torques)[0].at(0)
    vibration = np.abs(rigid.rate - exact.rate[::2]).max()
    assert np.abs(states.rate[0] - exact.rate[::2]).max() < 0.01 * vibration
    assert np.abs(readings[0, 1:] - exact.gyro[1::2]).max() < 0.01 * vibration
    assert np.abs(states.deflections[0] - exact.deflections[::2]).max() < 0.01 * np.abs(exact.deflections).max()
    ours, theirs = (angles_between(each, exact.attitude[::2]).max() for each in (states.attitude[0], rigid.attitude))
    assert ours < 0.01 * theirs


@settings(max_examples=15)
@given(st.floats(0.05, 200), st.floats(0.05, 200))
def test_rows_between_the_samples_are_those_of_fine_steps(first, second):
    plan, torques = shaky(modes_at(first, second)).replace(sample_period=0.013), random_torques(10)
    coarse, fine = (stepped([each], torques)[0].rate for each in (plan, plan.replace(step=1e-3)))
    assert np.abs(coarse - fine).max() < 1e-3 * np.ptp(fine - SPINNING["rate"])


def test_members_with_and_without_these_effects_fly_in_a_batch_as_they_do_alone():
    plans = [scenario(ideal(wheel={"lag": 0.03}), 10, initial=SPINNING), shaky(modes_at(1.1, 2.7))]
    torques = random_torques(10)
    together, readings = stepped(plans, torques)
    for member, plan in enumerate(plans):
        alone, own_readings = stepped([plan], torques)
        np.testing.assert_allclose(together.rate[member], alone.rate[0], rtol=0, atol=1e-14)
        np.testing.assert_allclose(readings[member], own_readings[0], rtol=0, atol=1e-14)
    assert not together.deflections[0].any() and together.deflections[1].any()


@pytest.mark.parametrize("damping", [0, 0.02, 0.95])
def test_a_mode_rings_at_its_free_frequency_as_the_closed_form_says(damping):
    inertia, share, torque, held = 2.0, 0.36, 1e-3, 2 * np.pi * 1.5
    mode = {"frequency": 1.5, "damping": damping, "axis": [1, 0, 0], "share": share}
    plan = scenario({"mass": 1, "inertia": [inertia] * 3, "modes": [mode]}, 5, external_torque=[torque, 0, 0])
    times, states = open_loop(plan)
    coupling = np.sqrt(share * inertia)
    a, b = np.roots([1 - share, 2 * damping * held, held**2])
    bent = -coupling * torque / inertia / held**2 * (1 - (b * np.exp(a * times) - a * np.exp(b * times)) / (b - a)).real
    np.testing.assert_allclose(states.deflections[:, 0], bent, rtol=0, atol=1e-9 * np.abs(bent).max())
    assert free_frequencies(plan.satellite) == pytest.approx([1.5 / 0.8])


def test_undamped_modes_beside_full_wheels_keep_the_momentum_and_do_not_grow():
    satellite = ideal(modes=modes_at(1.1, 2.7, damping=0), wheel={"lag": 0.03})
    plan = scenario(satellite, 300, initial={"wheel_speeds": [500, 400, 600, -150]})
    torques = np.zeros((3000, 4))
    torques[0], torques[1] = [5e-3, 0, 0, 0], [-5e-3, 0, 0, 0]
    states = stepped([plan], torques)[0].at(0)
    early, late = (np.sqrt(np.mean(part**2, axis=0)) for part in np.split(states.deflections, 2))
    assert late == pytest.approx(early, rel=0.002)
    held = (states.wheel_speeds * satellite.per_wheel("inertia")) @ satellite.axes.T + states.rate @ satellite.inertia
    inertial = Rotation.from_quat(states.attitude).apply(held)  # less the modes' own, which swings about zero
    assert np.abs(np.subtract(*inertial.reshape(2, -1, 3).mean(axis=1))).max() < 1e-5 * np.linalg.norm(held[0])


def test_the_heavy_side_follows_the_seed_unless_it_is_given():
    def jitter(seed, **wheel):
        return open_loop(scenario(ideal(wheel=UNBALANCED | wheel), 0.5, seed=seed, initial=SPINNING))[1].rate

    assert np.array_equal(jitter(1), jitter(1)) and np.abs(jitter(1) - jitter(2)).max() > 1e-4
    assert np.array_equal(jitter(1, imbalance_direction=[0, 1, 0]), jitter(2, imbalance_direction=[0, 1, 0]))


@pytest.mark.parametrize("delay", [0.03, 0.1, 0.27])
def test_a_gyro_reads_a_steady_acceleration_late_by_its_delay_and_its_filter(delay):
    satellite = ideal(inertia=[0.1] * 3, gyro={"bandwidth": 5, "delay": delay})
    states, readings = stepped([scenario(satellite, 2, external_torque=[1e-3, 0, 0])], np.zeros((12, 4)))
    acceleration, lag = states.rate[0, 10, 0], 1 / (2 * np.pi * 5)
    since = np.maximum(0.1 * np.arange(12) - delay, 0)
    np.testing.assert_allclose(readings[0, :, 0], acceleration * (since + lag * np.expm1(-since / lag)), atol=1e-12)


def test_a_gyro_reads_along_its_own_axes_with_their_scale_errors():
    satellite = ideal(gyro={"scale_error": [0.01, -0.02, 0], "misalignment": [0, 0, "30 deg"]})
    reading = Simulator([scenario(satellite, 1, initial={"rate": [1, 0, 2]})]).sample.rate[0]
    assert reading == pytest.approx([1.01 * np.sqrt(0.75), -0.98 * 0.5, 2])


@pytest.mark.parametrize("delay", [0, 0.03, 0.125])
def test_a_fast_gyro_gives_the_mean_of_its_readings(delay):
    satellite = ideal(gyro={"period": "50 Hz", "delay": delay})
    plan = scenario(satellite, 1, disturbances=SINES, sample_period=0.005, initial={"rate": [0.01, 0, 0]})
    states, readings = stepped([plan], random_torques(8))
    instants = 20 * np.arange(8)[:, None] - 4 * np.arange(5) - round(delay / 0.005)
    np.testing.assert_allclose(readings[0], states.rate[0, np.maximum(instants, 0)].mean(axis=1), rtol=0, atol=1e-8)


def test_the_cycle_carries_that_mean_forward_and_is_told_its_noise():
    satellite = ideal(gyro={"period": "200 Hz", "noise": 1e-3})
    gyro, last, rates = GyroParameters.of(satellite, 0.1), start_gyro(100), []
    plans = [scenario(satellite, 3, external_torque=[1e-3, 0, 0], seed=seed) for seed in range(100)]
    states, readings = stepped(plans, np.zeros((30, 4)))
    for mean in readings.swapaxes(0, 1):
        last, reading = read_gyro(gyro, last, Measurement(mean, None))
        rates.append(reading.rate)
    errors = (np.stack(rates, axis=1) - states.rate)[:, 2:]
    assert np.abs(errors.mean(axis=(0, 1))).max() < 2e-5 < 4e-4 < (states.rate - readings)[..., 0].mean()
    assert errors.std() == pytest.approx(satellite.gyro.white_noise(0.1), rel=0.03)


def test_a_gyro_that_is_slower_than_the_loop_is_refused():
    with pytest.raises(UserError, match="write it with Hz"):
        scenario(ideal(gyro={"period": 100}), 1)
