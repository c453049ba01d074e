"""The outer loop's gains for each rate law. `python benchmarks/tune_pointing.py LAW` finds them."""

import numpy as np

from neurosat_ros.control.guidance.slew import Gains

TUNED = {
    "neural": Gains(1, 0.2, 1.5, 0.75, 1.1, 0.5, 0.2, 0.03, 0.0005, 3.0),
    "pid": Gains(1, 0.12, 1.5, 0.7, 1.0, 0.5, 0.2, 0.01, 0.0005, 3.0),
}
# For a law that the loop was not tuned around: slow enough for one whose gain is a third of the PID's.
CAUTIOUS = Gains(1, 0.04, 2.0, 0.4, 0.6, 0.3, 0.2, 0.0, 0.0001, 10.0)


def gains_for(law: str, step: float = 1.0) -> Gains:
    return Gains(*np.array([step, *TUNED.get(law, CAUTIOUS)[1:]], float)[:, None])
