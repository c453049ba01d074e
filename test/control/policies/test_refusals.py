"""A policy that cannot be flown is refused as it is loaded, by its cause."""

import pickle
import sys
import zipfile

import numpy as np
import pytest

from helpers import craft
from neurosat_ros import UserError, load_controller
from neurosat_ros.control.models.loading import load_model
from policy_files import integrating, write_policy

onnx = pytest.importorskip("onnx")

ZEROS = np.zeros((14, 4))
PUSH = "push = MatMul(observation, matrix) "


def refusal(path, satellite="6u"):
    with pytest.raises(UserError) as refused:
        load_controller(path, craft(satellite))
    assert path.name in str(refused.value) and "\n" not in str(refused.value)
    return str(refused.value)


@pytest.mark.parametrize(
    ("body", "more", "cause"),
    [
        ("action = Det(push)", {}, "'Det' is not supported"),
        ("action = com.example.Relu(push)", {}, "'com.example.Relu' is not supported"),
        ("action = RandomNormalLike(push)", {}, "export the deterministic action"),
        ("action = Add(push, observation)", {}, "Add node"),
        ("action = Add(push, unheard)", {}, "unheard"),
        ("action = Relu(observation)", {}, "takes 14 numbers and gives 14"),
        ("action = Relu(push)", {"opset": 6}, "operator set 6"),
        ("action = Relu(push)", {"inputs": ", float[1,2] held"}, "'held' as an input, and no output"),
        ("action = Relu(push)", {"inputs": ", float[1,2] held", "outputs": ", float[1,4] push"}, "fed from 'push'"),
        ("whole = Cast<to=7>(push) action = Cast<to=1>(whole)", {}, "whole number that depends on the observation"),
        ("big = Expand(push, size) action = ReduceSum(big)", {"size": [10**9, 4]}, "50,000 numbers a period"),
        ("big = ConstantOfShape(size) action = Add(push, big)", {"size": [10**9, 4]}, "constants grow beyond"),
        ("action = Relu(push)", {"inputs": ", float[9999999999] held", "outputs": ", float[1,4] push"}, "50,000"),
    ],
)
def test_a_graph_that_cannot_be_flown(tmp_path, body, more, cause):
    assert cause in refusal(write_policy(tmp_path / "policy.onnx", PUSH + body, matrix=ZEROS, **more))


def test_without_the_library_the_message_names_the_extra(tmp_path, monkeypatch):
    path = integrating(tmp_path / "policy.onnx")
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(UserError, match=r"\.\[onnx\]"):
        load_model(path)


def test_another_number_of_wheels(tmp_path):
    assert "a policy for 4 wheels, not 3" in refusal(integrating(tmp_path / "policy.onnx"), "3u")


def test_an_unsupported_operator_that_leads_to_no_action_is_left_out(tmp_path):
    path = write_policy(
        tmp_path / "policy.onnx", PUSH + "action = Relu(push) value = Det(push)", outputs=", float value", matrix=ZEROS
    )
    assert load_model(path).method == "policy"


def test_a_file_that_is_large_damaged_or_a_pickle(tmp_path):
    path = integrating(tmp_path / "policy.onnx")
    content = path.read_bytes()
    for changed, cause in [
        (content + bytes(16_000_000), "16,000,000 bytes"),
        (content[:-40], "truncated or damaged"),
        (b"", "no graph"),
        (pickle.dumps({"weight": 1}), "a pickle, which is never loaded"),
    ]:
        path.write_bytes(changed)
        assert cause in refusal(path)
    with zipfile.ZipFile(tmp_path / "policy.pt", "w") as archive:
        archive.writestr("data.pkl", pickle.dumps(1))
    assert "torch.onnx.export" in refusal(tmp_path / "policy.pt")


def test_any_damage_gives_a_policy_or_a_refusal(tmp_path):
    path, rng = integrating(tmp_path / "policy.onnx"), np.random.default_rng(0)
    content = np.frombuffer(path.read_bytes(), np.uint8)
    refused = 0
    for _ in range(300):
        path.write_bytes(
            np.where(rng.random(len(content)) < 0.005, rng.integers(0, 256, len(content)), content).astype(np.uint8)
        )
        try:
            load_model(path)
        except UserError:
            refused += 1
    assert 100 < refused < 300


def test_weights_are_read_only_from_its_own_folder(tmp_path):
    model, folder = onnx.load(integrating(tmp_path / "policy.onnx")), tmp_path / "own"
    folder.mkdir()
    path = folder / "policy.onnx"
    onnx.save(model, path, save_as_external_data=True, location="weights", size_threshold=0)
    whole = load_model(path)
    (tmp_path / "kept.onnx").write_bytes(whole.to_bytes())
    assert load_model(tmp_path / "kept.onnx").digest == whole.digest

    (folder / "weights").rename(tmp_path / "weights")
    assert "must be copied along" in refusal(path)
    (folder / "link").symlink_to(tmp_path / "weights")
    for location in ("../weights", str(tmp_path / "weights"), "link"):
        model = onnx.load(path, load_external_data=False)
        for tensor in model.graph.initializer:
            tensor.external_data[0].value = location
        path.write_bytes(model.SerializeToString())
        assert "outside its own folder" in refusal(path)
