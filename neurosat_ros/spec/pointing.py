"""Where a setpoint points the satellite."""

import math
from typing import Any, Literal

import numpy as np
from pydantic import field_validator, model_validator

from neurosat_ros.errors import suggest
from neurosat_ros.spec import units as u
from neurosat_ros.spec.base import Block, Direction, validate

DIRECTIONS = ("nadir", "sun", "velocity")


class Station(Block):
    """A place on the WGS 84 ellipsoid."""

    latitude: u.Angle
    longitude: u.Angle  # east

    @model_validator(mode="after")
    def _on_the_globe(self) -> "Station":
        for key, most in (("latitude", 90), ("longitude", 360)):
            if abs(getattr(self, key)) > math.radians(most) + 1e-9:
                raise ValueError(f"{key} is beyond {most} deg; a bare number is rad, so write deg if it is that")
        return self


class Aim(Block):
    axis: Direction  # of the body
    at: Literal["nadir", "sun", "velocity"] | Station

    @field_validator("at", mode="before")
    @classmethod
    def _word_or_station(cls, at: Any) -> Any:
        if isinstance(at, dict | Station):
            return validate(Station, at, "station")
        if str(at).lower() not in DIRECTIONS:
            raise ValueError(
                f"'{str(at)[:40]}' is no direction or {{latitude, longitude}}; {suggest(str(at), DIRECTIONS)}"
            )
        return str(at).lower()

    @property
    def needs_epoch(self) -> bool:
        return self.at not in ("nadir", "velocity")


class Point(Aim):
    """`axis` points exactly, and the secondary axis as nearly as it then can."""

    secondary: Aim | None = None

    @model_validator(mode="after")
    def _fixes_the_roll(self) -> "Point":
        if self.secondary and np.linalg.norm(np.cross(self.axis, self.secondary.axis)) < 1e-3:
            raise ValueError("the secondary axis must not lie along the first")
        if self.secondary and self.secondary.at == self.at:
            raise ValueError("the secondary axis must point at something else than the first")
        return self

    @property
    def needs_epoch(self) -> bool:
        return super().needs_epoch or bool(self.secondary and self.secondary.needs_epoch)
