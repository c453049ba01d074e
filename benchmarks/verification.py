"""A pointing Monte Carlo beside Basilisk (`pip install bsk`), in one run and on one core.

python benchmarks/verification.py

Ours is the whole command: start-up, 1,000 dispersed episodes of `imaging` under the network, the margins and the
report. Basilisk flies the first few of the same episodes under its own C controller, and judges nothing.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from timing import Cost, neurosat, use_one_core

from neurosat_ros import load_scenario
from neurosat_ros.physics.step_size import SHORT_STEP
from neurosat_ros.studies.monte_carlo.requirements.dispersion import draw_episode

sys.path.append(str(Path(__file__).parents[1] / "examples" / "basilisk"))
from basilisk_orbit import BasiliskOrbit

EPISODES, FEW_EPISODES, BASILISK_EPISODES = 1000, 250, 8


def ours(folder: str, episodes: int) -> Cost:
    words = f"bench --scenario imaging --controller neural --episodes {episodes} --jobs 1 --out study{episodes}"
    return neurosat(folder, *words.split())


def basilisk(step: float) -> float:
    """Seconds of CPU time an episode, without its start-up."""
    began = time.process_time()
    for number in range(BASILISK_EPISODES):
        episode = draw_episode(load_scenario("imaging"), 0, number)[0]
        flight = BasiliskOrbit(
            episode.replace(satellite=episode.truth, true_satellite=None, step=step, sample_period=0.1)
        )
        flight.start()
        flight.run_until(episode.duration)
        assert flight.errors[-1] < np.radians(1), "its controller did not point at nadir"
    return (time.process_time() - began) / BASILISK_EPISODES


def main() -> None:
    use_one_core()
    with tempfile.TemporaryDirectory() as folder:
        few = ours(folder, FEW_EPISODES)  # it also compiles, which is done once after an install
        many = ours(folder, EPISODES)
    seconds = many.seconds / EPISODES
    memory = f"{few.megabytes:.0f} MB for {FEW_EPISODES}, {many.megabytes:.0f} MB for {EPISODES}"
    print(f"Ours: {seconds * 1e3:.1f} ms an episode; {memory}")
    for step in (load_scenario("imaging").period, SHORT_STEP):
        theirs = basilisk(step)
        print(f"Basilisk with a step of {step:g} s: {theirs * 1e3:.0f} ms an episode; ratio {theirs / seconds:.1f}")


if __name__ == "__main__":
    main()
