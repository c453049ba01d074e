"""A policy in the cycle that users fly."""

import numpy as np
import pytest

from helpers import craft, rms, scenario, step_to
from neurosat_ros import UserError, load_controller, load_scenario, monte_carlo, simulate
from neurosat_ros.control.models.loading import load_model
from neurosat_ros.flight_code.files import flight_code
from neurosat_ros.learning.adaptation import adapt
from policy_files import integrating, write_policy

pytestmark = pytest.mark.xdist_group("policies")  # they share the machine code of one graph
SATELLITE = craft()
LIMITS = SATELLITE.per_wheel("max_torque")
STEP = scenario(SATELLITE, 20, setpoints=step_to([0.04, -0.03, 0.05], 1))


def commanders(flight):
    return [each.commander for each in flight.handovers]


def test_under_the_fallback_it_commands_what_it_would_in_the_environment(tmp_path):
    gymnasium = pytest.importorskip("gymnasium")
    from onnx.reference import ReferenceEvaluator

    path = integrating(tmp_path / "policy.onnx")
    exact = craft(wheel={"speed_noise": 0}, gyro={})
    plan = STEP.replace(satellite=exact, dispersions="none")
    flight, evaluator = simulate(plan, controller=path), ReferenceEvaluator(str(path))
    environment, total = gymnasium.make("neurosat_ros.gym:RateControl-v0", scenario=plan), np.zeros((1, 4), np.float32)
    observation, _ = environment.reset()
    for torque in flight.torque[:-1]:
        action, total = evaluator.run(None, {"observation": observation[None], "total": total})
        np.testing.assert_allclose(torque / LIMITS, action[0].clip(-1, 1), atol=1e-3)
        observation = environment.step(action[0])[0]
    assert commanders(flight) == ["neural"] and rms((flight.rate - flight.setpoint)[-20:]) < 1e-3


@pytest.mark.parametrize(("factor", "reason"), [(np.nan, "NaN"), (np.inf, "NaN"), (-1.0, "losing"), (0.0, "losing")])
def test_a_bad_one_is_displaced_and_its_verdict_says_so(tmp_path, factor, reason):
    path = integrating(tmp_path / "policy.onnx", factor)
    flight = simulate(STEP, controller=path)
    assert any(each.commander == "pid" and reason in each.reason for each in flight.handovers)
    assert rms((flight.rate - flight.setpoint)[-100:]) < 0.3 * rms(flight.setpoint)
    verdicts = monte_carlo(load_scenario("review"), controller=str(path), episodes=8)
    assert not verdicts.filter(name="scan rate")["met"].item()
    assert np.isfinite(factor) or not verdicts["met"].any()  # though the PID, which flew, meets them all


def test_the_limits_hold_one_that_would_spin_its_wheels_up_and_turn_too_fast(tmp_path):
    # Equal and opposite torques turn the body about no axis, so only the limits can stop them.
    matrix = np.vstack([-0.15 * SATELLITE.axes, np.zeros((11, 4))])
    body = "action = Gemm(observation, matrix, spin)"
    path = write_policy(tmp_path / "policy.onnx", body, matrix=matrix, spin=[0.5, -0.5, 0.5, -0.5])
    shares = np.abs(simulate(STEP, controller=path).torque / LIMITS)
    assert shares[5].min() > 0.4 and shares[-20:].mean(axis=0).min() < 0.1
    flight = simulate(STEP.replace(satellite={"max_rate": 0.05}), controller=path)
    assert 0.04 < np.linalg.norm(flight.rate, axis=1).max() < 0.05 < np.linalg.norm(flight.setpoint[-1])


def test_its_memory_starts_at_zero_for_each_member_and_again_when_nothing_is_asked(tmp_path):
    controller = load_controller(integrating(tmp_path / "policy.onnx"), SATELLITE)
    setpoints, rate, speeds = np.array([[0.01, 0, 0], [0, 0.02, 0]]), np.zeros((2, 3)), np.zeros((2, 4))
    first, second = (controller.step(setpoints, rate, speeds) for _ in range(2))
    assert not controller.step(setpoints * [[np.nan], [1]], rate, speeds)[0].any()
    again = controller.step(setpoints, rate, speeds)
    assert (again[0] == first[0]).all() and (np.abs(again[1]) > np.abs(second[1])).all()
    assert controller.health is None and not controller.limited.any()


def test_it_points_whatever_the_gyros_bias(tmp_path):
    satellite = craft(star_tracker={})
    truth = satellite.replace(gyro={"bias": [1e-3, -1e-3, 1e-3]})
    plan = scenario(satellite, 90, true_satellite=truth, setpoints=[{"time": 0, "attitude": [0.1, 0, 0, 0.995]}])
    flight = simulate(plan, controller=integrating(tmp_path / "policy.onnx"))
    assert commanders(flight) == ["neural"]
    np.testing.assert_allclose(flight.attitude[-50:].mean(axis=0), plan.schedule[0].attitude, atol=2e-4)


def test_its_flight_code_flies_as_it_does(tmp_path):
    path = integrating(tmp_path / "policy.onnx")
    for name, text in flight_code(SATELLITE, "test", 0.1, str(path), "neural", page=False).items():
        (tmp_path / name).write_text(text)
    ours, theirs = (simulate(STEP, controller=each) for each in (path, tmp_path / "neurosat.c"))
    np.testing.assert_allclose(theirs.rate, ours.rate, atol=1e-5)


def test_it_is_not_adapted(tmp_path):
    with pytest.raises(UserError, match="cannot be adapted"):
        adapt([], SATELLITE, load_model(integrating(tmp_path / "policy.onnx")), 0.1, 0, 0, "test")
