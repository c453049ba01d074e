"""Which signal a column holds and in what unit, from its name or from what the user says."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from neurosat_ros.errors import UserError, suggest
from neurosat_ros.spec.units import scale

Option = Sequence[str] | None  # one that may be repeated
SI = {
    "time": "s",
    "rates": "rad/s",
    "wheels": "rad/s",
    "torques": "N m",
    "accelerations": "rad/s^2",
    "setpoints": "rad/s",
    "quaternions": "",
}
_OURS = {
    "time": "time",
    "rates": "w[xyz]",
    "wheels": r"wheel_\d+",
    "torques": r"torque_\d+",
    "accelerations": r"acceleration_\d+",
    "setpoints": "setpoint_[xyz]",
    "quaternions": "q[xyzw]",
}
_WHEEL, _WHICH, _COMMAND = "(?:reaction_)?(?:wheel|rw)s?", r"(\d+|[xyz])", "(?:torque|cmd|command)s?"
# A template of our name, and the names that stand for it, in which _ is any separator or none. The earlier one wins.
_NAMES = (
    ("time", "(?:unix|epoch|posix)(?:_time(?:_stamp)?)?|(?:date_|utc_|elapsed_)?time(?:_stamp)?(?:_utc)?"),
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
        return scale(spelt.lower() if kind != "torques" else spelt, SI[kind])
    return scale(spelt, SI[kind])


def converts(written: str, kind: str) -> bool:
    try:
        return bool(factor(written, kind))
    except ValueError:
        return False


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

    @classmethod
    def read(cls, columns: Option, units: Option, topics: Option, encoding: str) -> "Hints":
        """From NAME=VALUE options."""
        hints = cls(
            _pairs("--column", columns, "wx=GyroA"), _pairs("--unit", units, "rates=deg/s"), topics or (), encoding
        )
        for key in hints.columns:
            if not kind_of(key):
                ours = ("time", "wx", "wy", "wz", "wheel_0", "torque_0", "setpoint_x", "qx")
                raise UserError(f"--column {key}: our name comes first, and this is none; {suggest(key, ours)}")
        for key, unit in hints.units.items():
            if not (kind := key if key in SI else kind_of(key)):
                raise UserError(f"--unit {key}: no such signal; {suggest(key, SI)}")
            try:
                factor(unit, kind)
            except ValueError as error:
                raise UserError(f"--unit {key}: {error}") from None
        return hints


class Column(NamedTuple):
    key: str  # our name for it
    place: int
    header: str
    unit: str  # as the header states it
    rank: int = -1  # of the name that it was found by


def plain(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _bracketed(header: str) -> tuple[str, str]:
    parts = re.fullmatch(r"(.*?)\s*[\[({]\s*(.*?)\s*[\])}]", header)
    return (parts[1], parts[2]) if parts else (header, "")


def _is_unit(text: str, key: str) -> bool:
    kinds = ["torques", "accelerations"] if key.startswith("torque") else [str(kind_of(key))]
    return kinds != ["quaternions"] and any(converts(text, kind) for kind in kinds)


def _key(template: str, which: str) -> str:
    numbered = template in ("wheel_{}", "torque_{}")
    return template.format(int(which) if which.isdigit() else "xyz".find(which) if numbered else which)


def _recognise(place: int, header: str, names: Sequence[tuple[str, str]]) -> Column | None:
    name, unit = _bracketed(header)
    for rank, (template, pattern) in enumerate(names):
        loose = pattern.replace("_", r"[\s_.-]*")
        if found := re.fullmatch(rf"(?:{loose})(?:[\s_,/]+(?:in[\s_])?(?P<unit>\D.*))?", name, re.IGNORECASE):
            key = _key(template, next((part for part in found.groups()[:-1] if part), "0").lower())
            if not found["unit"] or (not unit and _is_unit(found["unit"], key)):
                return Column(key, place, header, found["unit"] or unit, rank)
    return None


def _mapped(headers: Sequence[str], hints: Hints) -> list[Column]:
    columns = []
    for key, wanted in hints.columns.items():
        for place, header in enumerate(headers):
            name, unit = _bracketed(header)
            if plain(wanted) in (plain(header), plain(name)):
                endings = (name[cut.end() :] for cut in re.finditer(r"[\s_]+", name))
                stated = next((text for text in endings if _is_unit(text, key)), "")
                columns.append(Column(key, place, header, unit or stated))
    return columns


def _by_file_name(stem: str) -> list[tuple[str, str]]:
    template = next((template for template, words in _FILES if re.search(words, stem, re.IGNORECASE)), None)
    which = _WHICH if template in ("wheel_{}", "torque_{}") else "([xyzw])" if template == "q{}" else "([xyz])"
    return [(template, which)] if template else []


def find_columns(headers: Sequence[str], stem: str, hints: Hints) -> list[Column]:
    """Every column that may hold a signal, the likelier first. `stem` is the file's name."""
    columns = _mapped(headers, hints)
    free = [(place, header) for place, header in enumerate(headers) if all(place != each.place for each in columns)]
    columns += filter(None, (_recognise(*each, _NAMES) for each in free))
    if all(column.key == "time" for column in columns):
        columns += filter(None, (_recognise(*each, _by_file_name(stem)) for each in free))
    # The scalar is q0 or q4, whichever is there.
    scalars = {"q0": "qw", "q1": "qx", "q2": "qy", "q3": "qz", "q4": "qw"}
    columns = [column._replace(key=scalars.get(column.key, column.key)) for column in columns]
    return sorted(columns, key=lambda column: (column.rank, plain(column.header) == "date"))
