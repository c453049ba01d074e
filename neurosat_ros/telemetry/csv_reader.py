"""Read the signals in one CSV file, as people and their programs export them."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from neurosat_ros.arrays import Floats
from neurosat_ros.errors import UserError
from neurosat_ros.telemetry.cells import CellError, Quantities, are_dates, cleaned, quantities, seconds
from neurosat_ros.telemetry.columns import Column, Hints, converts, factor, find_columns, kind_of, plain
from neurosat_ros.telemetry.measured import Channels, Series, usual_step

MAX_BYTES = 1_000_000_000
MOST_TITLE_LINES = 100
LONGEST_HEADER = 100_000  # characters
LATEST = 1e11  # s; a later time is a Unix time in a smaller unit
SERIAL_DAYS = (30_000, 70_000)  # 1982 to 2091, as spreadsheets count
_USUAL = {"time": "s", "wheels": "rpm", "torques": "mNm", "accelerations": "rpm/s"}
SEPARATORS = ",;\t| "


class Header(NamedTuple):
    line: int  # from 0
    separator: str
    names: list[str]
    columns: list[Column]


def _text(path: Path, encoding: str) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"larger than the limit of {MAX_BYTES:,} bytes; export a shorter stretch")
    try:
        return path.read_text(encoding).removeprefix("\N{BYTE ORDER MARK}")
    except UnicodeError:
        raise UserError(f"not {encoding} text; save it as CSV in UTF-8, or give --encoding (cp1252, utf-16)") from None
    except LookupError:
        raise UserError(f"--encoding {encoding}: no such encoding") from None


def _header(lines: list[str], stem: str, hints: Hints) -> Header:
    """The first line that names a time and the most signals."""
    found = []
    for number, line in enumerate(lines):
        for separator in SEPARATORS if len(line) < LONGEST_HEADER and "\0" not in line else "":
            cells = next(csv.reader([line.lstrip("#% ")], delimiter=separator, skipinitialspace=True), [])
            if len(cells) > 1 and not all(re.match(r"\W*(\d|$)", cell) for cell in cells):
                names = [" ".join(cell.split()) for cell in cells]
                found.append(Header(number, separator, names, find_columns(names, stem, hints)))
    if not found:
        raise UserError("has no line of column names" if any(map(str.strip, lines)) else "the file is empty")
    best = max(found, key=lambda each: (len({column.key for column in each.columns}), each.separator != " "))
    keys, listed = {column.key for column in best.columns}, ", ".join(best.names)[:200]
    if "time" not in keys:
        raise UserError(f"found no time among the columns ({listed}); name it with --column time=NAME")
    if len(keys) == 1:
        raise UserError(
            f"found no rates or wheel speeds among the columns ({listed}); name them with --column wx=NAME or "
            "--column wheel_0=NAME, or, for columns X, Y and Z, put 'rates' or 'wheels' in the file's name"
        )
    return best


def _choose(header: Header, notes: list[str]) -> dict[str, Column]:
    chosen: dict[str, Column] = {}
    for column in header.columns:
        first = chosen.setdefault(column.key, column)
        if first is column or plain(column.header) == "date":
            continue
        if first.rank == column.rank and (column.key != "time" or first.header == column.header):
            raise UserError(
                f"both '{first.header}' and '{column.header}' may be {column.key}; "
                f"rename one, or choose with --column {column.key}=NAME"
            )
        if first.rank >= 0:
            notes.append(f"took '{first.header}' for {column.key}, not '{column.header}'")
    return chosen


def _rows(body: str, header: Header) -> pl.DataFrame:
    """Text by the place of its column, and the line of each row."""
    width = len(header.names)
    if header.separator == " ":
        body = re.sub(r"(?m)^ +| +(?= |$)", "", body)
    # A first row of full width, as polars sizes the table by it. The spare column shows rows that are too long.
    source = re.sub(r"\n#.*", "\n", f"{header.separator.join(map(str, range(width + 1)))}\n{body}").encode()
    try:
        table = pl.read_csv(source, separator=header.separator, infer_schema=False, truncate_ragged_lines=True)
    except pl.exceptions.PolarsError:
        raise UserError("a quotation mark is not closed, or stands inside a cell") from None
    table = table.with_row_index("line", header.line + 2)
    if len(long := table.filter(pl.col(str(width)).str.strip_chars() != "")):
        raise UserError(
            f"line {long['line'][0]} has more cells than the header; with decimal commas, separate cells by semicolons"
        )
    return table


def _check_seconds(times: Floats, header: str) -> None:
    """Dashboards and spreadsheets also call their column `time`, and fill it with other units."""
    middle = np.nanmedian(times)
    if middle > LATEST:
        raise UserError(f"column '{header}' is too large for seconds; give its unit, as in --unit time=ms")
    if SERIAL_DAYS[0] < middle < SERIAL_DAYS[1] and usual_step(times) < 9e-4:
        raise UserError(f"column '{header}' may hold a spreadsheet's day numbers; give --unit time=day or time=s")


def _in_si(column: Column, cells: pl.Series, read: Quantities, hints: Hints) -> tuple[str, Floats]:
    """Our name for the signal, and its values."""
    key, kind = column.key, str(kind_of(column.key))
    values = read.numbers.to_numpy()
    written = [] if read.units is None else read.units.drop_nulls().unique(maintain_order=True).to_list()
    unit = column.unit
    if not unit and not written:
        unit = hints.units.get(key) or hints.units.get(kind, "")
    if kind == "quaternions":
        return key, values
    if kind == "torques" and converts([*written, unit][0], "accelerations"):
        key, kind = key.replace("torque", "acceleration"), "accelerations"
    if np.isnan(values).all():
        if kind in ("rates", "wheels"):
            raise UserError(f"column '{column.header}' is empty")
        return key, values
    ours = plain(column.header) == key or (kind == "time" and re.match("unix|epoch|posix", plain(column.header)))
    if not unit and not written:
        if not ours:
            raise UserError(
                f"column '{column.header}' states no unit; give it, as in --unit {kind}={_USUAL.get(kind, 'deg/s')}"
            )
        if kind == "time":
            _check_seconds(values, column.header)
        return key, values
    try:
        factors = {each: factor(each, kind) for each in filter(None, [unit, *written])}
    except ValueError as error:
        raise UserError(f"column '{column.header}': {error}") from None
    if read.units is None:
        return key, values * factors[unit]
    sizes = read.units.replace_strict(factors, default=factors.get(unit), return_dtype=pl.Float64)
    if (bare := sizes.is_null() & (read.numbers.abs() > 0) & read.numbers.is_finite()).any():
        raise CellError(cells, bare, "has no unit, while others have")
    if unit and (other := (sizes / factors[unit] - 1).abs() > 1e-9).any():
        raise CellError(cells, other, "has another unit than the header")
    return key, values * sizes.fill_null(1).to_numpy()


def _signals(table: pl.DataFrame, header: Header, chosen: dict[str, Column], hints: Hints) -> dict[str, Floats]:
    cells = {key: cleaned(table[str(column.place)]).alias(column.header) for key, column in chosen.items()}
    signals = {}
    if are_dates(cells["time"]):
        stamps = cells.pop("time")
        days = [each.place for each in header.columns if plain(each.header) == "date" and each != chosen["time"]]
        if days and stamps.str.contains(r"^\d+:").all():
            stamps = (cleaned(table[str(days[0])]) + " " + stamps).alias(stamps.name)
        signals["time"] = seconds(stamps)
    for (key, text), read in zip(cells.items(), quantities(list(cells.values())), strict=True):
        signals.update([_in_si(chosen[key], text, read, hints)])
    return signals


def _read(path: Path, hints: Hints) -> Channels:
    lines = _text(path, hints.encoding).split("\n", MOST_TITLE_LINES)
    header, channels = _header(lines[:MOST_TITLE_LINES], path.stem, hints), Channels(str(path))
    chosen, table = _choose(header, channels.notes), _rows("\n".join(lines[header.line + 1 :]), header)
    timed = pl.col(str(chosen["time"].place)).str.contains(r"^\W*\d|\d:\d").fill_null(False)
    places = [str(column.place) for column in chosen.values()]
    filled = table.filter(pl.any_horizontal(pl.col(places).str.strip_chars() != ""))
    table = filled.filter(timed)
    if not len(table):
        raise UserError("has no rows with a time")
    # A line of units may stand under the names.
    if has_units := not any(re.match(r"\W*\d", filled[place][0] or "") for place in places):
        for key, column in chosen.items():
            unit = (filled[str(column.place)][0] or "").strip(" []()")
            chosen[key] = column._replace(unit=column.unit or unit.strip("-"))
    if untimed := len(filled) - len(table) - has_units:
        channels.notes.append(f"left out {untimed:,} rows without a time")
    try:
        signals = _signals(table, header, chosen, hints)
    except CellError as error:
        raise UserError(f"line {table['line'][error.row]}: {error}") from None
    times = signals.pop("time")
    channels.series = {key: Series(times, values) for key, values in signals.items()}
    channels.labels = {key: column.header.removesuffix(column.unit) for key, column in chosen.items()}
    channels.labels = {key: re.sub(r"\s*[\[(].*|[_ ]$", "", label) for key, label in channels.labels.items()}
    channels.used = {key for key, column in chosen.items() if column.rank < 0}
    return channels


def read_csv(path: Path, hints: Hints) -> Channels:
    try:
        return _read(path, hints)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
