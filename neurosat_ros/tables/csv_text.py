"""A CSV file's header, and its rows as text."""

import csv
import re
import statistics
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from neurosat_ros.errors import UserError
from neurosat_ros.tables.columns import Column, Hints, find_columns

MAX_BYTES = 1_000_000_000
MOST_TITLE_LINES = 100
LONGEST_HEADER = 100_000  # characters
ADDED = -1  # the place of a column of times that the file itself lacks
SEPARATORS = ",;\t| "
MOST_GARBLED = 0.1  # of the lines; if more have the wrong number of cells, that is the file's form and no accident
UNREADABLE = "\N{REPLACEMENT CHARACTER}"
_END = "\x03"  # put after each line's last cell, to tell a cell that is empty from one that is not there
_CLOCK = r"(?:[\d./-]{8,10}[ T])?\d\d:\d\d:\d\d(?:[.,:]\d+)?"
_MONITOR = re.compile(rf"^(?:{_CLOCK} ?-?> ?|\[{_CLOCK}\] ?(?![,;\t]))", re.MULTILINE)
_STAMP = re.compile(rf"^(?:\[?({_CLOCK})(?: ?-?> ?|\] ?|:? +))?(.*)", re.MULTILINE)  # and the rest of the line
_COMMENT = re.compile(r"\n#(?![A-Z/0]+[!?]|N/A).*")  # but not a spreadsheet's error
_LABELLED = re.compile(r"([^\W\d][\w./\[\]]*) ?[:=] ?(?=[-+.\d]|nan)")


class Header(NamedTuple):
    line: int  # from 0
    separator: str
    names: list[str]
    columns: list[Column]


def _decoded(path: Path, encoding: str) -> str:
    """A serial line garbles a byte now and then. That spoils its row, and not the file."""
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"larger than the limit of {MAX_BYTES:,} bytes; export a shorter stretch")
    try:
        text = path.read_text(encoding, errors="replace").removeprefix("\N{BYTE ORDER MARK}")
    except (LookupError, UnicodeError):
        raise UserError(f"--encoding {encoding}: the file cannot be read in that encoding") from None
    if UNREADABLE in text and len(re.findall(f"[{UNREADABLE}\0].*", text)) > MOST_GARBLED * text.count("\n"):
        raise _wrong_encoding(encoding)
    return text.replace("\0", "")


def _wrong_encoding(encoding: str) -> UserError:
    return UserError(f"not {encoding} text; save it as CSV in UTF-8, or give --encoding (cp1252, utf-16)")


def _splits(lines: list[str]) -> Iterator[tuple[int, str, list[str]]]:
    """Each line's number, and its cells for each separator that it has."""
    for number, line in enumerate(lines):
        for separator in SEPARATORS if len(line) < LONGEST_HEADER else "":
            cells = next(csv.reader([line.lstrip("#% ")], delimiter=separator, skipinitialspace=True), [])
            if len(cells) > 1:
                yield number, separator, [" ".join(cell.split()) for cell in cells]


def _are_numbers(cells: list[str]) -> bool:
    return all(re.match(r"[^\w/]*(\d|$)", cell) for cell in cells)


def _by_numbers(lines: list[str], hints: Hints) -> Header | None:
    """For a file with no names, whose columns the user counts."""
    places = [int(name) for name in hints.columns.values() if name.isdecimal()]
    rows = [row for row in _splits(lines) if len(row[2]) >= max(places, default=LONGEST_HEADER)]
    for separator in ";\t|, ":  # a comma or a space may stand inside a cell
        own = [(number, cells) for number, mark, cells in rows if mark == separator]
        if data := [(number, cells) for number, cells in own if _are_numbers([cells[n - 1] for n in places])]:
            width = statistics.mode(len(cells) for _, cells in data)
            first = next(number for number, cells in data if len(cells) == width)
            if any(number < first and len(cells) == width and not _are_numbers(cells) for number, cells in own):
                return None
            names = [str(place + 1) for place in range(width)]
            return Header(first - 1, separator, names, find_columns(names, "", hints))
    return None


def _header(lines: list[str], stem: str, hints: Hints) -> Header:
    """The first line that names the most signals."""
    found = [
        Header(number, separator, names, find_columns(names, stem, hints))
        for number, separator, names in _splits(lines)
        if not _are_numbers(names)
    ]
    if counted := _by_numbers(lines, hints):
        found = [counted]
    if not found and any(map(str.strip, lines)):
        raise UserError("has no line of column names; count its columns, as in --column time=1 --column wx=2")
    if not found:
        raise UserError("the file is empty")
    best = max(found, key=lambda each: (len({column.key for column in each.columns}), each.separator != " "))
    if UNREADABLE in "".join(best.names):
        raise _wrong_encoding(hints.encoding)
    return best


def _has_time(header: Header) -> bool:
    return any(column.key == "time" for column in header.columns)


def _check_columns(header: Header, timed: bool) -> None:
    listed = ", ".join(header.names)[:200]
    if not timed:
        raise UserError(
            f"found no time among the columns ({listed}); name it with --column time=NAME, "
            "or give the --period of the rows"
        )
    if all(column.key == "time" for column in header.columns):
        raise UserError(
            f"found no rates or wheel speeds among the columns ({listed}); name them with --column wx=NAME or "
            "--column wheel_0=NAME, or, for columns X, Y and Z, put 'rates' or 'wheels' in the file's name"
        )


def _without_labels(text: str) -> tuple[str, int]:
    """With `gx:0.1,gy:0.2` as a table. Also the number of lines added."""
    lines = [line for line in text[:LONGEST_HEADER].split("\n")[:MOST_TITLE_LINES] if line.strip()]
    names = [tuple(_LABELLED.findall(line)) for line in lines if _LABELLED.match(line)]
    if len(names) <= len(lines) / 2 or len(usual := statistics.mode(names)) < 2:
        return text, 0
    cells = re.sub(r"[,;\t ]*\x01", ",", _LABELLED.sub("\x01", f"\n{text}"))
    return ",".join(usual) + cells.replace("\n,", "\n"), 1


class _Text(NamedTuple):
    header: Header
    body: str
    first_line: int  # of the body, in the file, from 1


def _parted(text: str, stem: str, hints: Hints) -> _Text:
    text, added = _without_labels(text)
    lines = text.split("\n", MOST_TITLE_LINES)
    header = _header(lines[:MOST_TITLE_LINES], stem, hints)
    return _Text(header, "\n".join(lines[header.line + 1 :]), header.line + 2 - added)


def _less_stamps(text: str, stem: str, hints: Hints) -> tuple[_Text, tuple[str, ...]]:
    """The table, and the time that a serial terminal has put before each line, if one has.

    A stamp that only a space follows may be the table's own first column, so that is tried first.
    """
    start = text[:LONGEST_HEADER]
    half = start.count("\n") / 2
    if sum(bool(stamp) for stamp, _ in _STAMP.findall(start)) <= half:
        return _parted(text, stem, hints), ()
    if len(_MONITOR.findall(start)) <= half:
        with suppress(UserError):
            if _has_time((whole := _parted(text, stem, hints)).header):
                return whole, ()
    stamps, lines = zip(*_STAMP.findall(text), strict=True)
    return _parted("\n".join(lines), stem, hints), stamps


def _rows(body: str, header: Header, ends: bool) -> pl.DataFrame:
    width, separator = len(header.names), header.separator
    if separator == " ":
        body = re.sub(r"(?m)^ +| +(?= |$)", "", body)
    # A first row of full width, as polars sizes the table by it. The spare column shows rows that are too long.
    names = separator.join(map(str, range(width + 1)))
    source = _COMMENT.sub("\n", f"{names}\n{body}").encode()
    if ends:
        source = source.replace(b"\n", f"{separator}{_END}\n".encode()).replace(f"{separator}{_END}".encode(), b"", 1)
        source += f"{separator}{_END}".encode()
    quoted = body.count('"') % 2 == 0  # or else a stray one would swallow the lines after it
    try:
        return pl.read_csv(
            source, separator=separator, infer_schema=False, truncate_ragged_lines=True, quote_char='"' * quoted or None
        )
    except pl.exceptions.PolarsError:
        raise UserError("a quotation mark is not closed, or stands inside a cell") from None


class Table(NamedTuple):
    header: Header
    rows: pl.DataFrame  # text by the place of its column, and each row's `line`
    garbled: list[int]  # the lines that were left out
    notes: tuple[str, ...] = ()


def _whole_rows(header: Header, body: str, first_line: int) -> Table:
    places = [str(place) for place in range(len(header.names))]
    last, rows = max(column.place for column in header.columns), _rows(body, header, ends=False)
    if not rows[str(last)].null_count() and not rows[:, -1].count():  # every row is whole
        return Table(header, rows.with_row_index("line", first_line).with_columns(short=False), [])
    rows = _rows(body, header, ends=True).with_row_index("line", first_line)
    long = ~pl.col(str(len(places))).str.strip_chars().is_in(["", _END]).fill_null(True)
    short = pl.any_horizontal(pl.col(places[: last + 1]) == _END).fill_null(False)
    rows = rows.with_columns(pl.col(places).replace(_END, None), long=long, short=short)
    rows = rows.filter(pl.any_horizontal(pl.col(places).str.strip_chars() != ""))
    if rows["long"].sum() > MOST_GARBLED * len(rows):
        raise UserError(
            f"line {rows.filter('long')['line'][0]} has more cells than the header; "
            "with decimal commas, separate cells by semicolons"
        )
    cut = rows["short"] & rows[str(header.columns[0].place)].str.contains(r"^\W*\d").fill_null(False)
    garbled = rows["long"] | (cut & bool(cut.sum() <= MOST_GARBLED * len(rows)))
    return Table(header, rows.filter(~garbled), rows["line"].filter(garbled).to_list())


def _with_times(table: Table, stamps: tuple[str, ...], period: float | None) -> Table:
    """A garbled row has taken its period too. A line of words has not, and gets no time."""
    header, rows = table.header, table.rows
    places = [str(column.place) for column in header.columns]
    numeric = rows.select(
        pl.any_horizontal(pl.col(places).str.contains(r"(?i)^\W*(\d|nan\b)")).fill_null(False)
    ).to_series()
    if period:
        samples = np.union1d(rows["line"].filter(numeric), table.garbled)
        times = pl.Series(period * np.searchsorted(samples, rows["line"])).cast(pl.String)
        note = f"took the rows to be {period:g} s apart"
    else:
        times = pl.Series(stamps).gather(rows["line"] - 1).str.replace(r"(:\d\d:\d\d):", "${1}.")
        note = "took the terminal's stamps for the time"
    header = header._replace(columns=[Column("time", ADDED, "time", "s"), *header.columns])
    return Table(header, rows.with_columns(times.set(~numeric, None).alias(str(ADDED))), table.garbled, (note,))


def read_table(path: Path, hints: Hints) -> Table:
    text, stamps = _less_stamps(_decoded(path, hints.encoding), path.stem, hints)
    _check_columns(text.header, timed=bool(_has_time(text.header) or stamps or hints.period))
    table = _whole_rows(*text)
    return table if _has_time(text.header) else _with_times(table, stamps, hints.period)
