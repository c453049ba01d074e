"""The cycle that users fly, with its limits and fallback, must lose nothing that the bare law would keep."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from helpers import craft, scenario
from neurosat_ros import load_controller, simulate
from neurosat_ros.control.actuation.envelope import Envelope, faces, load
from neurosat_ros.control.models.loading import load_supervised
from neurosat_ros.control.safety.modes import State
from neurosat_ros.control.safety.status import Cause
from neurosat_ros.simulation.rollout import Rollout
from neurosat_ros.telemetry.summary import summarise
from random_flights import draw_bending, draw_flights, figures, fly_twice

LEVEL = [{"time": 0, "attitude": [0, 0, 0, 1]}]
MODES = ("neural", "hybrid", "pid")


@pytest.mark.parametrize("mode", MODES)
def test_wherever_the_bare_law_succeeds_on_a_random_satellite_the_cycle_does(mode):
    flown = [fly_twice(draw_flights(seed, layouts=["orthogonal"]), mode) for seed in range(500, 512)]
    sound, lost = (np.array([each[n] for each in flown]) for n in (0, 1))
    assert sound.mean() > 0.6 and np.argwhere(lost).tolist() == []


def test_the_rate_limit_does_not_kick_a_slender_body_about_its_light_axis():
    sound, lost, whole = fly_twice(draw_flights(2499), "neural")
    assert sound[1:3].all() and not lost.any() and whole.rate.max() < 1


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("speeds", [[100, 100, 100], [100, 100, 500]], ids=["friction", "gyroscopic"])
def test_a_slow_loop_holds_its_attitude_under_a_low_rate_limit(speeds, mode):
    satellite = craft("3u-coils", max_rate="2 deg/s")
    flight = simulate(scenario(satellite, 400, period=1, initial={"wheel_speeds": speeds}, setpoints=LEVEL), mode=mode)
    assert np.degrees(flight.pointing_error[-100:].max()) < 0.1
    assert np.linalg.norm(flight.rate, axis=1).max() < satellite.max_rate


@pytest.mark.parametrize("friction", [0.5, 1, 2], ids=["less", "as stated", "more"])
@pytest.mark.parametrize("mode", ["neural", "pid"])
def test_while_the_gyro_is_out_the_wheels_keep_their_speeds(mode, friction):
    true = craft("3u-coils", wheel={"coulomb_friction": friction * 5e-5, "viscous_friction": friction * 1e-7})
    out = [{"time": 10, "kind": "gyro_dropout", "duration": 30}]
    keys = {"true_satellite": true, "initial": {"wheel_speeds": [100, -100, 300]}, "setpoints": LEVEL, "faults": out}
    flight = simulate(scenario(craft("3u-coils"), 100, **keys), mode=mode)
    blind = (flight.time > 10) & (flight.time < 40)
    assert np.degrees(np.abs(flight.rate[blind]).max()) < 0.5  # friction alone would give 15 deg/s
    assert np.degrees(flight.pointing_error[-1]) < 0.1


def test_a_reversed_motor_is_let_go_while_the_gyro_is_out():
    told = craft("3u")
    plan = scenario(told, 60, initial={"wheel_speeds": [200, 0, 0]}, setpoints=[])
    system = load_supervised("pid", told, 0.1, "pid")
    system.parameters.prepare.hold.torque[0] *= -1
    rollout = Rollout(system, [plan])
    conditions = rollout.script.draw(600)
    conditions.rate_error[:] = np.nan
    flight = rollout.run(conditions)
    assert (flight.status.state == State.BLIND).all() and flight.command.torque[0, 0, 0] < 0
    assert not flight.command.torque[300:].any() and not flight.command.torque[..., 1:].any()


def nearly_full(satellite, count):
    """Slews to targets at which the wheels would hold 80% to 95% of what they can."""
    rng, envelope, plans = np.random.default_rng(7), Envelope.of(satellite), []
    distances = faces(envelope, np.ones(len(satellite.wheels))).momentum
    while len(plans) < count:
        shares = np.clip(rng.normal(size=len(satellite.wheels)), -1, 1) * rng.uniform(0.6, 0.95)
        speeds, target = shares * satellite.per_wheel("max_speed"), Rotation.random(random_state=rng)
        momentum = satellite.axes @ (satellite.per_wheel("inertia") * speeds)
        if 0.8 < load(envelope, distances, target.inv().apply(momentum)) < 0.95:
            setpoints = [{"time": 0, "attitude": target.as_quat().tolist()}]
            plans.append(scenario(satellite, 600, initial={"wheel_speeds": speeds.tolist()}, setpoints=setpoints))
    return plans


@pytest.mark.parametrize("mode", ["neural", "pid"])
def test_a_target_that_nearly_full_wheels_can_hold_is_reached_within_the_rate_limit(mode):
    satellite = craft("3u", max_rate=0.05)
    found = figures(load_supervised("neural", satellite, 0.1, mode), nearly_full(satellite, 16), samples=6000)
    assert found.error.max() < 1 and found.rate.max() < 1.02 and Cause.OUT_OF_REACH not in found.causes


def test_a_target_that_the_wheels_cannot_hold_is_named():
    satellite = craft("3u-coils")
    corner = Rotation.align_vectors([[1, 1, 1]], [[1, 0, 0]])[0].as_quat().tolist()  # all momentum on one wheel
    setpoints = [{"time": 0, "attitude": corner}, {"time": 20, "attitude": [0, 0, 0, 1]}]
    flight = simulate(scenario(satellite, 40, initial={"wheel_speeds": [450, 450, 450]}, setpoints=setpoints))
    assert ["out of reach" in each.reason for each in flight.handovers] == [True, False]
    assert any("out of reach" in line for line in summarise(flight))


@pytest.mark.parametrize("mode", ["neural", "pid"])
def test_when_a_wheel_dies_the_coils_keep_the_other_three_turning(mode):
    coils = [{"axis": axis, "max_dipole": 0.6} for axis in np.eye(3).tolist()]
    plan = scenario(
        craft(magnetorquers=coils, star_tracker={}),
        4 * 5700,
        period=0.5,
        sample_period=5,
        epoch="2026-03-01T00:00:00Z",
        orbit={"altitude": 5e5, "inclination": 1.7},
        setpoints=[{"time": 0, "point": {"axis": [0, 0, 1], "at": "nadir"}}],
        faults=[{"time": 600, "kind": "dead", "wheel": 2}],
    )
    flight = simulate(plan, mode=mode)
    last_orbit = np.abs(flight.wheel_speeds[flight.time > 3 * 5700])
    assert last_orbit[:, 2].max() < 1 and last_orbit[:, [0, 1, 3]].min() > 30  # rad/s


@pytest.mark.parametrize(("seed", "mode"), [(1, "pid"), (92, "neural"), (174, "neural")])
def test_bending_is_no_fault_and_the_rate_limit_does_not_drive_a_mode(seed, mode):
    """Of 240 random satellites, these have strong modes that their files omit, and swing beyond their limits."""
    plans = draw_bending(seed)
    told, period = plans[0].satellite, plans[0].period
    bare = figures(load_controller(mode, told, period).system, plans)
    found = figures(load_supervised("neural", told, period, mode), plans)
    assert not np.isin(found.causes, [Cause.FROZEN_GYRO, Cause.RUNAWAY]).any()
    assert bare.rate.max() > 1 and found.rate.max() < 3 * bare.rate.max() and found.error.max() < 2


@pytest.mark.parametrize("stated", [True, False], ids=["stated", "silent"])
def test_a_reversed_wheel_is_still_caught_on_a_satellite_that_bends(stated):
    true = craft("6u-wings", max_rate=0.1)
    told, plans = true if stated else true.replace(modes=None), []
    for n in range(4):
        wheels = true.plain()["wheels"]
        wheels[n]["axis"] = [-part for part in wheels[n]["axis"]]
        asked = [{"time": 1, "rate": [0.02, -0.015, 0.025]}]
        plans.append(scenario(told, 90, true_satellite=true.replace(wheels=wheels), setpoints=asked))
    status = Rollout(load_supervised("neural", told, 0.1, "neural"), plans).fly(900).status
    assert (status.cause[-1] == Cause.RUNAWAY).all() and status.culprit[-1, :, 0].tolist() == [0, 1, 2, 3]


def test_a_wheel_whose_file_gives_it_no_gain_is_flown_around():
    wheels = craft().plain()["wheels"]
    wheels[1]["gain"] = 0
    out = [{"time": 5, "kind": "gyro_dropout", "duration": 1}]
    asked = [{"time": 0, "rate": [0.02, 0, 0]}]
    flight = simulate(scenario(craft(max_rate=0.1).replace(wheels=wheels), 20, setpoints=asked, faults=out))
    assert np.abs(flight.rate[-1] - [0.02, 0, 0]).max() < 1e-3


def test_a_target_is_named_as_out_of_reach_also_after_the_network_was_displaced_for_losing_it():
    faults = [{"time": 5, "kind": "dead", "wheel": 0}]
    slew = [{"time": 0, "attitude": [0.3, 0.5, 0.2, 0.7874]}]
    *_, displaced, last = simulate(scenario(craft("3u-coils"), 30, setpoints=slew, faults=faults)).handovers
    assert "losing" in displaced.reason and "too few" in last.reason


def test_a_target_is_out_of_reach_of_two_wheels():
    faults = [{"time": 1, "kind": "dead", "wheel": 0}]
    plan = scenario(craft("3u-coils"), 60, setpoints=[{"time": 2, "attitude": [0.3, 0, 0, 0.954]}], faults=faults)
    flight = simulate(plan, mode="pid")
    assert "too few" in flight.handovers[-1].reason and np.abs(flight.rate).max() < plan.satellite.max_rate
