"""One episode of a scenario, with its true satellite and its start drawn afresh."""

from typing import Any

import numpy as np

from neurosat_ros.arrays import Floats
from neurosat_ros.physics.quaternions import turned
from neurosat_ros.spec.mass import check_inertia
from neurosat_ros.spec.satellite import MAX_DELAY, Satellite, Wheel
from neurosat_ros.spec.scenario import Scenario
from neurosat_ros.spec.structure import StructuralMode
from neurosat_ros.spec.uncertainty import Uncertainty, WheelUncertainty

USUAL = {"inertia": 0.1, "wheel_gain": 0.1, "wheel_axis": np.radians(1), "friction": 0.3}
USUAL |= {"mode_frequency": 0.1, "mode_damping": 0.5, "mode_coupling": 0.05, "imbalance": 0.3}
HUB_SHARE = 0.02  # of the inertia about any axis, that a draw must leave to the hub
MOST_DAMPING = 0.99  # of a mode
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

    def scaled(self, name: str, key: str, value: float) -> float:
        """A figure whose dispersion is a share of it."""
        return value + self.note(name, self.change(key, size=value))

    def vector(self, key: str, sds: Any = None) -> Floats:
        parts = zip("xyz", sds or [None] * 3, strict=True)
        return np.array([self.note(f"{key}_{axis}", self.change(key, sd)) for axis, sd in parts])


def _can_exist(inertia: Floats, craft: Satellite) -> bool:
    try:
        check_inertia(inertia)
    except ValueError:
        return False
    moving = (craft.axes * craft.per_wheel("inertia")) @ craft.axes.T + craft.mode_couplings @ craft.mode_couplings.T
    return bool(np.linalg.eigvalsh((1 - HUB_SHARE) * inertia - moving)[0] > 0)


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


def _mode(dice: _Dice, name: str, mode: StructuralMode) -> StructuralMode:
    size = float(np.linalg.norm(mode.coupling or 0))
    changes = {
        "frequency": dice.scaled(f"{name}_frequency", "mode_frequency", mode.frequency),
        "damping": min(dice.scaled(f"{name}_damping", "mode_damping", mode.damping), MOST_DAMPING),
        "coupling": _tuples(
            np.array(mode.coupling) * dice.scaled(f"{name}_coupling", "mode_coupling", size) / (size or 1)
        ),
    }
    return mode.model_copy(update=changes)


def _with_modes(dice: _Dice, craft: Satellite) -> Satellite:
    names = [f"mode_{n}" for n in range(len(craft.modes))]
    for _ in range(MOST_TRIES):
        modes = tuple(_mode(dice, name, mode) for name, mode in zip(names, craft.modes, strict=True))
        drawn = craft.model_copy(update={"modes": modes})
        if _can_exist(np.array(craft.inertia), drawn):
            return drawn
    dice.drawn |= {f"{name}_coupling": 0.0 for name in names}  # the hub is so light that they stay as they are
    kept = (new.model_copy(update={"coupling": old.coupling}) for new, old in zip(modes, craft.modes, strict=True))
    return craft.model_copy(update={"modes": tuple(kept)})


def _with_imbalance(dice: _Dice, craft: Satellite) -> Satellite:
    keys = ("static_imbalance", "dynamic_imbalance")
    wheels = (
        wheel.model_copy(update={key: dice.scaled(f"{name}_{key}", "imbalance", getattr(wheel, key)) for key in keys})
        for name, wheel in zip(craft.joint_names, craft.wheels, strict=True)
    )
    return craft.model_copy(update={"wheels": tuple(wheels)})


def _with_gyro_response(dice: _Dice, craft: Satellite) -> Satellite:
    gyro, given, changes = craft.gyro, dice.given, {}
    if given.gyro_bandwidth and gyro.bandwidth:
        changes["bandwidth"] = dice.scaled("gyro_bandwidth", "gyro_bandwidth", gyro.bandwidth)
    if given.gyro_delay:
        changes["delay"] = min(max(gyro.delay + dice.change("gyro_delay"), 0.0), MAX_DELAY)
        dice.note("gyro_delay", changes["delay"] - gyro.delay)
    for key in ("scale_error", "misalignment"):
        if getattr(given, f"gyro_{key}"):
            changes[key] = _tuples(getattr(gyro, key) + dice.vector(f"gyro_{key}"))
    return craft.model_copy(update={"gyro": gyro.model_copy(update=changes)}) if changes else craft


def _vibrating(dice: _Dice, craft: Satellite) -> Satellite:
    """These are drawn last, and only where they apply, so that other satellites' episodes do not depend on them."""
    craft = _with_modes(dice, craft) if craft.modes else craft
    craft = _with_imbalance(dice, craft) if craft.unbalanced else craft
    return _with_gyro_response(dice, craft)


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
        "seed": noise_seed,
        "initial": start.model_copy(update=initial),
        "external_torque": _tuples(scenario.external_torque + dice.vector("external_torque")),
        "true_satellite": _vibrating(dice, truth),
    }
    return scenario.model_copy(update=changes), dice.drawn


def spread_in_words(scenario: Scenario) -> str:
    given, parts = scenario.dispersions, []
    units = {
        "wheel_axis": ("°", 180 / np.pi),
        "initial_attitude": ("°", 180 / np.pi),
        "delay": (" s", 1),
        "lag": (" s", 1),
        "gyro_delay": (" s", 1),
        "gyro_misalignment": ("°", 180 / np.pi),
    }
    units |= dict.fromkeys(("gyro_bias", "initial_rate"), (" deg/s", 180 / np.pi))
    units |= {
        "initial_wheel_speed": (" rpm", 30 / np.pi),
        "external_torque": (" mN m", 1e3),
        "bearing_offset": (" mm", 1e3),
    }
    craft = scenario.truth
    applies = dict.fromkeys(("mode_frequency", "mode_damping", "mode_coupling"), bool(craft.modes))
    applies |= {"imbalance": craft.unbalanced, "gyro_bandwidth": bool(craft.gyro.bandwidth)}
    for key, stated in given:
        if (size := USUAL.get(key) if stated is None else stated) and applies.get(key, True):
            unit, factor = units.get(key, ("%", 100))
            unless = "*" * (stated is None and craft.uncertainty is not None and key not in applies)
            parts.append(f"{key.replace('_', ' ')} ±{size * factor:.3g}{unit}{unless}")
    measured = " (*unless the satellite's uncertainty gives a standard deviation)" * ("*" in "".join(parts))
    return (", ".join(parts) or "only the noise") + measured
