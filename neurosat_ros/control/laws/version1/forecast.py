"""Look past the delay: where rate and setpoint will be once the commands already sent have taken effect."""

from typing import NamedTuple

from neurosat_ros.arrays import Array, clip, dot, solve, times
from neurosat_ros.control.laws.version1 import estimator
from neurosat_ros.control.laws.version1.estimator import Estimate, sliding
from neurosat_ros.control.model import Model, Reading, gyroscopic


class Forecast(NamedTuple):
    latency: Array  # (1,) periods
    coming: Array  # (3,) change of rate that is under way
    error: Array  # (3,) what will be left of the error
    feed: Array  # (3,) change of rate a period that keeps up with the setpoint
    drift: Array  # (3,) change of rate a period that comes by itself: load and gyroscopic torque
    turning: Array  # (3,) gyroscopic torque's part of it
    effect: Array  # (3, wheels) of a wheel's net torque, with the inertia as learnt
    speeds: Array  # (wheels,)
    friction: Array  # (wheels,) shares


def forecast(model: Model, estimate: Estimate, reading: Reading) -> Forecast:
    wheels, rate = estimate.wheels, estimate.axes.level
    reference = reading.reference
    taps = estimate.odds @ estimator.RESPONSES.T
    latency = (estimate.odds @ estimator.LATENCIES)[..., None]
    gain, coulomb, viscous = (wheels.terms[..., n] for n in range(3))
    driven = gain * times(estimate.commands, taps @ estimator.UNDELIVERED)
    drag = viscous * wheels.level / model.top
    pending = driven - latency * (coulomb * sliding(wheels.level, wheels.level + driven) + drag)
    speeds = wheels.level + pending

    load, lightness = (
        estimate.axes.terms[..., 0] + reading.known,
        estimator.EYE + estimate.axes.terms[..., 1:] * model.leverage,
    )
    effect, spin = lightness @ model.effect, lightness @ gyroscopic(model, rate, wheels.level)
    pushed = times(effect, pending) + latency * (load + times(spin, rate))
    coming = solve(estimator.EYE - spin * latency[..., None] / 2, pushed[..., None])[..., 0]  # trapezoidal rule

    # The wheels' response, inverted as a series in backward differences, turns the setpoint into what to ask for.
    second = latency**2 - dot(taps, estimator.PAIRS)[..., None]
    goal = reading.goal + latency * reference.acceleration + second * reference.jerk
    feed = reference.acceleration + (1 + latency) * reference.jerk + (1 + latency + second) * reference.snap
    turning = times(spin, rate + coming + clip(feed, -1.0, 1.0) / 2)
    friction = coulomb * sliding(speeds, speeds + gain * estimate.commands[..., 0]) + drag
    return Forecast(latency, coming, goal - rate - coming, feed, load + turning, turning, effect, speeds, friction)
