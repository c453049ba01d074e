"""The satellite file's sensors of attitude. An error that is left out is zero."""

import math
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, field_validator, model_validator

from neurosat_ros.spec import units as u
from neurosat_ros.spec.base import ZERO, Block, Direction, NonNegative, Positive, Triple
from neurosat_ros.units import to_si

MAX_TRACKER_DELAY = 5.0  # s
MAX_SUN_SENSORS = 32
STRONGEST_FIELD = 1e-4  # T; the Earth's is at most 6e-5, so a larger error is in a wrong unit


def at_most(degrees: float, advice: str = "") -> AfterValidator:
    """For an angle that would be too large if degrees were typed without their unit."""

    def check(angle: float) -> float:
        if abs(angle) > math.radians(degrees) + 1e-9:
            raise ValueError(f"is beyond {degrees:g} deg; {advice}a bare number is rad, so write deg if it is that")
        return angle

    return AfterValidator(check)


def _weaker_than_the_earth(field: float) -> float:
    if abs(field) > STRONGEST_FIELD:
        raise ValueError("exceeds the Earth's whole field; a bare number is T, so write nT if it is that")
    return field


AngleError = Annotated[u.Angle, at_most(30)]
Exclusion = Annotated[NonNegative[u.Angle], at_most(120)]
FieldError = Annotated[u.FluxDensity, AfterValidator(_weaker_than_the_earth)]


class StarTracker(Block):
    # The standard deviation of a reading: one for all axes, or one about each of the body's.
    noise: NonNegative[u.Angle] | Triple[NonNegative[u.Angle]] = 0.0
    period: Positive[u.Period] | None = None  # between readings; the controller's unless given
    axis: Direction | None = None  # where it looks
    delay: Annotated[u.Time, Field(ge=0, le=MAX_TRACKER_DELAY)] = 0.0  # the age of a reading when it arrives
    max_rate: Positive[u.Rate] | None = None  # of the body, beyond which it gives no reading
    sun_exclusion: Exclusion = 0.0  # from its axis to the Sun's centre, within which it gives none
    earth_exclusion: Exclusion | None = None  # likewise to the Earth's limb; left out, it sees through the Earth
    misalignment: Triple[AngleError] = ZERO  # a turn of its readings, which nothing makes up for

    @field_validator("noise", mode="before")
    @classmethod
    def _one_or_three(cls, noise: Any) -> Any:
        """Checked here, since an error from a union would name its members rather than the cause."""
        listed = isinstance(noise, list | tuple)
        if listed and len(noise) != 3:
            raise ValueError("give one number, or three: about x, y and z")
        sizes = tuple(to_si(each, "rad") for each in (noise if listed else [noise]))
        if min(sizes) < 0:
            raise ValueError("must not be negative")
        return sizes if listed else sizes[0]

    @model_validator(mode="after")
    def _looks_somewhere(self) -> "StarTracker":
        if self.has_exclusions and self.axis is None:
            raise ValueError("an exclusion angle needs the `axis` along which the tracker looks")
        return self

    @property
    def noises(self) -> tuple[float, float, float]:
        """rad, about x, y and z."""
        return self.noise if isinstance(self.noise, tuple) else (self.noise,) * 3

    @property
    def has_exclusions(self) -> bool:
        return self.sun_exclusion > 0 or self.earth_exclusion is not None


class SunSensor(Block):
    """A `fine` one gives the direction of the Sun, and a `cosine` one, a photodiode, the cosine of its angle."""

    axis: Direction
    kind: Literal["fine", "cosine"] = "fine"
    field_of_view: Annotated[Positive[u.Angle], at_most(90, "it is the half angle, and ")] = math.pi / 2
    noise: NonNegative[AngleError] = 0.0  # standard deviation about each axis; of a photodiode, in its cosine
    misalignment: Triple[AngleError] = ZERO  # a turn of the sensor, which nothing makes up for

    @field_validator("kind", mode="before")
    @classmethod
    def _any_case(cls, kind: Any) -> Any:
        return kind.lower() if isinstance(kind, str) else kind


class Magnetometer(Block):
    noise: NonNegative[u.FluxDensity] = 0.0  # standard deviation of a reading, along each axis
    bias: Triple[FieldError] = ZERO


class AssumedMagnetometer(Magnetometer):
    """The ideal one of a file that lists none. It serves the coils, and tells nothing of the attitude."""
