"""What the networks of `neural` are shown.

No input has a unit or a sign: each is a size over the sensor's noise, or a product of two signed values. So one set of
weights flies any satellite, and a mirrored manoeuvre is flown as the mirror image. The numbers here only bring each
input to a range of about one. They are not tuned, but trained weights depend on them: see `Law.version`.
"""

import numpy as np

from neurosat_ros.arrays import Array, dot, times
from neurosat_ros.control.actuation import friction
from neurosat_ros.control.estimation import bending, noise
from neurosat_ros.control.estimation.estimator import Expectation, latency
from neurosat_ros.control.estimation.noise import Innovation
from neurosat_ros.control.laws.self_tuning import State
from neurosat_ros.control.model import Model, Reading

OF_WHEEL, OF_AXIS, OF_BENDING, OF_ERROR, OF_START = 23, 20, 2, 5, 5  # how many each function gives


def squash(value: Array) -> Array:
    """Nearly the sign of a value that is well beyond 2, and half the value of a small one."""
    return value / (2 + np.abs(value))


def _stacked(ratios: list[Array], others: list[Array]) -> Array:
    """`ratios` are positive and span decades, so their logarithms are taken."""
    zero = 0 * others[0]
    logarithms = np.log(np.abs(np.stack([each + zero for each in ratios], axis=-1)) + 1e-12) / 5
    return np.concatenate([logarithms, np.stack([each + zero for each in others], axis=-1)], axis=-1)


def of_wheel(model: Model, state: State, reading: Reading, seen: Innovation, motion: Expectation) -> Array:
    """(wheels, OF_WHEEL): does it turn as it was expected to, and how well is that known?"""
    sensors = state.sensors
    stiction = state.estimate.stiction
    x, variances, finest = state.estimate.states, state.estimate.variances, noise.resolution(model, sensors)
    surprise, way = squash(seen.surprise), squash(4 * motion.direction)
    by_gyro = times(model.effect.swapaxes(-1, -2), sensors.rate.surprise / np.sqrt(sensors.rate.variance))
    ratios = [
        1 + seen.surprise**2,
        0.1 + seen.bias**2 / noise.WHITE_BIAS,
        1 + x.speeds**2 / (4 * finest) / (1 + x.speeds**2 / (1e4 * finest)),
        1 + motion.speeds**2 / finest,
        1 + x.friction**2 / finest,
        finest**0.5 / noise.UNSTATED_NOISE,
        sensors.speeds.variance / finest,
        variances.speeds / finest,
        variances.friction / finest + 1e-4,
        stiction.breakaway / (np.abs(x.friction) + 1e-3) + 0.1,
    ]
    others = [
        4 * surprise * squash(sensors.speeds.surprise),
        2 * surprise * way,
        2 * seen.bias * way,
        2 * surprise * squash(motion.speeds / np.sqrt(finest)),
        2 * squash(reading.speeds / np.sqrt(sensors.speeds.variance)) * way,
        2 * squash(by_gyro * np.sqrt(finest)) * way,
        motion.near_zero,
        stiction.stuck,
        np.sign(stiction.attempt),
        squash(2 * np.abs(motion.drive) / (stiction.breakaway + 1e-4)),
        x.gain - 1,
        np.abs(motion.drive),
        squash(2 * model.lag) + np.sign(model.coulomb) - 1,
    ]
    return _stacked(ratios, others)


def of_axis(model: Model, state: State, reading: Reading, seen: Innovation, motion: Expectation) -> Array:
    """(3, OF_AXIS): how lively are the reference and the load, and how well is the rate predicted?"""
    sensors = state.sensors
    reference = reading.reference
    x, variances, variance = state.estimate.states, state.estimate.variances, sensors.rate.variance
    surprise, deviation = squash(seen.surprise), np.sqrt(variance)
    sizes = [reading.goal - x.rate, reference.acceleration, reference.step, motion.rate, motion.turning, 10 * x.load]
    ratios = [
        1 + seen.surprise**2,
        0.1 + seen.bias**2 / noise.WHITE_BIAS,
        *(1 + size**2 / variance for size in sizes),
        deviation / noise.UNSTATED_NOISE,
        variances.rate / variance + 1e-3,
        100 * variances.load / variance + 1e-3,
        model.stretch**2,
    ]
    others = [
        4 * surprise * squash(sensors.rate.surprise),
        4 * surprise * squash(6 * sensors.rate.bias),
        2 * surprise * squash(motion.rate / deviation),
        2 * squash(6 * seen.bias) * squash(x.load_slope / np.sqrt(np.abs(variances.load_slope) + 1e-30)),
        sensors.load_scale / 4,
        latency(x) / 2 - 0.5,
        sensors.early,
        np.sign(model.gyro_noise) - 0.5,
    ]
    return _stacked(ratios, others)


def of_bending(model: Model, state: State) -> Array:
    """(3, OF_BENDING): does the body bend, and how much of that is not foreseen? Both are zero for a rigid one."""
    unforeseen = state.bending.power / state.sensors.rate.variance
    return bending.in_use(model, state.bending)[..., None] * _stacked([1 + unforeseen**2], [1 + 0 * unforeseen])


def of_error(state: State, error: Array, behind: Array, early: Array) -> Array:
    """(3, OF_ERROR), from the forecast error, the rate that the lost angle asks for, and the change under way."""
    variance = state.sensors.rate.variance
    deviation = np.sqrt(variance)
    ratios = [1 + error**2 / variance, 1 + 100 * behind**2 / variance, 1 + 10 * dot(error, error)[..., None]]
    return _stacked(ratios, [2 * squash(error / deviation) * squash(x / deviation) for x in (10 * behind, early)])


def of_start(model: Model, state: State, move: Array, behind: Array) -> Array:
    """(wheels, OF_START): what a start would cost, and how much it is needed."""
    finest, stiction = noise.resolution(model, state.sensors), state.estimate.stiction
    sizes = friction.jump(model, state.estimate), times(model.inverse, move), times(model.inverse, 10 * behind)
    return _stacked([*(1 + size**2 / finest for size in sizes), 1 + stiction.resting], [stiction.stuck])
