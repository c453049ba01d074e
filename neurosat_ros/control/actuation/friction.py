"""Make up for a wheel's friction, and take it through zero speed without a burst.

A turning wheel is sent its friction on top of what it is to deliver. One that must start or reverse is sent at least
its breakaway torque, for one period, and is then not slowed until the start has shown. One that is hardly needed is
left at rest, as the least start would do more harm than the error.
"""

import numpy as np

from neurosat_ros.arrays import Array, clip
from neurosat_ros.control.contract import Gains, gains
from neurosat_ros.control.estimation import estimator
from neurosat_ros.control.estimation.estimator import Estimate
from neurosat_ros.control.estimation.stiction import TINY, WEAKEST_GAIN, start_load
from neurosat_ros.control.model import Model

GAINS = gains(
    band_by_noise=0.97,  # the dead band, in standard deviations with which a wheel is measured,
    band_by_jump=0.3,  # and in the jumps of speed that a start makes
)
LONG_REST = 20.0  # periods of rest, after which half as much squared error is tolerated
BEYOND = 1.001  # times the breakaway: no rounding on the way to the wheel brings it back below
SAFELY_BELOW = 0.6  # times the breakaway: a wheel that is to stop is sent no more


def stated_friction(model: Model, speeds: Array) -> Array:
    """The normalised torque that the file says each wheel loses, at measured speeds."""
    blur = 3 * (model.speed_noise + model.speed_resolution) + model.coulomb + TINY
    return model.coulomb * np.tanh(speeds / blur) + estimator.viscous(model, speeds)


def stated_loss(model: Model, speeds: Array, command: Array) -> Array:
    """What the file says is lost of a `command`. A wheel that reads as at rest loses all of it, up to its breakaway."""
    blur = 3 * model.speed_noise + model.speed_resolution / 2 + TINY
    sliding = np.sign(speeds) * clip(np.abs(speeds) / blur - 1, 0.0, 1.0)
    held = clip(command, -model.breakaway, model.breakaway)
    return sliding * model.coulomb + (1 - np.abs(sliding)) * held + estimator.viscous(model, speeds)


def sliding_friction(model: Model, estimate: Estimate, speeds: Array) -> Array:
    """The normalised torque that each wheel loses at these speeds."""
    way = np.sign(speeds) * (1 - estimate.stiction.stuck)
    return estimate.states.friction * way + estimator.viscous(model, speeds)


def jump(model: Model, estimate: Estimate) -> Array:
    """The change of speed that the least start makes."""
    x = estimate.states
    return clip(x.gain * estimate.stiction.breakaway - x.friction * start_load(model, estimate.stiction), 0.0, 1e30)


def dead_band(k: Gains, model: Model, estimate: Estimate, resolution: Array) -> Array:
    """A start's jump lasts a moment and an error goes on, so the longer a wheel has rested, the less is tolerated."""
    stiction = estimate.stiction
    blur = np.minimum(np.sqrt(resolution), stiction.breakaway)
    return k["band_by_noise"] * blur + k["band_by_jump"] * jump(model, estimate) / np.sqrt(
        1 + stiction.resting / LONG_REST
    )


def through_zero(model: Model, estimate: Estimate, speeds: Array, command: Array, band: Array) -> Array:
    """Amend a `command` that holds `sliding_friction`, for the wheels that stick or that it would stop."""
    x = estimate.states
    stiction = estimate.stiction
    gain, loss = clip(x.gain, WEAKEST_GAIN, 2.0), sliding_friction(model, estimate, speeds)
    speeds, change = speeds * (1 - stiction.stuck), x.gain * command - loss
    target = speeds + change
    way = np.sign(target)
    # Before it reverses, friction helps.
    helped = np.abs(speeds) / (np.abs(change) + TINY)
    exact = way * command + (x.friction * (start_load(model, stiction) - 2 * helped) - way * loss) / gain
    start = way * np.maximum(exact, BEYOND * stiction.breakaway)
    most = SAFELY_BELOW * stiction.breakaway
    stop = np.where(command * speeds < 0, clip(command, -most, most), command) * (1 - stiction.stuck)
    amended = np.where(target * speeds > 0, command, np.where(np.abs(target) > band, start, stop))
    # The jump of a start is uncertain, and to take it back before it has shown could stop the wheel again.
    unseen = (stiction.waiting > 0) & (change * speeds < 0) & (np.abs(change) < stiction.breakaway)
    return np.where(unseen, loss / gain, amended)
