"""CPU time of the Python and Gymnasium interfaces.

python benchmarks/interfaces.py
"""

import time
from collections.abc import Callable

import gymnasium

from neurosat_ros import monte_carlo, simulate

NAME, STEPS = "neurosat_ros.gym:RateControl-v0", 3000


def seconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def gym_steps(environment: gymnasium.Env | gymnasium.vector.VectorEnv) -> None:
    """With the resets between episodes."""
    environment.reset(seed=0)
    action = 0 * environment.action_space.sample()
    for _ in range(STEPS):
        if environment.step(action)[3] is True:
            environment.reset()


def main() -> None:
    for name, work in (("simulate", lambda: simulate("demo")), ("monte_carlo", lambda: monte_carlo("review"))):
        print(f"{name}: {seconds(work):.2f} s the first time, then {seconds(work):.3f} s")
    for count, environment in ((1, gymnasium.make(NAME)), (256, gymnasium.make_vec(NAME, 256))):
        environment.reset()
        print(
            f"{count} environments: {count * STEPS / seconds(lambda e=environment: gym_steps(e)):,.0f} steps a second"
        )


if __name__ == "__main__":
    main()
