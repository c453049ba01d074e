"""Whole studies, against the flights themselves and closed forms; above all, that nothing is falsely met."""

import tracemalloc

import numpy as np
import pytest

from helpers import PROPORTIONAL_LAW, ideal, scenario
from neurosat_ros import UserError, load_satellite, load_scenario, monte_carlo, simulate
from neurosat_ros.studies.monte_carlo.requirements.dispersion import draw_episode
from neurosat_ros.studies.monte_carlo.requirements.flights import FlightSoftware
from neurosat_ros.studies.monte_carlo.requirements.instants import Instants, instants_per_period

HOLD = [{"time": 0, "attitude": [0, 0, 0, 1]}]
SEEING = {"star_tracker": {}}


def need(**keys):
    return {"name": "a", "error": "rate", "limit": 1} | keys


def judged(duration, *needs, episodes=8, controller="pid", **keys):
    """The 6u, at rest unless there are setpoints."""
    satellite = load_satellite("6u").replace(**keys.pop("satellite", {}))
    named = [each | {"name": str(number)} for number, each in enumerate(needs)]
    plan = scenario(satellite, duration, **{"setpoints": [{"time": 0}], "requirements": named} | keys)
    return monte_carlo(plan, controller=controller, episodes=episodes)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"index": "rpe"}, "needs 'window'"),
        ({"probability": 95}, "95 %"),
        ({"limit": "1 deg"}, "limit: 'deg' does not convert"),
        ({"limit": 0}, "must be positive"),
        ({"axis": "x", "across": "z"}, "not both"),
        ({"cone": "camera"}, "only `error: keep_out`"),
        ({"error": "keep_out"}, "takes no limit"),
        ({"error": "keep_out", "limit": None}, "has no `keep_out`"),
        ({"error": "attitude"}, "no setpoint asks"),
        ({"error": "knowledge"}, "there is none unless"),
        ({"after": 100}, "too near the end"),
        ({"index": "mpe", "window": 5, "after": 88}, "too near the end of the scenario for its window"),
        ({"index": "rpe", "window": 1e-6}, "a window must be at least"),
        ({"before": 91}, "the flight ends at 90 s"),
        ({"limit": 20}, "no flight could exceed.*deg/s"),
        ({"index": "settling", "band": 20}, "has a band of 20 rad/s"),
        ({"error": "wheel_speed", "limit": 5000}, "no flight could exceed.*rpm"),
        ({"error": "momentum", "limit": 30}, "no flight could exceed.*mNms"),
    ],
)
def test_a_requirement_that_cannot_be_judged_is_refused(keys, cause):
    with pytest.raises(UserError, match=cause):
        monte_carlo("review", requirements=[need(**keys)])


@pytest.mark.parametrize(
    ("satellite", "limit", "cause"), [({}, 0.1, "lists no sensor of it"), (SEEING, 150, "150 rad, which no flight")]
)
def test_an_attitude_needs_a_sensor_and_a_limit_that_can_be_exceeded(satellite, limit, cause):
    with pytest.raises(UserError, match=cause):
        judged(10, need(error="attitude", limit=limit), satellite=satellite, setpoints=HOLD)


def test_the_values_are_those_of_the_flights_themselves():
    stored = need(name="stored", error="momentum", limit="30 mNms", probability=1)
    sideways = need(name="sideways", across="x", after=20, probability=0.5)
    plan = load_scenario("review")
    plan = plan.replace(duration=60, requirements=[*plan.requirements, stored, sideways])
    rows = plan.period / instants_per_period(plan)
    episodes = [draw_episode(plan, 3, number)[0] for number in range(3)]
    flights = [simulate(each, controller="pid", sample_period=rows) for each in episodes]
    errors = np.array([(each.setpoint - each.rate)[(each.time >= 20) & (each.time < 60)] for each in flights])
    momenta = [
        (flight.wheel_speeds * each.truth.per_wheel("inertia")) @ each.truth.axes.T
        for flight, each in zip(flights, episodes, strict=True)
    ]
    found = monte_carlo(plan, controller="pid", episodes=3, seed=3)
    values = dict(found["name", "value"].rows())
    assert values["scan rate"] == pytest.approx(np.quantile(np.linalg.norm(errors, axis=2), 0.95), rel=0.01)
    assert values["sideways"] == pytest.approx(np.median(np.linalg.norm(errors[..., 1:], axis=2)), rel=0.01)
    assert values["wheels"] == pytest.approx(max(np.abs(each.wheel_speeds).max() for each in flights), rel=1e-3)
    assert values["stored"] == pytest.approx(np.linalg.norm(momenta, axis=2).max(), rel=1e-3)
    assert found["unsure"].all() and found["too_few"].all()


def test_a_failure_in_the_last_part_of_a_window_is_seen():
    faults = [{"time": 26.5, "wheel": wheel, "kind": "stalled"} for wheel in range(4)]
    stability = need(index="rpe", window=20, after=4, limit="0.05 deg/s")
    setpoints = [{"time": 0, "rate": ["1 deg/s", 0, 0]}]
    assert judged(28.8, stability, setpoints=setpoints, faults=faults)["met", "unsure"].row(0) == (False, False)


def test_a_vibration_at_the_loops_own_rate_is_seen_also_in_windows_shorter_than_a_period():
    """The body swings as torque / (I w^2) cos(w t), and the controller meets it at the same phase each time."""
    shaking = [{"time": 0, "sine": {"amplitude": [0.005, 0, 0], "period": 0.1, "phase": "90 deg"}}]
    jitter = need(error="attitude", index="rpe", limit="1 arcsec", after=15, probability=1)
    plan = scenario(
        ideal(inertia=[0.1] * 3, **SEEING),
        20,
        setpoints=HOLD,
        disturbances=shaking,
        dispersions="none",
        requirements=[jitter | {"window": 1}, jitter | {"name": "short", "window": "10 ms"}],
    )
    swing, turn = 0.005 / 0.1 / (20 * np.pi) ** 2, 20 * np.pi * 0.005  # the latter in half the short window
    phases = np.linspace(0, 2 * np.pi, 1000)
    in_short = np.abs(np.cos(phases + turn) - np.cos(phases) * np.sin(turn) / turn).max()
    found = monte_carlo(plan, controller="pid", episodes=2)
    assert found["value"].to_list() == pytest.approx([swing, swing * in_short], rel=0.02)


def test_the_few_instants_of_a_sample_are_the_many_of_their_own_steps():
    plan = scenario(load_satellite("6u"), 3.07, setpoints=[{"time": 0.33, "rate": [0.02, 0, 0], "ramp": 1}])
    software = FlightSoftware.of("pid", plan, "pid")
    few, many = (next(software.fly([plan] * 2, Instants(plan, count))) for count in (4, 8))
    assert few.times.tolist() == many.times[::2].tolist() == list(range(0, 3_070_000_000, 25_000_000))
    assert few.observed.rate_error == pytest.approx(many.observed.rate_error[..., ::2], abs=1e-6)
    assert few.observed.torque == pytest.approx(many.observed.torque)


def test_a_knock_between_two_samples_is_seen():
    knock = [{"time": 1.02, "torque": [0.1, 0, 0]}, {"time": 1.04, "torque": [-0.1, 0, 0]}, {"time": 1.06}]
    found = judged(2, need(limit="0.5 deg/s", probability=1), disturbances=knock, dispersions="none")
    assert found["value"][0] == pytest.approx(0.1 * 0.02 / 0.1, rel=0.1)


def test_a_moving_setpoint_is_not_held_between_samples():
    """Or else this ramp would seem to be missed by up to a period's change of it."""
    slope = np.radians(0.2)
    ramp = [{"time": 0, "rate": [20 * slope, 0, 0], "ramp": 20}]
    plan = scenario(ideal(), 20, setpoints=ramp, dispersions="none", requirements=[need(after=15, probability=1)])
    assert monte_carlo(plan, controller="pid", episodes=2)["value"][0] < 0.2 * slope * plan.period


def test_a_law_that_never_flies_meets_nothing(tmp_path):
    (tmp_path / "law.py").write_text(PROPORTIONAL_LAW.replace("0.25", "float('nan')"))
    found = judged(5, need(), controller=["pid", f"{tmp_path}/law.py:Proportional"])
    assert (found["value"] < 0.01).all()
    assert found["met", "fallback_share"].rows() == [(True, 0), (False, pytest.approx(1, abs=0.03))]


def test_a_flight_that_was_stopped_meets_nothing():
    """Its wheels stay slow only because nobody drives them."""
    craft = load_satellite("6u")
    backwards = craft.replace(
        wheels=[wheel.plain() | {"axis": (-np.array(wheel.axis)).tolist()} for wheel in craft.wheels]
    )
    slow_wheels = need(error="wheel_speed", limit=0.9 * craft.wheels[0].max_speed)
    found = judged(10, slow_wheels, true_satellite=backwards, setpoints=[{"time": 0, "rate": [0.02, 0, 0]}])
    assert found["value"][0] < found["limit"][0] and found["fallback_share"][0] == 0
    assert found["stopped_share"][0] > 0.5 and not found["met"][0]


def test_wheels_that_are_spun_down_as_asked_are_no_takeover():
    found = judged(10, need(), setpoints=[{"time": 0}, {"time": 5, "spin_down": True}], controller="neural")
    assert found["met", "fallback_share"].row(0) == (True, 0)


def test_every_episode_can_be_shown_by_enough_of_them():
    temporal = need(probability=0.997, interpretation="temporal")
    for episodes, unsure in ((58, True), (59, False)):
        assert judged(3, temporal, episodes=episodes)["met", "unsure", "too_few"].row(0) == (True, unsure, unsure)


def test_memory_does_not_grow_with_the_length_of_an_episode():
    needs = need(), need(index="rpe", window=2), need(index="settling", band=0.01)
    peaks = []
    for duration in (10, 700, 2100):
        tracemalloc.start()
        judged(duration, *needs)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.1 * peaks[1]


def test_the_attitude_counts_only_while_it_is_asked():
    setpoints = [{"time": 0}, {"time": 50, "attitude": [0, 0, np.sin(0.25), np.cos(0.25)]}, {"time": 50.2}]
    asked = [{"name": "a", "error": "attitude", "limit": "1 deg", "probability": 0.5}]
    seeing = load_satellite("6u").replace(**SEEING)
    found = monte_carlo(
        "review", controller="pid", episodes=8, duration=60, satellite=seeing, setpoints=setpoints, requirements=asked
    )
    assert found["value", "met"].row(0) == (pytest.approx(0.5, rel=0.02), False)


def test_rows_that_repeat_a_setpoint_or_close_the_flight_do_not_change_its_settling_time():
    need = {"name": "settles", "error": "rate", "index": "settling", "band": "0.1 deg/s", "limit": 5}
    rows = [{"time": n / 2, "rate": [0.05, 0, 0]} for n in range(20)]
    values = [
        monte_carlo(scenario(ideal(), 10, setpoints=setpoints, requirements=[need]), controller="pid", episodes=8)[
            "value"
        ].to_list()
        for setpoints in (rows[:1], rows, [rows[0], {"time": 10}])
    ]
    assert values[0] == values[1] == values[2] and 0 < max(values[0]) < 5


@pytest.mark.parametrize(
    ("code", "name", "cause"),
    [
        (PROPORTIONAL_LAW, "", "name its class"),
        (PROPORTIONAL_LAW, ":Other", "it has Proportional"),
        ("\n1 / 0", ":A", "line 2: ZeroDivision"),
    ],
)
def test_a_law_in_a_file_that_cannot_fly_is_refused(tmp_path, code, name, cause):
    (tmp_path / "law.py").write_text(code)
    with pytest.raises(UserError, match=cause):
        simulate(controller=f"{tmp_path}/law.py{name}")
