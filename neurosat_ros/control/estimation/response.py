"""How a command reaches the rotor, through delay and lag.

A response is the part of a command that is still undelivered one, two, ... TAPS periods after it was sent. Its sum is
the latency. The torque is linear in it, so a Kalman filter can learn it like any other parameter.
"""

from functools import lru_cache

import numpy as np

from neurosat_ros.arrays import Array, Floats, times

TAPS = 6  # periods; whatever takes longer is taken to arrive in the next
UNSTATED_LATENCY = 1.3  # periods that are expected of a file that states none
LATENCY_SPREAD = 1.1  # periods: the standard deviation of the true latency about the expected one
OUTLIERS = 0.01  # the weight of a response far from the expected one, beside 1 for a near one
STATED_SHARE = 0.3  # of that variance is left where the file states a latency


def step_response(lag: Array, delay: Array) -> Floats:
    """(..., TAPS), of a first-order lag behind a delay, both in periods."""
    lag, since = np.maximum(lag, 1e-6)[..., None], np.maximum(np.arange(TAPS + 1) - np.asarray(delay)[..., None], 0)
    return np.asarray(1 - np.diff(since + lag * np.expm1(-since / lag)))


_PLAUSIBLE = step_response(*(grid.ravel() for grid in np.meshgrid([0, 0.3, 0.6, 1, 1.5], np.arange(0, 4.6, 0.5))))


@lru_cache(maxsize=64)
def response_prior(lag: float, delay: float, decimation: int) -> tuple[Floats, Floats]:
    """The response to expect, and its covariance. The mean of `decimation` samples is older than the last of them."""
    stated, age = lag + delay > 0, (decimation - 1) / (2 * decimation)
    expected = (lag + delay if stated else UNSTATED_LATENCY) + age
    weights = np.exp(-(((_PLAUSIBLE.sum(axis=1) - expected) / LATENCY_SPREAD) ** 2) / 2) + OUTLIERS
    weights /= weights.sum()
    mean = step_response(lag, delay + age) if stated else weights @ _PLAUSIBLE
    departures = _PLAUSIBLE - mean
    return mean, (departures.T * weights) @ departures * (STATED_SHARE if stated else 1.0)


def changes(history: Array) -> Array:
    """(..., TAPS): what is delivered, by each part of the response. `history` is (..., TAPS + 1), newest first."""
    return history[..., 1:] - history[..., :-1]


def delivered(response: Array, history: Array) -> Array:
    """The mean that arrived in the last period, of each wheel's `history`."""
    return history[..., 0] + times(changes(history), response)


def pending(response: Array, history: Array) -> Array:
    """The sum of what is still on its way."""
    return times(history[..., :-1], response)
