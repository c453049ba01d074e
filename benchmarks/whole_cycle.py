"""Does the safety layer ever lose a satellite that the bare law would have flown? It is not part of CI.

    python benchmarks/whole_cycle.py [--flights 5000] [--seed 1000] [--bending]

`test/random_flights.py` draws the satellites and tasks, and says what counts as a loss. The modes take turns. With
`--bending` the satellites have strong modes, and any fault that the cycle reports is a false one.
"""

import argparse
import sys
from collections import Counter
from pathlib import Path

import numpy as np

from neurosat_ros.control.safety.status import Cause

sys.path.append(str(Path(__file__).parents[1] / "test"))
from random_flights import draw_bending, draw_flights, fly_twice

MODES = ("neural", "pid", "hybrid")
TASKS = 8  # on each satellite


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flights", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=1000, help="of the first satellite")
    parser.add_argument("--bending", action="store_true")
    given = parser.parse_args()
    draw = draw_bending if given.bending else draw_flights
    flown, sound, lost, faults = (Counter[str]() for _ in range(4))
    for seed in range(given.seed, given.seed + given.flights // TASKS):
        mode = MODES[seed % len(MODES)]
        bare_sound, cycle_lost, whole = fly_twice(draw(seed, TASKS), mode)
        flown[mode] += TASKS
        sound[mode] += bare_sound.sum()
        lost[mode] += cycle_lost.sum()
        faults[mode] += np.isin(whole.causes, [Cause.FROZEN_GYRO, Cause.RUNAWAY]).any(axis=0).sum()
        for n in cycle_lost.nonzero()[0]:
            causes = ", ".join(Cause(cause).name for cause in set(whole.causes[:, n].tolist()))
            print(f"seed {seed}, task {n}, {mode}: rate {whole.rate[n]:.2f}, error {whole.error[n]:.1f}; {causes}")
    print("| Mode | Flights | The bare law succeeds | Of those, the cycle loses | False faults |")
    print("|---|---|---|---|---|")
    for mode in MODES:
        print(f"| `{mode}` | {flown[mode]:,} | {sound[mode]:,} | {lost[mode]:,} | {faults[mode]:,} |")
    return int(any((lost + faults).values()))


if __name__ == "__main__":
    sys.exit(main())
