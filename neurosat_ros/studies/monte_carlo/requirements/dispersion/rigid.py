"""The dispersions of the inertia, the wheels, the gyro's bias and a bearing."""

from typing import Any

import numpy as np

from neurosat_ros.arrays import Floats
from neurosat_ros.spec.mass import check_inertia
from neurosat_ros.spec.satellite import MAX_DELAY, Satellite, Wheel
from neurosat_ros.spec.uncertainty import Uncertainty, WheelUncertainty
from neurosat_ros.studies.monte_carlo.requirements.dispersion.dice import Dice, as_tuples

HUB_SHARE = 0.02  # of the inertia about any axis, that a draw must leave to the hub
MOST_TRIES = 100  # at an inertia that a body can have


def can_exist(inertia: Floats, craft: Satellite) -> bool:
    try:
        check_inertia(inertia)
    except ValueError:
        return False
    moving = (craft.axes * craft.per_wheel("inertia")) @ craft.axes.T + craft.mode_couplings @ craft.mode_couplings.T
    return bool(np.linalg.eigvalsh((1 - HUB_SHARE) * inertia - moving)[0] > 0)


def _inertia(dice: Dice, craft: Satellite, sds: Any) -> Floats:
    nominal, sds = np.array(craft.inertia), sds or [[None] * 3] * 3
    for _ in range(MOST_TRIES):
        moments = np.array([nominal[n, n] + dice.change("inertia", sds[n][n], nominal[n, n]) for n in range(3)])
        stretch = np.sqrt(np.abs(moments / np.diag(nominal)))
        inertia = nominal * np.outer(stretch, stretch)
        for row, column in ((0, 1), (0, 2), (1, 2)):
            inertia[row, column] = inertia[column, row] = inertia[row, column] + dice.change(
                "inertia", sds[row][column], 0
            )
        if can_exist(inertia, craft):
            break
    else:  # a plate or a rod can only grow as a whole
        inertia = nominal * max(stretch[0] ** 2, 1)
    for n, axis in enumerate("xyz"):
        dice.note(f"inertia_{axis}{axis}", inertia[n, n] - nominal[n, n])
    return inertia


def _tilted(dice: Dice, name: str, axis: Floats, sd: float | None) -> Floats:
    tilt, across = abs(dice.change("wheel_axis", sd)), dice.random.standard_normal(3)
    across -= axis * (axis @ across)
    return np.asarray(axis * np.cos(tilt) + across / np.linalg.norm(across) * np.sin(dice.note(f"{name}_tilt", tilt)))


def _wheel(dice: Dice, name: str, wheel: Wheel, sd: WheelUncertainty) -> Wheel:
    changes: dict[str, Any] = {"axis": as_tuples(_tilted(dice, name, np.array(wheel.axis), sd.axis))}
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


def draw_rigid(dice: Dice, craft: Satellite) -> Satellite:
    known = craft.uncertainty or Uncertainty()
    of_wheels = known.wheels or [WheelUncertainty()] * len(craft.wheels)
    changes = {
        "inertia": as_tuples(_inertia(dice, craft, known.inertia)),
        "wheels": tuple(_wheel(dice, *each) for each in zip(craft.joint_names, craft.wheels, of_wheels, strict=True)),
        "gyro": craft.gyro.model_copy(
            update={"bias": as_tuples(craft.gyro.bias + dice.vector("gyro_bias", known.gyro_bias))}
        ),
    }
    if bearing := craft.bearing:
        offset = as_tuples(bearing.offset + dice.vector("bearing_offset", known.offset))
        drag = max(bearing.drag + dice.change("friction", known.drag, bearing.drag), 0.0)
        dice.note("bearing_drag", drag - bearing.drag)
        changes["bearing"] = bearing.model_copy(update={"offset": offset, "drag": drag})
    return craft.model_copy(update=changes)
