"""Mean elements for SGP4: as two lines, or by the keys of a CCSDS Orbit Mean-Elements Message."""

import math
import re
from datetime import datetime, timedelta, timezone
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from neurosat_ros.spec import units as u
from neurosat_ros.spec.base import Block
from neurosat_ros.spec.epoch import DAY, J2000_DAY, Epoch, days_since_j2000

if TYPE_CHECKING:
    from sgp4.api import Satrec

FRESH = 14.0  # days; by then drag has moved a low satellite tens of kilometres from where its elements put it
REENTRY = 6450.0  # km from the Earth's centre: 70 to 90 km high, where nothing lasts another orbit
DECAY_CHECKS = 4000  # times between the elements' epoch and the flight's end
_SGP4_EPOCH = datetime(1949, 12, 31, tzinfo=timezone.utc)
_CHECKED_COLUMNS = 68  # the next one is the checksum
_LAYOUTS = (  # of the two lines, whose fields are found by their columns
    r"1 [\w ]{5}[A-Z ] .{8} \d\d[ \d]{3}\.\d{8} [-+ 0]\.\d{8} ([-+ ][ \d]{5}[-+ ]\d ){2}[ \d] [ \d]{4}\d?",
    r"2 [\w ]{5}( [ \d]{3}\.\d{4}){2} [ \d]{7}( [ \d]{3}\.\d{4}){2} [ \d]{2}\.\d{8}[ \d]{5}\d?",
)
# Keys of the standard and of the public catalogues that do not change the motion under SGP4.
_DESCRIPTIVE = re.compile(
    r"CCSDS_OMM_VERS|COMMENT|CREATION_DATE|ORIGINATOR|MESSAGE_ID|OBJECT_\w+|CLASSIFICATION\w*|NORAD_CAT_ID|"
    r"ELEMENT_SET_NO|REV_AT_EPOCH|MEAN_MOTION_D?DOT|SEMIMAJOR_AXIS|PERIOD|APOAPSIS|PERIAPSIS|RCS_SIZE|COUNTRY_CODE|"
    r"LAUNCH_DATE|SITE|DECAY_DATE|FILE|GP_ID|TLE_LINE\d|GM|MASS|USER_DEFINED_\w+"
)


def _two_lines(given: Any) -> list[str]:
    """As they are pasted: a list or one text, with or without the satellite's name above, and the checksums."""
    text = "\n".join(map(str, given)) if isinstance(given, list | tuple) else str(given)
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if len(lines) not in (2, 3):
        raise ValueError("must be the two lines of one element set, each in quotes")
    lines = lines[-2:]
    for number, (line, layout) in enumerate(zip(lines, _LAYOUTS, strict=True), 1):
        if not re.fullmatch(layout, line, re.ASCII):
            raise ValueError(f"line {number} is not in the format's 69 columns; paste it with all its spaces")
        if len(line) < max(map(len, lines)):
            raise ValueError(f"line {number} lacks its checksum or another digit, as it is shorter than the other")
        checked, checksum = line[:_CHECKED_COLUMNS], line[_CHECKED_COLUMNS:]
        total = sum(map(int, re.findall(r"\d", checked))) + checked.count("-")
        if checksum and total % 10 != int(checksum):
            raise ValueError(f"line {number} fails its checksum, so a digit is wrong")
    if lines[0][2:7] != lines[1][2:7]:
        raise ValueError("the two lines are of different satellites")
    return lines


TwoLines = Annotated[tuple[str, str], BeforeValidator(_two_lines)]
Degrees = Annotated[u.Number, Field(ge=-360, le=360)]


class Omm(Block):
    """In the standard's own units, which are not SI."""

    EPOCH: Epoch
    MEAN_MOTION: Annotated[u.Number, Field(gt=0, le=20)]  # revolutions a day
    ECCENTRICITY: Annotated[u.Number, Field(ge=0, lt=1)]
    INCLINATION: Annotated[u.Number, Field(ge=0, le=180)]  # deg
    RA_OF_ASC_NODE: Degrees
    ARG_OF_PERICENTER: Degrees
    MEAN_ANOMALY: Degrees
    BSTAR: u.Number = 0.0  # per Earth radius
    # Elements of another theory or frame would be flown wrongly.
    MEAN_ELEMENT_THEORY: Literal["SGP4", "SGP/SGP4"] = "SGP4"
    EPHEMERIS_TYPE: Literal[0, 2, "0", "2"] = 0
    CENTER_NAME: Literal["EARTH"] = "EARTH"
    REF_FRAME: Literal["TEME"] = "TEME"
    TIME_SYSTEM: Literal["UTC"] = "UTC"

    @classmethod
    def gather(cls, data: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in data.items() if not _DESCRIPTIVE.fullmatch(str(key))}


ElementSet = tuple[str, str] | Omm


def epoch_of(elements: ElementSet) -> datetime:
    if isinstance(elements, Omm):
        return elements.EPOCH
    year = int(elements[0][18:20])
    day = float(elements[0][20:32])
    return datetime(year + (2000 if year < 57 else 1900), 1, 1, tzinfo=timezone.utc) + timedelta(day - 1)


def propagator(elements: ElementSet) -> "Satrec":
    from sgp4.api import WGS72, Satrec

    if not isinstance(elements, Omm):
        return Satrec.twoline2rv(*elements)
    satellite = Satrec()
    satellite.sgp4init(
        WGS72,
        "i",  # the improved mode, in which two lines are read too
        0,  # the catalogue number
        (elements.EPOCH - _SGP4_EPOCH).total_seconds() / DAY,
        elements.BSTAR,
        0.0,  # the mean motion's two derivatives, which SGP4 does not use
        0.0,
        elements.ECCENTRICITY,
        math.radians(elements.ARG_OF_PERICENTER),
        math.radians(elements.INCLINATION),
        math.radians(elements.MEAN_ANOMALY),
        elements.MEAN_MOTION * math.tau / (DAY / 60),  # rad/min
        math.radians(elements.RA_OF_ASC_NODE),
    )
    return satellite


def age_in_words(elements: ElementSet, epoch: datetime) -> str | None:
    """None while the elements are fresh."""
    own = epoch_of(elements)
    days = (epoch - own).total_seconds() / DAY
    if abs(days) <= FRESH:
        return None
    span = f"{abs(days):.0f} days" if abs(days) < 730 else f"{abs(days) / 365.25:.1f} years"
    return f"the epoch {epoch:%Y-%m-%d} is {span} {'after' if days > 0 else 'before'} the elements' own, {own:%Y-%m-%d}"


@lru_cache(maxsize=8)  # each episode of a study is validated
def check_in_orbit(elements: ElementSet, epoch: datetime, duration: float) -> None:
    """Long after a decay SGP4 reports no error any more, and climbs without bound. So all the time between is tried."""
    own = epoch_of(elements)
    start = (epoch - own).total_seconds() / DAY
    for end in (start, start + duration / DAY):
        days = np.linspace(0, end, DECAY_CHECKS)
        faults, positions, _ = propagator(elements).sgp4_array(
            np.full(len(days), J2000_DAY), days_since_j2000(own) + days
        )
        lost = (faults != 0) | (np.linalg.norm(positions, axis=1) < REENTRY)
        if not lost.any():
            continue
        last = own + timedelta(days[lost.argmax()])
        if lost[0]:
            raise ValueError("orbit: the elements give no orbit above the atmosphere, even at their own epoch")
        if end < 0:
            raise ValueError(
                f"orbit: the elements of {own:%Y-%m-%d} give no orbit as early as the epoch {epoch:%Y-%m-%d}"
            )
        flight = f"the epoch {epoch:%Y-%m-%d}" if end == start else "the flight ends"
        raise ValueError(
            f"orbit: the elements of {own:%Y-%m-%d} have decayed by {last:%Y-%m-%d %H:%M}, before {flight}; "
            "give newer elements or an earlier epoch"
        )
