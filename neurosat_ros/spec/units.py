"""The kinds of quantity in a user's file. Each is a float in SI, and may be typed with a unit."""

import re
from dataclasses import dataclass
from typing import Annotated

from pydantic import BeforeValidator

from neurosat_ros.units import to_si


@dataclass(frozen=True)
class _In:
    unit: str

    def __call__(self, value: object) -> float:
        return to_si(value, self.unit)


def _period(value: object) -> float:
    """A time, or how often: 10 Hz is 0.1 s."""
    if isinstance(value, str) and (parts := re.fullmatch(r"(.*?)([mk]?)[hH][zZ]\s*", value)):
        if (frequency := to_si(parts[1], "") * {"m": 1e-3, "": 1, "k": 1e3}[parts[2]]) <= 0:
            raise ValueError("must be positive")
        return 1 / frequency
    return to_si(value, "s")


Period = Annotated[float, BeforeValidator(_period)]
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
Angle = Annotated[float, BeforeValidator(_In("rad"))]
Rate = Annotated[float, BeforeValidator(_In("rad/s"))]
Dipole = Annotated[float, BeforeValidator(_In("A m^2"))]
FluxDensity = Annotated[float, BeforeValidator(_In("T"))]
NoiseDensity = Annotated[float, BeforeValidator(_In("rad/s^0.5"))]
WalkDensity = Annotated[float, BeforeValidator(_In("rad/s^1.5"))]
