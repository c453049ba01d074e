"""Where a setpoint points the satellite."""

import math
import re
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import field_validator, model_validator

from neurosat_ros.arrays import Floats
from neurosat_ros.errors import suggest
from neurosat_ros.spec import units as u
from neurosat_ros.spec.base import Block, Direction
from neurosat_ros.spec.orbit import FARTHEST

DIRECTIONS = ("nadir", "sun", "velocity")
LEAST_APART = 1e-3  # rad between two axes that fix an attitude
LOWEST_PLACE = -1000.0  # m; the Dead Sea's shore is at -430
_SEXAGESIMAL = re.compile(
    r"([-+\N{MINUS SIGN}]?)(\d{1,3})(\s*[hd°:]|\s)\s*([0-5]?\d)[\sm:'\N{PRIME}]+"
    r"([0-5]?\d(?:\.\d*)?)\s*[s\"\N{DOUBLE PRIME}]?"
)


class Station(Block):
    """A place on the WGS 84 ellipsoid, or above it."""

    ADVICE: ClassVar[dict[str, str]] = dict.fromkeys(("height", "elevation"), "call it `altitude`")

    latitude: u.Angle
    longitude: u.Angle  # east
    altitude: u.Length = 0.0

    @model_validator(mode="after")
    def _on_the_globe(self) -> "Station":
        _check_latitude("latitude", self.latitude)
        if not LOWEST_PLACE <= self.altitude <= FARTHEST:
            raise ValueError(f"altitude must be from {LOWEST_PLACE:g} m to {FARTHEST / 1e3:g} km")
        return self


class Star(Block):
    """A fixed direction in the inertial frame."""

    ADVICE: ClassVar[dict[str, str]] = {"ra": "call it `right_ascension`", "dec": "call it `declination`"}

    right_ascension: u.Phase
    declination: u.Angle

    @classmethod
    def expand(cls, data: dict[str, Any]) -> dict[str, Any]:
        """Catalogues write 05:35:17 in hours, and -05:23:28 in degrees."""
        for key, degrees in (("right_ascension", 15), ("declination", 1)):
            if parts := _SEXAGESIMAL.fullmatch(str(data.get(key)).strip()):
                sign, whole, mark, minutes, seconds = parts.groups()
                size = {"h": 15, "d": 1, "°": 1}.get(mark.strip(), degrees)
                angle = size * (int(whole) + int(minutes) / 60 + float(seconds) / 3600)
                data[key] = f"{sign}{angle} deg"
        return data

    @model_validator(mode="after")
    def _on_the_sky(self) -> "Star":
        _check_latitude("declination", self.declination)
        return self

    @property
    def direction(self) -> Floats:
        across = math.cos(self.declination)
        east = self.right_ascension
        return np.array([across * math.cos(east), across * math.sin(east), math.sin(self.declination)])


def _check_latitude(key: str, angle: float) -> None:
    if abs(angle) > math.pi / 2 + 1e-9:
        raise ValueError(f"{key} is beyond 90 deg; a bare number is rad, so write deg if it is that")


class Aim(Block):
    axis: Direction  # of the body
    at: Literal["nadir", "sun", "velocity"] | Station | Star

    @field_validator("at", mode="before")
    @classmethod
    def _word_or_place(cls, at: Any) -> Any:
        """Checked here, since an error from a union would name its members rather than the file's keys."""
        if isinstance(at, Station | Star):
            return at
        if isinstance(at, dict):
            return (Star if at.keys() & {*Star.model_fields, *Star.ADVICE} else Station).model_validate(at)
        if str(at).lower() not in DIRECTIONS:
            raise ValueError(
                f"'{str(at)[:40]}' is no direction, {{latitude, longitude}} or {{right_ascension, declination}}; "
                + suggest(str(at), DIRECTIONS)
            )
        return str(at).lower()

    @property
    def needs_epoch(self) -> bool:
        return self.at == "sun" or isinstance(self.at, Station)


class Point(Aim):
    """`axis` points exactly, and the secondary axis as nearly as it then can."""

    secondary: Aim | None = None

    @model_validator(mode="after")
    def _fixes_the_roll(self) -> "Point":
        if self.secondary and np.linalg.norm(np.cross(self.axis, self.secondary.axis)) < LEAST_APART:
            raise ValueError("the secondary axis must not lie along the first")
        if self.secondary and self.secondary.at == self.at:
            raise ValueError("the secondary axis must point at something else than the first")
        return self

    @property
    def needs_epoch(self) -> bool:
        return super().needs_epoch or bool(self.secondary and self.secondary.needs_epoch)
