"""Any block of a file as text for people, with units. It follows the block's fields, so no key can be left out."""

from typing import Any

from neurosat_ros.spec.base import Block
from neurosat_ros.spec.shown import ARCSECONDS, FINE, SI, Shown, Unit
from neurosat_ros.spec.units import unit_of

_SMALLER_UNITS = {"N m": Unit("mN m", 1e3), "T": Unit("nT", 1e9), "kg m": Unit("g mm", 1e6)}
_LONG = 1e4  # m; a length beyond it is shown in km


def _largest(value: Any) -> float:
    if isinstance(value, tuple):
        return max(map(_largest, value), default=0)
    return abs(value) if isinstance(value, float) else 0


def _shown_unit(key: str, unit: str, size: float, shown: Shown) -> Unit:
    if shown == SI:
        return Unit(unit, 1)
    if unit == "rad/s":
        return shown.speed if "speed" in key or key == "size" else shown.rate
    if unit == "rad" and 0 < size < FINE:
        return ARCSECONDS
    if unit.startswith("rad"):
        return Unit(unit.replace("rad", shown.angle.name), shown.angle.size)
    if unit == "m" and size > _LONG:
        return Unit("km", 1e-3)
    return _SMALLER_UNITS.get(unit, Unit(unit, 1))


def _numbers(value: Any, size: float) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(_numbers(part, size) for part in value)}]"
    return f"{value * size:.6g}" if isinstance(value, float) else "-" if value is None else str(value)


def _quantity(block: Block, key: str, shown: Shown) -> str:
    value, field = getattr(block, key), type(block).model_fields[key]
    if isinstance(value, bool):
        return "yes" if value else "no"
    si = next(filter(None, map(unit_of, [*field.metadata, field.annotation])), "")
    unit = _shown_unit(key, si, _largest(value), shown)
    return f"{_numbers(value, unit.size)} {unit.name}".strip()


def listed(block: Block, shown: Shown) -> dict[str, str]:
    """The keys that are not at their defaults. Those of inner blocks are named as `gyro.noise` and `wheels[0].lag`."""
    lines = {}
    for key in block.plain():
        value = getattr(block, key)
        if isinstance(value, Block):
            inner = {key: value}
        elif isinstance(value, tuple) and value and isinstance(value[0], Block):
            inner = {f"{key}[{number}]": each for number, each in enumerate(value)}
        else:
            lines[key] = _quantity(block, key, shown)
            continue
        for name, each in inner.items():
            lines |= {f"{name}.{part}": text for part, text in listed(each, shown).items()} or {name: "ideal"}
    return lines
