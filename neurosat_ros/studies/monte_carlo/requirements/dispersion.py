"""One episode of a scenario, with its true satellite and its start drawn afresh."""

from typing import Any

import numpy as np

from neurosat_ros.arrays import Floats
from neurosat_ros.physics.quaternions import turned
from neurosat_ros.spec.mass import check_inertia
from neurosat_ros.spec.satellite import MAX_DELAY, Satellite, Wheel
from neurosat_ros.spec.scenario import Scenario
from neurosat_ros.spec.uncertainty import Uncertainty, WheelUncertainty

USUAL = {"inertia": 0.1, "wheel_gain": 0.1, "wheel_axis": np.radians(1), "friction": 0.3}
MOST_TRIES = 100  # at an inertia that a body can have


def _tuples(values: Floats) -> Any:
    return tuple(map(_tuples, values)) if values.ndim > 1 else tuple(values.tolist())


class _Dice:
    """Draws the changes, and notes each that can vary."""

    def __init__(self, scenario: Scenario, random: np.random.Generator) -> None:
        self.given, self.random = scenario.dispersions, random
        self.drawn: dict[str, float] = {}

    def change(self, key: str, sd: float | None = None, size: float = 1.0) -> float:
        """`sd` is what was measured. The dispersion `key` is a share of `size`."""
        stated, even, normal = getattr(self.given, key), self.random.uniform(-1, 1), self.random.standard_normal()
        if stated is None and sd is not None:
            return sd * normal
        return float((USUAL.get(key, 0) if stated is None else stated) * size * even)

    def note(self, name: str, change: float) -> float:
        self.drawn[name] = change
        return change

    def vector(self, key: str, sds: Any = None) -> Floats:
        parts = zip("xyz", sds or [None] * 3, strict=True)
        return np.array([self.note(f"{key}_{axis}", self.change(key, sd)) for axis, sd in parts])


def _can_exist(inertia: Floats, craft: Satellite) -> bool:
    try:
        check_inertia(inertia)
    except ValueError:
        return False
    return bool(np.linalg.eigvalsh(0.98 * inertia - (craft.axes * craft.per_wheel("inertia")) @ craft.axes.T)[0] > 0)


def _inertia(dice: _Dice, craft: Satellite, sds: Any) -> Floats:
    nominal, sds = np.array(craft.inertia), sds or [[None] * 3] * 3
    for _ in range(MOST_TRIES):
        moments = np.array([nominal[n, n] + dice.change("inertia", sds[n][n], nominal[n, n]) for n in range(3)])
        stretch = np.sqrt(np.abs(moments / np.diag(nominal)))
        inertia = nominal * np.outer(stretch, stretch)
        for row, column in ((0, 1), (0, 2), (1, 2)):
            inertia[row, column] = inertia[column, row] = inertia[row, column] + dice.change(
                "inertia", sds[row][column], 0
            )
        if _can_exist(inertia, craft):
            break
    else:  # a plate or a rod can only grow as a whole
        inertia = nominal * max(stretch[0] ** 2, 1)
    for n, axis in enumerate("xyz"):
        dice.note(f"inertia_{axis}{axis}", inertia[n, n] - nominal[n, n])
    return inertia


def _tilted(dice: _Dice, name: str, axis: Floats, sd: float | None) -> Floats:
    tilt, across = abs(dice.change("wheel_axis", sd)), dice.random.standard_normal(3)
    across -= axis * (axis @ across)
    return np.asarray(axis * np.cos(tilt) + across / np.linalg.norm(across) * np.sin(dice.note(f"{name}_tilt", tilt)))


def _wheel(dice: _Dice, name: str, wheel: Wheel, sd: WheelUncertainty) -> Wheel:
    changes: dict[str, Any] = {"axis": _tuples(_tilted(dice, name, np.array(wheel.axis), sd.axis))}
    for figure, key, size in (
        ("gain", "wheel_gain", wheel.gain),
        ("coulomb_friction", "friction", wheel.coulomb_friction),
        ("viscous_friction", "friction", wheel.viscous_friction),
        ("breakaway_friction", "friction", wheel.breakaway_friction),
        ("delay", "delay", 1),
        ("lag", "lag", 1),
    ):
        old, most = getattr(wheel, figure), MAX_DELAY if figure == "delay" else np.inf
        changes[figure] = min(max(old + dice.change(key, getattr(sd, figure, None), size), 0.0), most)
        dice.note(f"{name}_{figure}", changes[figure] - old)
    return wheel.model_copy(update=changes)


def _satellite(dice: _Dice, craft: Satellite) -> Satellite:
    known = craft.uncertainty or Uncertainty()
    doubts = known.wheels or [WheelUncertainty()] * len(craft.wheels)
    changes = {
        "inertia": _tuples(_inertia(dice, craft, known.inertia)),
        "wheels": tuple(_wheel(dice, *each) for each in zip(craft.joint_names, craft.wheels, doubts, strict=True)),
        "gyro": craft.gyro.model_copy(
            update={"bias": _tuples(craft.gyro.bias + dice.vector("gyro_bias", known.gyro_bias))}
        ),
    }
    if bearing := craft.bearing:
        offset = _tuples(bearing.offset + dice.vector("bearing_offset", known.offset))
        drag = max(bearing.drag + dice.change("friction", known.drag, bearing.drag), 0.0)
        dice.note("bearing_drag", drag - bearing.drag)
        changes["bearing"] = bearing.model_copy(update={"offset": offset, "drag": drag})
    return craft.model_copy(update=changes)


def draw_episode(scenario: Scenario, seed: int, number: int) -> tuple[Scenario, dict[str, float]]:
    """Also by how much each figure was changed, in SI units. It follows from the seeds and the number alone."""
    dice, start, craft = (
        _Dice(scenario, np.random.default_rng([seed, scenario.seed, number])),
        scenario.initial,
        scenario.truth,
    )
    noise_seed, truth = int(dice.random.integers(2**31)), _satellite(dice, craft)
    speeds = [dice.note(f"{name}_initial_speed", dice.change("initial_wheel_speed")) for name in craft.joint_names]
    fastest, turn = craft.per_wheel("max_speed"), dice.vector("initial_attitude") @ craft.free_axes @ craft.free_axes.T
    initial = {"rate": _tuples(start.rate + dice.vector("initial_rate"))}
    if any(speeds):
        initial["wheel_speeds"] = _tuples(np.clip(np.add(start.wheel_speeds or 0, speeds), -fastest, fastest))
    if turn.any():
        initial["quaternion"] = _tuples(turned(np.array(start.quaternion), turn))
    changes = {
        "true_satellite": truth,
        "seed": noise_seed,
        "initial": start.model_copy(update=initial),
        "external_torque": _tuples(scenario.external_torque + dice.vector("external_torque")),
    }
    return scenario.model_copy(update=changes), dice.drawn


def spread_in_words(scenario: Scenario) -> str:
    given, parts = scenario.dispersions, []
    units = {
        "wheel_axis": ("°", 180 / np.pi),
        "initial_attitude": ("°", 180 / np.pi),
        "delay": (" s", 1),
        "lag": (" s", 1),
    }
    units |= dict.fromkeys(("gyro_bias", "initial_rate"), (" deg/s", 180 / np.pi))
    units |= {
        "initial_wheel_speed": (" rpm", 30 / np.pi),
        "external_torque": (" mN m", 1e3),
        "bearing_offset": (" mm", 1e3),
    }
    for key, stated in given:
        if size := USUAL.get(key) if stated is None else stated:
            unit, factor = units.get(key, ("%", 100))
            unless = "*" * (stated is None and scenario.truth.uncertainty is not None)
            parts.append(f"{key.replace('_', ' ')} ±{size * factor:.3g}{unit}{unless}")
    measured = " (*unless the satellite's uncertainty gives a standard deviation)" * ("*" in "".join(parts))
    return (", ".join(parts) or "only the noise") + measured
