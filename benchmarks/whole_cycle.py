"""Does the safety layer ever lose a satellite that the bare law would have flown? It is not part of CI.

    python benchmarks/whole_cycle.py [--flights 5000] [--seed 1000]

`test/random_flights.py` draws the satellites and tasks, and says what counts as a loss. The modes take turns.
"""

import argparse
import sys
from collections import Counter
from pathlib import Path

from neurosat_ros.control.safety.status import Cause

sys.path.append(str(Path(__file__).parents[1] / "test"))
from random_flights import draw_flights, fly_twice

MODES = ("neural", "pid", "hybrid")
TASKS = 8  # on each satellite


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flights", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=1000, help="of the first satellite")
    given = parser.parse_args()
    flown, sound, lost = Counter[str](), Counter[str](), Counter[str]()
    for seed in range(given.seed, given.seed + given.flights // TASKS):
        mode = MODES[seed % len(MODES)]
        bare_sound, cycle_lost, whole = fly_twice(draw_flights(seed, TASKS), mode)
        flown[mode] += TASKS
        sound[mode] += bare_sound.sum()
        lost[mode] += cycle_lost.sum()
        for n in cycle_lost.nonzero()[0]:
            causes = ", ".join(Cause(cause).name for cause in set(whole.causes[:, n].tolist()))
            print(f"seed {seed}, task {n}, {mode}: rate {whole.rate[n]:.2f}, error {whole.error[n]:.1f}; {causes}")
    print(
        "| Mode | Flights | The bare law keeps the limits and succeeds | Of those, the cycle loses |\n|---|---|---|---|"
    )
    for mode in MODES:
        print(f"| `{mode}` | {flown[mode]:,} | {sound[mode]:,} | {lost[mode]:,} |")
    return int(any(lost.values()))


if __name__ == "__main__":
    sys.exit(main())
