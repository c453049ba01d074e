"""Satellites that bend, flown by the shipped laws through the whole cycle."""

import numpy as np
import pytest
from scipy.linalg import eigh

from helpers import craft, reach, rms, scenario, step_to
from neurosat_ros import load_controller
from neurosat_ros.control.estimation import oscillation
from neurosat_ros.control.estimation.tone import notch, start_tone, watch_tone
from neurosat_ros.control.guidance.shaping import RAMP_TORQUE, shape, start_shaper
from neurosat_ros.control.model import Reading, Scales
from neurosat_ros.control.models.loading import load_supervised
from neurosat_ros.control.safety.status import Cause
from neurosat_ros.physics.quaternions import between
from neurosat_ros.simulation.rollout import Rollout

RIGID = craft(gyro={"noise_density": 1e-5}, star_tracker={"noise": 2e-5})
SIZE = reach(RIGID)
STEP = step_to(SIZE * np.array([3, -1, 2]), 1)
SLEW = [{"time": 0, "attitude": [0.15, -0.05, 0.1, 0.9823]}]
LAWS = pytest.mark.parametrize("name", ["neural", "self-tuning", "pid"])


def bending(frequency, share, axis=(1, 0, 0), gyro_lag=0.005, **changes):
    """Each has one mode and a gyro filter, so that all fly as one compiled program."""
    mode = {"frequency": float(frequency), "damping": 0.003, "axis": [*map(float, axis)], "share": float(share)}
    return RIGID.replace(modes=[mode], gyro={"bandwidth": 1 / (2 * np.pi * gyro_lag)}, **changes)


def random_bending(count):
    rng = np.random.default_rng(0)
    frequencies = np.geomspace(0.2, 8, count)  # Hz; the last two are above half the loop's rate
    return [
        bending(each, rng.uniform(0.05, 0.6), np.eye(3)[n % 3] + rng.normal(0, 0.2, 3), rng.uniform(0.005, 0.16))
        for n, each in enumerate(frequencies)
    ]


def _keep(record):
    turn = between(record.truth.attitude, np.array(SLEW[0]["attitude"]))
    return record.request.rate - record.truth.rate, turn, record.command.torque, record.truth.deflections, record.status


class Flown:
    """Arrays are (sample, flight, ...)."""

    def __init__(self, name, told, truths, setpoints, samples=700):
        system = load_supervised(name, told, 0.1, "pid" if name == "pid" else "neural")
        plans = [scenario(told, samples / 10, true_satellite=truth, setpoints=setpoints) for truth in truths]
        self.rollout = Rollout(system, plans, _keep)
        error, self.turn, torque, self.deflections, self.status = self.rollout.fly(samples)
        self.error = error / SIZE
        self.swing = (torque[-150:] / RIGID.per_wheel("max_torque")).std(axis=0).max(axis=-1)
        self.interventions = {Cause(cause) for cause in np.unique(self.status.cause)} - {Cause.NONE, Cause.RINGING}


@LAWS
def test_no_mode_or_gyro_filter_that_the_file_lacks_makes_it_ring(name):
    flown = Flown(name, RIGID, random_bending(16), STEP)
    assert flown.swing.max() < 0.1 and not flown.interventions
    assert np.abs(flown.error[-150:].mean(axis=0)).max() < 0.02


@pytest.mark.parametrize("name", ["neural", "pid"])
def test_a_slew_settles_with_modes_that_the_file_lacks(name):
    flown = Flown(name, RIGID, random_bending(16), SLEW, samples=900)
    assert flown.swing.max() < 0.1 and not flown.interventions
    assert np.linalg.norm(flown.turn[-150:], axis=-1).max() < np.radians(0.1)


@LAWS
def test_a_slow_mode_is_damped_and_not_only_held_against(name):
    truths = [bending(frequency, 0.6, gyro_lag=lag) for frequency in (0.15, 0.25, 0.37) for lag in (0.005, 0.16)]
    flown = Flown(name, RIGID, truths, STEP, samples=900)
    swings = np.abs(flown.deflections[..., 0])
    assert flown.swing.max() < 0.1 and (swings[-150:].max(axis=0) < 0.7 * swings[:150].max(axis=0)).all()


@LAWS
def test_the_status_says_that_it_has_backed_off_only_where_the_body_bends(name):
    flown = Flown(name, RIGID, [bending(1.5, 0.4), bending(1.5, 0.0)], STEP)
    assert flown.status.ringing[-1, :, 0].tolist() == [1, 0] and not flown.status.ringing[:, 1].any()
    assert flown.status.cause[-1, :, 0].tolist() == [Cause.RINGING, Cause.NONE]


@LAWS
def test_wheels_far_later_than_stated_make_it_back_off_until_it_is_still(name):
    late = [bending(1.5, 0.0, wheels={"delay": delay}) for delay in (0.5, 0.6)]
    assert Flown(name, RIGID, late, STEP, samples=1500).swing.max() < 0.1


@LAWS
def test_a_step_spares_a_stated_mode_though_its_frequency_is_a_fifth_off(name):
    truths = [bending(0.8, 0.4), bending(1.2, 0.4)]
    stated, silent = (Flown(name, told, truths, STEP, samples=80) for told in (bending(1, 0.4), RIGID))
    assert not stated.interventions and np.abs(stated.error[50:]).max() < 0.1
    assert (np.abs(stated.deflections).max(axis=0) < 0.4 * np.abs(silent.deflections).max(axis=0)).all()


@pytest.mark.parametrize("name", ["neural", "self-tuning"])
def test_a_mode_that_the_file_lacks_is_found_and_damped(name):
    frequencies = np.array([0.8, 1.5, 2.5])
    flown = Flown(name, RIGID, [bending(each, 0.3) for each in frequencies], STEP, samples=150)
    turns = 2 * np.pi * 0.1 * frequencies / np.sqrt(1 - 0.3)  # rad a period, with the hub free
    about_x = np.abs(Scales.of(RIGID, 0.1).to_axes[:, 0]).argmax()
    learnt = flown.rollout.state.control.network.law.bending.cosine[:, about_x]
    np.testing.assert_allclose(learnt, np.cos(turns), atol=0.1)
    left = np.abs(flown.deflections[-20:, :, 0]).max(axis=0) / np.abs(flown.deflections[20:40, :, 0]).max(axis=0)
    assert (left < 0.5 * np.exp(-0.003 * turns * 110)).all()  # half of what its own damping would leave


def test_the_fallback_settles_a_step_to_two_percent_in_ten_seconds_with_its_inertia_a_third_off():
    truths = [bending(1.5, 0.0, inertia=(factor * np.array(RIGID.inertia)).tolist()) for factor in (0.67, 1, 1.5)]
    error = np.linalg.norm(Flown("pid", RIGID, truths, STEP).error, axis=-1)
    assert error[110:].max() < 0.02 * error[10].min()


@pytest.mark.parametrize("name", ["neural", "self-tuning", "pid", "feedback-linearization"])
def test_a_ceiling_on_the_bandwidth_holds_for_every_law(name):
    """Of a sine that is added to the gyro at the ceiling, the body follows less than half the power."""
    ceiling, times = 0.1, np.arange(1500) / 10
    satellite = craft(control={"bandwidth": ceiling}, wheel={"coulomb_friction": 0, "viscous_friction": 0})
    controller, wave = load_controller(name, satellite), np.exp(2j * np.pi * ceiling * times)
    rotors, per_momentum = satellite.per_wheel("inertia"), -np.linalg.solve(satellite.inertia, satellite.axes)
    momenta, rates, amplitude = np.zeros(4), [], 2 * satellite.gyro.white_noise(0.1)
    noise = np.random.default_rng(0).normal(0, amplitude / 2, (len(times), 3))
    for false, scatter in zip(amplitude * wave.imag, noise, strict=True):
        rates.append(per_momentum @ momenta)
        momenta = momenta + 0.1 * controller.step(np.zeros(3), rates[-1] + false + scatter, momenta / rotors)
    followed = 2 * np.abs(wave[500:] @ np.array(rates)[500:]) / 1000 / amplitude
    assert 0.005 < followed.max() < 0.5**0.5


def test_a_faster_loop_points_no_worse_where_the_gyros_noise_sets_the_bandwidth():
    satellite = craft("micro", gyro={"noise_density": 1.5e-4}, star_tracker={"noise": 2.5e-5, "period": 0.2})
    errors = []
    for period in (0.2, 0.05):
        plans = [scenario(satellite, 200, period=period, setpoints=SLEW, seed=seed) for seed in range(8)]
        controller = load_controller("neural", satellite, period)
        assert controller.decimation > 1
        errors.append(rms(Rollout(controller.system, plans, _keep).fly(round(200 / period))[1][round(80 / period) :]))
    assert errors[1] < 1.1 * errors[0]


def test_stated_modes_give_the_frequency_and_residue_with_the_hub_free():
    satellite = bending(1.0, 0.36, axis=eigh(RIGID.inertia)[1][:, 2], gyro_lag=0.05)
    structure = Scales.of(satellite, 0.1).model.structure
    np.testing.assert_allclose(structure.frequency, [0, 0, 2 * np.pi * 0.1 / 0.8])
    np.testing.assert_allclose(structure.residue, [0, 0, 0.36 / 0.64])
    np.testing.assert_allclose(structure.gyro_latency, 0.5)
    assert not any(part.any() for part in Scales.of(RIGID, 0.1).model.structure)


def test_a_shaped_step_arrives_whole_within_the_wheels_torque_and_without_overshoot():
    model, zero, idle = Scales.of(bending(1, 0.4), 0.1).model, np.zeros(3), np.zeros(4)
    reading = Reading.plain(np.array([20.0, -5, 0]), zero, idle, idle)
    shaper, goals, accelerations = start_shaper(model, reading), [zero], []
    for _ in range(120):
        shaped, shaper = shape(model, shaper, reading, np.zeros(1, bool))
        goals.append(shaped.goal)
        accelerations.append(shaped.reference.acceleration)
    np.testing.assert_allclose(np.diff(goals, axis=0), accelerations, atol=1e-12)
    np.testing.assert_allclose(goals[-1], reading.goal, atol=1e-6)
    assert np.min(accelerations, axis=0)[0] >= 0
    assert 0.95 * RAMP_TORQUE < np.abs(accelerations @ model.inverse.T).max() <= RAMP_TORQUE


def test_a_tone_is_heard_and_notched_out_and_noise_and_drift_are_not():
    rng, times = np.random.default_rng(0), np.arange(1500)
    noise = rng.normal(0, 0.1, len(times))
    signals = np.stack([0.1 * noise + np.sin(1.1 * times), noise, 0.1 * noise + np.sin(0.05 * times)], axis=1)
    tone, heard, passed = start_tone(np.zeros((3, 1))), [], []
    for signal in signals[..., None]:
        tone, sustained = watch_tone(tone, signal, np.zeros(1))
        rest = notch(tone, signal, np.ones(1, bool))
        heard.append(sustained[:, 0])
        passed.append(rest[:, 0])
    assert np.any(heard[:100], axis=0).tolist() == np.any(heard, axis=0).tolist() == [True, False, False]
    np.testing.assert_allclose(np.std(passed[300:], axis=0) / signals[300:].std(axis=0), [0, 1, 1], atol=0.15)


def test_a_finding_lapses_and_lasts_longer_the_next_time():
    finding, spells = oscillation.start_finding(np.zeros(3)), []
    for _ in range(2):
        finding, periods = oscillation.renew(finding, np.ones(1, bool)), 0
        while finding.holds:
            finding, periods = oscillation.renew(finding, np.zeros(1, bool)), periods + 1
        spells.append(periods)
    np.testing.assert_allclose(spells, [2000, 16_000], atol=1)
