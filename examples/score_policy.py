"""Score a policy against the shipped controllers, on the same episodes of the Gymnasium environment.

python examples/score_policy.py
"""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

from neurosat_ros import load_controller, load_satellite

SATELLITE, EPISODES = load_satellite("3u"), 64
Policy = Callable[[np.ndarray, dict[str, Any]], np.ndarray]


def my_policy(observation: np.ndarray, info: dict[str, Any]) -> np.ndarray:
    """Put your own here. This one is proportional: each wheel pushes against the error along its axis."""
    return -np.array([0.3, 0.3, 0.07]) * observation[:, :3] @ SATELLITE.axes


def shipped(name: str) -> Policy:
    controller, limits = load_controller(name, SATELLITE, period=0.1), SATELLITE.per_wheel("max_torque")
    return lambda _, info: controller.step(info["setpoint"], info["rate"], info["wheel_speeds"]) / limits


def returns(policy: Policy) -> np.ndarray:
    environment = gymnasium.make_vec("neurosat_ros.gym:RateControl-v0", EPISODES, satellite=SATELLITE)
    (observation, info), total, ended = environment.reset(seed=0), np.zeros(EPISODES), np.zeros(1, bool)
    while not ended.all():
        observation, reward, _, ended, info = environment.step(policy(observation, info))
        total += reward
    return total


if __name__ == "__main__":
    for name, policy in {"mine": my_policy, "pid": shipped("pid"), "neural": shipped("neural")}.items():
        found = returns(policy)
        print(f"{name:8}mean return {found.mean():7.1f} ± {2 * found.std(ddof=1) / EPISODES**0.5:.1f}")
