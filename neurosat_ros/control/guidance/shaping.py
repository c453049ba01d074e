"""Round off the steps of the reference, so that they do not shake the satellite.

A step becomes a ramp that the wheels can follow, which then passes through four equal first-order lags of time
constant T. That leaves a mode of w rad a period (1 + w^2 T^2)^-2 of its swing. Unlike a notch, it needs no exact
frequency and spares every higher mode too. What the reference's derivatives account for is not delayed.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, largest, times
from neurosat_ros.control.guidance.reference import minmod
from neurosat_ros.control.model import Model, Reading
from neurosat_ros.control.structure import SHAPING_LAGS

RAMP_TORQUE = 0.8  # of full torque; the rest is left for feedback, and for a body that is heavier than stated
UNSTATED_SHAPING = 2.5  # periods; it spares the modes above 0.7 rad a period, which feedback is too late to damp


class Shaper(NamedTuple):
    """In reaches: the parts of past steps that have not been passed on yet."""

    queued: Array  # (3,) before the ramp
    lags: Array  # (SHAPING_LAGS, 3) in each lag
    acceleration: Array  # (3,) the part that the last period passed on


def start_shaper(model: Model, reading: Reading) -> Shaper:
    """A first setpoint is a step too. A first rate is not: a tumble is to be stopped at once."""
    zero = 0 * reading.rate
    first_step = minmod(reading.goal, reading.goal - reading.rate) * (model.structure.shaping > 0)
    return Shaper(first_step, np.stack([zero] * SHAPING_LAGS, axis=-2), zero)


def shaping_time(stated: Array, ringing: Array, time_scale: Array) -> Array:
    """(1,) periods: the lags' time constant. It is the file's, or more while a law has backed off; 0 shapes nothing."""
    return np.maximum(stated, np.where(ringing, UNSTATED_SHAPING * time_scale, 0.0))


def shape(
    model: Model, shaper: Shaper, reading: Reading, ringing: Array, time_scale: Array = 1.0
) -> tuple[Reading, Shaper]:
    """The same reading with a shaped reference."""
    reference = reading.reference
    time_constant = shaping_time(model.structure.shaping, ringing, time_scale)
    taken = np.where(time_constant > 0, reference.step, 0.0)
    queued = shaper.queued + taken
    periods_of_ramp = largest(np.abs(times(model.inverse, queued))) / RAMP_TORQUE
    passed = queued / np.maximum(periods_of_ramp, 1.0)
    queued = queued - passed

    lags = []
    for n in range(SHAPING_LAGS):
        held = shaper.lags[..., n, :] + passed
        passed = held / (1 + time_constant)
        lags.append(held - passed)

    shaped = reference._replace(
        acceleration=reference.acceleration + passed,
        jerk=reference.jerk + passed - shaper.acceleration,
        step=reference.step - taken,
    )
    goal = reading.goal - queued - sum(lags)
    return reading._replace(goal=goal, reference=shaped), Shaper(queued, np.stack(lags, axis=-2), passed)
