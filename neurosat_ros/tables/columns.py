"""Which signal a column holds and in what unit, from its name or from what the user says."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from neurosat_ros.errors import UserError, suggest
from neurosat_ros.tables.channels import JOINT
from neurosat_ros.units import scale, to_period, to_si

Option = Sequence[str] | None  # one that may be repeated
SI = {
    "time": "s",
    "rates": "rad/s",
    "wheels": "rad/s",
    "momenta": "N m s",
    "torques": "N m",
    "accelerations": "rad/s^2",
    "setpoints": "rad/s",
    "quaternions": "",
    "angles": "rad",
}
_OURS = {
    "time": "time",
    "rates": "w[xyz]",
    "wheels": rf"wheel_\d+|{JOINT}.*",
    "momenta": r"momentum_\d+",
    "torques": r"torque_\d+",
    "accelerations": r"acceleration_\d+",
    "setpoints": "setpoint_[xyz]",
    "quaternions": "q[xyzw]",
    "angles": "roll|pitch|yaw",
}
_WHEEL, _WHICH, _COMMAND = "(?:reaction_)?(?:wheel|rw)s?", r"(\d+|[xyz])", "(?:torque|cmd|command)s?"
# A template of our name, and the names that stand for it, in which _ is any separator or none. The earlier one wins.
_NAMES = (
    ("time", "(?:unix|epoch|posix)(?:_time(?:_stamp)?)?|(?:date_|utc_|elapsed_)?time(?:_stamp)?(?:_utc)?"),
    ("time", "(?P<own>millis|micros)(?:econds?)?"),
    ("time", "t|stamp|utc|elapsed|date"),
    ("w{}", "(?:w|omega|ω)_([xyz])"),
    ("w{}", "(?:body_|angular_)?(?:rates?|velocity(?<=angular.velocity))_([xyz])"),
    ("w{}", "(?:imu_)?gyro?(?:_rate)?_([xyz])"),
    ("setpoint_{}", "(?:rate_)?setpoint_([xyz])"),
    ("q{}", "q(?:uat(?:ernion)?)?_([xyzw0-4])"),
    ("torque_{}", f"(?:{_WHEEL}_)?{_COMMAND}(?:_{_COMMAND})?_(\\d+)|{_WHEEL}_{_COMMAND}(?:_([xyz]))?"),
    ("torque_{}", f"{_WHEEL}_{_WHICH}_{_COMMAND}"),
    ("wheel_{}", f"{_WHEEL}(?:_{_WHICH})?_(?:speed|velocity|rate)s?(?:_{_WHICH})?"),
    ("wheel_{}", f"{_WHEEL}(?:_{_WHICH})?"),
)
_GYRO = "(?:imu_)?(?:gyro?(?:scope)?|gy|g|omega|ω|(?:body_|angular_)?rates?|ang(?:ular)?_vel(?:ocity)?)"
# Names that count only for a kind of signal that none of the above has found.
_LOOSER = (
    ("time", "(?=(?P<own>ms|seconds?|secs?))[a-z]+"),
    ("w{}", f"{_GYRO}_([xyz0-3])|([xyz])_(?:gyro?|rate)|w_\\[([0-3])\\]"),
    ("w{}", f"(roll|pitch|yaw)_rate|{_GYRO}_(roll|pitch|yaw)"),
    ("wheel_{}", f"(?:motor|flywheel|speed)s?(?:_{_WHICH})?(?:_speed)?(?:_{_WHICH})?"),
    ("wheel_{}", f"(?=(?P<own>rpm))rpm(?:_{_WHEEL})?(?:_{_WHICH})?"),
    ("momentum_{}", f"(?:h|momentum)_(?:{_WHEEL}|w)_{_WHICH}|(?:h|momentum)_(\\d+)"),
    ("momentum_{}", f"{_WHEEL}(?:_{_WHICH})?_(?:h|(?:angular_)?momentum)(?:_{_WHICH})?"),
    ("q{}", "(?:orientation|attitude)_([xyzw])"),
    ("{}", "(roll|pitch|yaw)(?:_angle)?"),
)
_TABLE_RATE = (("wz", f"(?!g$){_GYRO}|w"),)  # a table has only one
# The fields of ROS messages, as PlotJuggler and `rostopic echo -p` write them. They are SI.
_ROS = (
    ("w{}", r"(?:/.*[/.]|field\.)angular_velocity[/.]([xyz])"),
    ("q{}", r"(?:/.*[/.]|field\.)orientation[/.]([xyzw])"),
    ("wheel_{}", r"(?:/.*[/.]|field\.)velocity[/.\[]?(\d+)\]?"),
    (JOINT + "{}", r"/.*/([^/]+)/velocity"),
    ("time", "__time"),
)
_INDEX = re.compile(r"(?<!\bw)\s*[\[(](\d+|[xyz])[\])]")
_OWN_UNITS = {"millis": "ms", "micros": "us"}
_ROTATIONS = {"roll": "x", "pitch": "y", "yaw": "z"}
# What a file holds whose columns are only X, Y, Z or numbers, by a word in its name.
_FILES = (
    ("setpoint_{}", "setpoint"),
    ("torque_{}", "torque|cmd|command"),
    ("wheel_{}", r"wheel|(?<![a-z])rws?(?![a-z])"),
    ("q{}", "quat|attitude"),
    ("w{}", "rate|gyro|omega"),
)


def kind_of(key: str) -> str | None:
    """The kind of signal that one of our own column names stands for."""
    return next((kind for kind, pattern in _OURS.items() if re.fullmatch(pattern, key)), None)


@cache
def factor(written: str, kind: str) -> float:
    """What one `written` is in SI. Headers also spell units as RAD_S or deg_per_sec."""
    spelt = re.sub(r"(?i)[_ ]+per[_ ]+|(?<=rad|deg|rpm)[_ ]+(?=s)", "/", written).replace("_", " ")
    spelt = re.sub(r"(?i)\b(rad|deg)ps\b", r"\1/s", spelt).replace("º", "°")
    with suppress(ValueError):
        return scale(spelt if kind in ("torques", "momenta") else spelt.lower(), SI[kind])
    return scale(spelt, SI[kind])


def converts(written: str, kind: str) -> bool:
    try:
        return bool(factor(written, kind))
    except ValueError:
        return False


def kind_in(written: str, kind: str) -> str:
    """A wheel's column may hold its momentum, and a command's an acceleration. Only the unit tells."""
    other = {"wheels": "momenta", "torques": "accelerations"}.get(kind)
    return other if other and written and not converts(written, kind) and converts(written, other) else kind


def read_seconds(option: str, text: str) -> float | None:
    try:
        seconds = to_si(text, "s") if text else None
    except ValueError as error:
        raise UserError(f"{option}: {error}") from None
    if seconds is not None and seconds < 0:
        raise UserError(f"{option}: must not be negative")
    return seconds


def _read_period(text: str) -> float | None:
    try:
        period = to_period(text) if text else None
    except ValueError as error:
        raise UserError(f"--period: {error}") from None
    if period is not None and period <= 0:
        raise UserError("--period: must be positive")
    return period


def _pairs(option: str, entries: Option, example: str) -> dict[str, str]:
    pairs = {}
    for entry in entries or ():
        key, _, value = (part.strip() for part in entry.partition("="))
        if not value or key.lower() in pairs:
            raise UserError(f"{option} {entry}: give each name once, with its value, as in {option} {example}")
        pairs[key.lower()] = value
    return pairs


@dataclass(frozen=True)
class Hints:
    """What the user says of the files."""

    columns: Mapping[str, str] = field(default_factory=dict)  # our name to that of a column or a joint
    units: Mapping[str, str] = field(default_factory=dict)  # by kind or by our name; where a file states none
    topics: Sequence[str] = ()  # to choose among a bag's
    encoding: str = "utf-8"
    start: float = 0.0  # s from each record's first sample; what lies outside is left out
    end: float = math.inf
    period: float | None = None  # s between the rows of a table that has no column of times
    profile: bool = False  # setpoints, and no log: a bare number is SI, and no row may be left out

    @classmethod
    def read(
        cls,
        columns: Option,
        units: Option,
        topics: Option,
        encoding: str,
        start: str = "",
        end: str = "",
        period: str = "",
    ) -> "Hints":
        """From the options, of which the first two are NAME=VALUE."""
        named = _pairs("--column", columns, "wx=GyroA"), _pairs("--unit", units, "rates=deg/s")
        span = read_seconds("--from", start) or 0.0, math.inf if not end else read_seconds("--to", end) or 0.0
        if span[1] <= span[0]:
            raise UserError("--to must be later than --from")
        hints = cls(*named, topics or (), encoding, *span, period=_read_period(period))
        for key in hints.columns:
            if not kind_of(key):
                signals = ("time", "wx", "wy", "wz", "wheel_0", "torque_0", "setpoint_x", "qx")
                raise UserError(f"--column {key}: our name comes first, and this is none; {suggest(key, signals)}")
        for key, unit in hints.units.items():
            if not (kind := key if key in SI else kind_of(key)):
                raise UserError(f"--unit {key}: no such signal; {suggest(key, SI)}")
            try:
                factor(unit, kind_in(unit, kind))
            except ValueError as error:
                raise UserError(f"--unit {key}: {error}") from None
        return hints


class Column(NamedTuple):
    key: str  # our name for it
    place: int
    header: str
    unit: str  # as the header states it
    rank: int = -1  # of the name that it was found by
    ros: bool = False  # a field of a message


def plain(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _bracketed(header: str) -> tuple[str, str]:
    parts = re.fullmatch(r"(.*?)\s*[\[({]\s*(.*?)\s*[\])}]", header)
    return (parts[1], parts[2]) if parts else (header, "")


def _is_unit(text: str, key: str) -> bool:
    kind = kind_of(key) or ("rates" if key.startswith("w") else "quaternions")  # while it is numbered
    return kind != "quaternions" and converts(text, kind_in(text, kind))


def _key(template: str, which: str) -> str:
    if template in ("wheel_{}", "torque_{}", "momentum_{}"):
        return template.format(int(which) if which.isdigit() else "xyz".find(which))
    return template.format(_ROTATIONS.get(which, which) if template == "w{}" else which)


def _recognise(place: int, header: str, names: Sequence[tuple[str, str]], first: int = 0) -> Column | None:
    """`first` is the rank of the first name."""
    name, unit = _bracketed(_INDEX.sub(r"_\1", header))
    if unit.isdecimal():
        name, unit = header, ""
    for rank, (template, pattern) in enumerate(names, first):
        loose = pattern.replace("_", r"[\s_.-]*")
        if found := re.fullmatch(rf"(?:{loose})(?:[\s_,/]+(?:in[\s_])?(?P<unit>\D.*))?", name, re.IGNORECASE):
            own = found.groupdict().get("own") or ""  # a name that is a unit
            key = _key(template, next((part for part in found.groups()[bool(own) : -1] if part), "0").lower())
            if not found["unit"] or (not unit and _is_unit(found["unit"], key)):
                return Column(key, place, header, found["unit"] or unit or _OWN_UNITS.get(own.lower(), own), rank)
    return None


def _ros_field(place: int, header: str, hints: Hints) -> Column | None:
    for template, pattern in _ROS:
        if found := re.fullmatch(pattern, header, re.IGNORECASE):
            key = template.format(*(found.groups() if JOINT in template else map(str.lower, found.groups())))
            chosen = any(f"/{topic.strip('/')}/" in header for topic in hints.topics)
            return Column(key, place, header, "", int(not chosen), ros=True)
    return None


def _mapped(headers: Sequence[str], hints: Hints) -> list[Column]:
    """By name or, if no column has that name, by number from 1."""
    columns = []
    for key, wanted in hints.columns.items():
        places = [n for n, header in enumerate(headers) if plain(wanted) in map(plain, (header, _bracketed(header)[0]))]
        if not places and wanted.isdecimal() and 0 < int(wanted) <= len(headers):
            places = [int(wanted) - 1]
        for place in places:
            name, unit = _bracketed(_INDEX.sub(r"_\1", headers[place]))
            endings = (name[cut.end() :] for cut in re.finditer(r"[\s_]+", name))
            stated = next((text for text in endings if _is_unit(text, key)), "")
            ros = bool(_ros_field(place, headers[place], hints))
            columns.append(Column(key, place, headers[place], unit or stated, ros=ros))
    return columns


def _by_file_name(stem: str) -> list[tuple[str, str]]:
    template = next((template for template, words in _FILES if re.search(words, stem, re.IGNORECASE)), None)
    which = _WHICH if template in ("wheel_{}", "torque_{}") else "([xyzw])" if template == "q{}" else "([xyz])"
    return [(template, which)] if template else []


def _lettered(columns: list[Column]) -> list[Column]:
    """Numbered rates count from 0 or 1, and a quaternion's scalar is q0 or q4, whichever is there."""
    first = int(any(column.key == "w3" for column in columns))
    letters = {"q0": "qw", "q1": "qx", "q2": "qy", "q3": "qz", "q4": "qw"}
    letters |= {f"w{first + n}": f"w{letter}" for n, letter in enumerate("xyz")}
    lettered = [column._replace(key=letters.get(column.key, column.key)) for column in columns]
    return [column for column in lettered if kind_of(column.key)]


def _source(column: Column) -> str | None:
    """Signals that stand in for one another have the same."""
    kind = kind_of(column.key)
    return {"momenta": "wheels", "angles": "quaternions"}.get(str(kind), kind)


def find_columns(headers: Sequence[str], stem: str, hints: Hints) -> list[Column]:
    """Every column that may hold a signal: the times first, and the likelier first. `stem` is the file's name."""
    columns = _mapped(headers, hints)
    free = [(place, header) for place, header in enumerate(headers) if all(place != each.place for each in columns)]
    found = [_ros_field(*each, hints) or _recognise(*each, _NAMES, 2) for each in free]
    if any(_source(column) == "wheels" and column.ros for column in columns):  # the user has chosen among the joints
        found = [column for column in found if column and not column.key.startswith(JOINT)]
    columns += _lettered(list(filter(None, found)))
    for names in (_LOOSER, _TABLE_RATE):
        known = {_source(column) for column in columns if column.rank >= 0 or column.key == "time"}
        known |= {"wheels"} if any(_source(column) == "wheels" for column in columns) else set()
        more = _lettered(list(filter(None, (_recognise(*each, names, 100) for each in free))))
        columns += [column for column in more if _source(column) not in known]
    if all(column.key == "time" for column in columns):
        by_name = _by_file_name("setpoint" if hints.profile else stem)
        columns += _lettered(list(filter(None, (_recognise(*each, by_name) for each in free))))
    if any(kind_of(column.key) == "wheels" for column in columns):
        columns = [column for column in columns if kind_of(column.key) != "momenta"]
    return sorted(columns, key=lambda column: (column.key != "time", column.rank, plain(column.header) == "date"))
