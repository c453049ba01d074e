"""The fit against simulated satellites, flown by the PID, whose truth is known."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.linalg import null_space

from helpers import craft, ideal, open_loop, scenario, step_to
from neurosat_ros import load_controller
from neurosat_ros.errors import UserError
from neurosat_ros.simulation.simulator import Simulator
from neurosat_ros.spec.base import validate
from neurosat_ros.spec.mass import check_inertia
from neurosat_ros.spec.satellite import Satellite, with_layout
from neurosat_ros.spec.scenario import load_scenario
from neurosat_ros.studies.identification import identify
from neurosat_ros.studies.identification.parameters import physical
from neurosat_ros.studies.identification.report import describe
from neurosat_ros.telemetry.measured import Telemetry

NOMINAL = craft("6u")


def altered(satellite=NOMINAL, tilts=None, zz=2.0):
    """`tilts` gives a wheel's angle (deg) from its axis; each leans another way."""
    data = satellite.plain()
    data["inertia"][2][2] *= zz
    for n, degrees in (tilts or {}).items():
        axis, angle = satellite.axes[:, n], np.radians(degrees)
        across = null_space(axis[None]) @ [np.cos(2 * n), np.sin(2 * n)]
        data["wheels"][n]["axis"] = (axis * np.cos(angle) + across * np.sin(angle)).tolist()
    return validate(Satellite, data, "test")


def measure(truth, seed=0, nominal=NOMINAL, law="pid", **keys):
    keys = {"setpoints": load_scenario("steps").plain()["setpoints"], "duration": 60} | keys
    plan = scenario(nominal, true_satellite=truth, seed=seed, **keys)
    controller, simulator, rows = load_controller(law, nominal, plan.period), Simulator([plan]), []
    for _ in range(simulator.last_index):
        torque = controller.step(*simulator.sample)
        rows.append((simulator.sample.rate[0], simulator.sample.wheel_speeds[0], torque[0]))
        simulator.step(torque)
    return Telemetry(np.arange(len(rows)) * plan.period, *map(np.array, zip(*rows, strict=True)))


@cache
def far():
    truth = altered(tilts={1: 15})
    return truth, measure(truth)


def inertia_error(found, truth):
    """The worst entry's, over the moments that it lies between."""
    moments = np.diag(truth.inertia)
    return np.abs((np.array(found.satellite.inertia) - truth.inertia) / np.sqrt(np.outer(moments, moments))).max()


def axis_errors(found, truth):
    return np.degrees(np.arccos((found.satellite.axes * truth.axes).sum(axis=0).clip(-1, 1)))


@pytest.mark.parametrize("wheel", range(4))
@pytest.mark.parametrize(("gyro", "within"), [(NOMINAL.gyro.plain(), 0.005), ({"noise": 1e-3}, 0.02)])
def test_rates_and_speeds_alone_give_the_inertia_and_the_tilted_wheel(wheel, gyro, within):
    truth = altered(craft(gyro=gyro), {wheel: 15})
    found = identify([replace(measure(truth, seed=wheel), torques=None)], NOMINAL)
    assert found.enough
    assert inertia_error(found, truth) < within
    assert axis_errors(found, truth).max() < 150 * within
    assert [new.axis == old.axis for new, old in zip(found.satellite.wheels, NOMINAL.wheels, strict=True)].count(
        True
    ) == 3
    assert found.held_out.error < 0.25 * found.held_out.no_change_error
    assert found.satellite.wheels[0].delay == NOMINAL.wheels[0].delay
    assert "wheels[0].delay" in found.undetermined


def test_the_uncertainty_covers_what_many_small_tilts_hide():
    truth = altered(tilts=dict.fromkeys(range(4), 3))
    fitted = identify([measure(truth)], NOMINAL).satellite
    assert (np.abs(np.subtract(fitted.inertia, truth.inertia)) < 3 * np.array(fitted.uncertainty.inertia)).all()


def test_commands_give_the_motors_and_the_errors_give_the_noise():
    figures = {"gain": 0.8, "delay": 0.16, "lag": 0.08, "coulomb_friction": 2e-4, "speed_noise": 0.3}
    truth = altered(craft(wheel=figures, gyro={"noise_density": 1e-4, "bias": [2e-3, -3e-3, 0]}))
    # The fallback's commands are too smooth to tell a delay from a lag this closely.
    record = measure(truth, law="feedback-linearization", initial={"wheel_speeds": [200, 100, -50, 150]})
    fitted = identify([record], NOMINAL).satellite
    for key, within in zip(figures, (0.03, 0.15, 0.3, 0.1, 0.15), strict=True):
        np.testing.assert_allclose(fitted.per_wheel(key), figures[key], rtol=within)
    assert fitted.gyro.noise_density == pytest.approx(1e-4, rel=0.1)
    np.testing.assert_allclose(fitted.gyro.bias, truth.gyro.bias, atol=5e-4)


def test_a_dead_wheel_is_named_and_a_stalled_one_is_not():
    truth = altered(tilts={1: 15})
    faults = [{"time": 26, "wheel": 2, "kind": "dead"}, {"time": 1, "wheel": 0, "kind": "stalled", "duration": 6}]
    found = identify([measure(truth, faults=faults)], NOMINAL)
    assert found.dead_wheels == {2: pytest.approx(26, abs=1)}
    assert inertia_error(found, truth) < 0.02
    np.testing.assert_allclose(found.satellite.per_wheel("gain"), 1, atol=0.03)


def test_spikes_dropouts_and_a_restarted_clock_change_little():
    (truth, record), random = far(), np.random.default_rng(0)
    rates = record.rates + (random.random((600, 3)) < 0.02) * random.normal(0, 0.3, (600, 3))
    speeds = record.wheel_speeds + (random.random((600, 4)) < 0.02) * 19.4
    rates[100:120], speeds[300:312, 0] = np.nan, 0
    found = identify([replace(record, times=record.times % 45, rates=rates, wheel_speeds=speeds)], NOMINAL)
    assert inertia_error(found, truth) < 0.01
    assert not found.dead_wheels


def test_a_satellite_at_rest_keeps_its_nominal_inertia():
    found = identify([measure(altered(), setpoints=step_to([0, 0, 0]))], NOMINAL)
    assert not found.useful
    assert found.satellite.inertia == NOMINAL.inertia
    assert "not enough" in describe(found)[0]


def test_a_turn_about_one_axis_gives_only_that_moment():
    found = identify([measure(altered(), setpoints=step_to([0, 0, 0.04], 5), duration=20)], NOMINAL)
    assert found.useful and not found.enough
    assert np.diag(found.satellite.inertia) == pytest.approx([0.1, 0.13, 0.1], rel=0.02)
    assert found.satellite.uncertainty.inertia[0][0] is None


@pytest.mark.parametrize("samples", [0, 1, 5, 15])
def test_a_few_samples_are_not_enough(samples):
    record = far()[1]
    short = Telemetry(*(part[:samples] for part in (record.times, record.rates, record.wheel_speeds, record.torques)))
    assert not identify([short], NOMINAL).useful


def test_motion_that_the_wheels_did_not_cause_is_not_enough():
    record = far()[1]
    assert not identify([replace(record, wheel_speeds=record.wheel_speeds[::-1], torques=None)], NOMINAL).useful


@pytest.mark.parametrize(("guess", "sense"), [(1e-5, -1), (1e-2, 1)])
def test_a_throw_with_one_wheel_gives_the_tensor_from_any_guess(guess, sense):
    wheel = {"axis": [0, 0, -1], "inertia": 1e-6, "max_torque": 0.01, "max_speed": 2000}
    inertia = (1e-6 * np.array([[150, 2, -4], [2, 90, 9], [-4, 9, 190]])).tolist()
    truth = validate(Satellite, {"mass": 1, "inertia": inertia, "wheels": [wheel]}, "test")
    commands = [{"time": 0.2, "wheel_torques": [0.006]}, {"time": 0.4, "wheel_torques": [-0.005]}]
    times, states = open_loop(scenario(truth, 0.6, sample_period=5e-4, initial={"rate": [15, 2, 4]}, commands=commands))
    noise = np.random.default_rng(0).standard_normal((len(times), 4))
    record = Telemetry(times, states.rate + 0.01 * noise[:, :3], states.wheel_speeds + 5 * noise[:, 3:])
    nominal = {"mass": 1, "inertia": [guess] * 3, "wheels": [wheel | {"axis": [0, 0, sense]}]}
    found = identify([record], validate(Satellite, nominal, "test"))
    assert inertia_error(found, truth) < 0.01
    assert axis_errors(found, truth).max() < 0.5


def test_a_fit_on_slow_telemetry_predicts_another_manoeuvre():
    nominal = ideal("3u", gyro={"noise": 1e-4})
    truth = altered(nominal, zz=1.5)

    def manoeuvre(periods):
        sines = [{"time": 0, "sine": {"amplitude": [0.04] * 3, "period": periods}}]
        record = measure(truth, nominal=nominal, setpoints=sines, duration=150, period=0.5)
        return Telemetry(record.times[::4], record.rates[::4], record.wheel_speeds[::4])

    test = identify([manoeuvre([40, 55, 70])], nominal, [manoeuvre([65, 45, 35])], horizon=50).held_out
    assert test.separate and test.horizon == pytest.approx(50, rel=0.1)
    assert test.error < 0.1 * test.nominal_error < 0.1 * test.no_change_error


def test_an_impossible_inertia_becomes_the_nearest_possible():
    check_inertia(mended := physical(np.diag([1.0, 1.0, 2.1])))
    np.testing.assert_allclose(np.diag(mended), [1.05, 1.05, 2.1], atol=1e-3)


def test_the_wrong_number_of_wheels_is_refused():
    with pytest.raises(UserError, match="wheel speeds is 4, and it has 3 wheels"):
        identify([far()[1]], craft("3u"))


def test_other_wheels_do_not_inherit_the_old_ones_uncertainty():
    fitted = identify([far()[1]], NOMINAL).satellite
    assert len(fitted.uncertainty.wheels) == 4
    assert with_layout(fitted, "tetrahedral").uncertainty == fitted.uncertainty.model_copy(update={"wheels": ()})
    with pytest.raises(UserError, match="one entry for each of the 3 wheels"):
        validate(Satellite, fitted.plain() | {"wheels": fitted.plain()["wheels"][:3]}, "test")
