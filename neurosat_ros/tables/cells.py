"""The text of a table's cells, as numbers with their units and as times."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import polars as pl

from neurosat_ros.arrays import Floats

MISSING = ["", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "nan", "na", "n/a", "#n/a", "null", "none", "undefined"]
DAY = 86400.0  # s
_NUMBER = r"^([-+]?(?:\d[\d.,]*|[.,]\d+)(?:[eE][-+]?\d+)?)\s*([^\d\s.,:/+-][^:]{0,40})?$"
_GROUPED = r"^[-+]?[1-9]\d{0,2}(?:MARK\d{3})+"
_DATES = ("%Y-%m-%d ", "%Y/%m/%d ", "%d.%m.%Y ", "%d/%m/%Y ", "%m/%d/%Y ", "%d-%m-%Y ", "%d %b %Y ", "%d-%b-%Y ")
_MORE_DATES = ("%b %d %Y ", "%B %d %Y ", "%d %B %Y ", "%Y-%j ", "")
_CLOCKS = ("%H:%M:%S%.f", "%H:%M:%S%.f%#z", "%I:%M:%S%.f %p", "%H:%M", "%I:%M %p")


class CellError(ValueError):
    def __init__(self, cells: pl.Series, wrong: pl.Series, problem: str) -> None:
        """Of the first cell that is `wrong`."""
        self.row = int(wrong.arg_true()[0])
        super().__init__(f"'{cells[self.row][:60]}' in column '{cells.name}' {problem}")


class Quantities(NamedTuple):
    numbers: pl.Series
    units: pl.Series | None  # null where a cell has none; None if no cell has one


def cleaned(cells: pl.Series) -> pl.Series:
    """Null where the reading is missing."""
    if cells.cast(pl.Float64, strict=False).null_count() == cells.null_count():
        return cells
    text = cells.str.strip_chars().str.strip_chars_start("'").str.replace_all("\N{MINUS SIGN}", "-", literal=True)
    return text.set(text.str.to_lowercase().is_in(MISSING).fill_null(False), None)


def _split(cells: pl.Series) -> Quantities:
    if cells.cast(pl.Float64, strict=False).null_count() == cells.null_count():
        return Quantities(cells, None)
    joined = cells.str.replace_all(r"\b[\s'\u2019](\d{3})", "${1}")
    numbers, units = joined.str.extract_groups(_NUMBER).struct.unnest().get_columns()
    if (wrong := numbers.is_null() & cells.is_not_null() & cells.cast(pl.Float64, strict=False).is_null()).any():
        raise CellError(cells, wrong, "is not a number")
    return Quantities(numbers, units if units.count() else None)


def _may_group(numbers: pl.Series, mark: str) -> pl.Series:
    """Whether `mark` could be what separates thousands."""
    return numbers.str.contains(_GROUPED.replace("MARK", f"[{mark}]") + rf"(?:[^\d{mark}]\d*)?$")


def quantities(columns: Sequence[pl.Series]) -> list[Quantities]:
    """All of a file's columns at once, as any cell may show whether 1,234 has a decimal comma."""
    simple = [Quantities(cells.cast(pl.Float64, strict=False), None) for cells in columns]
    if all(part.numbers.null_count() == cells.null_count() for part, cells in zip(simple, columns, strict=True)):
        return simple
    parts = [_split(cells) for cells in columns]
    decimal = {"."}
    if any(part.numbers.str.contains(",", literal=True).any() for part in parts):
        decimal = {
            mark
            for mark, part in product(".,", parts)
            if (part.numbers.str.contains(mark, literal=True) & ~_may_group(part.numbers, mark)).any()
        }
    read = []
    for cells, (text, units) in zip(columns, parts, strict=True):
        if len(decimal) == 1:
            text = text.str.replace_all("," if "." in decimal else ".", "", literal=True)
        elif (unclear := _may_group(text, ",") | _may_group(text, ".")).any():
            raise CellError(cells, unclear, "may have a decimal mark or a thousands separator; use decimal points only")
        numbers = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        if (wrong := numbers.is_null() & text.is_not_null()).any():
            raise CellError(cells, wrong, "is not a number")
        read.append(Quantities(numbers, units))
    return read


def are_dates(cells: pl.Series) -> bool:
    return bool(cells.drop_nulls().head(20).str.contains(r"\d:\d|\d[-/.]\d+[-/.]\d{4}|^\d{4}[-/]\d").any())


def seconds(cells: pl.Series) -> Floats:
    """Dates or times of day. Only their differences count, so 01/02 needs no reading unless those depend on it."""
    text = cells.str.replace(r"(:\d\d),(\d)", "${1}.${2}").str.replace(r"(\d)T(\d)", "${1} ${2}")
    text = text.str.replace_all(r"[,\s]+", " ").str.replace(r" ?(Z|UTC|GMT)$", "")
    if (unclear := text.str.contains(r"^\d+:\d\d(\.\d*)?$").fill_null(False)).any():
        raise CellError(cells, unclear, "may be minutes and seconds, or hours and minutes; write 0:01:30, or seconds")
    readings, furthest = [], text.is_not_null()
    for date, clock in product(_DATES + _MORE_DATES, _CLOCKS):
        dated, form = (text, date + clock) if date else ("1970-01-01 " + text, f"%Y-%m-%d {clock}")
        if dated.drop_nulls().head(1).str.to_datetime(form, strict=False).null_count():
            continue
        parsed = dated.str.to_datetime(form, time_unit="us", strict=False)
        if (failed := parsed.is_null() & text.is_not_null()).any():
            furthest = min(furthest, failed, key=lambda wrong: wrong.sum())
            continue
        times = parsed.dt.epoch("us").to_numpy() / 1e6
        if not date:  # midnight
            times[np.isfinite(times)] = np.unwrap(times[np.isfinite(times)], period=DAY)
        readings.append(times)
    if not readings:
        raise CellError(cells, furthest, "is not a time like the others; write 2025-12-15 21:50:08.25, or seconds")
    for other in readings[1:]:
        shift = other - readings[0]
        if (differs := np.abs(shift - shift[np.isfinite(shift)][0]) > 1).any():
            raise CellError(cells, pl.Series(differs), "may have the day or the month first; write it as 2025-12-15")
    return readings[0]
