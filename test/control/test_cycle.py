"""The rate loop's inputs beside the setpoint, and the compiled cycle against the same source in NumPy."""

import numpy as np
import pytest

from helpers import craft, ideal, reach, rms, scenario, step_to
from neurosat_ros import load_controller
from neurosat_ros.arrays import leaves, split, tree_map
from neurosat_ros.compiler.loop import Loop
from neurosat_ros.control.models.loading import load_supervised
from neurosat_ros.control.models.registry import LAWS
from neurosat_ros.control.runtime.controller import Controller
from neurosat_ros.simulation.rollout import Flying, Rollout, everything, fly_period
from neurosat_ros.simulation.world import Script


def test_the_whole_compiled_loop_equals_its_source_in_numpy():
    satellite, faults = craft(max_rate=0.05), [{"time": 1.03, "wheel": 1, "kind": "dead"}]
    plans = [scenario(satellite, 3, setpoints=step_to([0.08, 0, n / 50]), faults=faults, seed=n) for n in range(2)]
    system = load_supervised("neural", satellite, 0.1, "hybrid")
    script = Script(plans)
    conditions, state = script.draw(30), Flying(script.start, system.start(2))
    trees = *split((script.world, system.parameters), 2), state, tree_map(lambda array: array[0], conditions)
    fast, plain = (
        Loop(fly_period, (system.cycle, everything), *trees, traced=x).run(conditions) for x in (True, False)
    )
    for ours, theirs in zip(leaves(fast), leaves(plain), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize("name", list(LAWS))
def test_every_law_takes_the_fast_path(name):
    controller = Controller(LAWS[name], LAWS[name].new_weights(np.random.default_rng(0), 4), craft(), 0.1)
    controller.warm_up()
    assert controller._stepper._loop.compiled


def errors(name, plan, **told):
    rollout = Rollout(load_controller(name, plan.satellite).system, [plan])
    conditions = rollout.script.draw(round(plan.duration / plan.period))
    request = conditions.request._replace(**{key: x + 0 * conditions.request.rate for key, x in told.items()})
    return (request.rate - rollout.run(conditions._replace(request=request)).truth.rate)[:, 0]


@pytest.mark.parametrize("name", ["neural", "pid", "self-tuning"])
def test_a_known_torque_is_fed_forward(name):
    torque = np.array([2e-3, -1e-3, 1e-3])
    plan = scenario(craft(), 3, setpoints=[], external_torque=torque.tolist())
    assert rms(errors(name, plan, known_torque=torque)) < 0.5 * rms(errors(name, plan))


@pytest.mark.parametrize("name", ["neural", "pid", "self-tuning"])
def test_a_given_acceleration_spares_the_differencing_of_a_noisy_reference(name):
    satellite, rng = ideal(), np.random.default_rng(0)
    slope = np.array([3.0, 0, 0]) * reach(satellite)  # rad/s^2: three tenths of full torque
    rate = slope * 0.1 * np.arange(40)[:, None, None] + rng.normal(0, 0.3 * reach(satellite), (40, 1, 3))
    plan, clean = scenario(satellite, 4, setpoints=[]), slope * 0.1 * np.arange(40)[:, None]
    given, differenced = (
        clean - (rate[:, 0] - errors(name, plan, rate=rate, **more)) for more in ({"acceleration": slope}, {})
    )
    assert rms(given) < 0.8 * rms(differenced)


@pytest.mark.parametrize("name", ["neural", "pid"])
def test_the_stated_bias_of_the_gyro_is_subtracted(name):
    plan = scenario(ideal(gyro={"bias": [4e-3, 0, -2e-3]}), 20, setpoints=[])
    assert np.abs(errors(name, plan)[-20:]).max() < 1e-5
