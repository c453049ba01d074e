"""A model: one safetensors file of weights, with what they were made for and how."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import safetensors
import safetensors.numpy

from neurosat_ros.arrays import Floats
from neurosat_ros.errors import UserError
from neurosat_ros.spec.base import Block, validate
from neurosat_ros.spec.satellite import MAX_WHEELS, Satellite

FORMAT_VERSION = 2  # version 1 has no `law_version`, which is then 1
MAX_BYTES = 64_000_000


class Coverage(Block):
    """The satellites that a model was trained for."""

    wheels: tuple[int, int]
    period: tuple[float, float]  # s
    axes: tuple[tuple[float, float, float], ...] | None = None  # if it was made for one layout

    @classmethod
    def just(cls, satellite: Satellite, period: float) -> "Coverage":
        count, axes = len(satellite.wheels), tuple(wheel.axis for wheel in satellite.wheels)
        return cls(wheels=(count, count), period=(period / 2, period * 2), axes=axes)

    def gap(self, satellite: Satellite, period: float) -> str | None:
        """How this satellite falls outside, if it does."""
        (fewest, most), (shortest, longest) = self.wheels, self.period
        if not fewest <= len(satellite.wheels) <= most:
            return f"{fewest if fewest == most else f'{fewest} to {most}'} wheels, not {len(satellite.wheels)}"
        if self.axes and np.abs(np.transpose(self.axes) - satellite.axes).max() > 0.35:
            return "another wheel layout"
        if not shortest <= period <= longest:
            return f"periods from {shortest:g} s to {longest:g} s, not {period:g} s"
        return None


ANY_SATELLITE = Coverage(wheels=(1, MAX_WHEELS), period=(0, 1e6))


@dataclass(frozen=True)
class ModelFile:
    SUFFIX: ClassVar[str] = ".safetensors"  # of a file that holds `to_bytes()`

    method: str
    weights: dict[str, Floats]
    coverage: Coverage
    command: str  # that made it
    seed: int
    satellite: Satellite | None = None  # fitted to telemetry; the law is told this one in place of the file's
    law_version: int = 1  # see `Law.version`

    @property
    def digest(self) -> str:
        """Of all that decides how it flies."""
        arrays = [self.weights[key].astype(float).tobytes() for key in sorted(self.weights)]
        fitted = json.dumps(self.satellite.identity()).encode() if self.satellite else b""
        return hashlib.sha256(b"".join([*arrays, fitted])).hexdigest()[:12]

    def to_bytes(self) -> bytes:
        metadata = {
            "format_version": str(FORMAT_VERSION),
            "method": self.method,
            "law_version": str(self.law_version),
            "trained_for": json.dumps(self.coverage.plain()),
            "command": self.command,
            "seed": str(self.seed),
        } | ({"satellite": json.dumps(self.satellite.plain())} if self.satellite else {})
        return safetensors.numpy.save({key: np.ascontiguousarray(x) for key, x in self.weights.items()}, metadata)


def refuse_pickle(path: Path) -> None:
    """torch.save and Stable-Baselines3 put theirs in a zip archive."""
    with path.open("rb") as file:
        start = file.read(4)
    if start.startswith((b"PK\x03\x04", b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")):
        raise UserError(f"{path}: it is a pickle, which is never loaded; export your network by torch.onnx.export")


def read_model(path: Path) -> ModelFile:
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path}: larger than the limit of {MAX_BYTES:,} bytes for a model")
    try:
        with safetensors.safe_open(path, "np") as tensors:
            metadata: dict[str, Any] = tensors.metadata() or {}
            weights = {key: tensors.get_tensor(key).astype(float) for key in tensors.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, TypeError) as error:
        refuse_pickle(path)
        raise UserError(f"{path}: not a safetensors model: it is truncated or damaged ({error})") from None
    try:
        version, method, coverage = (
            int(metadata["format_version"]),
            metadata["method"],
            json.loads(metadata["trained_for"]),
        )
        command, seed = metadata["command"], int(metadata["seed"])
        law_version = int(metadata["law_version"]) if version == FORMAT_VERSION else 1
        fitted = json.loads(metadata.get("satellite", "null"))
    except (KeyError, ValueError) as error:
        raise UserError(f"{path}: not a model of this package: its metadata lacks a valid {error}") from None
    if not 1 <= version <= FORMAT_VERSION:
        raise UserError(f"{path}: has format version {version}, and this release reads up to version {FORMAT_VERSION}")
    if not all(np.isfinite(array).all() for array in weights.values()):
        raise UserError(f"{path}: some of its weights are not finite")
    satellite, covered = validate(Satellite, fitted, path) if fitted else None, validate(Coverage, coverage, path)
    if satellite and covered.wheels != (len(satellite.wheels),) * 2:
        raise UserError(f"{path}: its fitted satellite has another number of wheels than it was trained for")
    return ModelFile(method, weights, covered, command, seed, satellite, law_version)
