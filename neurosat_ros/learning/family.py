"""The families of satellites that shipped models are trained on.

A law sees no units, so the `ideal` family is drawn in the ratios that it does see: the body's shape, the layout and
inequality of the wheels, the periods that fill a wheel, and the angle of nutation in a period. Its files state no
friction, lag or noise. The `real` family is hardware as data sheets give it, from a 1U to 600 kg at 1 to 100 Hz.
The `flexible` family is that hardware with two modes and a gyro filter in its file.
"""

from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from neurosat_ros.arrays import Floats
from neurosat_ros.control.models.model_file import Coverage
from neurosat_ros.spec.campaign import Suite
from neurosat_ros.spec.satellite import Satellite
from neurosat_ros.studies.monte_carlo.campaigns.structure import draw_modes

PERIOD = 1.0  # s; any would do that keeps the reach below `LARGEST_REACH`
COVERAGE = Coverage(wheels=(1, 8), period=(0.001, 1.0))
REAL_PERIODS = (1.0, 1.0, 1.0, 0.5, 0.5, 0.25, 0.2, 0.2, 0.1, 0.1, 0.1, 0.05, 0.02, 0.01)  # s
SPARSE = 0.08  # of the real files give no sensors, and most of those no lag or delay, as a first simulation does
LARGEST_TURN = 2.5  # rad a period that a full wheel can give the body; nobody flies a slower loop
OTHER_COUNTS = (1, 3, 4, 4, 5, 6, 6, 8)  # of wheels, beside 3 and 4; one wheel turns a table
MODES = 2  # of a flexible satellite
GYRO_LAG = (0.05, 1.8)  # periods


def _between(rng: np.random.Generator, low: float, high: float) -> float:
    """Evenly in the logarithm."""
    return float(low * (high / low) ** rng.random())


def _axes(rng: np.random.Generator, count: int) -> Floats:
    """(count, 3): a cone, or three square axes and more, either of them turned and perturbed at times."""
    if count == 1:
        return np.eye(3)[2:]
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


def _shape(rng: np.random.Generator) -> Floats:
    """An inertia tensor whose trace is 2, from a cube's to a rod's or a plate's."""
    sides = np.exp(rng.uniform(0, 0.7, 3)) * [1, 1, rng.choice([1, 1, 1, 2, 2.5, 3.5, 5, 0.4])]
    frame = Rotation.from_rotvec(rng.normal(size=3) * rng.choice([0, 0.05, 0.3, 2])).as_matrix()
    inertia = frame @ np.diag(rng.permutation((sides**2).sum() - sides**2) / (sides**2).sum()) @ frame.T
    return np.asarray((inertia + inertia.T) / 2)


def _satellite(inertia: Floats, wheels: list[dict[str, Any]], **more: Any) -> Satellite:
    if len(wheels) == 1:
        more["bearing"] = {"axis": wheels[0]["axis"]}
    return Satellite.model_validate({"mass": 1, "inertia": inertia.tolist(), "wheels": wheels} | more)


def draw_ideal(rng: np.random.Generator, count: int) -> tuple[Satellite, float]:
    """A satellite with so many wheels, and its period."""
    inertia = _shape(rng)
    lightest = np.linalg.eigvalsh(inertia)[0]
    fill = np.clip(55 * np.exp(1.7 * rng.normal()), 2.6, 3000)  # periods
    turn = np.clip(5 / fill * np.exp(0.8 * rng.normal()), 0.001, 5 / count)  # rad a period, with one wheel full
    held = turn / PERIOD * lightest
    rotor = lightest * np.exp(rng.uniform(np.log(2e-4), np.log(8e-3)))
    sizes = np.exp(rng.uniform(-0.5, 0.5, (count, 2)) * rng.choice([0, 0, 0, 1, 1.5]))
    wheels = [
        {
            "axis": axis.tolist(),
            "inertia": rotor * weight,
            "max_torque": held * strength / (fill * PERIOD),
            "max_speed": held / rotor,
        }
        for axis, (weight, strength) in zip(_axes(rng, count), sizes, strict=True)
    ]
    return _satellite(inertia, wheels), PERIOD


def draw_real(rng: np.random.Generator, count: int) -> tuple[Satellite, float]:
    """A satellite with so many wheels, and its period."""
    mass = _between(rng, 1, 30) if rng.random() < 0.7 else _between(rng, 30, 600)  # kg; most users fly CubeSats
    inertia = _shape(rng) * 0.004 * mass**1.75 * _between(rng, 0.7, 1.5)
    lightest, _, heaviest = np.linalg.eigvalsh(inertia)
    top_rate = np.radians(_between(rng, 2, 90) / mass**0.2)  # with one wheel full
    max_speed = rng.uniform(400, 1000)
    rotor = min(heaviest * top_rate / max_speed, lightest / 50)
    torque = rotor * max_speed / (_between(rng, 1.5, 12) * mass**0.4)  # the divisor is the seconds that fill it
    coulomb = torque * _between(rng, 0.004, 0.06)
    wheel = {
        "inertia": rotor,
        "max_torque": torque,
        "max_speed": max_speed,
        "coulomb_friction": coulomb,
        "breakaway_friction": coulomb * rng.uniform(1, 2.3),
        "viscous_friction": torque / max_speed * _between(rng, 0.005, 0.1),
        "lag": _between(rng, 0.01, 0.15),
        "delay": _between(rng, 0.01, 0.15),
    }
    hall = rng.random() < 0.3
    wheel |= {"speed_resolution": _between(rng, 0.03, 20)} if hall else {"speed_noise": _between(rng, 0.02, 1)}
    gyro = {"noise_density": _between(rng, 1.5e-5, 3e-4) / mass**0.55}
    if rng.random() < SPARSE:
        wheel, gyro = wheel | {"speed_noise": 0, "speed_resolution": 0}, {}
        wheel |= {"lag": 0, "delay": 0} if rng.random() < 0.6 else {}
    wheels = [wheel | {"axis": axis.tolist()} for axis in _axes(rng, count)]
    usable = [period for period in REAL_PERIODS if period * rotor * max_speed / lightest < LARGEST_TURN]
    return _satellite(inertia, wheels, gyro=gyro), float(rng.choice(usable))


def draw_flexible(rng: np.random.Generator, count: int) -> tuple[Satellite, float]:
    """A satellite with so many wheels, and its period. Its modes are drawn as a suite's unstated ones are."""
    satellite, period = draw_real(rng, count)
    gyro = satellite.gyro.model_copy(update={"bandwidth": 1 / (2 * np.pi * period * _between(rng, *GYRO_LAG))})
    return draw_modes(satellite.model_copy(update={"gyro": gyro}), Suite(), MODES, period, rng), period


FAMILIES = {"ideal": draw_ideal, "real": draw_real, "flexible": draw_flexible}
