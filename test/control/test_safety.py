"""The supervisor, in the offline loop that shares all its code with pid_fallback."""

import os
from types import SimpleNamespace

import numpy as np
import pytest

from helpers import craft, ideal, reach, rms, scenario, step_to
from neurosat_ros import load_controller, load_scenario
from neurosat_ros.arrays import stack_trees, tree_map
from neurosat_ros.compiler.program import compile_step
from neurosat_ros.control.contract import Measurement, Request
from neurosat_ros.control.model import Scales
from neurosat_ros.control.models.loading import load_supervised
from neurosat_ros.control.runtime.phases import Proposer, Supervisor
from neurosat_ros.control.runtime.stepper import fill
from neurosat_ros.control.safety.status import Cause, Commander
from neurosat_ros.simulation.rollout import Rollout
from neurosat_ros.simulation.simulator import Simulator
from neurosat_ros.spec.campaign import load_campaign
from neurosat_ros.studies.monte_carlo.campaigns.episodes import Episodes

SINE = [{"time": 0, "sine": {"amplitude": [0.03, 0.02, 0.03], "period": [7, 9, 11]}}]
STEPS = [*step_to([0.02, -0.01, 0.01], 1), *step_to([-0.06, 0.03, 0.08], 5.2), *step_to([0.03, 0.03, 0], 12)]
EPISODES = int(os.environ.get("NEUROSAT_TEST_EPISODES", 50))  # of each suite and satellite; 500 makes 10,000 in all


def supervise(*plans, mode="neural", tamper=None, gyro=None):
    """`tamper(n, torque)` stands between network and supervisor, and `gyro(n, rate)` between satellite and both."""
    satellite, period = plans[0].satellite, plans[0].period
    system = load_supervised("neural", satellite, period, mode)
    if tamper or gyro:
        setpoint, truth, torque, status = in_phases(system, *plans, tamper, gyro)
    else:
        flight = Rollout(system, plans).fly(round(plans[0].duration / period))
        setpoint, truth, torque, status = flight.request.rate, flight.truth, flight.command.torque, flight.status
    return SimpleNamespace(
        error=setpoint - truth.rate,
        rate=truth.rate,
        speeds=truth.wheel_speeds,
        torque=torque,
        network=status.commander[..., 0] > Commander.PID,
        cause=status.cause[:, 0, 0],
    )


def in_phases(system, plan, tamper, gyro):
    simulator, supervisor, rows = Simulator([plan]), Supervisor(system), []
    network = Proposer(load_controller("neural", plan.satellite, plan.period), supervisor.preparer)
    for n in range(simulator.last_index):
        setpoint, rate, speeds = simulator.sample
        fill(supervisor.preparer.measurement, Measurement(gyro(n, rate) if gyro else rate, speeds))
        fill(supervisor.preparer.request, Request(setpoint))
        supervisor.prepare()
        answer = network.advance()[None].copy()
        answer = tamper(n, answer) if tamper else answer
        torque = supervisor.decide(None if answer is None else answer[0]).torque[None]
        status = tree_map(lambda view: view[None], supervisor.status)
        rows.append(tree_map(np.copy, (setpoint, simulator.plant.state, torque, status)))
        simulator.step(torque)
    return stack_trees(rows)


@pytest.fixture
def never_displaced(monkeypatch):
    for limit in ("STRIKES", "STRAYING"):
        monkeypatch.setattr(f"neurosat_ros.control.safety.trust.{limit}", np.inf)
    compile_step.cache_clear()
    yield
    compile_step.cache_clear()


def wrong(kind, satellite, start):
    limit, rng, held = satellite.per_wheel("max_torque"), np.random.default_rng(1), []

    def tamper(n, torque):
        held[:] = held if n > start else [torque]
        made = {
            "flipped": -torque,
            "frozen": held[0],
            "random": rng.uniform(-1, 1, torque.shape) * limit,
            "full": np.sign(satellite.axes[2] + satellite.axes[0])[None] * limit,
            "nan": torque * np.nan,
            "short": torque[:, :2],
            "silent": None,
        }
        return made[kind] if n >= start else torque

    return tamper


@pytest.mark.parametrize(("kind", "cause"), [("silent", Cause.LATE), ("nan", Cause.INVALID), ("short", Cause.INVALID)])
@pytest.mark.parametrize("setpoints", [SINE, STEPS], ids=["tracking", "large error"])
def test_the_pid_takes_over_at_once_and_without_a_bump(kind, cause, setpoints):
    plan = scenario(craft(), 10, setpoints=setpoints, external_torque=[8e-4, -5e-4, 3e-4])
    flight, sound = supervise(plan, tamper=wrong(kind, craft(), 55)), supervise(plan)
    assert flight.network[:55].all() and not flight.network[55:].any() and flight.cause[55] == cause
    jump, usual = (np.abs(each.torque[55] - each.torque[54]).max() / 0.007 for each in (flight, sound))
    assert jump < usual + 0.2
    assert rms(flight.error[55:]) < 1.2 * rms(supervise(plan, mode="pid").error[55:])


@pytest.mark.parametrize("kind", ["flipped", "frozen", "random", "full"])
@pytest.mark.parametrize("setpoints", [[], SINE, STEPS], ids=["rest", "sine", "steps"])
@pytest.mark.parametrize(("name", "period"), [("6u", 0.1), ("3u", 0.1), ("micro", 0.02)])
def test_a_wrong_network_adds_less_error_than_ten_periods_of_full_torque(kind, setpoints, name, period):
    satellite = craft(name)
    plan = scenario(satellite, 16, period=period, setpoints=setpoints)
    flight, sound = supervise(plan, tamper=wrong(kind, satellite, round(5 / period))), supervise(plan)
    full = np.abs(np.linalg.solve(satellite.inertia, satellite.axes * satellite.per_wheel("max_torque"))).sum(axis=1)
    lost = np.append(flight.network[:, 0], False).argmin() + round(0.08 / period) + 1  # when its last command has acted
    added = (np.abs(flight.error) - np.abs(sound.error))[:lost].max(axis=(0, 1))
    assert (added < full * (10 * period + 0.08)).all()
    if setpoints is STEPS or kind == "full":
        assert Cause.LOSING in flight.cause


@pytest.mark.parametrize(
    ("name", "layout", "period"),
    [("6u", "pyramid", 0.1), ("3u", "skew", 0.1), ("micro", "six", 0.5), ("12u", "tetrahedral", 0.04)],
)
def test_a_sound_network_is_never_displaced(name, layout, period):
    satellite = craft(name, layout)
    source, suites = (
        Episodes(satellite, period, 300, Scales.of(satellite, period).time_scale),
        load_campaign("standard").suites,
    )
    suites["slews"] = suites["slews"].model_copy(update={"dead_wheel": 0.5, "size": (15, 90), "momentum_used": 0.9})
    for first in range(0, EPISODES, 50):
        plans = [
            source.draw(suite, np.random.default_rng([n, m]))
            for m, suite in enumerate(suites.values())
            for n in range(first, first + 50)
        ]
        displaced = [plans[n] for n in np.flatnonzero(~supervise(*plans).network.all(axis=0))]
        if layout == "six" and 0 < len(displaced) <= 5 and all(plan.faults for plan in displaced):
            pytest.xfail("in a long slew with one wheel of six dead, the network can lag enough to be displaced")
        assert displaced == []


def test_the_way_back_needs_a_clean_spell_that_grows_with_each_relapse():
    plan = scenario(craft(), 100, setpoints=SINE)
    once = supervise(plan, tamper=lambda n, torque: None if n == 30 else torque).network[:, 0]
    assert np.flatnonzero(~once).tolist() == list(range(30, 51))
    often = supervise(plan, tamper=lambda n, torque: None if n % 45 == 30 else torque).network[:, 0]
    assert np.count_nonzero(np.diff(often)) <= 5
    for kind in ("flipped", "random", "full", "frozen"):
        assert np.count_nonzero(np.diff(supervise(plan, tamper=wrong(kind, craft(), 30)).network[:, 0])) <= 9


def test_a_network_that_was_only_late_returns_where_the_pid_flies_badly():
    flight = supervise(load_scenario("mismatch"), tamper=lambda n, torque: None if n == 300 else torque)
    assert np.flatnonzero(~flight.network[:, 0]).tolist() == list(range(300, 321))


@pytest.mark.parametrize("setpoints", [SINE, STEPS], ids=["sine", "steps"])
@pytest.mark.parametrize("name", ["3u", "6u", "micro"])
def test_hybrid_tracks_no_worse_than_the_pid(name, setpoints):
    plans = [scenario(craft(name), 20, setpoints=setpoints, seed=seed) for seed in range(4)]
    hybrid, pid = (supervise(*plans, mode=mode).error for mode in ("hybrid", "pid"))
    assert rms(hybrid) <= 1.05 * rms(pid)  # where the wheels are at their limit, the two tie
    assert name == "micro" or np.median(np.abs(hybrid)) < np.median(np.abs(pid))  # micro's always are


def test_hybrid_bounds_the_error_by_its_authority_alone(never_displaced):
    flight = supervise(scenario(craft(), 120, setpoints=[]), mode="hybrid", tamper=wrong("full", craft(), 0))
    assert flight.network.all()
    assert np.abs(flight.error).max() < 10 * reach(craft())


@pytest.mark.parametrize("kind", [None, "full", "flipped", "random"])
@pytest.mark.parametrize("max_rate", [None, 0.1])
def test_limits_hold_whatever_is_asked(kind, max_rate, never_displaced):
    told = craft(max_rate=max_rate)
    unlimited = craft(wheel={"max_speed": 1e4})  # so that only control keeps the wheels within the stated limit
    plan = scenario(told, 40, true_satellite=unlimited, setpoints=step_to([5, -3, 8]) + step_to([-5, -3, 0], 20))
    flight = supervise(plan, tamper=kind and wrong(kind, told, 0))
    assert np.abs(flight.speeds).max() < 628
    assert np.linalg.norm(flight.rate, axis=-1).max() < (max_rate or np.inf)


@pytest.mark.parametrize(("friction", "least"), [(1, 0.95), (0, 0.98)], ids=["as stated", "none"])
def test_wheels_with_much_friction_are_filled_nearly_to_their_limit_and_no_further(friction, least, never_displaced):
    wheel = {"inertia": 1e-5, "coulomb_friction": 7e-4, "breakaway_friction": 0}
    true = craft(wheel=wheel | {"max_speed": 1e4, "coulomb_friction": friction * 7e-4})
    plan = scenario(craft(wheel=wheel), 20, true_satellite=true, setpoints=step_to([5, 0, 0]))
    assert (
        least * 628
        < np.abs(supervise(plan, tamper=lambda *_: np.full((1, 4), 7e-3) * [1, -1, 1, -1]).speeds).max()
        < 628
    )


def speeds_are_kept(speeds):
    return np.ptp(speeds, axis=0).max() < 1  # rad/s; a period of full torque gives 9


def test_a_gyro_dropout_leaves_the_wheels_their_speeds_and_control_resumes():
    flight = supervise(
        scenario(craft(), 12, setpoints=SINE, faults=[{"time": 5, "kind": "gyro_dropout", "duration": 1}])
    )
    assert (flight.cause[50:60] == Cause.NO_READING).all() and speeds_are_kept(flight.speeds[52:60])
    assert flight.network[60:].all() and rms(flight.error[90:]) < 0.1 * reach(craft())


@pytest.mark.parametrize(
    ("axes", "noise"), [([0, 1, 2], 0), ([0, 1, 2], 1.4e-4), ([0], 0)], ids=["frozen", "noisy", "one axis"]
)
def test_a_gyro_that_does_not_move_is_not_flown_on_until_it_does(axes, noise):
    rng, stuck = np.random.default_rng(0), []

    def gyro(n, rate):
        stuck[:] = stuck if n > 50 else [rate]
        return np.where(np.isin(range(3), axes) & (50 <= n < 100), stuck[0] + rng.normal(0, noise, 3), rate)

    flight = supervise(scenario(craft(), 20, setpoints=STEPS), gyro=gyro)
    assert (flight.cause[80:100] == Cause.FROZEN_GYRO).all() and speeds_are_kept(flight.speeds[85:100])
    assert flight.torque[100].any() and rms(flight.error[-20:]) < 0.1 * reach(craft())


@pytest.mark.parametrize(
    "satellite", [ideal(), ideal("3u"), craft(gyro={"resolution": 0.002})], ids=["ideal", "three", "coarse"]
)
@pytest.mark.parametrize(
    "trouble",
    [
        {},
        {"external_torque": [0, 0, 6e-4]},
        {"faults": [{"time": 0, "kind": "stalled", "wheel": 0}], "setpoints": step_to([0.02, 0, 0])},
    ],
    ids=["at rest", "held against a torque", "stalled wheel"],
)
def test_these_are_no_gyro_fault(satellite, trouble):
    assert Cause.FROZEN_GYRO not in supervise(scenario(satellite, 20, **({"setpoints": []} | trouble))).cause
