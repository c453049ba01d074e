"""Numbers as users type them, with or without a unit, to plain SI floats."""

import math
import re
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

LARGEST = 1e12  # no quantity of a satellite comes near, and squares of it stay finite
SERIAL_DAYS = (30_000, 70_000)  # 1982 to 2091, as spreadsheets count
_NUMBER_AND_UNIT = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*([^\d\s.,].{0,40})?")
_DATA_SHEET_UNITS = (
    "RPM = rpm = Rpm",
    "rev = revolution",
    "lbm = pound",
    "dps = degree / second",
    "newton_metre = newton * meter = Nm",
    "millinewton_metre = 1e-3 newton * meter = mNm",
    "micronewton_metre = 1e-6 newton * meter = uNm = µNm = μNm",
    "newton_metre_second = newton * meter * second = Nms",
    "millinewton_metre_second = 1e-3 newton * meter * second = mNms",
)
# Starting pint takes a third of a second, which the commonest units are spared. A test holds these to its values.
COMMON = {
    "": {"%": 0.01},
    "s": {"ms": 1e-3, "min": 60.0, "h": 3600.0},
    "m": {"mm": 1e-3, "cm": 1e-2, "km": 1e3},
    "kg": {"g": 1e-3},
    "rad": {"deg": math.pi / 180, "arcsec": 4.84813681109536e-06},
    "rad/s": {"deg/s": math.pi / 180, "rpm": 0.10471975511965977, "deg/h": 4.84813681109536e-06},
    "rad/s^0.5": {"deg/√h": 0.0002908882086657216},
    "N m": {"Nm": 1.0, "mNm": 1e-3, "mN m": 1e-3},
    "N m s": {"mNms": 1e-3},
    "kg m": {"g mm": 1e-6},
    "kg m^2": {"g cm^2": 1.0000000000000001e-07, "g mm^2": 1e-9},
    "T": {"nT": 1e-9},
}
_SPELLINGS = (
    (r"^(?:/ ?min|min\^?-1|min⁻¹)$|^[rU] ?/ ?min$", "rpm"),
    (r"°", "deg"),
    (r"[·⋅]|(?<=[A-Za-z])[.-](?=[A-Za-z])", " "),
    (r"(?:√|sqrt|\brt)\s*\(?([A-Za-z]+)\)?", r"(\1**0.5)"),
    (r"\b(k?g)(c?m|mm)(?![A-Za-z])", r"\1 \2"),
    (r"\b(m?A)(m)(?=[\d^²*])", r"\1 \2"),
    (r"(?<=[A-Za-z])(\d)\b", r"**\1"),
)


@cache
def _registry() -> Any:
    import pint

    registry: Any = pint.UnitRegistry(on_redefinition="ignore")
    for definition in _DATA_SHEET_UNITS:
        registry.define(definition)
    return registry


def scale(written: str, unit: str) -> float:
    """What one `written` is in `unit`. Where `unit` counts radians, `written` must hold an angle too."""
    return 1.0 if written == unit else COMMON.get(unit, {}).get(written) or look_up(written, unit)


@lru_cache(1000)
def look_up(written: str, unit: str) -> float:
    if re.search(r"\bM(?=[NmsgT])", written):
        raise ValueError(f"in '{written}' the capital M means a million; write m for a thousandth, as in mNm")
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
        if (forces := re.sub(r"\b(oz|lb)s?\b", r"\1f", written)) != written:  # as in oz-in, a torque
            with suppress(ValueError):
                return look_up(forces, unit)
        raise ValueError(f"'{written}' does not convert to {unit or 'a plain number'}")
    if unit.startswith("rad") and dict(one.to_root_units().unit_items()).get("radian") != 1:
        raise ValueError(f"'{written}' does not say what angle it counts; write rad/s, deg/s, rpm or the like")
    return float(one.to(unit).magnitude)


def has_unit(value: object) -> bool:
    parts = _NUMBER_AND_UNIT.fullmatch(str(value).strip().replace("\N{MINUS SIGN}", "-"))
    return bool(parts and parts[2])


def to_si(value: object, unit: str) -> float:
    if type(value) is float and abs(value) <= LARGEST:
        return value
    if isinstance(value, str):
        parts = _NUMBER_AND_UNIT.fullmatch(value.strip().replace("\N{MINUS SIGN}", "-"))
        if parts is None:
            hint = "; write a decimal point and no thousands separator" if re.search(r"\d[, ]\d", value) else ""
            raise ValueError(f"'{value[:60]}' is not a number{hint}")
        size = scale(parts[2], unit) if parts[2] else 1
        if math.isclose(size, math.pi / 30) and re.fullmatch(r"[-+]?[1-9]\d?\.\d{3}", parts[1]):
            whole = parts[1].replace(".", "")
            raise ValueError(f"'{value}' may have a thousands separator; write {whole} or {float(parts[1]):.4f}")
        value = float(parts[1]) * size
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise ValueError("must be a number")
    if not abs(value) <= LARGEST or math.isnan(value):
        raise ValueError(f"must be a finite number, at most {LARGEST:g} in size")
    return float(value)


def hertz(value: object) -> float | None:
    """The number of a value that is written in Hz, mHz or kHz."""
    if isinstance(value, str) and (parts := re.fullmatch(r"(.*?)([mk]?)[hH][zZ]\s*", value)):
        return to_si(parts[1], "") * {"m": 1e-3, "": 1, "k": 1e3}[parts[2]]
    return None


def to_period(value: object) -> float:
    """A time, or how often: 10 Hz is 0.1 s."""
    if (frequency := hertz(value)) is None:
        return to_si(value, "s")
    if frequency <= 0:
        raise ValueError("must be positive")
    return 1 / frequency
