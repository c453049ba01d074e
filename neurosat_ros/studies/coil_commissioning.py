"""Judge a magnetometer by the field that it reads, and each coil by how the body turns under its torque m x B."""

import numpy as np

from neurosat_ros.arrays import Floats
from neurosat_ros.physics.vehicle import dipole_matrix
from neurosat_ros.spec.satellite import Satellite
from neurosat_ros.studies.commissioning import CLEAR, Finding

WEAKEST, STRONGEST = 1e-6, 2e-3  # T: from a cage that nearly cancels the Earth's field, to a strong one
SHORTEST_PULSE, LONGEST_PULSE = 0.5, 5.0  # s
ALIKE = np.cos(np.radians(35))  # of two motions; a magnetometer's bias easily turns a prediction by 20 deg


def judge_field(field: Floats, topic: str) -> Finding:
    size = float(np.linalg.norm(field))
    if np.isnan(size):
        return Finding(False, f"magnetometer: no field comes on {topic}")
    if size > STRONGEST:
        return Finding(False, f"magnetometer: wrong unit: it reads {size:.3g}, and the Earth's field is about 5e-05 T")
    if size < WEAKEST:
        return Finding(
            False, f"magnetometer: it reads only {size:.3g} T, which gives the coils nothing to push against"
        )
    return Finding(True, f"magnetometer: it reads {size * 1e6:.0f} microtesla")


def coil_accelerations(craft: Satellite, field: Floats) -> Floats:
    """(coils, 3) rad/s^2, at full dipole."""
    free = craft.free_axes
    torques = np.cross(dipole_matrix(craft).T, field)
    return torques @ free @ np.linalg.inv(free.T @ craft.inertia @ free) @ free.T


def pulse_seconds(acceleration: Floats, noise: float) -> float:
    """Long enough for a change of rate that stands well out of the gyro's `noise`."""
    needed = 4 * CLEAR * noise / max(float(np.linalg.norm(acceleration)), 1e-12)
    return float(np.clip(needed, SHORTEST_PULSE, LONGEST_PULSE))


def _verdict(coil: int, predicted: Floats, change: Floats, noise: float) -> Finding:
    sizes, seen = np.linalg.norm(predicted, axis=1), float(np.linalg.norm(change))
    if sizes[coil] < max(2 * CLEAR * noise, 0.1 * sizes.max()):
        return Finding(True, "not checked, as its torque is too faint here: turn the platform or the field, and repeat")
    if seen < max(CLEAR * noise, 0.2 * sizes[coil]):
        return Finding(False, "the gyro saw nothing: check its power and the coil topic, and that the body is free")
    cosines = predicted @ change / np.maximum(sizes * seen, 1e-30)
    if cosines[coil] < -ALIKE:
        return Finding(False, "wrong sign, of the coil or of the magnetometer")
    if cosines[coil] < ALIKE:
        other = int(np.abs(cosines).argmax())
        if abs(cosines[other]) > ALIKE:
            return Finding(False, f"wrong order or axis: the body turned as coil {other} would turn it")
        return Finding(False, "wrong axis: check it, and the magnetometer's mounting")
    ratio = seen / sizes[coil]
    if not 0.5 < ratio < 2:
        return Finding(False, f"wrong unit: the body turned {ratio:.3g} times as fast as expected; commands are A m^2")
    return Finding(True, f"its torque is {ratio:.0%} of what the file predicts")


def judge_coil(coil: int, predicted: Floats, change: Floats, noise: float) -> Finding:
    """`change` is of the rate under that coil's pulse, and `predicted` what each coil would have made."""
    good, text = _verdict(coil, predicted, change, noise)
    return Finding(good, f"coil {coil}: {text}")
