"""A user's network as a model: an ONNX file, whose first input is the observation and whose first output the action."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from neurosat_ros.control.models.model_file import ANY_SATELLITE, ModelFile, refuse_pickle
from neurosat_ros.control.policies.network import Network
from neurosat_ros.errors import UserError, import_or_explain


@dataclass(frozen=True, kw_only=True)
class PolicyFile(ModelFile):
    """It holds all that flies, so a worker on another machine needs neither the file nor the onnx library."""

    SUFFIX: ClassVar[str] = ".onnx"
    network: Network
    content: bytes  # the ONNX file, with any weights that lay beside it

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.content).hexdigest()[:12]

    def to_bytes(self) -> bytes:
        return self.content

    def in_words(self) -> str:
        weights = sum(array.size for array in self.weights.values())
        memory = sum(array.size for array in self.network.first_memory(1))
        return f"Policy for {self.coverage.wheels[0]} wheels, with {weights:,} weights and {memory:,} numbers of memory"


def policy_file(source: str | Path) -> PolicyFile | None:
    """None unless `source` is the path of an ONNX file."""
    path = Path(source).expanduser()
    if path.suffix.lower() != PolicyFile.SUFFIX:
        return None
    if not path.is_file():
        raise UserError(f"controller '{source}': no such file")
    refuse_pickle(path)

    import_or_explain("onnx")
    from neurosat_ros.control.policies.onnx_file import read_onnx
    from neurosat_ros.control.policies.translation import translate

    try:
        model = read_onnx(path)
        network, weights, wheels = translate(model)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    coverage = ANY_SATELLITE.model_copy(update={"wheels": (wheels, wheels)})
    return PolicyFile("policy", weights, coverage, str(source), 0, network=network, content=model.SerializeToString())
