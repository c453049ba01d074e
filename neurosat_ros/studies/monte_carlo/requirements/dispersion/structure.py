"""The dispersions of modes, imbalance and the gyro's response."""

import numpy as np

from neurosat_ros.spec.satellite import MAX_DELAY, Satellite
from neurosat_ros.spec.structure import StructuralMode
from neurosat_ros.studies.monte_carlo.requirements.dispersion.dice import Dice, as_tuples
from neurosat_ros.studies.monte_carlo.requirements.dispersion.rigid import MOST_TRIES, can_exist

MOST_DAMPING = 0.99  # of a mode


def _mode(dice: Dice, name: str, mode: StructuralMode) -> StructuralMode:
    size = float(np.linalg.norm(mode.coupling or 0))
    changes = {
        "frequency": dice.scaled(f"{name}_frequency", "mode_frequency", mode.frequency),
        "damping": min(dice.scaled(f"{name}_damping", "mode_damping", mode.damping), MOST_DAMPING),
        "coupling": as_tuples(
            np.array(mode.coupling) * dice.scaled(f"{name}_coupling", "mode_coupling", size) / (size or 1)
        ),
    }
    return mode.model_copy(update=changes)


def _with_modes(dice: Dice, craft: Satellite) -> Satellite:
    names = [f"mode_{n}" for n in range(len(craft.modes))]
    for _ in range(MOST_TRIES):
        modes = tuple(_mode(dice, name, mode) for name, mode in zip(names, craft.modes, strict=True))
        drawn = craft.model_copy(update={"modes": modes})
        if can_exist(np.array(craft.inertia), drawn):
            return drawn
    dice.drawn |= {f"{name}_coupling": 0.0 for name in names}  # the hub is so light that they stay as they are
    kept = (new.model_copy(update={"coupling": old.coupling}) for new, old in zip(modes, craft.modes, strict=True))
    return craft.model_copy(update={"modes": tuple(kept)})


def _with_imbalance(dice: Dice, craft: Satellite) -> Satellite:
    keys = ("static_imbalance", "dynamic_imbalance")
    wheels = (
        wheel.model_copy(update={key: dice.scaled(f"{name}_{key}", "imbalance", getattr(wheel, key)) for key in keys})
        for name, wheel in zip(craft.joint_names, craft.wheels, strict=True)
    )
    return craft.model_copy(update={"wheels": tuple(wheels)})


def _with_gyro_response(dice: Dice, craft: Satellite) -> Satellite:
    gyro, given, changes = craft.gyro, dice.given, {}
    if given.gyro_bandwidth and gyro.bandwidth:
        changes["bandwidth"] = dice.scaled("gyro_bandwidth", "gyro_bandwidth", gyro.bandwidth)
    if given.gyro_delay:
        changes["delay"] = min(max(gyro.delay + dice.change("gyro_delay"), 0.0), MAX_DELAY)
        dice.note("gyro_delay", changes["delay"] - gyro.delay)
    for key in ("scale_error", "misalignment"):
        if getattr(given, f"gyro_{key}"):
            changes[key] = as_tuples(getattr(gyro, key) + dice.vector(f"gyro_{key}"))
    return craft.model_copy(update={"gyro": gyro.model_copy(update=changes)}) if changes else craft


def draw_structure(dice: Dice, craft: Satellite) -> Satellite:
    """These are drawn only where they apply, so that other satellites' episodes do not depend on them."""
    craft = _with_modes(dice, craft) if craft.modes else craft
    craft = _with_imbalance(dice, craft) if craft.unbalanced else craft
    return _with_gyro_response(dice, craft)
