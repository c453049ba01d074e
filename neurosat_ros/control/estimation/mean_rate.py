"""The mean rate of the whole satellite, from a complementary filter: the commands at once, and the gyro slowly.

A gyro on the hub reads every mode, and a loop that answers them late makes them grow. But the satellite as a whole
turns as a rigid body would. So in each period

    predicted = rate + delivered command + gyroscopic + known torque + load
    rate      = predicted + K (gyro - predicted)
    load      = load + LOAD_GAIN K^2 (1 - K) (gyro - predicted)

A mode of w rad a period gets through by K / w. With K = 1 the rate is the gyro's reading.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, times
from neurosat_ros.control.estimation.response import UNSTATED_LATENCY
from neurosat_ros.control.model import Model, Reading, gyroscopic

LOAD_GAIN = 0.45  # a damping ratio of 3/4


class MeanRate(NamedTuple):
    """Each is (3,), in reaches and periods."""

    rate: Array
    load: Array
    pending: Array  # the change of rate that has been commanded, and that the gyro cannot show yet
    drift: Array  # the change by gyroscopic and known torque, at the last sample


def start_mean_rate(rate: Array) -> MeanRate:
    return MeanRate(rate, 0 * rate, 0 * rate, 0 * rate)


def loop_latency(model: Model) -> Array:
    """(1,) periods from a command to the gyro's reading of it."""
    return np.where(model.latency > 0, model.latency, UNSTATED_LATENCY) + model.structure.gyro_latency


def predict_mean_rate(model: Model, last: MeanRate, reading: Reading, commanded: Array) -> MeanRate:
    """`commanded` is the change of rate that the last command is to make."""
    pending = last.pending + commanded
    delivered = pending / (1 + loop_latency(model))
    drift = times(gyroscopic(model, reading.rate, reading.speeds), reading.rate) + reading.known
    rate = last.rate + delivered + (last.drift + drift) / 2 + last.load
    return MeanRate(rate, last.load, pending - delivered, drift)


def nutation(model: Model, reading: Reading) -> Array:
    """(1,) rad a period. The gyroscopic term lets that much of the gyro's noise into the prediction."""
    turn = gyroscopic(model, reading.rate, reading.speeds)
    return np.sqrt(np.abs((turn * turn.swapaxes(-1, -2)).sum(axis=(-1, -2))) / 2)[..., None]


def correct_mean_rate(predicted: MeanRate, innovation: Array, gain: Array) -> MeanRate:
    """`gain` is K."""
    load = predicted.load + LOAD_GAIN * gain**2 * (1 - gain) * innovation
    return predicted._replace(rate=predicted.rate + gain * innovation, load=load)
