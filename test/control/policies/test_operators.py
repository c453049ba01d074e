"""Every operator against the test cases of the ONNX standard, in NumPy and compiled."""

import warnings
from collections import defaultdict

import numpy as np
import pytest

from neurosat_ros import UserError
from neurosat_ros.compiler.loop import Loop
from neurosat_ros.control.policies.operators import OPERATORS

onnx = pytest.importorskip("onnx")
translation = pytest.importorskip("neurosat_ros.control.policies.translation")

pytestmark = pytest.mark.xdist_group("onnx cases")
REFUSED = (
    "training",
    "batchwise",
    "reverse",
    "bidirectional",
    "empty_set",
    "high_rank",
    "peepholes",
    "negative_pad_axes",
)
SIZES_ONLY = {"ConstantOfShape", "Range", "Shape", "Size"}  # their results never depend on an observation
NO_SMALL_CASE = {"Equal", "Erf", "GatherND", "Mish", "Slice"}  # of floats; the exporters' tests compile these
TYPES = (np.float32, np.float64, np.int32, np.int64, np.bool_)


@pytest.fixture(scope="module")
def cases():
    from onnx.backend.test.case.node import collect_testcases

    found = defaultdict(list)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        every = collect_testcases()
    for case in every:
        node, *more = case.model.graph.node
        given, expected = ([getattr(x, "dtype", None) for x in arrays] for arrays in case.data_sets[0])
        reduces = any(each.name == "reduction" for each in node.attribute)
        if not more and not reduces and all(any(kind == each for each in TYPES) for kind in given + expected):
            found[node.op_type].append(case)
    return found


def walked(case, varying):
    """The first inputs vary, and the rest are weights."""
    graph, given = onnx.GraphProto(), case.data_sets[0][0]
    graph.CopyFrom(case.model.graph)
    walk = translation.Walk(case.model.opset_import[0].version)
    for number, (value, array) in enumerate(zip(graph.input, given, strict=True)):
        if number < varying:
            walk.add_input(value, array.shape)
        else:
            graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(array), value.name))
    with np.errstate(all="ignore"):
        walk.run(graph, [graph.output[0].name])
    return walk


def step(network, weights, _, state, inputs):
    return state, network(weights, [inputs])[0]


@pytest.mark.parametrize("operator", sorted(OPERATORS.keys() - {"Cast"}))
def test_it_gives_the_standards_results(cases, operator):
    compiled = operator in SIZES_ONLY | NO_SMALL_CASE
    for case in cases[operator]:
        graph, ((first, *_), expected) = case.model.graph, case.data_sets[0]
        try:
            values = walked(case, 0).values
        except UserError:
            assert any(word in case.name for word in REFUSED), case.name
            continue
        for output, array in zip(graph.output, expected, strict=True):
            if output.name in values:
                assert values[output.name].shape == array.shape, case.name
                np.testing.assert_allclose(values[output.name], array, 1e-4, 1e-5, err_msg=case.name)
        if not compiled and first.dtype.kind in "fb" and 0 < first.size < 400:
            network, weights = translation.network_of(walked(case, 1), [graph.input[0].name], [graph.output[0].name])
            nothing = np.zeros((1, 0))
            loop = Loop(step, (network,), weights, nothing, nothing, first.reshape(1, -1))
            loop.advance()
            np.testing.assert_allclose(loop.outputs[0], expected[0].ravel(), 1e-4, 1e-5, err_msg=case.name)
            compiled = True
    assert cases[operator] and compiled
