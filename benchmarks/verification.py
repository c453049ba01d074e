"""A pointing Monte Carlo beside Basilisk (`pip install bsk`), in one run and on one core.

python benchmarks/verification.py

Ours is the whole command: start-up, 1,000 dispersed episodes of `imaging` under the network, the margins and the
report. Basilisk flies the first few of the same episodes under its own C controller, and judges nothing.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from neurosat_ros import load_scenario
from neurosat_ros.physics.step_size import SHORT_STEP
from neurosat_ros.studies.monte_carlo.requirements.dispersion import draw_episode

sys.path.append(str(Path(__file__).parents[1] / "examples" / "basilisk"))

EPISODES, BASILISK_EPISODES = 1000, 8


def ours(episodes: int) -> tuple[float, float]:
    """Seconds of CPU time an episode, and the most memory so far, MB."""
    words = f"bench --scenario imaging --controller neural --episodes {episodes} --jobs 1".split()
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-m", "neurosat_ros", *words], cwd=folder, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (sum(after[:2]) - sum(before[:2])) / episodes, after.ru_maxrss / 1024


def basilisk(step: float) -> float:
    """Seconds of CPU time an episode, without its start-up."""
    from basilisk_orbit import BasiliskOrbit  # only now, as a child process would inherit its size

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
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    (_, small), (seconds, large) = ours(EPISODES // 4), ours(EPISODES)
    print(f"Ours: {seconds * 1e3:.1f} ms an episode; {small:.0f} MB for {EPISODES // 4}, {large:.0f} MB for {EPISODES}")
    for step in (SHORT_STEP, 0.1):
        theirs = basilisk(step)
        print(f"Basilisk with a step of {step:g} s: {theirs * 1e3:.0f} ms an episode; ratio {theirs / seconds:.1f}")


if __name__ == "__main__":
    main()
