"""The random changes of one episode, and the sizes that they have unless a scenario gives others."""

import math
from typing import Any

import numpy as np

from neurosat_ros.arrays import Floats
from neurosat_ros.spec.scenario import Scenario

USUAL = {
    "inertia": 0.1,
    "wheel_gain": 0.1,
    "wheel_axis": math.radians(1),
    "friction": 0.3,
    "mode_frequency": 0.1,
    "mode_damping": 0.5,
    "mode_coupling": 0.05,
    "imbalance": 0.3,
    "sun_sensor_misalignment": math.radians(0.5),
    "magnetometer_bias": 1e-6,  # T; in flight, up to 4 uT have been seen
    "air_density": 0.5,  # it changes by so much between day and night
}
USUAL_DIPOLE = 0.3  # of the size of the stated residual dipole, along each axis
USUAL_CENTRE = 0.02  # of the box's shortest side: where the centre of mass is, along each axis


def spread_of(scenario: Scenario, key: str) -> float:
    """The most by which that figure is changed, in the dispersion's own unit."""
    craft = scenario.truth
    if (stated := getattr(scenario.dispersions, key)) is not None:
        return float(stated)
    if key == "residual_dipole":
        return USUAL_DIPOLE * math.hypot(*craft.residual_dipole)
    if key == "center_of_mass":
        return USUAL_CENTRE * min(craft.size) if craft.size and scenario.orbit else 0.0
    return USUAL.get(key, 0.0)


def as_tuples(values: Floats) -> Any:
    return tuple(map(as_tuples, values)) if values.ndim > 1 else tuple(values.tolist())


class Dice:
    """Draws the changes, and notes each that can vary."""

    def __init__(self, scenario: Scenario, random: np.random.Generator) -> None:
        self.scenario = scenario
        self.given = scenario.dispersions
        self.random = random
        self.drawn: dict[str, float] = {}

    def change(self, key: str, sd: float | None = None, size: float = 1.0) -> float:
        """`sd` is what was measured. The dispersion `key` is a share of `size`."""
        even = self.random.uniform(-1, 1)
        normal = self.random.standard_normal()  # both are always drawn, so that neither shifts the draws that follow
        if getattr(self.given, key) is None and sd is not None:
            return sd * normal
        return float(spread_of(self.scenario, key) * size * even)

    def note(self, name: str, change: float) -> float:
        self.drawn[name] = change
        return change

    def scaled(self, name: str, key: str, value: float) -> float:
        """A figure whose dispersion is a share of it."""
        return value + self.note(name, self.change(key, size=value))

    def vector(self, key: str, sds: Any = None, name: str = "") -> Floats:
        parts = zip("xyz", sds or [None] * 3, strict=True)
        return np.array([self.note(f"{name or key}_{axis}", self.change(key, sd)) for axis, sd in parts])
