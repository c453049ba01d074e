"""Search the attitude loop's gains around a rate law, for its `slew_gains`.

python benchmarks/tune_pointing.py neural [--generations 8]

Each episode of the standard campaign gets a slew, a hold and a sweep. Half the satellite files state their hardware,
and half state none of it. The cost is a weighted mean of the logarithms of the four figures.
"""

import argparse

import cma
import numpy as np

from neurosat_ros import load_controller, load_satellite
from neurosat_ros.arrays import tree_map
from neurosat_ros.control.contract import Request
from neurosat_ros.control.guidance.slew import Gains
from neurosat_ros.control.guidance.tuning import gains_for
from neurosat_ros.physics.quaternions import between, from_rotation_vector, length, product, unit
from neurosat_ros.simulation.record import Record
from neurosat_ros.simulation.rollout import Rollout
from neurosat_ros.spec.campaign import load_campaign
from neurosat_ros.spec.scenario import Setpoint
from neurosat_ros.studies.monte_carlo.campaigns.episodes import Episodes

PERIODS, COMMANDED, HELD, SWEPT, FOLLOWED = 420, 20, 190, 260, 290  # the period at which each part ends or begins
EPISODES, SEED = 24, 1
WEIGHTS = {"slew": 2.0, "hold": 1.0, "track": 1.0, "chatter": 0.7}
UNSTATED = {"lag": 0, "delay": 0, "speed_noise": 0, "coulomb_friction": 0, "viscous_friction": 0}
CASES = [  # satellite, layout, suite, period, whether the file states the hardware
    ("3u", "orthogonal", "dispersed", 0.1, False),
    ("3u", "orthogonal", "rough", 0.05, False),
    ("3u", "orthogonal", "nominal", 0.1, True),
    ("6u", "pyramid", "nominal", 0.1, False),
    ("6u", "skew", "dispersed", 0.25, True),
    ("12u", "pyramid", "wheel_failure", 0.2, False),
    ("micro", "tetrahedral", "dispersed", 0.1, False),
    ("micro", "pyramid", "rough", 0.5, False),
    ("6u", "orthogonal", "late", 0.1, False),
]
LATE = {"delay": [2.2, 3.0]}  # periods, on top of the suite `dispersed`: it keeps a margin of stability


def keep(record: Record) -> tuple[np.ndarray, np.ndarray]:
    return length(between(record.truth.attitude, record.request.attitude)), record.command.torque


class Case:
    def __init__(self, law: str, name: str, layout: str, suite: str, period: float, stated: bool) -> None:
        craft, rng = load_satellite(name, layout), np.random.default_rng([SEED, round(1e3 * period), len(suite)])
        craft = craft if stated else craft.replace(wheels=UNSTATED, gyro=None)
        episodes, suites = Episodes(craft, period, PERIODS), load_campaign("standard").suites
        hardship = suites.get(suite) or suites["dispersed"].replace(**LATE)
        pointed = {"setpoints": (Setpoint(time=0, attitude=(0, 0, 0, 1)),), "step": period / 2}
        plans = [episodes.draw(hardship.replace(gyro_bias=2), rng).model_copy(update=pointed) for _ in range(EPISODES)]
        self.turn, self.limits = episodes.scales.reach * period, craft.per_wheel("max_torque")
        self.rollout = Rollout(load_controller(law, craft, period).system, plans, keep)
        self.first = tree_map(np.copy, self.rollout.state)
        noise = self.turn * np.geomspace(0.008, 0.1, EPISODES)[:, None] * rng.normal(size=(PERIODS, EPISODES, 3))
        drawn = self.rollout.script.draw(PERIODS)
        self.conditions = drawn._replace(
            request=self._targets(rng, period), attitude_error=drawn.attitude_error._replace(tracker=noise)
        )
        self.rollout.run(self.conditions)

    def _targets(self, rng: np.random.Generator, period: float) -> Request:
        """A jump of 20 to 1,500 turns of a reach in a period; later, half a wave of rate about another axis."""
        count, (axis, pole) = np.arange(PERIODS)[:, None, None], unit(rng.normal(size=(2, EPISODES, 3)))
        angle = np.minimum(self.turn * rng.permutation(np.geomspace(20, 1500, EPISODES))[:, None], 3.0)
        top, omega = self.turn * rng.uniform(0.3, 3, (EPISODES, 1)), np.pi / rng.uniform(80, 200, (EPISODES, 1))
        phase = omega * np.maximum(count - SWEPT, 0)
        slewed = from_rotation_vector((count >= COMMANDED) * angle * axis)
        swept = from_rotation_vector(pole * top / 2 * (phase - np.sin(2 * phase) / 2) / omega)
        return Request(pole * top / period * np.sin(phase) ** 2, attitude=product(slewed, swept))

    def figures(self, gains: Gains) -> np.ndarray:
        """The means of their logarithms. A slew ends once the error stays within the turn of a reach in a period."""
        tree_map(np.copyto, self.rollout.state, self.first)
        flown = self.rollout.parameters.prepare.gains.network
        tree_map(np.copyto, flown, gains._replace(step=flown.step))
        errors, torque = self.rollout.run(self.conditions)
        errors = np.nan_to_num(errors[..., 0] / self.turn, nan=1e3)
        late = (errors[COMMANDED:SWEPT] > 1) * np.arange(1, SWEPT - COMMANDED + 1)[:, None]
        squares = errors[HELD:SWEPT] ** 2, errors[FOLLOWED:] ** 2, (np.diff(torque / self.limits, axis=0) ** 2).mean(-1)
        return np.log([late.max(axis=0) + 1, *(np.sqrt(each.mean(axis=0)) for each in squares)]).mean(axis=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("law")
    parser.add_argument("--generations", type=int, default=8)
    given = parser.parse_args()
    cases = [Case(given.law, *case) for case in CASES]
    start = gains_for(load_controller(given.law, load_satellite("6u")).name)

    def gains(point: np.ndarray) -> Gains:
        return Gains(start.step, *np.array(start[1:]) * np.exp(point)[:, None])

    def figures(point: np.ndarray) -> np.ndarray:
        return np.mean([case.figures(gains(point)) for case in cases], axis=0)

    zero, scales = (
        np.zeros(len(start) - 1),
        [0.5 if name in ("gain", "brake", "push") else 1.5 for name in Gains._fields[1:]],
    )
    search = cma.CMAEvolutionStrategy(zero, 0.3, {"seed": SEED, "verbose": -9, "CMA_stds": scales})
    search.optimize(lambda point: figures(point) @ list(WEIGHTS.values()), iterations=given.generations)
    for point in (zero, search.result.xfavorite):
        print(", ".join(f"{name} {value:.3g}" for name, value in zip(WEIGHTS, np.exp(figures(point)), strict=True)))
        print(f"  ({', '.join(f'{value.item():.3g}' for value in gains(point)[1:])})")


if __name__ == "__main__":
    main()
