"""Small ONNX policies, written without torch."""

import numpy as np
import pytest

from helpers import craft


def write_policy(path, body, inputs="", outputs="", opset=18, **weights):
    """For four wheels: a graph from `observation` to `action` in ONNX's own text format, with arrays as its weights."""
    onnx = pytest.importorskip("onnx")
    ends = f"(float[1,14] observation{inputs}) => (float[1,4] action{outputs})"
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": {opset}]> policy {ends} {{ {body} }}')
    for key, value in weights.items():
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, key))
    onnx.save(model, path)
    return path


def integrating(path, factor=1.0):
    """A PI law for the 6u, whose memory is the sum of its pushes. Its action is multiplied by `factor`."""
    body = """push = MatMul(observation, matrix)  more = Clip(push, low, high)  following = Add(total, more)
              slow = Mul(total, share)  both = Add(push, slow)  action = Mul(both, factor)"""
    matrix = np.vstack([-0.15 * craft().axes, np.zeros((11, 4))])
    weights = {"matrix": matrix, "low": -0.03, "high": 0.03, "share": 0.1, "factor": np.full(4, factor)}
    return write_policy(path, body, ", float[1,4] total", ", float[1,4] following", **weights)
