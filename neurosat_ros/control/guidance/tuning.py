"""The attitude loop's gains: those of the law that flies, slowed where the satellite bends."""

import numpy as np

from neurosat_ros.arrays import Array
from neurosat_ros.control.contract import SlewGains
from neurosat_ros.control.guidance.shaping import shaping_time
from neurosat_ros.control.guidance.slew import Gains, Limits
from neurosat_ros.control.models.registry import LAWS
from neurosat_ros.control.structure import LEAST_SHAPING, SHAPING_LAGS

# Each of the attitude loop's time constants grows by a multiple of the delay that shaping and the gyro add.
CLOSING_BY_DELAY = 1.8  # that of the closing rate, so that it hardly overshoots
STEP_BY_DELAY = (
    1.2  # those of its filters; without this the loop swings, and with twice as much it settles half as fast
)
RAMP_BY_DELAY = 0.5  # those with which the reference follows the closing rate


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
    step = k.step + STEP_BY_DELAY * k.gain * delay
    return k._replace(
        step=step,
        gain=step / (k.step / k.gain + CLOSING_BY_DELAY * delay),
        approach=step / (k.step / k.approach + RAMP_BY_DELAY * delay),
        jerk=step / (k.step / k.jerk + RAMP_BY_DELAY * delay),
    )
