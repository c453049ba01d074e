"""All of an episode's draws, in their fixed order. A new kind goes last, so that stored studies keep their episodes."""

import math
from typing import Any

import numpy as np

from neurosat_ros.physics.quaternions import turned
from neurosat_ros.spec.scenario import Initial, Scenario
from neurosat_ros.spec.shown import Unit
from neurosat_ros.studies.monte_carlo.requirements.dispersion.dice import Dice, as_tuples, spread_of
from neurosat_ros.studies.monte_carlo.requirements.dispersion.orbital import draw_orbital, orbital_keys
from neurosat_ros.studies.monte_carlo.requirements.dispersion.rigid import draw_rigid
from neurosat_ros.studies.monte_carlo.requirements.dispersion.structure import draw_structure

_MEASURED = ("inertia", "wheel_gain", "wheel_axis", "friction")  # whose defaults give way to a file's `uncertainty`
_ANGLES = ("wheel_axis", "initial_attitude", "gyro_misalignment", "tracker_misalignment", "sun_sensor_misalignment")
_UNITS = {  # of the dispersions that are no shares
    **dict.fromkeys(_ANGLES, Unit("°", 180 / math.pi)),
    **dict.fromkeys(("delay", "lag", "gyro_delay"), Unit(" s", 1)),
    **dict.fromkeys(("gyro_bias", "initial_rate"), Unit(" deg/s", 180 / math.pi)),
    **dict.fromkeys(("bearing_offset", "center_of_mass"), Unit(" mm", 1e3)),
    "initial_wheel_speed": Unit(" rpm", 30 / math.pi),
    "external_torque": Unit(" mN m", 1e3),
    "magnetometer_bias": Unit(" µT", 1e6),
    "residual_dipole": Unit(" A m^2", 1),
}


def _draw_start(dice: Dice) -> Initial:
    start, craft = dice.scenario.initial, dice.scenario.truth
    speeds = [dice.note(f"{name}_initial_speed", dice.change("initial_wheel_speed")) for name in craft.joint_names]
    turn = dice.vector("initial_attitude") @ craft.free_axes @ craft.free_axes.T
    changes: dict[str, Any] = {"rate": as_tuples(start.rate + dice.vector("initial_rate"))}
    if any(speeds):
        fastest = craft.per_wheel("max_speed")
        changes["wheel_speeds"] = as_tuples(np.clip(np.add(start.wheel_speeds or 0, speeds), -fastest, fastest))
    if turn.any():
        changes["quaternion"] = as_tuples(turned(np.array(start.quaternion), turn))
    return start.model_copy(update=changes)


def draw_episode(scenario: Scenario, seed: int, number: int) -> tuple[Scenario, dict[str, float]]:
    """Also by how much each figure was changed, in SI units. It follows from the seeds and the number alone."""
    dice = Dice(scenario, np.random.default_rng([seed, scenario.seed, number]))
    changes: dict[str, Any] = {"seed": int(dice.random.integers(2**31))}
    truth = draw_rigid(dice, scenario.truth)
    changes["initial"] = _draw_start(dice)
    changes["external_torque"] = as_tuples(scenario.external_torque + dice.vector("external_torque"))
    truth = draw_structure(dice, truth)
    changes["true_satellite"], changes["environment"] = draw_orbital(dice, truth)
    return scenario.model_copy(update=changes), dice.drawn


def spread_in_words(scenario: Scenario) -> str:
    craft = scenario.truth
    applies = dict.fromkeys(("mode_frequency", "mode_damping", "mode_coupling"), bool(craft.modes))
    applies |= {"imbalance": craft.unbalanced, "gyro_bandwidth": bool(craft.gyro.bandwidth)}
    applies |= orbital_keys(scenario)
    parts = []
    for key, stated in scenario.dispersions:
        if (size := spread_of(scenario, key)) and applies.get(key, True):
            unit = _UNITS.get(key, Unit("%", 100))
            unless = "*" * (stated is None and craft.uncertainty is not None and key in _MEASURED)
            parts.append(f"{key.replace('_', ' ')} ±{size * unit.size:.3g}{unit.name}{unless}")
    measured = " (*unless the satellite's uncertainty gives a standard deviation)" * ("*" in "".join(parts))
    return (", ".join(parts) or "only the noise") + measured
