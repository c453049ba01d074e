"""Wheels and gyros that are wired backwards, readings that cannot be true, and what must not be taken for either."""

import os
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytest

from helpers import craft, ideal, reach, scenario, step_to
from neurosat_ros.control.contract import Command, Measurement
from neurosat_ros.control.model import Scales
from neurosat_ros.control.models.loading import load_supervised
from neurosat_ros.control.runtime.phases import Supervisor
from neurosat_ros.control.runtime.stepper import fill
from neurosat_ros.control.safety.modes import Event, State
from neurosat_ros.control.safety.status import Cause, reason_for
from neurosat_ros.control.system import ControlSystem
from neurosat_ros.simulation.closed_loop import ClosedLoop
from neurosat_ros.simulation.rollout import Rollout
from neurosat_ros.spec.campaign import load_campaign
from neurosat_ros.studies.monte_carlo.campaigns.episodes import Episodes

EPISODES = int(os.environ.get("NEUROSAT_TEST_EPISODES", 16))  # of each suite and satellite
SEED = int(os.environ.get("NEUROSAT_TEST_SEED", 0))
SINE = [{"time": 0, "sine": {"amplitude": [0.02, 0.015, 0.02], "period": [7, 9, 11]}}]


@dataclass(frozen=True)
class Miswired:
    """Readings and commands are multiplied, and readings replaced, on their way."""

    cycle: Any

    def start(self, parameters, batch):
        return self.cycle.start(parameters[0], batch)

    def __call__(self, parameters, state, measurement, request):
        inner, gyro, motors, stuck = parameters
        speeds = np.where(stuck == 0, measurement.wheel_speeds, stuck)
        state, outcome = self.cycle(inner, state, Measurement(gyro * measurement.rate, speeds), request)
        return state, outcome._replace(command=Command(motors * outcome.command.torque))


def fly(*plans, mode="neural", gyro=(1, 1, 1), motors=1, stuck=0):
    satellite, period = plans[0].satellite, plans[0].period
    system, each = load_supervised("neural", satellite, period, mode), np.zeros(len(satellite.wheels))
    system = ControlSystem(Miswired(system.cycle), (system.parameters, np.array(gyro), each + motors, each + stuck))
    return Rollout(system, plans).fly(round(plans[0].duration / period))


def peak(flight):
    return np.linalg.norm(flight.truth.rate, axis=-1).max()


def reversed_wheels(satellite, *numbers):
    wheels = satellite.plain()["wheels"]
    for n in numbers:
        wheels[n] |= {"axis": [-part for part in wheels[n]["axis"]]}
    return satellite.replace(wheels=wheels)


@pytest.mark.parametrize("mode", ["neural", "pid"])
@pytest.mark.parametrize(
    ("name", "layout", "period", "limit"),
    [("6u", "orthogonal", 0.1, 0.1), ("6u", "pyramid", 0.1, 0.1), ("micro", "orthogonal", 0.5, 0.02)],
)
def test_a_reversed_wheel_is_stopped_before_the_limit_and_named(name, layout, period, limit, mode):
    told = craft(name, layout, max_rate=limit)
    wheels, asked = range(len(told.wheels)), step_to(limit * np.array([0.2, -0.15, 0.25]), 1)
    plans = [
        scenario(told, 300 * period, period=period, true_satellite=reversed_wheels(told, n), setpoints=asked)
        for n in wheels
    ]
    flight = fly(*plans, mode=mode)
    assert peak(flight) < limit and (flight.status.state[-1] == State.STOPPED).all()
    assert flight.status.culprit[-1, :, 0].tolist() == list(wheels)
    assert not flight.command.torque[flight.status.state[..., 0] != State.CONTROL].any()


def test_a_reversed_wheel_among_six_keeps_the_limit_and_the_gyro_is_not_blamed_alone():
    told = craft("6u", "six", max_rate=0.15)
    asked = step_to([0.02, -0.01, 0.03])
    flight = fly(*(scenario(told, 60, true_satellite=reversed_wheels(told, n), setpoints=asked) for n in range(6)))
    ends = np.hstack([each[-1] for each in flight.status[2:4]]).astype(int)
    reasons = [reason_for(cause, culprit, told.joint_names) for cause, culprit in ends if cause != Cause.NONE]
    assert peak(flight) < 0.15 and reasons and all("wheel" in reason for reason in reasons)


@pytest.mark.parametrize(
    ("wiring", "words"),
    [
        ({"gyro": (1, -1, 1)}, "the gyro's y axis"),
        ({"gyro": (-1, -1, -1)}, "revers|wrong sign|other way"),
        ({"motors": [1, 1, -1, 1]}, r"wheel_2 \(wheel 2\)"),
    ],
)
def test_other_reversals_are_stopped_and_named(wiring, words):
    told = craft(max_rate=0.2)
    flight = fly(scenario(told, 30, setpoints=step_to([0.02, 0.03, -0.02], 1)), mode="pid", **wiring)
    assert peak(flight) < 0.2
    assert re.search(words, reason_for(*(int(x[-1, 0, 0]) for x in flight.status[2:4]), told.joint_names))


def test_a_simulation_goes_on_to_its_end_and_says_why_it_stopped():
    told = ideal("6u", "orthogonal", max_rate=0.1)
    plan = scenario(told, 30, true_satellite=reversed_wheels(told, 2), setpoints=step_to([0, 0, 0.02]))
    flight = ClosedLoop(plan).fly()
    assert flight.time[-1] == 30 and np.abs(flight.rate).max() < 0.1
    assert flight.handovers[-1].commander == "none" and "wheel_2" in flight.handovers[-1].reason


@pytest.mark.parametrize(
    ("name", "layout", "period"),
    [("6u", "pyramid", 0.1), ("3u", "orthogonal", 0.2), ("micro", "six", 0.5), ("12u", "skew", 0.04)],
)
def test_a_sound_satellite_is_never_stopped(name, layout, period):
    satellite = craft(name, layout)
    source = Episodes(satellite, period, 300, Scales.of(satellite, period).time_scale)
    for m, (title, suite) in enumerate(load_campaign("standard").suites.items()):
        plans = [source.draw(suite, np.random.default_rng([SEED, m, n])) for n in range(EPISODES)]
        for mode in ("neural", "pid"):
            assert State.STOPPED not in fly(*plans, mode=mode).status.state, (title, mode)


@pytest.mark.parametrize("layout", ["orthogonal", "pyramid"])
def test_a_push_that_overpowers_the_wheels_is_no_runaway(layout):
    rng, plans = np.random.default_rng(SEED), []
    for _ in range(3 * EPISODES):
        way = rng.normal(size=3) if rng.random() < 0.5 else craft("6u", layout).axes[:, 0]
        torque, length = rng.uniform(0.005, 0.04) * way / np.linalg.norm(way), 10 ** rng.uniform(-1, 0.6)
        pushes = [{"time": 2, "torque": torque.tolist()}, {"time": 2 + length}]
        plans.append(scenario(craft("6u", layout), 15, setpoints=[], disturbances=pushes))
    status = fly(*plans).status
    assert Cause.TESTING in status.cause and State.STOPPED not in status.state


@pytest.mark.parametrize("reading", [65535, -1e4, np.nan])
def test_a_wheel_whose_speed_cannot_be_true_is_left_out_if_one_is_spare(reading):
    flight = fly(scenario(craft(), 30, setpoints=step_to([0.02, -0.01, 0.01], 1)), stuck=[0, reading, 0, 0])
    assert (flight.status.state == State.CONTROL).all() and not flight.command.torque[..., 1].any()
    assert flight.status.health[-1, 0].round().tolist() == [1, 0, 1, 1]
    assert np.abs(flight.truth.rate[-50:, 0] - [0.02, -0.01, 0.01]).max() < 0.1 * reach(craft())
    flight = fly(scenario(craft("3u"), 3, setpoints=SINE), stuck=[0, reading, 0])
    assert (flight.status.state == State.BLIND).all() and not flight.command.torque.any()


@pytest.mark.parametrize("samples", [1, 3])
@pytest.mark.parametrize("reading", [30, 65535])
def test_control_goes_on_after_wild_readings_of_the_gyro(reading, samples):
    satellite, asked = craft(), [0.02, -0.01, 0.01]
    cycle = load_supervised("neural", satellite, 0.1, "neural")
    rollout = Rollout(cycle, [scenario(satellite, 30, setpoints=step_to(asked))])
    conditions = rollout.script.draw(300)
    conditions.rate_error[50 : 50 + samples, 0, 0] = reading
    flight = rollout.run(conditions)
    assert np.abs(flight.command.torque[50]).max() < 2e-4  # what friction takes
    assert flight.status.state[50] == State.BLIND and (flight.status.state[60:] == State.CONTROL).all()
    assert np.abs(flight.truth.rate[-50:, 0] - asked).max() < 0.1 * reach(satellite)


def test_only_arm_undoes_a_stop_and_a_reset_does_not():
    supervisor = Supervisor(load_supervised("pid", craft(), 0.1, "pid"))
    fill(supervisor.preparer.measurement, Measurement(np.zeros(3), np.zeros(4)))

    def torque(setpoint):
        supervisor.preparer.request.rate[:] = setpoint
        supervisor.prepare()
        return supervisor.decide(None).torque.any()

    assert not torque([np.nan] * 3) and supervisor.status.cause == Cause.NO_SETPOINT
    assert torque([0.01, 0, 0])
    supervisor.handle(Event.STOP)
    assert not supervisor.command.torque.any() and not torque([np.nan] * 3) and not torque([0.02, 0, 0])
    supervisor.reset()
    assert not torque([0.03, 0, 0]) and supervisor.status.cause == Cause.STOP
    supervisor.handle(Event.ARM)
    assert torque([0.03, 0, 0])


def test_the_wheels_are_spun_down_and_the_body_takes_their_momentum():
    satellite = craft()
    plan = scenario(satellite, 30, setpoints=[], initial={"wheel_speeds": [200, -50, 120, 0]})
    rollout = Rollout(load_supervised("pid", satellite, 0.1, "pid"), [plan])
    conditions = rollout.script.draw(300)
    asked = conditions.request._replace(spin_down=conditions.until > 0)
    truth = rollout.run(conditions._replace(request=asked)).truth.at((-1, 0))
    stored = satellite.axes @ (satellite.per_wheel("inertia") * plan.initial.wheel_speeds)
    assert np.abs(truth.wheel_speeds).max() < 2
    assert np.linalg.norm(satellite.inertia @ truth.rate) == pytest.approx(np.linalg.norm(stored), rel=0.02)
