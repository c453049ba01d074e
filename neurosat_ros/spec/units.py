"""The kinds of quantity in a user's file. Each is a float in SI, and may be typed with a unit."""

import math
from dataclasses import dataclass
from typing import Annotated, get_args

from pydantic import BeforeValidator, ValidationInfo

from neurosat_ros.units import has_unit, hertz, to_period, to_si

FULL_TURN = 6.3  # rad: 2 pi, however it is rounded


@dataclass(frozen=True)
class _In:
    unit: str

    def __call__(self, value: object) -> float:
        return to_si(value, self.unit)


def _frequency(value: object) -> float:
    """Cycles a second, also when bare. A unit that counts an angle is converted: 6.28 rad/s is 1 Hz."""
    if (frequency := hertz(value)) is not None:
        return frequency
    if not isinstance(value, str) or not value.rstrip()[-1:].isalpha():
        return to_si(value, "")
    try:
        return to_si(value, "rad/s") / math.tau
    except ValueError:
        raise ValueError(f"'{value[:60]}' is not a frequency; write it in Hz or rad/s") from None


def _angle(value: object, info: ValidationInfo) -> float:
    """Beyond a full turn, a bare number was meant as degrees. What a recording has flown must open all the same."""
    angle = to_si(value, "rad")
    if abs(angle) <= FULL_TURN or (info.context or {}).get("flown"):
        return angle
    if has_unit(value):
        raise ValueError("is more than a full turn")
    raise ValueError(f"{angle:g} is more than a full turn; a bare number is rad, so write deg if it is that")


def _phase(value: object, info: ValidationInfo) -> float:
    """An angle that goes round. It is kept within a turn, so that it reads back from a file that we write."""
    angle = to_si(value, "rad") if has_unit(value) else _angle(value, info)
    return angle if abs(angle) <= FULL_TURN else math.fmod(angle, math.tau)


Period = Annotated[float, BeforeValidator(to_period)]
Frequency = Annotated[float, BeforeValidator(_frequency)]
Number = Annotated[float, BeforeValidator(_In(""))]
Time = Annotated[float, BeforeValidator(_In("s"))]
Length = Annotated[float, BeforeValidator(_In("m"))]
Speed = Annotated[float, BeforeValidator(_In("m/s"))]
Mass = Annotated[float, BeforeValidator(_In("kg"))]
Force = Annotated[float, BeforeValidator(_In("N"))]
Power = Annotated[float, BeforeValidator(_In("W"))]
Torque = Annotated[float, BeforeValidator(_In("N m"))]
Momentum = Annotated[float, BeforeValidator(_In("N m s"))]
Inertia = Annotated[float, BeforeValidator(_In("kg m^2"))]
MassMoment = Annotated[float, BeforeValidator(_In("kg m"))]
Coupling = Annotated[float, BeforeValidator(_In("kg^0.5 m"))]
Angle = Annotated[float, BeforeValidator(_angle)]
Phase = Annotated[float, BeforeValidator(_phase)]
Rate = Annotated[float, BeforeValidator(_In("rad/s"))]
Dipole = Annotated[float, BeforeValidator(_In("A m^2"))]
FluxDensity = Annotated[float, BeforeValidator(_In("T"))]
NoiseDensity = Annotated[float, BeforeValidator(_In("rad/s^0.5"))]
WalkDensity = Annotated[float, BeforeValidator(_In("rad/s^1.5"))]


def unit_of(annotation: object) -> str | None:
    """The SI unit of the quantity within a field's type, however deep; None if there is none."""
    if isinstance(annotation, BeforeValidator):
        reader = annotation.func
        units: dict[object, str] = {to_period: "s", _frequency: "Hz", _angle: "rad", _phase: "rad"}
        return reader.unit if isinstance(reader, _In) else units.get(reader)
    return next(filter(None, map(unit_of, get_args(annotation))), None)
