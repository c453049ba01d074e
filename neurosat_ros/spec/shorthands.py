"""The other ways to write an inertia, a wheel and a layout, as data sheets and CAD programs give them."""

import math
import re
from typing import Any

import numpy as np

from neurosat_ros.errors import suggest
from neurosat_ros.spec.presets import locate, preset_names
from neurosat_ros.spec.yaml_file import read_yaml
from neurosat_ros.units import to_si

ENTRY_NAMES = [f"I{row}{column}" for row in "xyz" for column in "xyz"]
ROUNDING = 0.005  # of the moments; what three digits may leave between two entries that should be equal
AGREEMENT = 0.05  # between a wheel's three figures, which data sheets give to two digits
# A DC motor's torque falls in a line from stall to no load, so it gives a quarter of the one up to three quarters of
# the other. Small wheels run short of momentum before they run short of torque.
MOTOR_LIMITS = {"max_torque": ("stall_torque", "N m", 0.25), "max_speed": ("no_load_speed", "rad/s", 0.75)}


def number(data: dict[str, Any], key: str, unit: str) -> float:
    try:
        return to_si(data[key], unit)
    except ValueError as error:
        raise ValueError(f"{key}: {error}") from None


def _entry_names(block: dict[Any, Any]) -> dict[str, Any]:
    """The file's key for each entry, such as Ixx, Jxx or Lxx for xx."""
    keys: dict[str, Any] = {}
    for key in (key for key in block if key != "notation"):
        if not (found := re.fullmatch(r"[ijl]?_?([xyz]{2})", str(key).lower())):
            raise ValueError(f"unknown key '{key}'; choose from Ixx, Iyy, Izz, Ixy, Ixz, Iyz, notation")
        if keys.setdefault(found[1], key) != key:
            raise ValueError(f"give {keys[found[1]]} or {key}, whichever is about the centre of mass, not both")
    return keys


def _from_entries(block: dict[Any, Any], one_axis: bool) -> list[list[float]]:
    if (notation := block.get("notation") or "tensor") not in ("tensor", "positive"):
        raise ValueError("notation: must be 'tensor' or 'positive'")
    keys = _entry_names(block)
    values = {entry: number(block, key, "kg m^2") for entry, key in keys.items() if block[key] is not None}
    for entry, key in keys.items():
        if key[0] in "Ll" and entry[0] != entry[1] and values.get(entry) and not block.get("notation"):
            raise ValueError(f"CAD programs give {key} with either sign; add `notation: positive` or `tensor`")
    if one_axis and len(values) == 1 and len(set(min(values))) == 1:
        values = dict.fromkeys(("xx", "yy", "zz"), min(values.values()))
    for moment in sorted({"xx", "yy", "zz"} - values.keys()):
        raise ValueError(f"I{moment} is missing")
    sign = -1 if notation == "positive" else 1
    return [[values.get(a + b, values.get(b + a, 0)) * (1 if a == b else sign) for b in "xyz"] for a in "xyz"]


def inertia_tensor(given: Any, one_axis: bool) -> Any:
    """From its diagonal, its nine entries, those by name or, on a table, the one moment. All else is left as it is."""
    if isinstance(given, dict):
        try:
            given = _from_entries(given, one_axis)
        except ValueError as error:
            raise ValueError(f"inertia: {error}") from None
    if one_axis and isinstance(given, int | float | str):
        given = [given] * 3
    if not isinstance(given, list) or not all(isinstance(x, int | float | str) for x in given):
        return given
    if len(given) == 3:
        return [[given[row] if row == column else 0 for column in range(3)] for row in range(3)]
    if len(given) == 9:
        return [given[start : start + 3] for start in (0, 3, 6)]
    if len(given) == 6 and any(isinstance(x, float) for x in given):
        raise ValueError("inertia: six numbers come in several orders; name them, as in {Ixx: 0.1, Ixy: 0.002, ...}")
    return given


def symmetric(inertia: tuple[tuple[float, ...], ...]) -> tuple[tuple[float, ...], ...]:
    """The mean of each pair of products, if only rounding parts them."""
    tensor = np.array(inertia)
    skew, moments = np.abs(tensor - tensor.T), np.abs(np.diag(tensor))
    if skew.max() <= 1e-9 * moments.max() or (skew > ROUNDING * np.sqrt(np.outer(moments, moments))).any():
        return inertia
    return tuple(map(tuple, ((tensor + tensor.T) / 2).tolist()))


def wheel_figures(data: dict[str, Any]) -> dict[str, Any]:
    """Any two of rotor inertia, momentum and top speed give the third. A motor's own figures give its limits."""
    units = {"inertia": "kg m^2", "max_momentum": "N m s", "max_speed": "rad/s"}
    given = {key: number(data, key, unit) for key, unit in units.items() if key in data and "max_momentum" in data}
    if given and min(given.values()) <= 0:
        raise ValueError(f"{min(given, key=given.__getitem__)}: must be positive")
    if len(given) == 3:
        held = given["inertia"] * given["max_speed"]
        if not math.isclose(held, given["max_momentum"], rel_tol=AGREEMENT):
            raise ValueError(
                f"inertia times max_speed is {held * 1e3:.3g} mN m s, and max_momentum "
                f"{given['max_momentum'] * 1e3:.3g}; check the units, and give only two if the data sheet states the "
                "momentum at a lower speed"
            )
    elif "inertia" in given:
        data["max_speed"] = given["max_momentum"] / given["inertia"]
    for limit, (figure, unit, share) in MOTOR_LIMITS.items():
        if figure in data and limit not in data:
            data[limit] = share * number(data, figure, unit)
    if given and "inertia" not in given and "max_speed" in data:
        data["inertia"] = given["max_momentum"] / (number(data, "max_speed", "rad/s") or 1)
    return {key: value for key, value in data.items() if key != "max_momentum"}


def laid_out(block: dict[str, Any]) -> list[dict[str, Any]]:
    """The wheels of `{layout: pyramid, tilt: 30 deg, max_torque: ...}`. The tilt is from the xy plane."""
    own = {key: value for key, value in block.items() if key not in ("layout", "tilt")}
    own |= own.pop("wheel") if isinstance(own.get("wheel"), dict) else {}
    names, layout = preset_names("layout"), str(block.get("layout")).lower()
    if "layout" not in block:
        raise ValueError("wheels: must be a list of wheels, or one wheel's figures with a `layout`")
    if layout not in names:
        raise ValueError(f"wheels.layout: no layout '{block['layout']}'; {suggest(layout, names)}")
    if own.get("axis") is not None:
        raise ValueError("wheels: give a layout or an axis, not both")
    axes = np.array([wheel["axis"] for wheel in read_yaml(locate("layout", layout))["wheels"]], float)
    if block.get("tilt") is not None:
        tilt = number(block, "tilt", "rad")
        if np.ptp(axes[:, 2]) > 0:
            raise ValueError(f"wheels.tilt: the {layout} layout has none; pyramid and six have")
        if not 0 < abs(tilt) < math.pi / 2:
            raise ValueError("wheels.tilt: must be between 0 and 90 deg; a bare number is in radians")
        axes[:, 2] = np.hypot(axes[:, 0], axes[:, 1]) * math.tan(tilt)
    stem = own.pop("name", None)
    return [own | {"axis": axis, "name": stem and f"{stem}_{n}"} for n, axis in enumerate(axes.tolist())]
