"""What is kept of one batch of episodes: a safetensors file, whose array `table` is the bytes of a Parquet table."""

import io
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl
import safetensors.numpy
from numpy.typing import NDArray

from neurosat_ros.errors import UserError

SUFFIX = ".safetensors"
BARE_TABLE = ".parquet"  # how campaigns were stored before 0.3.0


@dataclass(frozen=True)
class Piece:
    table: pl.DataFrame  # a row for each episode and controller
    arrays: dict[str, NDArray[np.floating]] = field(default_factory=dict)  # what does not fit a row

    def to_bytes(self) -> bytes:
        self.table.write_parquet(table := io.BytesIO())
        arrays = {key: np.ascontiguousarray(array) for key, array in self.arrays.items()}
        return safetensors.numpy.save({"table": np.frombuffer(table.getvalue(), np.uint8), **arrays})

    @classmethod
    def from_bytes(cls, data: bytes) -> "Piece":
        arrays = safetensors.numpy.load(data)
        return cls(pl.read_parquet(arrays.pop("table").tobytes()), arrays)


def read_piece(path: Path) -> Piece:
    try:
        if path.suffix == SUFFIX:
            return Piece.from_bytes(path.read_bytes())
        table = pl.read_parquet(path.read_bytes())
    except (safetensors.SafetensorError, pl.exceptions.PolarsError, KeyError):
        raise UserError(f"{path}: is damaged; remove it, and the same command flies its episodes again") from None
    if "drift" not in table:  # 0.1.0 did not measure it
        table.insert_column(table.get_column_index("settled") + 1, pl.lit(None, pl.Float64).alias("drift"))
    return Piece(table)
