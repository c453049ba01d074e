"""The outer loop's gains for each rate law. `python benchmarks/tune_pointing.py LAW` finds them."""

import numpy as np

from neurosat_ros.control.guidance.slew import Gains

TUNED = {  # gain, lead, brake, push, approach, jerk
    "neural": (0.348, 0.211, 0.595, 0.719, 0.171, 0.14),
    "self-tuning": (0.3, 0.3, 0.6, 0.8, 0.25, 0.2),
    "feedback-linearization": (0.16, 0.5, 0.56, 0.69, 0.3, 0.2),
    "pid": (0.117, 0.178, 0.641, 0.51, 0.23, 0.0913),
}
CAUTIOUS = (0.04, 2.0, 0.4, 0.6, 0.3, 0.2)  # for any other: slow enough for a law with a third of the PID's gain


def gains_for(law: str, step: float = 1.0) -> Gains:
    return Gains(*np.array([step, *TUNED.get(law, CAUTIOUS)])[:, None])
