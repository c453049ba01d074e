"""Pointing and detumbling with no star tracker, in the whole control cycle: python benchmarks/sun_sensors.py [FLIGHTS]

The satellite is `3u-sun` at 1 Hz. Each flight has its own first attitude, and biases of the gyro and the magnetometer
that the controller is not told of. The orbits differ in their angle to the Sun, and so in their eclipses.
"""

import sys
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from neurosat_ros import load_scenario
from neurosat_ros.control.models.loading import load_supervised
from neurosat_ros.physics.quaternions import between, length, unit
from neurosat_ros.simulation.record import Record
from neurosat_ros.simulation.rollout import Rollout
from neurosat_ros.spec.options import Mode
from neurosat_ros.spec.scenario import Scenario

ORBIT = 5677  # s
ORBITS = [("97.4 deg", "75 deg"), ("97.4 deg", "130 deg"), ("51.6 deg", "20 deg"), ("51.6 deg", "250 deg")]
GYRO_BIAS, FIELD_BIAS = np.radians(0.1), 1.5e-6  # standard deviations, rad/s and T
TUMBLE, SLOW = np.radians([15, 1])  # rad/s


def _keep(record: Record) -> Any:
    truth, around = record.truth, record.surroundings
    errors = (length(between(truth.attitude, each)) for each in (record.request.attitude, record.attitude))
    return *errors, length(truth.rate), around and around.sunlit


def draw(flights: int, tumble: float = 0.0, **keys: Any) -> list[Scenario]:
    rng, base = np.random.default_rng(0), load_scenario("deployment").replace(requirements=None, **keys)
    return [
        base.replace(
            orbit=dict(zip(("inclination", "ascending_node"), ORBITS[n % len(ORBITS)], strict=True)),
            true_satellite={
                "gyro": {"bias": GYRO_BIAS * rng.normal(size=3)},
                "magnetometer": {"bias": FIELD_BIAS * rng.normal(size=3)},
            },
            initial={"quaternion": Rotation.random(rng=rng).as_quat(), "rate": tumble * unit(rng.normal(size=3))},
            seed=n,
        )
        for n in range(flights)
    ]


def fly(plans: list[Scenario], mode: Mode, orbits: int) -> list[Any]:
    """The pointing error, the knowledge error, the rate and the sunlight, each (seconds, flights)."""
    system = load_supervised("neural", plans[0].satellite, plans[0].period, mode)
    return [part[..., 0] for part in Rollout(system, plans, _keep).fly(orbits * ORBIT)]


def main(flights: int = 32) -> None:
    print("| Nadir, 95% of the time, after the first orbit | In sunlight | In eclipse |\n|---|---|---|")
    plans = draw(flights, setpoints=[{"time": 0, "point": {"axis": [0, 0, 1], "at": "nadir"}}])
    for mode in ("neural", "pid"):
        pointing, knowledge, _, sunlit = (part[ORBIT:] for part in fly(plans, mode, 4))
        for name, errors in (("Pointing", pointing), ("Knowledge", knowledge)):
            lit, dark = (np.degrees(np.quantile(errors[part], 0.95)) for part in (sunlit > 0.5, sunlit <= 0.5))
            print(f"| {name}, `{mode}` | {lit:.2f}° | {dark:.2f}° |", flush=True)

    print("\n| From 15 deg/s to under 1 for good | Median | Longest | Fastest in the third orbit |\n|---|---|---|---|")
    ways = {
        "`detumble`": {"setpoints": [{"time": 0, "detumble": True}]},
        "With a dead gyro": {
            "setpoints": [{"time": 0, "attitude": [0, 0, 0, 1]}],
            "faults": [{"time": 0, "kind": "gyro_dropout"}],
        },
    }
    for name, keys in ways.items():
        rates = fly(draw(flights, TUMBLE, **keys), "pid", 3)[2]
        minutes = (len(rates) - (rates > SLOW)[::-1].argmax(axis=0)) / 60
        last = np.degrees(rates[2 * ORBIT :].max())
        print(f"| {name} | {np.median(minutes):.0f} min | {minutes.max():.0f} min | {last:.2f} deg/s |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
