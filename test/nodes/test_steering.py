"""What decides the wheels' torque in pid_fallback, without ROS."""

import random

import numpy as np
import pytest

from helpers import craft
from neurosat_ros.control.contract import Measurement
from neurosat_ros.control.models.loading import load_supervised
from neurosat_ros.control.runtime.phases import Supervisor
from neurosat_ros.control.safety.modes import State
from neurosat_ros.nodes.drivers.encoder import Encoder
from neurosat_ros.nodes.drivers.held_speeds import HeldSpeeds
from neurosat_ros.nodes.drivers.spikes import without_spikes
from neurosat_ros.nodes.fallback.steering import Steering

SATELLITE, PERIOD = craft(), 0.1
EVENTS = ("stop", "arm", "kill", "restart", "stale", "fresh", "setpoint", "bad setpoint")


def new_steering(supervisor):
    supervisor.enter(State.STANDBY)
    supervisor.reset()
    return Steering(supervisor, at_rest=False)


@pytest.fixture(scope="module")
def supervisor():
    return Supervisor(load_supervised("neural", SATELLITE, PERIOD, "neural"))


def fly_one(steering, rate, now):
    steering.prepare(Measurement(rate, np.zeros(4)), steering.request(now))
    return steering.decide(None)


@pytest.mark.parametrize("seed", range(40))
def test_there_is_torque_only_when_asked_for_and_a_law_commands_only_while_the_gyro_reads(supervisor, seed):
    """The expectation is kept here in two flags, apart from the table of states."""
    rng, steering = random.Random(seed), new_steering(supervisor)
    memory, stopped, asked, stale, story = steering.memory, False, False, False, []
    for step in range(1, 60):
        story.append(event := rng.choice(EVENTS))
        if event in ("stale", "fresh"):
            stale = event == "stale"
        elif event == "kill":
            steering = None
        elif event == "restart":
            steering = new_steering(supervisor)
            steering.restore(memory)
        elif steering and event == "stop":
            stopped, asked = True, False
            steering.stop()
        elif steering and event == "arm":
            stopped = False
            steering.arm()
        elif steering:
            good = event == "setpoint"
            asked |= good and not stopped
            assert steering.ask(np.array([rng.uniform(0.01, 0.02) if good else np.nan, 0, 0]), step, step) == good
        if steering:
            torque = fly_one(steering, np.full(3, np.nan if stale else rng.gauss(0, 1e-4)), step)
            assert (asked and not stale) == (supervisor.state == State.CONTROL), story
            if asked and stale:  # no law commands, but the wheels may be held at their speeds
                assert supervisor.state == State.BLIND and not supervisor.status.commander.any(), story
            else:
                assert (torque is not None) == asked, story
            assert supervisor.command.torque.any() == (torque is not None), story
            assert (supervisor.state == State.STOPPED) == stopped, story
            memory = steering.memory


def test_a_stream_that_ends_brings_the_setpoint_to_zero_also_after_a_restart(supervisor):
    steering = new_steering(supervisor)
    steering.timeout = 0.5
    steering.ask(np.ones(3), 1, now=10)
    memory = steering.memory
    assert steering.request(10.4).rate.all() and not steering.request(10.6).rate.any()
    steering = new_steering(supervisor)
    steering.timeout = 0.5
    steering.restore(memory)
    assert not steering.request(11).rate.any()


def test_a_held_speed_ignores_noise_and_spikes_and_follows_a_wheel_that_has_run_down():
    held, speeds = HeldSpeeds(SATELLITE, PERIOD), np.array([100.0, -100, 300, 0])
    held.driven(speeds + 30)
    for reading in (speeds, speeds + 1, speeds + 65535, speeds, speeds + 200, speeds, speeds * np.nan):
        np.testing.assert_array_equal(held.hold(held.believed(reading)), speeds)
    for _ in range(2):
        command = held.hold(held.believed(np.zeros(4)))
    assert not command.any()


@pytest.mark.parametrize("wraps", [False, True])
def test_an_encoders_speed_is_that_of_a_wheel_speeding_up_to_many_turns_a_reading(wraps):
    encoder, acceleration = Encoder(0.05), -80.0
    for time in np.arange(0, 7, 0.02):
        angle = acceleration * time**2 / 2
        found = encoder.add(time, angle % (2 * np.pi) if wraps else angle)
    speed, age = found
    assert speed == pytest.approx(acceleration * (time - age))


def test_a_spike_is_left_out_of_a_gyros_mean_and_a_vibration_is_not():
    readings = list(np.outer(np.sin(np.linspace(0, 2 * np.pi, 20, endpoint=False)), [1.0, 0, 0]))
    np.testing.assert_array_equal(without_spikes([*readings, np.array([0, 32.0, 0])], 0.01), readings)
