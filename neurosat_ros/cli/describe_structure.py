"""What `neurosat check` says of modes, imbalance and the gyro's response."""

import numpy as np

from neurosat_ros.physics.effects.modes import free_frequencies
from neurosat_ros.physics.vehicle import free_inverse
from neurosat_ros.spec.satellite import Satellite
from neurosat_ros.spec.shown import Shown

LARGEST_USUAL_MOMENT = 0.1  # of a rotor's inertia; an imbalance's moment beyond it is in a wrong unit


def _modes(craft: Satellite) -> list[str]:
    lines = []
    for n, (mode, coupling) in enumerate(zip(craft.modes, craft.mode_couplings.T, strict=True)):
        share = coupling @ np.linalg.solve(craft.inertia, coupling)
        axis = ", ".join(f"{part + 0:.3g}" for part in np.round(coupling / (np.linalg.norm(coupling) or 1), 3))
        damping = f"damping {100 * mode.damping:.3g}%" if mode.damping else "no damping"
        lines.append(f"mode_{n}: {mode.frequency:.4g} Hz, {damping}, {100 * share:.3g}% of the inertia about [{axis}]")
    if lines:
        lines.append(f"In flight it rings at {', '.join(f'{each:.3g}' for each in free_frequencies(craft))} Hz")
    return lines


def _imbalance(craft: Satellite, shown: Shown) -> list[str]:
    """A torque that grows with the square of the speed swings a rigid body by the same angle at every speed."""
    if not craft.unbalanced:
        return []
    arms = np.linalg.norm(craft.per_wheel("position") - craft.center_of_mass, axis=1)
    static, speeds = craft.per_wheel("static_imbalance"), craft.per_wheel("max_speed")
    moments = static * arms + craft.per_wheel("dynamic_imbalance")
    swing = moments.sum() * np.linalg.norm(free_inverse(craft), 2)
    lines = [
        f"Imbalance swings a rigid body by up to {swing * shown.angle.size:.2g} {shown.angle.name}, "
        f"at up to {speeds.max() / (2 * np.pi):.3g} Hz"
    ]
    if met := [each for each in free_frequencies(craft) if 2 * np.pi * each < speeds[moments > 0].max(initial=0)]:
        at = ", ".join(f"{2 * np.pi * each * shown.speed.size:,.0f}" for each in met)
        lines.append(f"  A wheel meets a mode, and shakes it more, at {at} {shown.speed.name}.")
    if (static[arms == 0] > 0).any():
        lines.append("  A static imbalance at the centre of mass turns nothing; give each wheel its `position`.")
    if (moments > LARGEST_USUAL_MOMENT * craft.per_wheel("inertia")).any():
        lines.append("  That is very large. A bare number is kg m or kg m^2; write `g mm` or `g mm^2` if it is that.")
    return lines


def _gyro(craft: Satellite) -> list[str]:
    gyro = craft.gyro
    if not (gyro.lag or gyro.delay):
        return []
    return [f"The gyro's filter and delay make its readings {1e3 * (gyro.lag + gyro.delay):,.1f} ms late"]


def describe_structure(craft: Satellite, shown: Shown) -> list[str]:
    ceiling = [f"Control keeps its bandwidth below {craft.control.bandwidth:g} Hz"] if craft.control.bandwidth else []
    return [*_modes(craft), *_imbalance(craft, shown), *_gyro(craft), *ceiling]
