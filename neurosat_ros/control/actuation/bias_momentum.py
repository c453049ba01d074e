"""The momentum that unloading leaves in the wheels, so that none of them rests at zero speed, where it would stick.

Spare wheels idle against each other, and need none. Once as many have come to rest for good as there are spares, the
others can be kept turning only by a bias. It goes by their speeds and not by their health, since a wheel that dies
while little is asked of it shows nothing else.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats, times
from neurosat_ros.control.contract import Estimate
from neurosat_ros.control.model import Scales
from neurosat_ros.control.sensing.health import working
from neurosat_ros.spec.satellite import Satellite

BIAS_SPEED = 0.15  # of the limit: beyond what an orbit's torques swing a wheel by
AT_REST = 0.03  # of the limit, or half the idle speed if that is less
RESTED = 60.0  # s at rest, and 30 periods: by then a spare wheel that works has been taken to its idle speed


class Spares(NamedTuple):
    """Each is (wheels,) rad/s, but for the first two."""

    count: Array  # (1,) of the wheels that the others can do without
    rested: Array  # (1,) periods; see RESTED
    at_rest: Array
    bias: Array  # for the wheels that still turn, the way that they do
    staggered: Array  # for all, while it is not known which has failed: whichever it is, the rest must then turn


class BiasParameters(NamedTuple):
    rotors: Array  # (3, wheels) N m s for a rad/s of each wheel
    speeds: Array  # (wheels,) rad/s, while all work
    spares: Spares | None

    @classmethod
    def of(cls, satellite: Satellite, period: float, speeds: Floats, unloads: bool) -> "BiasParameters":
        each, spares = satellite.per_wheel, None
        top, enabled, idle = each("max_speed"), each("enabled"), np.abs(each("idle_speed"))
        count = enabled.sum() - satellite.free_axes.shape[1]
        if unloads and count > 0:
            ranks = np.cumsum(enabled) - (enabled.sum() + 1) / 2
            spares = Spares(
                count=np.array([count], float),
                rested=np.array([RESTED / period + 30]),
                at_rest=np.minimum(AT_REST * top, np.where(idle > 0, idle / 2, np.inf)) * enabled,
                bias=BIAS_SPEED * top * enabled,
                staggered=BIAS_SPEED * top * enabled * ranks * Scales.of(satellite, period).model.idle_side,
            )
        return cls(satellite.axes * each("inertia"), speeds, spares)


def bias_momentum(parameters: BiasParameters, resting: Array | None, estimate: Estimate) -> tuple[Array | None, Array]:
    """`resting` counts each wheel's periods at rest. Gives its next value, and the momentum, (3,) N m s."""
    spares, speeds = parameters.spares, estimate.wheel_speeds
    if spares is None or resting is None:  # the bias of a wheel that has failed would be left to the body
        return None, times(parameters.rotors, parameters.speeds * working(estimate.health))
    slow = np.abs(speeds) < spares.at_rest
    # Only a wheel that is clearly turning again is let off, as the last ones to stop swing about zero.
    resting = np.where(np.abs(speeds) > 2 * spares.at_rest, 0, np.minimum(resting + slow, spares.rested))
    stopped = resting >= spares.rested
    number = (1.0 * stopped).sum(axis=-1, keepdims=True)
    lasting = np.where(number > spares.count, spares.staggered, np.sign(speeds) * spares.bias * ~stopped)
    return resting, times(parameters.rotors, np.where(number >= spares.count, lasting, parameters.speeds))
