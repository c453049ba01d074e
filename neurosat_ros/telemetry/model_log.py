"""Every model that flew, kept in the recording's `models` folder with a table of when."""

import csv
from pathlib import Path

from neurosat_ros.control.models.model_file import ModelFile
from neurosat_ros.files import naming, write_whole


class ModelLog:
    def __init__(self, recording: Path) -> None:
        self.folder = recording / "models"
        self._table = self.folder / "flown.csv"

    def in_force(self) -> Path | None:
        """The last one to have taken command."""
        rows = list(csv.DictReader(self._table.read_text().splitlines())) if self._table.exists() else []
        path = self.folder / (rows[-1]["file"] or "") if rows else None
        return path if path and path.is_file() else None

    def add(self, stamp: int, model: ModelFile, reason: str) -> None:
        path = self.folder / f"{model.method}-{model.digest}{model.SUFFIX}"
        if not path.exists():
            write_whole(path, model.to_bytes())
        header = [] if self._table.exists() else [("stamp", "file", "reason")]
        with naming(self._table), self._table.open("a", newline="") as table:
            csv.writer(table).writerows([*header, (f"{stamp // 10**9}.{stamp % 10**9:09}", path.name, reason)])
