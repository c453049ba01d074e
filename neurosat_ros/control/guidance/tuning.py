"""The attitude loop's gains: those of the law that flies, slowed where the satellite bends."""

import numpy as np

from neurosat_ros.arrays import Array
from neurosat_ros.control.contract import SlewGains
from neurosat_ros.control.guidance.shaping import shaping_time
from neurosat_ros.control.guidance.slew import Gains, Limits
from neurosat_ros.control.models.registry import LAWS
from neurosat_ros.control.structure import LEAST_SHAPING, SHAPING_LAGS

DELAY_MARGIN = 2.5  # times a delay is added to the loop's time constant, so that it does not overshoot


def gains_for(law: str, step: float = 1.0) -> Gains:
    """`law` is a name, as one node tells another. `step` is the time in which it acts, s."""
    tuned = LAWS[law].slew_gains if law in LAWS else SlewGains()
    return Gains(step=np.array([step]), **{name: np.array([gain]) for name, gain in tuned._asdict().items()})


def for_structure(k: Gains, limits: Limits, ringing: Array) -> Gains:
    """Slower gains, for a rate law that shapes its reference or reads a late gyro.

    The shaping then rolls the attitude loop off below the modes, and a slew builds up its torque as gently.
    """
    stated = np.where(limits.shaping > 0, np.maximum(limits.shaping, LEAST_SHAPING * k.step), 0.0)
    delay = SHAPING_LAGS * shaping_time(stated, ringing, k.step) + limits.gyro_latency
    step = k.step + DELAY_MARGIN * k.gain * delay
    time_to_full_torque = k.step / k.jerk + DELAY_MARGIN * delay
    return k._replace(step=step, jerk=step / time_to_full_torque)
