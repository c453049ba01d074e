"""The filter's noise, set anew each period from its innovations.

A filter cannot know whether a surprise is noise, a false reading or a real change. These rules decide, and a network
may amend them. Every variance is relative to the sensors' own, so the rules hold for fine and coarse hardware alike.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, clip, dot, times
from neurosat_ros.control.contract import Gains, gains
from neurosat_ros.control.estimation.estimator import Estimate, Expectation, Noise
from neurosat_ros.control.guidance.reference import minmod
from neurosat_ros.control.model import Model, Reading

# Each is a variance a period, as a multiple of what its comment names.
GAINS = gains(
    speed_walk=0.003,  # the variance with which both sensors together measure the wheel
    speed_by_change=6e-5,  # the square of the wheel's expected change
    speed_near_zero=0.25,  # the same, where it may stick
    speed_by_surprise=0.001,  # the square of an innovation that lasts
    spike=0.92,  # (of the reading) the square of one that does not
    gain_walk=9e-8,  # 1
    gain_by_surprise=0.003,  # the square of an innovation that lasts, over that of the command
    friction_walk=1e-6,  # as speed_walk
    friction_by_change=0.002,  # the square of the change of speed, over the limit: viscous friction is not learnt
    friction_by_bias=0.0008,  # the variance of the innovations, while they keep to one side
    friction_by_surprise=0.001,  # the square of an innovation that lasts
    rate_walk=0.0001,  # the gyro's variance
    rate_by_change=4e-6,  # the square of the expected change
    rate_by_doubt=0.1,  # its own variance, where that is large: the model is linearised about wrong values
    rate_by_turning=0.0002,  # the square of the gyroscopic change
    rate_by_surprise=0.003,  # the square of an innovation that lasts
    load_walk=0.0002,  # the gyro's variance, times the load's scale
    load_by_surprise=0.0005,  # the square of an innovation that lasts
    load_slope_walk=1e-6,  # the gyro's variance, times the load's scale
    inertia_walk=7e-7,  # 1
    inertia_by_surprise=3e-5,  # 1, while an innovation lasts
    unrest_rise=0.05,  # not a variance: how fast the logarithm of that scale follows the innovations' bias
    unrest_balance=1.2,  # the squared bias, over that of white noise, at which it stays as it is
)
UNSTATED_NOISE = 0.02  # reaches or ticks: where the learning of a sensor's noise starts, if the file states none
FINEST, COARSEST = 3e-6, 30.0  # reaches or ticks of noise; the first is near single precision's
LEAST_OF_STATED = 0.7  # no sensor is taken to be better than this part of its stated noise
NOISE_LEARNING = 0.015  # a period, of the logarithm of the noise; at first it is
EARLY_LEARNING = 0.25  # more,
EARLY_KEPT = 0.93  # which fades by this factor a period
LOG_CHI_SQUARED = -1.2  # the mean logarithm of a squared standard normal, kept within SURPRISES
SURPRISES = (3e-3, 12.0)
BIAS_SMOOTHING = 0.15  # a period
WHITE_BIAS = BIAS_SMOOTHING / (2 - BIAS_SMOOTHING)  # the variance of the bias of white innovations
WILD = 3.0  # standard deviations
GROWTH = 4.0  # a real change makes an innovation at most this many times the last
IMPOSSIBLE = 3.0  # ticks or reaches: no torque makes so large an innovation
LOAD_SCALE = (-9.0, 7.0)  # bounds on its logarithm
SLOWEST_COUNT = 30.0  # periods that a tachometer's rounding error is taken to last, at most
UNKNOWN_RATE = 10.0  # reaches of process noise, under which nothing is learnt from a reading
NEAR_RANGE = 0.9  # of a gyro's range: a larger reading may have been cut off


class Sensor(NamedTuple):
    """What is remembered of each channel's innovations."""

    variance: Array  # of a reading, as learnt
    surprise: Array  # the last innovation, in standard deviations
    bias: Array  # the recent mean of that


class Sensors(NamedTuple):
    speeds: Sensor
    rate: Sensor
    load_scale: Array  # (3,) logarithm of a factor on the load's process noise
    early: Array  # (1,) falls from 1 to 0 after the start


class Innovation(NamedTuple):
    value: Array  # the reading less its prediction
    variance: Array  # that was expected of it
    surprise: Array  # the value, in standard deviations
    lasting: Array  # the part of its square that the last one bears out: a real change
    wild: Array  # the part that is neither that nor noise: a false reading
    bias: Array  # the recent mean of the surprise


def start_sensors(model: Model, reading: Reading) -> Sensors:

    def start(stated: Array, anything: Array, zero: Array) -> Sensor:
        return Sensor(np.where(anything > 0, stated**2 + FINEST**2, UNSTATED_NOISE**2) + zero, zero, zero)

    rounding = model.speed_resolution / 12**0.5
    speeds = start(np.maximum(model.speed_noise, rounding), model.speed_noise + rounding, 0 * reading.speeds)
    rate = start(model.gyro_noise, model.gyro_noise, 0 * reading.rate)
    return Sensors(speeds, rate, 0 * reading.rate, 1 + 0 * reading.rate[..., :1])


def innovation(sensor: Sensor, value: Array, predicted_variance: Array) -> Innovation:
    variance = sensor.variance + np.abs(predicted_variance)
    surprise = clip(value / np.sqrt(variance), -1e4, 1e4)
    twice = clip(minmod(surprise, sensor.surprise) / WILD, -10.0, 10.0) ** 4
    lasting = twice / (1 + twice) * minmod(surprise, GROWTH * sensor.surprise) ** 2 * variance
    lasting = np.where(value**2 > IMPOSSIBLE**2 + WILD**2 * variance, 0.0, lasting)
    bias = sensor.bias + BIAS_SMOOTHING * (clip(surprise, -WILD, WILD) - sensor.bias)
    return Innovation(
        value, variance, surprise, lasting, clip(value**2 - WILD**2 * variance - lasting, 0.0, 1e30), bias
    )


def jumped(sensor: Sensor, value: Array) -> Array:
    """Whether readings have kept to a speed that no torque could have reached, as after a gap in them."""
    return (np.abs(value) > IMPOSSIBLE) & (sensor.bias * np.sign(value) > WILD / 3)


def resolution(model: Model, sensors: Sensors) -> Array:
    """(wheels,): the variance with which one sample of both sensors measures a change of a wheel's speed."""
    return 1 / (1 / sensors.speeds.variance + times(model.effect.swapaxes(-1, -2) ** 2, 1 / sensors.rate.variance))


def unforeseen_speeds(k: Gains, estimate: Estimate, motion: Expectation, finest: Array) -> Array:
    """The process noise on the speeds that is known before they are read."""
    change, variances = motion.speeds**2, estimate.variances
    sticking = motion.near_zero * (k["speed_near_zero"] * change + variances.friction * motion.direction**2)
    return k["speed_walk"] * finest + k["speed_by_change"] * change + sticking


def speed_noise(
    k: Gains, model: Model, sensors: Sensors, seen: Innovation, motion: Expectation, unforeseen: Array
) -> Noise:
    """One wild reading is ignored; a second like it means that the wheel has changed."""
    finest = resolution(model, sensors)
    lasting = seen.lasting
    # A slowly changing speed is rounded the same way again and again, so each reading says less, as long as the
    # estimate would be rounded that way too.
    repeats = model.speed_resolution / (np.abs(motion.speeds) + model.speed_resolution / SLOWEST_COUNT + FINEST)
    repeats = repeats * clip(2 - 2 * np.abs(seen.value) / (model.speed_resolution + FINEST), 0.0, 1.0)
    reading = sensors.speeds.variance + k["spike"] * seen.wild + model.speed_resolution**2 / 12 * repeats
    one_sided = clip(seen.bias**2 / WHITE_BIAS - 4, 0.0, 1e30)  # beyond two standard deviations
    friction = k["friction_walk"] * finest + k["friction_by_change"] * (motion.speeds / model.top) ** 2
    sliding = 1 - motion.near_zero
    friction = friction + sliding * (k["friction_by_bias"] * one_sided * finest + k["friction_by_surprise"] * lasting)
    explains = lasting / (lasting + motion.drive**2 + FINEST**2)  # a small innovation cannot mean a failure
    gain = k["gain_walk"] + k["gain_by_surprise"] * sliding * explains
    return Noise(reading, unforeseen + k["speed_by_surprise"] * lasting, np.stack([gain, friction], axis=-1))


def unforeseen_rate(
    k: Gains, model: Model, sensors: Sensors, motion: Expectation, reading: Reading, variance: Array
) -> Array:
    """The process noise on the rate that is known before it is compared with the reading."""
    turning = dot(motion.turning**2, model.energy)[..., None] / model.energy
    cut_off = np.max(np.abs(times(model.gyro_range, reading.rate)), axis=-1, keepdims=True) > NEAR_RANGE
    level = k["rate_walk"] * sensors.rate.variance + k["rate_by_change"] * motion.rate**2
    level = level + k["rate_by_doubt"] * variance**2 / (np.abs(variance) + sensors.rate.variance)
    return level + (k["rate_by_turning"] + motion.nutation) * turning + np.where(cut_off, UNKNOWN_RATE**2, 0.0)


def rate_noise(k: Gains, sensors: Sensors, seen: Innovation, motion: Expectation, unforeseen: Array) -> Noise:
    lasting = seen.lasting
    scaled = sensors.rate.variance * np.exp(sensors.load_scale)
    explains = lasting / (lasting + dot(motion.rate, motion.rate)[..., None] + FINEST**2)
    load = k["load_walk"] * scaled + k["load_by_surprise"] * lasting
    terms = [load, k["load_slope_walk"] * scaled, k["inertia_walk"] + k["inertia_by_surprise"] * explains]
    return Noise(sensors.rate.variance, unforeseen + k["rate_by_surprise"] * lasting, np.stack(terms, axis=-1))


def _learn(sensor: Sensor, seen: Innovation, stated: Array, rate: Array) -> Sensor:
    """In logarithms, so that a spike hardly counts. An innovation that is mostly the prediction's says little."""
    excess = np.log(clip(seen.surprise**2, *SURPRISES)) - LOG_CHI_SQUARED
    variance = sensor.variance * np.exp(rate * excess * sensor.variance / seen.variance)
    return Sensor(
        clip(variance, (LEAST_OF_STATED * stated) ** 2 + FINEST**2, COARSEST**2 + stated**2), seen.surprise, seen.bias
    )


def learn_sensors(
    k: Gains, model: Model, sensors: Sensors, speeds: Innovation, rate: Innovation, valid: Array
) -> Sensors:
    learning = NOISE_LEARNING + EARLY_LEARNING * sensors.early
    load_scale = sensors.load_scale + k["unrest_rise"] * (
        clip(rate.bias**2 / WHITE_BIAS, 0.0, WILD**2) - k["unrest_balance"]
    )
    stated = np.maximum(model.speed_noise, model.speed_resolution / 12**0.5)
    return Sensors(
        _learn(sensors.speeds, speeds, stated, learning * valid),
        _learn(sensors.rate, rate, model.gyro_noise, learning),
        clip(load_scale, *LOAD_SCALE),
        clip(EARLY_KEPT * sensors.early, 1e-9, 1.0),
    )
