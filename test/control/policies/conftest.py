import numpy as np
import pytest

from helpers import craft


@pytest.fixture
def write_policy(tmp_path):
    """Writes a graph from `observation` to `action`, given in ONNX's own text format, with arrays as its weights."""
    onnx = pytest.importorskip("onnx")

    def write(body, inputs="", outputs="", name="policy.onnx", wheels=4, opset=18, **weights):
        ends = f"(float[1,{6 + 2 * wheels}] observation{inputs}) => (float[1,{wheels}] action{outputs})"
        model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": {opset}]> policy {ends} {{ {body} }}')
        for key, value in weights.items():
            array = np.asarray(value)
            array = array.astype(np.float32) if array.dtype.kind == "f" else array
            model.graph.initializer.append(onnx.numpy_helper.from_array(array, key))
        onnx.save(model, tmp_path / name)
        return tmp_path / name

    return write


@pytest.fixture
def proportional(write_policy):
    """Writes a policy for the 6u that pushes against the error, with a gain and a factor on its action."""

    def write(gain=0.15, factor=1.0, name="policy.onnx"):
        matrix = np.vstack([-gain * craft().axes, np.zeros((11, 4))])
        body = "push = MatMul(observation, matrix)  action = Mul(push, factor)"
        return write_policy(body, name=name, matrix=matrix, factor=np.full(4, factor))

    return write
