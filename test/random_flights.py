"""Random real satellites and tasks, flown twice: through the whole cycle, and under the bare law.

Wherever the bare law keeps the limits and succeeds, the cycle must too.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from neurosat_ros import load_controller
from neurosat_ros.control.models.loading import load_supervised
from neurosat_ros.physics.quaternions import between
from neurosat_ros.simulation.rollout import Rollout
from neurosat_ros.spec.base import validate
from neurosat_ros.spec.satellite import Satellite
from neurosat_ros.spec.scenario import Scenario

SAMPLES, ENDING = 900, 90  # of a flight, and of its end, in which it is judged to have succeeded or not
TASKS = ("hold", "slew", "slew", "rate")
LAYOUTS = ("orthogonal", "pyramid", "tetrahedral", "skew")
POINTED = np.radians(0.5)  # the most error of a flight that has succeeded,
FOLLOWED = 0.05  # and that of a rate, over max_rate
LEEWAY, OVERSHOOT = 2.0, 1.05  # times those errors, and times a limit: two flights with one seed still part by chance


def spread(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def direction(rng):
    return (vector := rng.normal(size=3)) / np.linalg.norm(vector)


def draw_satellite(rng, layouts=LAYOUTS):
    """From 1 to 300 kg, with wheels that would turn it at 3 to 100 deg/s, and its period."""
    mass, period = spread(rng, 1, 300), float(rng.choice([0.1, 0.2, 0.25, 0.5, 1.0]))
    sides = (mass / 1000) ** (1 / 3) * np.array([spread(rng, 0.5, 2.3) for _ in range(3)])
    moments = mass / 12 * ((sides**2).sum() - sides**2)
    frame = Rotation.from_rotvec(rng.normal(0, 0.05, 3)).as_matrix()
    momentum = np.median(moments) * np.radians(spread(rng, 3, 100))
    torque, top = momentum / spread(rng, 2.5, 40), rng.uniform(400, 800)
    coulomb = torque * spread(rng, 0.005, 0.04)
    wheels = {
        "layout": str(rng.choice(layouts)),
        "max_torque": torque,
        "max_momentum": momentum,
        "max_speed": top,
        "coulomb_friction": coulomb,
        "breakaway_friction": coulomb * rng.uniform(1.5, 2),
        "viscous_friction": coulomb * rng.uniform(0.3, 1.5) / top,
        "lag": rng.uniform(0.01, 0.05),
        "delay": rng.uniform(0.01, 0.05),
        "speed_noise": spread(rng, 0.05, 0.8),
    }
    satellite = {
        "mass": mass,
        "inertia": (frame * moments @ frame.T).tolist(),
        "wheels": wheels,
        "max_rate": np.radians(spread(rng, 0.3, 5)),
        "gyro": {"noise_density": spread(rng, 5e-6, 5e-5)},
        "star_tracker": {"noise": spread(rng, 2e-5, 2e-4)},
    }
    return validate(Satellite, satellite, "test"), period


def draw_task(rng, told, period, kind, **truth):
    """The true inertia is up to 15% off, and the friction up to 40%. The wheels start with up to 80% of their speed."""
    data, scale = told.plain(), np.sqrt(rng.uniform(0.92, 1.08) * rng.uniform(0.94, 1.06, 3))
    wheels = [
        wheel | {key: wheel[key] * rng.uniform(0.6, 1.4) for key in ("coulomb_friction", "viscous_friction")}
        for wheel in data["wheels"]
    ]
    inertia = np.array(told.inertia) * np.outer(scale, scale)
    moments = np.linalg.eigvalsh(inertia)
    if moments[2] > moments[0] + moments[1]:  # no body has such an inertia
        inertia = np.array(told.inertia) * scale[0] ** 2
    true = data | {"inertia": inertia.tolist(), "wheels": wheels} | truth
    farthest = min(np.pi, 0.4 * SAMPLES * period * told.max_rate)
    turn = direction(rng) * rng.uniform(0.1, 1) * farthest * (kind == "slew")
    setpoints = [{"time": 0, "attitude": Rotation.from_rotvec(turn).as_quat().tolist()}]
    if kind == "rate":
        rates = (direction(rng) * rng.uniform(0.1, 0.85) * min(told.max_rate, 0.1) for _ in range(2))
        setpoints = [{"time": period * SAMPLES * n / 3, "rate": rate.tolist()} for n, rate in enumerate(rates)]
    speeds = rng.uniform(0.1, 0.8) * rng.uniform(-1, 1, len(wheels)) * told.per_wheel("max_speed")
    momentum = told.wheels[0].inertia * told.wheels[0].max_speed
    scenario = {
        "satellite": told,
        "true_satellite": true,
        "period": period,
        "duration": period * SAMPLES,
        "seed": int(rng.integers(2**31)),
        "initial": {"wheel_speeds": speeds.tolist()},
        "setpoints": setpoints,
        "external_torque": (direction(rng) * rng.uniform(0, 0.1) * momentum / (period * SAMPLES)).tolist(),
    }
    return validate(Scenario, scenario, "test")


def draw_flights(seed, tasks=8, layouts=LAYOUTS):
    rng = np.random.default_rng(seed)
    told, period = draw_satellite(rng, layouts)
    return [draw_task(rng, told, period, TASKS[n % len(TASKS)]) for n in range(tasks)]


def draw_bending(seed, tasks=8, layouts=LAYOUTS):
    """Modes of 0.2 to 5 Hz with up to 60% of the inertia about each axis. Half the files state them, up to 20% off."""
    rng = np.random.default_rng(seed)
    told, period = draw_satellite(rng, layouts)
    if rng.random() < 0.5:
        told = told.replace(max_rate=told.max_rate * 20)
    modes = [
        {
            "frequency": spread(rng, 0.2, 5),
            "damping": spread(rng, 0.002, 0.02),
            "axis": axis,
            "share": rng.uniform(0.05, 0.6),
        }
        for axis in np.eye(3).tolist()
    ]
    modes = told.replace(modes=modes).plain()["modes"]
    told = told.replace(modes=modes) if rng.random() < 0.5 else told

    def true_modes():
        return [mode | {"frequency": mode["frequency"] * rng.uniform(0.8, 1.2)} for mode in modes]

    return [draw_task(rng, told, period, TASKS[n % len(TASKS)], modes=true_modes()) for n in range(tasks)]


class Figures(NamedTuple):
    """Of each flight, over what is allowed."""

    rate: np.ndarray
    speed: np.ndarray
    error: np.ndarray
    causes: np.ndarray  # (samples, flights)


def _keep(record):
    truth, request = record.truth, record.request
    turn = between(truth.attitude, request.attitude)
    return truth.rate, truth.wheel_speeds, turn, request.rate - truth.rate, record.status.cause


def figures(system, plans, samples=SAMPLES):
    told = plans[0].satellite
    rate, speeds, turn, slip, causes = Rollout(system, plans, _keep).fly(samples)
    angle, slip = (np.linalg.norm(each[-ENDING:], axis=-1) for each in (turn, slip))
    return Figures(
        rate=np.linalg.norm(rate, axis=-1).max(axis=0) / told.max_rate,
        speed=np.abs(speeds / told.per_wheel("max_speed")).max(axis=(0, 2)),
        error=np.where(
            [plan.points for plan in plans], angle.max(axis=0) / POINTED, slip.mean(axis=0) / told.max_rate / FOLLOWED
        ),
        causes=causes[..., 0].astype(int),
    )


def fly_twice(plans, mode):
    """For each flight: whether the bare law was sound, and whether the cycle then lost it; and the cycle's figures."""
    told, period = plans[0].satellite, plans[0].period
    bare = figures(load_controller("pid" if mode == "pid" else "neural", told, period).system, plans)
    whole = figures(load_supervised("neural", told, period, mode), plans)
    sound = (bare.rate <= 1) & (bare.speed <= 1) & (bare.error <= 1)
    kept = (whole.rate <= OVERSHOOT) & (whole.speed <= OVERSHOOT) & (whole.error <= LEEWAY)
    return sound, sound & ~kept, whole
