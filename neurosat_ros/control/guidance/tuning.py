"""The outer loop's gains for each rate law.

`python benchmarks/tune_pointing.py LAW` searches from them. Keep `jerk` a little above what it finds: with too little
for the `brake` and `push`, a slew swings about its target.
"""

import numpy as np

from neurosat_ros.control.guidance.slew import Gains

TUNED = {  # gain, lead, brake, push, approach, jerk
    "neural": (0.34, 0.2, 0.6, 0.75, 0.18, 0.17),
    "self-tuning": (0.3, 0.3, 0.6, 0.8, 0.25, 0.2),
    "feedback-linearization": (0.16, 0.5, 0.56, 0.69, 0.3, 0.2),
    "pid": (0.117, 0.178, 0.641, 0.51, 0.23, 0.0913),
}
CAUTIOUS = (0.04, 2.0, 0.4, 0.6, 0.3, 0.2)  # for any other: slow enough for a law with a third of the PID's gain


def gains_for(law: str, step: float = 1.0) -> Gains:
    return Gains(*np.array([step, *TUNED.get(law, CAUTIOUS)])[:, None])
