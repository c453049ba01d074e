"""The contract of `load_controller`, and model files."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy

from helpers import craft, fly, scenario, step_to
from neurosat_ros import UserError, load_controller
from neurosat_ros.control.models.loading import load_model, shipped

SHIPPED = pytest.mark.parametrize("name", ["neural", "pid", "feedback-linearization", "self-tuning"])
GOAL, REST, IDLE = np.array([0.01, 0, 0]), np.zeros(3), np.zeros(4)


@SHIPPED
@pytest.mark.parametrize("period", [0.01, 0.1])
def test_a_batch_equals_its_members_and_reset_forgets(name, period):
    rng = np.random.default_rng(0)
    samples = [[rng.normal(0, size, (2, width)) for size, width in ((0.01, 3), (0.01, 3), (5, 4))] for _ in range(15)]
    controller = load_controller(name, craft(), period)
    together = np.array([controller.step(*sample) for sample in samples])
    for member in range(2):
        controller.reset()
        alone = [controller.step(*(part[member].tolist() for part in sample)) for sample in samples]
        np.testing.assert_allclose(alone, together[:, member], rtol=0, atol=1e-12)


@SHIPPED
@pytest.mark.parametrize("period", [0.01, 0.1])
@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e300])
def test_a_bad_sample_gets_zero_and_the_next_is_controlled(name, period, bad):
    controller = load_controller(name, craft(), period)
    for _ in range(3):
        controller.step([GOAL, GOAL], REST, IDLE)
    torque = controller.step([GOAL, GOAL], [REST, [0, bad, 0]], IDLE)
    assert torque[0].any() and not torque[1].any()
    assert (craft().axes @ controller.step([GOAL, GOAL], REST, IDLE).T)[0].max() < 0  # the wheels turn the other way


@SHIPPED
def test_a_controller_follows_what_was_applied(name):
    told, untold = (load_controller(name, craft()) for _ in range(2))
    for _ in range(3):
        ours, theirs = told.step(REST, REST, IDLE, applied=np.full(4, 0.003)), untold.step(REST, REST, IDLE)
    assert np.abs(ours - theirs).max() > 2e-4


def test_misuse_is_named():
    controller = load_controller("pid", craft())
    with pytest.raises(UserError, match="wheel_speeds must have 4 values"):
        controller.step(GOAL, REST, REST)
    controller.step(GOAL, REST, IDLE)
    with pytest.raises(UserError, match="call reset"):
        controller.step([GOAL, GOAL], REST, IDLE)
    with pytest.raises(UserError, match="arrays of numbers"):
        controller.step("fast", REST, IDLE)
    assert load_controller("pid", "6u", "10 Hz").step(np.zeros((0, 3)), REST, IDLE).shape == (0, 4)
    with pytest.raises(UserError, match="did you mean 'neural'"):
        load_controller("nueral", craft())
    with pytest.raises(UserError, match="positive"):
        load_controller("pid", craft(), period=0)


@SHIPPED
def test_wheels_in_a_plane_are_refused_naming_the_axis(name):
    flat = craft(
        "3u", wheels=[craft("3u").wheels[0].plain() | {"axis": axis} for axis in ([1, 0, 0], [0, 0, 1], [1, 0, 1])]
    )
    with pytest.raises(UserError, match="about the axis y"):
        load_controller(name, flat)


def test_a_case_outside_the_training_is_refused_with_the_command():
    many = craft(wheels=craft().plain()["wheels"] * 3)
    for satellite, period in ((many, 0.1), (craft(), 5)):
        with pytest.raises(UserError, match=f"neurosat train neural --satellite FILE --period {period:g}"):
            load_controller("neural", satellite, period)
    assert np.abs(fly("pid", scenario(many, 5, setpoints=step_to(GOAL))).error[-1]).max() < 1e-3


def with_weights(**changes):
    model = load_model("neural")
    return type(model)(model.method, model.weights | changes, model.coverage, "", 0, None, model.law_version).to_bytes()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (shipped("neural").read_bytes()[:-100], "truncated"),
        (b"", "truncated"),
        (pickle.dumps({"a": 1}), "pickle"),
        (safetensors.numpy.save({"a": np.ones(2)}), "metadata"),
        (with_weights(**{"head.bias": np.ones(2)}), r"'head.bias' has shape \(2,\)"),
        (with_weights(**{"head.bias": np.full(16, np.nan)}), "not finite"),
        (with_weights().replace(b'"format_version":"2"', b'"format_version":"7"'), "format version 7"),
        (with_weights().replace(b'"law_version":"3"', b'"law_version":"7"'), "version 7 of neural"),
    ],
    ids=["truncated", "empty", "pickle", "foreign", "shape", "nan", "version", "law"],
)
def test_a_bad_model_is_refused_with_the_cause(tmp_path, data, message):
    (tmp_path / "model.safetensors").write_bytes(data)
    with pytest.raises(UserError, match=message):
        load_controller(tmp_path / "model.safetensors", craft())


def test_flying_imports_neither_torch_nor_ros():
    code = (
        "import sys; from neurosat_ros import *; load_controller('neural', load_satellite('6u')).warm_up();"
        "sys.exit(bool({'torch', 'rclpy'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
