"""The wide family of satellites that shipped models are trained on.

A law sees no units, so the family is drawn in the ratios that it does see: the shape of the body, the layout and
inequality of the wheels, the periods that fill a wheel, and the angle that nutation turns through in a period. These
ranges hold a 1U to three tonnes at periods from 0.01 s to 1 s.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from neurosat_ros.arrays import Floats
from neurosat_ros.control.model_file import Coverage
from neurosat_ros.spec.satellite import Satellite

PERIOD = 0.1  # s; any would do
COVERAGE = Coverage(wheels=(3, 8), period=(0.001, 1.0))
_WHEEL_COUNTS = (3, 3, 3, 4, 4, 4, 4, 4, 5, 6, 6, 7, 8)


def _axes(rng: np.random.Generator, count: int) -> Floats:
    """(count, 3): a cone, or three square axes and more, either of them turned and perturbed at times."""
    while True:
        if count > 3 and rng.random() < 0.6:
            around, up = 2 * np.pi * (np.arange(count) + 0.5) / count, rng.uniform(0.33, 0.8)
            axes = np.stack([np.cos(around), np.sin(around), np.full(count, np.tan(up))], axis=1)
        else:
            axes = np.vstack([np.eye(3), rng.normal(size=(count - 3, 3))])
        if rng.random() < 0.4:
            axes = Rotation.from_quat(rng.normal(size=4)).apply(axes + rng.normal(0, 0.15, axes.shape))
        axes *= rng.choice([-1, 1], (count, 1)) / np.linalg.norm(axes, axis=1, keepdims=True)
        subsets = [np.delete(axes, n, axis=0) for n in range(count)] if count > 3 else [axes]
        if min(np.linalg.svd(subset, compute_uv=False)[2] for subset in subsets) > 0.27:
            return np.asarray(axes)


def draw_satellite(rng: np.random.Generator) -> Satellite:
    count = int(rng.choice(_WHEEL_COUNTS))
    sides = np.exp(rng.uniform(0, 0.7, 3)) * [1, 1, rng.choice([1, 1, 1, 2, 2.5, 3.5, 5, 0.4])]
    frame = Rotation.from_rotvec(rng.normal(size=3) * rng.choice([0, 0.05, 0.3, 2])).as_matrix()
    inertia = frame @ np.diag(rng.permutation((sides**2).sum() - sides**2) / (sides**2).sum()) @ frame.T
    lightest = np.linalg.eigvalsh(inertia)[0]

    fill = np.clip(55 * np.exp(1.7 * rng.normal()), 2.6, 3000)  # periods
    turn = np.clip(5 / fill * np.exp(0.8 * rng.normal()), 0.001, 5 / count)  # rad a period, with one wheel full
    held = turn / PERIOD * lightest
    rotor = lightest * np.exp(rng.uniform(np.log(2e-4), np.log(8e-3)))
    sizes = np.exp(rng.uniform(-0.5, 0.5, (count, 2)) * rng.choice([0, 0, 0, 1, 1.5]))
    wheels = [
        {
            "axis": axis.tolist(),
            "inertia": rotor * heft,
            "max_torque": held * strength / (fill * PERIOD),
            "max_speed": held / rotor,
        }
        for axis, (heft, strength) in zip(_axes(rng, count), sizes, strict=True)
    ]
    return Satellite.model_validate({"mass": 1, "inertia": ((inertia + inertia.T) / 2).tolist(), "wheels": wheels})
