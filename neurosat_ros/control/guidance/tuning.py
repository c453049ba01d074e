"""The outer loop's gains for each rate law.

`python benchmarks/tune_pointing.py LAW` searches from them. Keep `jerk` a little above what it finds: with too little
for the `brake` and `push`, a slew swings about its target.
"""

import numpy as np

from neurosat_ros.arrays import Array
from neurosat_ros.control.guidance.shaping import shaping_time
from neurosat_ros.control.guidance.slew import Gains, Limits
from neurosat_ros.control.structure import LEAST_SHAPING, SHAPING_LAGS

TUNED = {  # gain, lead, brake, push, approach, jerk
    "neural": (0.34, 0.2, 0.6, 0.75, 0.18, 0.17),
    "self-tuning": (0.3, 0.3, 0.6, 0.8, 0.25, 0.2),
    "feedback-linearization": (0.16, 0.5, 0.56, 0.69, 0.3, 0.2),
    "pid": (0.117, 0.178, 0.641, 0.51, 0.23, 0.0913),
}
CAUTIOUS = (0.04, 2.0, 0.4, 0.6, 0.3, 0.2)  # for any other: slow enough for a law with a third of the PID's gain
DELAY_MARGIN = 2.5  # times a delay is added to the loop's time constant, so that it does not overshoot


def gains_for(law: str, step: float = 1.0) -> Gains:
    return Gains(*np.array([step, *TUNED.get(law, CAUTIOUS)])[:, None])


def for_structure(k: Gains, limits: Limits, ringing: Array) -> Gains:
    """Slower gains, for a rate law that shapes its reference or reads a late gyro.

    The shaping then rolls the attitude loop off below the modes, and the slew's jerk falls with the gains.
    """
    stated = np.where(limits.shaping > 0, np.maximum(limits.shaping, LEAST_SHAPING * k.step), 0.0)
    delay = SHAPING_LAGS * shaping_time(stated, ringing, k.step) + limits.gyro_latency
    return k._replace(step=k.step + DELAY_MARGIN * k.gain * delay)
