"""Numbers as users type them, with or without a unit, to plain SI floats."""

import math
import re
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any

from pydantic import BeforeValidator

LARGEST = 1e12  # no quantity of a satellite comes near, and squares of it stay finite
_NUMBER_AND_UNIT = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*([^\d\s.,].{0,40})?")
_DATA_SHEET_UNITS = (
    "RPM = rpm = Rpm",
    "rev = revolution",
    "dps = degree / second",
    "newton_metre = newton * meter = Nm",
    "millinewton_metre = 1e-3 newton * meter = mNm",
    "micronewton_metre = 1e-6 newton * meter = uNm = µNm = μNm",
    "newton_metre_second = newton * meter * second = Nms",
    "millinewton_metre_second = 1e-3 newton * meter * second = mNms",
)
_SPELLINGS = (
    (r"°", "deg"),
    (r"[·⋅]|(?<=[A-Za-z])[.-](?=[A-Za-z])", " "),
    (r"(?:√|sqrt|\brt)\s*\(?([A-Za-z]+)\)?", r"(\1**0.5)"),
    (r"\b(k?g)(c?m|mm)(?![A-Za-z])", r"\1 \2"),
    (r"(?<=[A-Za-z])(\d)\b", r"**\1"),
)


@cache
def _registry() -> Any:
    import pint  # half a second, which a file of bare numbers never pays

    registry: Any = pint.UnitRegistry(on_redefinition="ignore")
    for definition in _DATA_SHEET_UNITS:
        registry.define(definition)
    return registry


def scale(written: str, unit: str) -> float:
    """What one `written` is in `unit`. Where `unit` counts radians, `written` must hold an angle too."""
    text = written
    for pattern, replacement in _SPELLINGS:
        text = re.sub(pattern, replacement, text)
    if re.search(r"(\*\*|\^)[\d\s.()+-]*(\*\*|\^)", text):
        raise ValueError(f"'{written}' is not a known unit")
    registry = _registry()
    try:
        one = registry.Quantity(1.0, registry.parse_units(text))
    except Exception:  # pint's parser raises half a dozen unrelated types
        raise ValueError(f"'{written}' is not a known unit") from None
    if not one.is_compatible_with(unit):
        raise ValueError(f"'{written}' does not convert to {unit or 'a plain number'}")
    if unit.startswith("rad") and dict(one.to_root_units().unit_items()).get("radian") != 1:
        raise ValueError(f"'{written}' does not say what angle it counts; write rad/s, deg/s, rpm or the like")
    return float(one.to(unit).magnitude)


def to_si(value: object, unit: str) -> float:
    if isinstance(value, str):
        parts = _NUMBER_AND_UNIT.fullmatch(value.strip().replace("\N{MINUS SIGN}", "-"))
        if parts is None:
            hint = "; write a decimal point and no thousands separator" if re.search(r"\d[, ]\d", value) else ""
            raise ValueError(f"'{value[:60]}' is not a number{hint}")
        value = float(parts[1]) * (scale(parts[2], unit) if parts[2] else 1)
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise ValueError("must be a number")
    if not abs(value) <= LARGEST or math.isnan(value):
        raise ValueError(f"must be a finite number, at most {LARGEST:g} in size")
    return float(value)


@dataclass(frozen=True)
class _In:
    unit: str

    def __call__(self, value: object) -> float:
        return to_si(value, self.unit)


Number = Annotated[float, BeforeValidator(_In(""))]
Time = Annotated[float, BeforeValidator(_In("s"))]
Length = Annotated[float, BeforeValidator(_In("m"))]
Mass = Annotated[float, BeforeValidator(_In("kg"))]
Force = Annotated[float, BeforeValidator(_In("N"))]
Torque = Annotated[float, BeforeValidator(_In("N m"))]
Momentum = Annotated[float, BeforeValidator(_In("N m s"))]
Inertia = Annotated[float, BeforeValidator(_In("kg m^2"))]
Angle = Annotated[float, BeforeValidator(_In("rad"))]
Rate = Annotated[float, BeforeValidator(_In("rad/s"))]
NoiseDensity = Annotated[float, BeforeValidator(_In("rad/s^0.5"))]
WalkDensity = Annotated[float, BeforeValidator(_In("rad/s^1.5"))]
