"""A motor that takes a PWM duty, against its closed form. The body is heavy, so its own motion does not count."""

import numpy as np
import pytest

from helpers import scenario
from neurosat_ros.control.actuation.duty_command import DutyModel, command_duty
from neurosat_ros.physics.effects.wheels import duty_torque
from neurosat_ros.physics.vehicle import Motors
from neurosat_ros.simulation.simulator import Simulator

J, STALL, NO_LOAD = 1e-4, 0.02, 500


def table(**wheel):
    motor = {"axis": [0, 0, 1], "inertia": J, "stall_torque": STALL, "no_load_speed": NO_LOAD, "dead_band": 0.15}
    return {"mass": 1, "inertia": [1e8] * 3, "wheels": [motor | wheel], "driver": {"command": "duty"}}


def speeds_under(plan, torque):
    simulator = Simulator([plan])
    return np.array(
        [simulator.step(np.array([[torque]]))[1].wheel_speeds[0, 0, 0] for _ in range(simulator.last_index)]
    )


def test_the_duty_gives_the_torque_at_any_speed_and_zero_torque_is_zero_duty():
    satellite, rng = scenario(table(), 1).satellite, np.random.default_rng(0)
    torque, speeds = rng.uniform(-0.005, 0.005, (500, 1)), rng.uniform(-370, 370, (500, 1))
    duty = command_duty(DutyModel.of(satellite, period=0), torque, speeds)
    np.testing.assert_allclose(duty_torque(Motors.of(satellite), duty, speeds), torque, atol=1e-7)
    assert not command_duty(DutyModel.of(satellite, 0.1), 0 * torque, speeds).any()


@pytest.mark.parametrize("delay", [0, 0.15])
def test_a_steady_torque_is_delivered_through_zero_speed(delay):
    plan = scenario(table(delay=delay), 10, setpoints=[], initial={"wheel_speeds": [-150]})
    np.testing.assert_allclose(np.diff(speeds_under(plan, 3e-3))[10:], 3e-3 * 0.1 / J, rtol=0.005)


def test_a_motor_at_full_duty_nears_its_no_load_speed_as_its_time_constant_says():
    plan = scenario(table(max_torque=STALL, max_speed=NO_LOAD), 8, setpoints=[], step=1e-3)
    expected = NO_LOAD * -np.expm1(-0.1 * np.arange(80) * STALL / (J * NO_LOAD))
    np.testing.assert_allclose(speeds_under(plan, STALL), expected, rtol=3e-4)
