"""From an ONNX model to a `Network` and its weights.

The graph is run once, on zeros, for one satellite. That checks each node, and gives the value of everything that does
not depend on the inputs, such as shapes and rearranged weights.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx

from neurosat_ros.arrays import Array, Floats
from neurosat_ros.control.policies.network import Constant, Network, Node, Shape
from neurosat_ros.control.policies.observation import observation_size
from neurosat_ros.control.policies.onnx_file import one_line
from neurosat_ros.control.policies.operators import OPERATORS
from neurosat_ros.control.policies.recurrent import RECURRENT
from neurosat_ros.errors import UserError

OLDEST_OPSET = 9  # older ones broadcast by other rules
MAX_WEIGHTS = 1_000_000
MAX_COMPUTED = 50_000  # numbers a period, each of which is a statement to compile
MAX_FOLDED = 8 * MAX_WEIGHTS  # numbers worked out at loading; an exporter may copy each weight several times
SMALL = 64  # entries; a larger constant is no shape or list of axes, so shape inference need not see it
STATEMENTS_PER_GATE = 4  # for each row of a recurrent layer's weights
_STANDARD = ("", "ai.onnx")
_STRUCTURAL = ("Constant", "CastLike", "If")  # they leave no node of their own kind behind
_REFUSED_BY_ONNX = (onnx.checker.ValidationError, onnx.shape_inference.InferenceError, onnx.defs.SchemaError)
_MALFORMED = (ValueError, TypeError, LookupError, ArithmeticError, AttributeError, *_REFUSED_BY_ONNX)


class Translated(NamedTuple):
    network: Network
    weights: dict[str, Floats]
    wheels: int


def _widened(array: Any) -> Array:
    """Compiled code has flags and doubles. Whole numbers count sizes, and stay as they are."""
    array = np.asarray(array)
    return array if array.dtype.kind in "biu" else array.astype(float, copy=False)


def _plain(attribute: onnx.AttributeProto) -> Any:
    value = onnx.helper.get_attribute_value(attribute)
    if isinstance(value, onnx.TensorProto):
        return _widened(onnx.numpy_helper.to_array(value))
    if isinstance(value, list):
        return tuple(each.decode() if isinstance(each, bytes) else each for each in value)
    return value.decode() if isinstance(value, bytes) else value


def _names_read(node: onnx.NodeProto) -> set[str]:
    branches = [each.g for each in node.attribute if each.HasField("g")]
    inner = [_names_read(each) for branch in branches for each in branch.node]
    return set(node.input).union(*inner, (output.name for branch in branches for output in branch.output)) - {""}


def _needed(nodes: Sequence[onnx.NodeProto], outputs: Iterable[str]) -> list[onnx.NodeProto]:
    """Without those that lead only to other outputs, such as a critic's value."""
    wanted = set(outputs)
    kept = []
    for node in reversed(nodes):
        if wanted.intersection(node.output):
            wanted |= _names_read(node)
            kept.append(node)
    return kept[::-1]


def _require_supported(nodes: Sequence[onnx.NodeProto]) -> None:
    names = {each.op_type if each.domain in _STANDARD else f"{each.domain}.{each.op_type}" for each in nodes}
    if unknown := sorted(names - {*OPERATORS, *_STRUCTURAL}):
        draws = any(name.startswith(("Random", "Bernoulli", "Multinomial")) for name in unknown)
        advice = "export the deterministic action" if draws else "docs/policies.md lists those that are"
        raise UserError(f"the operator {', '.join(map(repr, unknown[:10]))} is not supported; {advice}")


def _shape_for_one(value: onnx.ValueInfoProto) -> Shape:
    """An axis whose size is left open is the batch or the time, and both are 1 in flight."""
    return tuple(axis.dim_value if axis.HasField("dim_value") else 1 for axis in value.type.tensor_type.shape.dim)


def _extent(shape: Iterable[int]) -> int:
    """The size of an array, with an empty axis counted as 1, since work is done along the others all the same."""
    return math.prod(max(size, 1) for size in shape)


class Walk:
    """Through a graph's nodes in order, to sort what varies from what is fixed."""

    def __init__(self, opset: int) -> None:
        self.opset = opset
        self.values: dict[str, Array] = {}
        self.types: dict[str, int] = {}  # as the file has them
        self.varying: set[str] = set()  # the values that depend on the inputs
        self.nodes: list[Node] = []  # that give those
        self._computed = self._folded = 0

    def _count(self, numbers: int, varies: bool) -> None:
        """Before they are computed, so that a small file cannot fill the memory."""
        self._computed += numbers * varies
        self._folded += numbers * (not varies)
        if self._computed > MAX_COMPUTED:
            raise UserError(f"computes more than the limit of {MAX_COMPUTED:,} numbers a period for a policy")
        if self._folded > MAX_FOLDED:
            raise UserError(f"its constants grow beyond the limit of {MAX_FOLDED:,} numbers for a policy")

    def _define(self, name: str, value: Any, kind: int, varies: bool) -> None:
        if name in self.values:
            raise ValueError(f"{name!r} is defined twice")
        self.values[name], self.types[name] = _widened(value), kind
        if varies:
            self.varying.add(name)
            if self.values[name].dtype.kind in "iu":
                raise ValueError(f"{name!r} is a whole number that depends on the observation")

    def add_input(self, value: onnx.ValueInfoProto, shape: Shape) -> None:
        kind = value.type.tensor_type.elem_type
        self._count(_extent(shape), varies=True)
        self._define(value.name, np.zeros(shape, onnx.helper.tensor_dtype_to_np_dtype(kind)), kind, varies=True)

    def _add_tensor(self, name: str, tensor: onnx.TensorProto) -> None:
        self._define(name, onnx.numpy_helper.to_array(tensor), tensor.data_type, varies=False)

    def run(self, graph: onnx.GraphProto, outputs: Sequence[str]) -> None:
        nodes = _needed(graph.node, outputs)
        _require_supported(nodes)
        for tensor in graph.initializer:
            self._add_tensor(tensor.name, tensor)
        for node in nodes:
            try:
                self._step(node)
            except UserError:
                raise
            except _MALFORMED as error:
                raise UserError(f"its {node.op_type} node {node.name!r} cannot be flown: {one_line(error)}") from None

    def _step(self, node: onnx.NodeProto) -> None:
        attributes = {each.name: _plain(each) for each in node.attribute}
        if node.op_type == "If":
            self._take_branch(node, attributes)
        elif node.op_type == "Constant":
            (value,) = attributes.values()
            kind = self._infer(node)[node.output[0]].tensor_type.elem_type
            self._define(node.output[0], value, kind, varies=False)
        elif node.op_type == "CastLike":
            self._step(onnx.helper.make_node("Cast", node.input[:1], node.output, to=self.types[node.input[1]]))
        else:
            self._apply(node, attributes)

    def _take_branch(self, node: onnx.NodeProto, branches: dict[str, onnx.GraphProto]) -> None:
        """Exporters branch on shapes, which are known here."""
        if node.input[0] in self.varying:
            raise ValueError("it branches on the observation; use torch.where")
        branch = branches["then_branch" if self.values[node.input[0]] else "else_branch"]
        self.run(branch, [output.name for output in branch.output])
        for inner, outer in zip(branch.output, node.output, strict=True):
            self._step(onnx.helper.make_node("Identity", [inner.name], [outer]))

    def _infer(self, node: onnx.NodeProto) -> dict[str, onnx.TypeProto]:
        """The types and shapes of its outputs, by ONNX's own rules."""
        values = {name: self.values[name] for name in node.input if name}
        types = {name: onnx.helper.make_tensor_type_proto(self.types[name], x.shape) for name, x in values.items()}
        known = {
            name: onnx.numpy_helper.from_array(x.astype(onnx.helper.tensor_dtype_to_np_dtype(self.types[name])), name)
            for name, x in values.items()
            if name not in self.varying and x.size <= SMALL
        }
        schema = onnx.defs.get_schema(node.op_type, self.opset)
        opsets = [onnx.helper.make_opsetid("", self.opset)]
        return onnx.shape_inference.infer_node_outputs(schema, node, types, known, opset_imports=opsets)

    def _as_of_today(self, node: onnx.NodeProto, attributes: dict[str, Any]) -> dict[str, Any]:
        """The attributes that the functions of `OPERATORS` take."""
        if node.op_type == "Cast":
            return {"to": _widened(np.zeros((), onnx.helper.tensor_dtype_to_np_dtype(attributes["to"]))).dtype.name}
        if node.op_type == "Split":
            return attributes | {"num_outputs": len(node.output)}
        if node.op_type in ("Softmax", "LogSoftmax") and self.opset < 13:  # it was over all axes from this one on
            axes = range(self.values[node.input[0]].ndim)
            return {"axis": tuple(axes[attributes.get("axis", 1) :])}
        return attributes

    def _hidden_work(self, node: onnx.NodeProto, size: int) -> int:
        """The statements that its outputs' `size` does not show. A vector times a matrix of weights is one loop."""
        if node.op_type not in ("MatMul", "Gemm", *RECURRENT):
            return 0
        left, right = (self.values[name] for name in node.input[:2])
        if node.op_type in RECURRENT:
            return STATEMENTS_PER_GATE * left.shape[0] * left.shape[1] * right.shape[1]
        sides = zip(node.input, (left, right), strict=False)
        looped = any(name not in self.varying and side.ndim == 2 for name, side in sides)
        return 0 if looped else size * left.shape[-1]

    def _apply(self, node: onnx.NodeProto, attributes: dict[str, Any]) -> None:
        varies = node.op_type not in ("Shape", "Size") and not self.varying.isdisjoint(node.input)
        types = {name: found.tensor_type for name, found in self._infer(node).items() if name}
        if not all(
            each.HasField("shape") and all(x.HasField("dim_value") for x in each.shape.dim) for each in types.values()
        ):
            raise ValueError("the size of its result is not fixed")
        size = sum(_extent(axis.dim_value for axis in each.shape.dim) for each in types.values())
        self._count(size + self._hidden_work(node, size), varies)
        translated = Node(
            node.op_type, tuple(node.input), tuple(node.output), (*self._as_of_today(node, attributes).items(),)
        )
        results = translated.run(self.values)
        for name in filter(None, results):
            self._define(name, results[name], types[name].elem_type, varies)
        if varies:
            self.nodes.append(translated._replace(outputs=translated.outputs[: len(results)]))


def _check_ends(walk: Walk, inputs: Sequence[str], outputs: Sequence[str]) -> int:
    """Returns the number of wheels."""
    observation, action = walk.values[inputs[0]], walk.values[outputs[0]]
    if observation.size != max(observation.shape, default=1):
        raise UserError(f"its first input has the shape {observation.shape}; export it with a batch of one satellite")
    if observation.size != observation_size(action.size):
        raise UserError(
            f"takes {observation.size} numbers and gives {action.size}, but a policy gives one for each of its wheels, "
            "and takes 6 and two more for each wheel"
        )
    for memory, source in zip(inputs[1:], outputs[1:], strict=True):
        wanted, found = walk.values[memory].shape, walk.values[source].shape
        if math.prod(wanted) != math.prod(found):
            raise UserError(f"its memory {memory!r} has the shape {wanted}, and is fed from {source!r} with {found}")
    return int(action.size)


def network_of(walk: Walk, inputs: Sequence[str], outputs: Sequence[str]) -> tuple[Network, dict[str, Floats]]:
    """Values are named afresh, by number, so that none of the file's text gets into generated code."""
    used = [*inputs, *(name for node in walk.nodes for name in (*node.inputs, *node.outputs)), *outputs]
    new = {name: f"value_{number}" for number, name in enumerate(dict.fromkeys(filter(None, used)))}
    fixed = {new[name]: walk.values[name] for name in new if name not in walk.varying}
    if sum(array.size for array in fixed.values()) > MAX_WEIGHTS:
        raise UserError(f"has more than the limit of {MAX_WEIGHTS:,} weights for a policy")
    weights = {name: array for name, array in fixed.items() if array.dtype.kind == "f" and array.size > 1}

    def renamed(names: Sequence[str]) -> tuple[str, ...]:
        return tuple(new.get(name, "") for name in names)

    network = Network(
        inputs=tuple((new[name], walk.values[name].shape) for name in inputs),
        outputs=renamed(outputs),
        constants=tuple(Constant.of(name, array) for name, array in fixed.items() if name not in weights),
        nodes=tuple(node._replace(inputs=renamed(node.inputs), outputs=renamed(node.outputs)) for node in walk.nodes),
    )
    return network, {name: np.array(array, order="C") for name, array in weights.items()}


def translate(model: onnx.ModelProto) -> Translated:
    graph = model.graph
    opset = max((each.version for each in model.opset_import if each.domain in _STANDARD), default=0)
    if not OLDEST_OPSET <= opset <= onnx.defs.onnx_opset_version():
        raise UserError(f"has operator set {opset}; export it with {OLDEST_OPSET} to {onnx.defs.onnx_opset_version()}")
    stored = {tensor.name for tensor in graph.initializer}
    given = [value for value in graph.input if value.name not in stored]
    inputs = [value.name for value in given]
    outputs = [value.name for value in graph.output][: len(inputs)]
    if not inputs:
        raise UserError("has no input, and a policy's first input is the observation")
    if len(outputs) < len(inputs):
        raise UserError(f"has the memory {inputs[len(outputs)]!r} as an input, and no output to feed it from")
    walk = Walk(opset)
    try:
        with np.errstate(all="ignore"):
            for value in given:
                walk.add_input(value, _shape_for_one(value))
            walk.run(graph, outputs)
        wheels = _check_ends(walk, inputs, outputs)
        return Translated(*network_of(walk, inputs, outputs), wheels)
    except UserError:
        raise
    except _MALFORMED as error:
        raise UserError(f"not a sound ONNX model: {one_line(error)}") from None
