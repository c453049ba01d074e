"""Read an ONNX file, with the weights that an exporter has put in files beside it, and check that it is sound."""

from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from neurosat_ros.errors import UserError

MAX_BYTES = 16_000_000  # of the file and its weights together
MAX_NODES = 5_000


def one_line(error: Exception) -> str:
    return " ".join(str(error).split())[:300]


def _graphs(graph: onnx.GraphProto) -> list[onnx.GraphProto]:
    """This one, and the branches within it."""
    inner = [each.g for node in graph.node for each in node.attribute if each.HasField("g")]
    return [graph, *(found for branch in inner for found in _graphs(branch))]


def _tensors(model: onnx.ModelProto) -> list[onnx.TensorProto]:
    graphs = _graphs(model.graph)
    held = [each.t for graph in graphs for node in graph.node for each in node.attribute if each.HasField("t")]
    return [*held, *(tensor for graph in graphs for tensor in graph.initializer)]


def _take_in_weights(model: onnx.ModelProto, path: Path) -> None:
    """Afterwards the model needs no other file."""
    folder = path.resolve().parent
    size = path.stat().st_size
    for tensor in filter(onnx.external_data_helper.uses_external_data, _tensors(model)):
        place = onnx.external_data_helper.ExternalDataInfo(tensor)
        source = (folder / place.location).resolve()
        if not source.is_relative_to(folder):
            raise UserError(f"its weights are in {place.location!r}, outside its own folder, and are not read")
        if not source.is_file():
            raise UserError(f"its weights are in {place.location!r}, which must be copied along with it")
        size += place.length or source.stat().st_size
        if size > MAX_BYTES:
            raise UserError(f"with its weights it is larger than the limit of {MAX_BYTES:,} bytes for a policy")
        onnx.external_data_helper.load_external_data_for_tensor(tensor, str(folder))
        tensor.ClearField("external_data")
        tensor.ClearField("data_location")


def read_onnx(path: Path) -> onnx.ModelProto:
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"larger than the limit of {MAX_BYTES:,} bytes for a policy")
    try:
        model = onnx.load_model_from_string(path.read_bytes())
    except DecodeError:
        raise UserError("not an ONNX file, or one that is truncated or damaged") from None
    if not model.graph.output:
        raise UserError("not an ONNX model: it has no graph with an output")
    if sum(len(graph.node) for graph in _graphs(model.graph)) > MAX_NODES:
        raise UserError(f"has more than the limit of {MAX_NODES:,} nodes for a policy")
    try:
        _take_in_weights(model, path)
    except (onnx.checker.ValidationError, ValueError) as error:
        raise UserError(one_line(error)) from None
    return model
