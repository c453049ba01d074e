"""Damp a slow mode by letting the hub give way to it.

A quick loop holds the hub still against a slow mode, whose torque it takes for a load. The mode then loses no energy,
and the wheels swing for good. A rate in phase with that load makes the hub a dashpot, whatever the mode's strength:

    offset = COMPLIANCE (the load's swing) / its frequency
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, ramp
from neurosat_ros.control.estimation.oscillation import Swings, count_swings, start_swings

COMPLIANCE = 0.5  # the offset then takes half of the load's torque; below 1, that cannot ring on a rigid body
TOLERATED = 0.06  # of full torque; against a smaller swing the hub is held still
SWINGS = (0.8, 1.6)  # that are remembered, from which it gives way: a step of the load is none
MEMORY = 200.0  # periods
MEAN_SMOOTHING, POWER_SMOOTHING, SMOOTHING = 0.01, 0.02, 0.4  # a period: of the load's mean, its powers, and itself
SLOWEST = 0.06  # rad a period; a slower swing is answered as this one is
TOO_FAST = (0.9, 1.4)  # rad that it turns before the offset acts
TINY = 1e-12


class Yielding(NamedTuple):
    swings: Swings
    swing: Array  # (3,) the load less its mean, smoothed
    power: Array  # (3,) its recent mean square,
    slope_power: Array  # (3,) and that of its change


def start_yielding(load: Array) -> Yielding:
    return Yielding(start_swings(load), 0 * load, 0 * load, 0 * load)


def give_way(last: Yielding, load: Array, latency: Array) -> tuple[Yielding, Array]:
    """Also gives the offset of the rate's reference, in reaches."""
    swings, _ = count_swings(last.swings, load, TOLERATED, MEMORY, MEAN_SMOOTHING)
    slope = SMOOTHING * (load - swings.mean - last.swing)
    swing = last.swing + slope
    power = last.power + POWER_SMOOTHING * (swing**2 - last.power)
    slope_power = last.slope_power + POWER_SMOOTHING * (slope**2 - last.slope_power)
    frequency = np.sqrt(slope_power / (power + TINY) + SLOWEST**2)
    lateness = latency + 1 / SMOOTHING
    share = ramp(swings.count, SWINGS) * (1 - ramp(frequency * lateness, TOO_FAST))
    offset = share * COMPLIANCE / frequency * (swing + lateness * slope)
    return Yielding(swings, swing, power, slope_power), offset
