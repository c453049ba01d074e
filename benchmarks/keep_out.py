"""Random slews past two keep-out cones, in the whole control cycle: python benchmarks/keep_out.py [SLEWS] [SEED]

Each slew has its own cone around the Sun and around the Earth, on random axes, and a true inertia and wheel gain that
are not those of the file. Every second one is drawn until its straight way is blocked. All are flown without cones too.
"""

import math
import sys
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from neurosat_ros import load_satellite, load_scenario
from neurosat_ros.arrays import stack_trees
from neurosat_ros.control.models.loading import load_supervised
from neurosat_ros.physics.bright_bodies import Cones, clearances, place
from neurosat_ros.physics.environment import sky_of
from neurosat_ros.physics.quaternions import between, turned
from neurosat_ros.simulation.record import Record
from neurosat_ros.simulation.rollout import Rollout
from neurosat_ros.spec.options import Mode
from neurosat_ros.spec.scenario import Scenario

TRACKER = {"noise": "20 arcsec", "period": 0.2}
BODIES = {  # a preset, what is changed in it, the control period, and the seconds that a slew is given
    "3U at 5 deg/s": ("3u-coils", {}, 0.1, 120),
    "3U with no rate limit": ("3u-coils", {"max_rate": None}, 0.1, 40),
    "3U with a tenth of the torque": ("3u-coils", {"max_rate": None, "wheels": {"max_torque": "0.4 mNm"}}, 0.1, 120),
    "3U at 1 Hz": ("3u-coils", {"max_rate": "3 deg/s"}, 1.0, 600),
    "6U with panels": ("6u-wings", {"max_rate": "3 deg/s", "star_tracker": TRACKER}, 0.1, 200),
    "12U at 2 deg/s": ("12u", {"max_rate": "2 deg/s", "star_tracker": TRACKER}, 0.1, 240),
}
ARRIVED = np.radians(0.5)
CLEAR = np.radians(3.0)  # of the start and of the target, at any time: a slew is then taken to be feasible
AT_ONCE = 88


def _keep(record: Record) -> Any:
    return record.truth.attitude


def draw(base: Scenario, rng: np.random.Generator, blocked: bool) -> Scenario:
    around = sky_of(base).at(np.linspace(0, base.duration or 0, 5))
    while True:
        cones = [
            {"name": body, "axis": rng.normal(size=3), "body": body, "angle": np.radians(rng.uniform(*angles))}
            for body, angles in (("sun", (20, 60)), ("earth", (0, 30)))
        ]
        told = base.satellite.replace(keep_out=cones)
        placed = place(Cones.of(told.keep_out), around.sun, around.position)
        attitudes = Rotation.random(200, rng).as_quat()
        attitudes = attitudes[clearances(placed, attitudes[:, None]).min(axis=(1, 2)) > CLEAR]
        for start, target in zip(attitudes[::2], attitudes[1::2], strict=False):
            way = turned(start, np.linspace(0, 1, 60)[:, None, None] * between(start, target))
            if not blocked or clearances(placed, way)[:, 0].min() < 0:
                inertia = np.array(told.inertia) * rng.uniform(0.8, 1.25)
                return base.replace(
                    satellite=told,
                    true_satellite=told.replace(inertia=inertia, wheels={"gain": rng.uniform(0.9, 1.1)}),
                    initial={"quaternion": start},
                    setpoints=[{"time": 0, "attitude": target}],
                    seed=int(rng.integers(2**31)),
                )


def fly(plans: list[Scenario], mode: Mode, heeded: bool) -> tuple[Any, Any]:
    """Each slew's least true clearance, rad, and the time from which it stays at its target."""
    first = plans[0]
    samples = round((first.duration or 0) / first.period)
    around = sky_of(first).at(first.period * np.arange(samples))
    cones = stack_trees([Cones.of(plan.satellite.keep_out) for plan in plans])
    flown = plans if heeded else [plan.replace(satellite={"keep_out": None}) for plan in plans]
    attitudes = Rollout(load_supervised("neural", first.satellite, first.period, mode), flown, _keep).fly(samples)
    least = clearances(place(cones, around.sun[:, None], around.position[:, None]), attitudes).min(axis=(0, 2))
    targets = np.array([plan.schedule[0].attitude for plan in plans])
    away = np.linalg.norm(between(attitudes, targets), axis=-1) > ARRIVED
    return least, np.where(away[-1], np.inf, first.period * (samples - away[::-1].argmax(axis=0)))


def main(slews: int = 1000, seed: int = 4) -> None:
    rng = np.random.default_rng(seed)
    print("| Satellite | Controller | Entered a cone | Least clearance | Arrived | Had to go around | Their time |")
    print("|---|---|---|---|---|---|---|")
    for label, (preset, changes, period, duration) in BODIES.items():
        craft = load_satellite(preset).replace(magnetometer=None, **changes)
        base = load_scenario("nadir").replace(satellite=craft, period=period, duration=duration, initial=None)
        plans = [draw(base, rng, blocked=n % 2 == 1) for n in range(math.ceil(slews / len(BODIES)))]
        batches = [plans[n : n + AT_ONCE] for n in range(0, len(plans), AT_ONCE)]
        for mode in ("neural", "pid"):
            (free_least, free_time), (least, time) = (
                np.hstack([fly(batch, mode, heeded) for batch in batches]) for heeded in (False, True)
            )
            detours = (free_least < 0) & np.isfinite(free_time) & np.isfinite(time)
            print(
                f"| {label} | `{mode}` | {np.sum(least < 0)} | {np.degrees(least.min()):.2f}° "
                f"| {np.isfinite(time).sum()} of {len(plans)} | {detours.sum()} "
                f"| {np.mean(time[detours] / free_time[detours]):.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
