"""Look past the delay: where rate and reference will be once the commands already sent have taken effect."""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, clip, dot, solve, times
from neurosat_ros.control.estimation import estimator
from neurosat_ros.control.estimation.estimator import EYE, Estimate
from neurosat_ros.control.estimation.response import TAPS
from neurosat_ros.control.model import Model, Reading


class Forecast(NamedTuple):
    latency: Array  # (1,) periods
    coming: Array  # (3,) change of rate that is under way
    error: Array  # (3,) what will be left of the error
    feed: Array  # (3,) change of rate a period that keeps up with the reference
    drift: Array  # (3,) change of rate a period that comes by itself: load, known and gyroscopic torque
    turning: Array  # (3,) the gyroscopic part of it
    effect: Array  # (3, wheels) of a wheel's change of speed, with the inertia as learnt
    speeds: Array  # (wheels,)


def forecast(model: Model, estimate: Estimate, reading: Reading) -> Forecast:
    x, reference = estimate.states, reading.reference
    latency, pending = estimator.latency(x), estimator.under_way(model, estimate)
    light = estimator.lightness(model, x)
    effect, spin = light @ model.effect, light @ estimator.spin(model, light, x.rate, x.speeds)
    load = x.load + times(light, reading.known)
    pushed = times(effect, pending) + latency * (load + latency / 2 * x.load_slope + times(spin, x.rate))
    coming = solve(EYE - spin * latency[..., None] / 2, pushed[..., None])[..., 0]  # the trapezoidal rule

    # The wheels' response, inverted as a series in backward differences, turns the reference into what to ask for.
    second = latency**2 - dot(x.response, np.arange(TAPS) * 1.0)[..., None]
    goal = reading.goal + latency * reference.acceleration + second * reference.jerk
    feed = reference.acceleration + (1 + latency) * reference.jerk + (1 + latency + second) * reference.snap
    turning = times(spin, x.rate + coming + clip(feed, -1.0, 1.0) / 2)
    drift = load + (latency + 0.5) * x.load_slope + turning
    return Forecast(latency, coming, goal - x.rate - coming, feed, drift, turning, effect, x.speeds + pending)
