"""Read the signals in one CSV file, as people and their programs export them."""

import re
from pathlib import Path

import numpy as np
import polars as pl

from neurosat_ros.arrays import Floats
from neurosat_ros.errors import UserError
from neurosat_ros.tables.cells import CellError, Quantities, are_dates, cleaned, quantities, seconds
from neurosat_ros.tables.channels import Channels, Series, usual_step
from neurosat_ros.tables.columns import Column, Hints, converts, factor, find_columns, kind_in, kind_of, plain
from neurosat_ros.tables.csv_text import Header, read_table
from neurosat_ros.units import SERIAL_DAYS

LATEST = 1e11  # s; a later time is a Unix time in a smaller unit
MOST_SPOILT = 0.02  # of the rows; if more have a cell that is no number, the column is misread
_USUAL = {"time": "s", "wheels": "rpm", "momenta": "mNms", "torques": "mNm", "accelerations": "rpm/s", "angles": "deg"}
_KEYS = {"accelerations": "acceleration", "momenta": "momentum"}


def _finest_first(columns: list[Column], rows: pl.DataFrame) -> list[Column]:
    """Of two clocks, such as a date in whole seconds and a board's own, the one that tells the rows apart."""
    clocks = [column for column in columns if column.key == "time"]
    if len(clocks) < 2 or clocks[0].rank < 0:
        return columns
    ticks = [rows[str(clock.place)].head(10_000).n_unique() for clock in clocks]
    finest = next(clock for clock, count in zip(clocks, ticks, strict=True) if count > 0.9 * max(ticks))
    return [finest, *(column for column in columns if column is not finest)]


def _choose(columns: list[Column], notes: list[str]) -> dict[str, Column]:
    chosen: dict[str, Column] = {}
    for column in columns:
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


def _check_numbering(header: Header, hints: Hints) -> None:
    """Our wheels count from 0. Where a file's count from 1, `wheel_2` in an option could mean either of two."""
    given = [key for key in (*hints.units, *hints.columns) if re.fullmatch(r"wheel_\d+", key)]
    found = [each for each in header.columns if each.rank >= 0 and each.key.startswith("wheel_")]
    foreign = [each.header for each in found if not plain(each.header).startswith(each.key)]
    if given and foreign and all(each.key != "wheel_0" for each in find_columns(header.names, "", Hints())):
        raise UserError(
            f"its wheels count from 1 and ours from 0, so {given[0]} is unclear; "
            f"name every wheel's column, '{foreign[0]}' too, as in --column wheel_0=NAME"
        )


def _check_seconds(times: Floats, header: str) -> None:
    """Dashboards and spreadsheets also call their column `time`, and fill it with other units."""
    middle = np.nanmedian(times)
    if middle > LATEST:
        raise UserError(f"column '{header}' is too large for seconds; give its unit, as in --unit time=ms")
    if SERIAL_DAYS[0] < middle < SERIAL_DAYS[1] and (
        usual_step(times) < 9e-4 or 0 < np.nanmax(times) - np.nanmin(times) < 5
    ):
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
    if kind == "angles" and column.rank >= 0 and not converts([*written, unit][0] or "?", kind):
        return "", values  # only a bearing needs them, so they are no reason to refuse a file
    if (other_kind := kind_in([*written, unit][0], kind)) != kind:
        key, kind = f"{_KEYS[other_kind]}_{key.rpartition('_')[2]}", other_kind
    if np.isnan(values).all():
        if kind in ("rates", "wheels"):
            raise UserError(f"column '{column.header}' is empty")
        return key, values
    in_si = plain(column.header) == key or (kind == "time" and re.match("unix|epoch|posix", plain(column.header)))
    if not unit and not written:
        if not (in_si or column.ros or hints.profile):
            raise UserError(
                f"column '{column.header}' states no unit; give it, as in --unit {kind}={_USUAL.get(kind, 'deg/s')}"
            )
        if kind == "time" and column.header == "time" and np.nanmedian(values) > 1e17:  # as rostopic writes it
            return key, values / 1e9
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
    if cells["time"].dtype == pl.String and are_dates(cells["time"]):
        stamps = cells.pop("time")
        days = [each.place for each in header.columns if plain(each.header) == "date" and each != chosen["time"]]
        if days and stamps.str.contains(r"^\d+:").all():
            stamps = (cleaned(table[str(days[0])]) + " " + stamps).alias(stamps.name)
        signals["time"] = seconds(stamps)
        signals["time"] -= signals["time"][0] * hints.profile
    for (key, text), read in zip(cells.items(), quantities(list(cells.values())), strict=True):
        signals.update([_in_si(chosen[key], text, read, hints)])
    signals.pop("", None)
    return signals


def _spoilt(table: pl.DataFrame, chosen: dict[str, Column]) -> pl.Series:
    """The few rows in which a column of plain numbers has something else."""
    wrong = pl.repeat(False, len(table), eager=True)
    for column in chosen.values():
        cells = table[str(column.place)]
        if cells.head(1000).cast(pl.Float64, strict=False).count() >= 0.5 * cells.head(1000).count():
            text = cleaned(cells)
            odd = text.cast(pl.Float64, strict=False).is_null() & text.is_not_null()
            if odd.any():  # a comma may separate thousands, and a unit may follow
                wrong |= odd & ~text.str.contains(r"^[-+]?\d[\d\s',]*\.?\d*( [^\d\s]\S*)?$|^[\d.]+,\d+$")
    return wrong & bool(wrong.sum() <= MOST_SPOILT * len(table))


def _read(path: Path, hints: Hints) -> Channels:
    header, table, garbled, notes = read_table(path, hints)
    channels = Channels(str(path), notes=list(notes))
    _check_numbering(header, hints)
    chosen = _choose(_finest_first(header.columns, table), channels.notes)
    if hints.profile:
        chosen = {key: column for key, column in chosen.items() if kind_of(key) in ("time", "rates", "setpoints")}
    timed = pl.col(str(chosen["time"].place)).str.contains(r"^\W*\d|\d:\d").fill_null(False)
    places = [str(column.place) for column in chosen.values()]
    filled = table.filter(pl.any_horizontal(pl.col(places).str.strip_chars() != ""))
    table = filled.filter(timed)
    if not len(table):
        raise UserError("has no rows with a time")
    # A line of units may stand under the names.
    under = [cell for place in places if (cell := filled[place][0]) and cell.strip()]
    has_units = not any(re.match(r"\W*\d", cell) for cell in under) and not filled["short"][0]
    if has_units:
        for key, column in chosen.items():
            unit = (filled[str(column.place)][0] or "").strip(" []()")
            chosen[key] = column._replace(unit=column.unit or unit.strip("-"))
    if untimed := len(filled) - len(table) - has_units:
        channels.notes.append(f"left out {untimed:,} rows without a time")
    numbers = table[list(dict.fromkeys(places))].cast(pl.Float64, strict=False)
    if all(column.null_count() == table[column.name].null_count() for column in numbers):  # as most files are
        table = table.with_columns(numbers)
    spoilt = _spoilt(table, chosen)
    garbled, table = sorted([*garbled, *table["line"].filter(spoilt)]), table.filter(~spoilt)
    if hints.profile:
        garbled += filled.filter(~timed & pl.col(places[-1]).str.contains(r"^\W*\d"))["line"].to_list()
        if garbled:
            raise UserError(f"line {min(garbled)}: is not a time and a number for each column")
    if garbled:
        channels.notes.append(f"left out {len(garbled):,} garbled lines, the first being line {garbled[0]}")
    try:
        signals = _signals(table, header, chosen, hints)
    except CellError as error:
        raise UserError(f"line {table['line'][error.row]}: {error}") from None
    times = signals.pop("time")
    channels.series = {key: Series(times, values) for key, values in signals.items()}
    channels.labels = {key: column.header.removesuffix(column.unit) for key, column in chosen.items()}
    channels.labels = {
        key: re.sub(r"\s*[\[(](?!\d+[\])]).*|[_ ]$", "", label) for key, label in channels.labels.items()
    }
    channels.labels = {key: label for key, label in channels.labels.items() if label}
    channels.used = {key for key, column in chosen.items() if column.rank < 0}
    channels.from_driver = any(column.ros and kind_of(key) == "rates" for key, column in chosen.items())
    return channels


def read_csv(path: Path, hints: Hints) -> Channels:
    try:
        return _read(path, hints)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
