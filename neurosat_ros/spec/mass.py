"""Mass properties: from mass points, and the rules that a real body obeys."""

import numpy as np

from neurosat_ros.arrays import Floats
from neurosat_ros.spec.shorthands import ROUNDING


def mass_properties(masses: Floats, positions: Floats) -> tuple[float, Floats, Floats]:
    """Mass, centre of mass, and inertia about that centre."""
    centre = masses @ positions / masses.sum()
    moments = (masses * (positions - centre).T) @ (positions - centre)
    return float(masses.sum()), centre, np.trace(moments) * np.eye(3) - moments


def check_inertia(inertia: Floats) -> None:
    skew = np.abs(inertia - inertia.T)
    if skew.max() > 1e-9 * np.abs(inertia).max():
        row, column = np.unravel_index(skew.argmax(), (3, 3))
        raise ValueError(f"inertia is not symmetric: [{row}][{column}] differs from [{column}][{row}]")
    small, middle, large = np.linalg.eigvalsh(inertia)
    moments = f"its principal moments are {small:.4g}, {middle:.4g} and {large:.4g} kg m^2"
    if small <= 1e-9 * large:
        raise ValueError(f"inertia is not positive definite: {moments}")
    if large > (small + middle) * (1 + ROUNDING):  # a flat plate lies on the limit
        raise ValueError(f"inertia breaks the triangle inequality (no moment exceeds the other two's sum): {moments}")
