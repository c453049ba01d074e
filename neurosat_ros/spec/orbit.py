"""The scenario's epoch, orbit and environment."""

import math
import re
from datetime import date, datetime, timedelta, timezone
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, TypeAdapter, field_validator, model_validator

from neurosat_ros.arrays import Floats
from neurosat_ros.spec import units as u
from neurosat_ros.spec.base import Block, Triple

EARTH_GRAVITY = 3.986004418e14  # m^3/s^2, WGS 84
EARTH_RADIUS = 6378137.0  # m, at the equator
LOWEST = 100e3  # m; no orbit lasts below
FARTHEST = 1e9  # m; beyond it the Sun's gravity rules
J2000 = datetime(2000, 1, 1, 12, tzinfo=timezone.utc)
J2000_DAY = 2451545.0  # its Julian date
_LAYOUTS = (  # of the two lines, whose fields are found by their columns
    r"1 [\w ]{5}[A-Z ] .{8} \d\d[ \d]{3}\.\d{8} [-+ 0]\.\d{8} ([-+ ][ \d]{5}[-+ ]\d ){2}[ \d] [ \d]{4}\d",
    r"2 [\w ]{5}( [ \d]{3}\.\d{4}){2} [ \d]{7}( [ \d]{3}\.\d{4}){2} [ \d]{2}\.\d{8}[ \d]{5}\d",
)


def _utc(value: Any) -> datetime:
    """A time with no zone is UTC, as is usual in orbit."""
    try:
        if not isinstance(value, date) and not re.match(r"\s*\d{4}-", str(value)):
            raise ValueError
        time = TypeAdapter(datetime).validate_python(re.sub(r"\s*(UTC|Z)$", "Z", str(value).strip()))
    except ValueError:
        raise ValueError("must be a date and time, such as 2026-06-21T09:30:00Z") from None
    if not 1957 <= time.year < 2100:
        raise ValueError("must be in the years 1957 to 2099")
    return time.astimezone(timezone.utc) if time.tzinfo else time.replace(tzinfo=timezone.utc)


Epoch = Annotated[datetime, BeforeValidator(_utc)]


class Orbit(Block):
    """A two-line element set; or a position and a velocity; or a circle that starts at its ascending node."""

    tle: tuple[str, str] | None = None
    position: Triple[u.Length] | None = None
    velocity: Triple[u.Speed] | None = None
    altitude: u.Length | None = None  # above the equator's radius
    inclination: u.Angle | None = None
    ascending_node: u.Angle | None = None  # its right ascension; zero if left out

    @field_validator("tle", mode="before")
    @classmethod
    def _two_lines(cls, given: Any) -> Any:
        """As they are pasted: a list or one text, with or without the satellite's name above."""
        if given is None:
            return None
        text = "\n".join(map(str, given)) if isinstance(given, list | tuple) else str(given)
        lines = [line.strip() for line in text.splitlines() if line.strip()]
        if len(lines) not in (2, 3):
            raise ValueError("must be the two lines of one element set, each in quotes")
        for number, (line, layout) in enumerate(zip(lines[-2:], _LAYOUTS, strict=True), 1):
            if not re.fullmatch(layout, line, re.ASCII):
                raise ValueError(f"line {number} is not in the format's 69 columns; paste it with all its spaces")
            if (sum(map(int, re.findall(r"\d", line[:68]))) + line.count("-")) % 10 != int(line[68]):
                raise ValueError(f"line {number} fails its checksum, so a digit is wrong")
        if lines[-2][2:7] != lines[-1][2:7]:
            raise ValueError("the two lines are of different satellites")
        return lines[-2:]

    @model_validator(mode="after")
    def _one_form(self) -> "Orbit":
        given = {key for key, value in self if value is not None}
        circle = {"altitude", "inclination"}
        if given not in ({"tle"}, {"position", "velocity"}, circle, circle | {"ascending_node"}):
            raise ValueError("give tle; or position and velocity; or altitude and inclination")
        if not 0 <= (self.inclination or 0) <= math.pi + 1e-9:
            raise ValueError("inclination must be from 0 to 180 deg; a bare number is rad, so write deg if it is that")
        if self.tle:
            return self
        metres = "a bare number is in metres, so write km if it is that"
        if self.altitude is not None and self.altitude < LOWEST:
            raise ValueError(f"altitude must be at least {LOWEST / 1e3:g} km; {metres}")
        position, velocity = self.start
        radius, spin = np.linalg.norm(position), np.sum(np.cross(position, velocity) ** 2) / EARTH_GRAVITY
        if not EARTH_RADIUS + LOWEST <= radius <= FARTHEST:
            raise ValueError(f"is {radius / 1e3:g} km from the Earth's centre, where nothing orbits it; {metres}")
        eccentricity = math.sqrt(max(1 + spin * (velocity @ velocity / EARTH_GRAVITY - 2 / radius), 0))
        if eccentricity >= 1:
            raise ValueError("at this velocity the satellite does not orbit the Earth; a bare number is in m/s")
        if spin / (1 + eccentricity) < EARTH_RADIUS + 0.99 * LOWEST:
            raise ValueError(f"at this velocity the satellite falls below {LOWEST / 1e3:g} km; a bare number is in m/s")
        return self

    @property
    def start(self) -> tuple[Floats, Floats]:
        """Position and velocity at time zero, unless the orbit is an element set."""
        if self.altitude is None:
            return np.array(self.position), np.array(self.velocity)
        radius, tilt, node = EARTH_RADIUS + self.altitude, self.inclination or 0.0, self.ascending_node or 0.0
        along = np.array([-math.sin(node) * math.cos(tilt), math.cos(node) * math.cos(tilt), math.sin(tilt)])
        return radius * np.array([math.cos(node), math.sin(node), 0]), math.sqrt(EARTH_GRAVITY / radius) * along

    @property
    def own_epoch(self) -> datetime | None:
        """That of the element set."""
        if not self.tle:
            return None
        year, day = int(self.tle[0][18:20]), float(self.tle[0][20:32])
        return datetime(year + (2000 if year < 57 else 1900), 1, 1, tzinfo=timezone.utc) + timedelta(day - 1)


class Environment(Block):
    j2: bool = True  # the Earth's oblateness; an element set always has it
    gravity_gradient: bool = True
    residual_dipole: bool = True  # its torque; the coils work either way
    drag: bool = True
    sunlight: bool = True  # its pressure
