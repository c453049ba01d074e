"""The outer loop's gains for each rate law. `python benchmarks/tune_pointing.py LAW` finds them."""

import numpy as np

from neurosat_ros.control.guidance.slew import Gains

TUNED = {  # gain, lead, brake, push, smoothing
    "neural": (0.322, 0.765, 0.634, 1.17, 0.332),
    "self-tuning": (0.3, 1.2, 0.56, 0.86, 0.2),
    "feedback-linearization": (0.17, 1.22, 0.56, 0.69, 0.1),
    "pid": (0.123, 0.206, 0.642, 0.552, 0.0101),
}
CAUTIOUS = (0.04, 2.0, 0.4, 0.6, 0.1)  # for any other: slow enough for a law with a third of the PID's gain


def gains_for(law: str, step: float = 1.0) -> Gains:
    return Gains(*np.array([step, *TUNED.get(law, CAUTIOUS)])[:, None])
