"""From the files and folders that a user names to records of telemetry."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from os.path import commonpath
from pathlib import Path

import numpy as np

from neurosat_ros.errors import UserError
from neurosat_ros.spec.satellite import Satellite
from neurosat_ros.tables.channels import RATES, Channels, Series
from neurosat_ros.tables.columns import Hints
from neurosat_ros.tables.csv_reader import read_csv
from neurosat_ros.telemetry.bag_files import is_store
from neurosat_ros.telemetry.bag_reader import is_ours, read_bag
from neurosat_ros.telemetry.bag_writer import METADATA
from neurosat_ros.telemetry.matching import check_speeds, match, name_joints
from neurosat_ros.telemetry.measured import Telemetry, align

TABLES = (".csv", ".tsv")
SPREADSHEETS = (".xlsx", ".xls", ".ods")
MOST_FILES = 1000


def is_bag(path: Path) -> bool:
    return (path / METADATA).is_file() or is_store(path)


def _within(folder: Path) -> Iterator[Path]:
    if is_bag(folder):
        yield folder
        return
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "__MACOSX")):
            continue
        if path.is_dir() and not path.is_symlink():
            yield from _within(path)
        elif path.suffix.lower() in TABLES or is_store(path):
            yield path


def find_sources(paths: Iterable[str | Path]) -> list[Path]:
    """The bags and the CSV files, each once. A bag's own file stands for the bag."""
    found: dict[Path, Path] = {}
    for path in map(Path, paths):
        if not path.exists():
            raise UserError(f"{path}: no such file or folder")
        if path.suffix.lower() in SPREADSHEETS:
            raise UserError(f"{path}: is a spreadsheet; save it as CSV in UTF-8")
        if (is_store(path) or path.suffix == ".yaml") and is_bag(path.parent):
            path = path.parent
        sources = list(islice(_within(path), MOST_FILES + 1)) if path.is_dir() else [path]
        if not sources:
            raise UserError(f"{path}: holds no CSV file and no bag")
        found |= {source.resolve(): source for source in sources}
        if len(found) > MOST_FILES:
            raise UserError(f"{path}: more than the limit of {MOST_FILES:,} files")
    return list(found.values())


def _joined(parts: list[Channels]) -> Channels:
    if len(parts) == 1:
        return parts[0]
    names = [Path(part.name) for part in parts]
    shared = commonpath(names) if len({name.anchor for name in names}) == 1 else ""
    whole = Channels(shared or " and ".join(map(str, names)))
    for part in parts:
        for key, series in part.series.items():
            if earlier := whole.series.get(key):
                if np.nanmin(series.times) < np.nanmax(earlier.times) and np.nanmin(earlier.times) < np.nanmax(
                    series.times
                ):
                    raise UserError(f"{part.name}: another file has {key} at these times; give each run its own folder")
                series = Series(*map(np.concatenate, zip(earlier, series, strict=True)))
            whole.series[key] = series
        whole.labels |= part.labels
        whole.notes += part.notes
        whole.from_driver |= part.from_driver
    return whole


def _records(tables: list[Channels]) -> list[Channels]:
    """A file with rates and wheel speeds is a record. Files with less join the others of their folder."""
    folders: dict[Path, list[Channels]] = defaultdict(list)
    for table in tables:
        folders[Path(table.name).parent.resolve()].append(table)
    rates = [key for key in RATES if any(key in each.series for each in tables)] or RATES  # a table may log only one
    records = []
    for files in folders.values():
        whole, partial = ([each for each in files if each.has_run(rates) == wanted] for wanted in (True, False))
        if len(whole) == 1 and not any(whole[0].series.keys() & each.series.keys() for each in partial):
            records.append(_joined(files))
        else:
            records += whole + ([_joined(partial)] if partial else [])
    strays = [record for record in records if not record.has_run(rates)]
    keys = [key for stray in strays for key in stray.series]
    if strays and len(keys) == len(set(keys)):  # a folder for each signal
        return [record for record in records if record.has_run(rates)] + [_joined(strays)]
    return records


def read_telemetry(
    paths: Iterable[str | Path], hints: Hints | None = None, satellite: Satellite | None = None
) -> list[Telemetry]:
    """One record for each bag, and for each run in the CSV files."""
    hints, sources = hints or Hints(), find_sources(paths)
    bags = [read_bag(path, hints, satellite) for path in sources if is_bag(path)]
    tables = [read_csv(path, hints) for path in sources if not is_bag(path)]
    for table in tables:
        name_joints(table, hints, satellite)
    for key, name in hints.columns.items():
        if not any(key in each.used for each in bags + tables):
            raise UserError(f"--column {key}={name}: no file has a column or a joint of that name")
    records = [
        align(match(channels, satellite)).between(hints.start, hints.end) for channels in bags + _records(tables)
    ]
    for record in records:
        if satellite and not is_ours(Path(record.name)):
            check_speeds(record.name, record.wheel_speeds, satellite)
    return records
