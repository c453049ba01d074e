"""A self-tuning regulator: it learns gain, delay, friction and inertia, and acts as if what it has learnt were true.

    change of rate = kp * forecast error + feed-forward - forecast drift

A dead wheel is one whose gain has been learnt to be zero.
"""

from collections.abc import Mapping
from typing import ClassVar, NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats, clip, times
from neurosat_ros.control.actuation.allocation import DAMPING, Plan, allocate, start_plan, update_plan
from neurosat_ros.control.contract import Law
from neurosat_ros.control.laws.version1 import estimator
from neurosat_ros.control.laws.version1.estimator import Estimate
from neurosat_ros.control.laws.version1.forecast import Forecast, forecast
from neurosat_ros.control.model import Model, Reading

PROBE = 0.15  # share with which a failed wheel is still tried, so that it is noticed when it turns again
WHEEL_TUNING = np.array([3.0, 0.02, 0.3, 2e-5, 2e-4, 1e-4, 0.5, 0.1, 0.01])  # see estimator.wheel_variances
AXIS_TUNING = np.array([1.0, 0.01, 0.3, 1e-4, 0.05, 1e-6, 0.02])  # see estimator.axis_variances


class State(NamedTuple):
    estimate: Estimate
    plan: Plan


def drive_wheels(
    model: Model, state: State, ahead: Forecast, hold: Array, move: Array, valid: Array, weights: Array | None = None
) -> Array:
    """Allocate with the wheels as they have been learnt, their friction made up for."""
    gain = state.estimate.wheels.terms[..., 0]
    failed = clip(2 - 5 * gain, 0.0, 1.0)
    return allocate(
        model,
        state.plan,
        hold - ahead.drift + times(ahead.effect, ahead.friction * valid),
        move,
        ahead.speeds,
        valid,
        effect=ahead.effect * gain[..., None, :],
        weights=weights,
        preferred=state.plan.idle + ahead.friction + failed * (PROBE * np.tanh(100 * state.plan.idle) - ahead.friction),
        losses=0 * gain,
        approach=0.6,
    )


class SelfTuning(Law):
    name = "self-tuning"
    latency = 2.6
    tachometers = True
    start_gains: ClassVar[Mapping[str, Floats]] = {
        "wheel_tuning": WHEEL_TUNING,
        "axis_tuning": AXIS_TUNING,
        "kp": np.array([0.4]),
        "feed": np.array([1.0]),
        "lead": np.array([0.05]),
    }

    def start(self, model: Model, reading: Reading) -> State:
        estimate = estimator.start_estimate(model, reading)
        return State(estimate, start_plan(reading.speeds))

    def advance(self, model: Model, state: State, reading: Reading) -> tuple[Array, State]:
        k = self.weights
        before = estimator.remember(state.estimate, reading.applied)
        news, candidates = estimator.wheel_news(model, before, reading.speeds)
        variances = estimator.wheel_variances(before, news, k["wheel_tuning"])
        estimate = estimator.learn_wheels(model, before, news, candidates, variances, reading)
        news = estimator.axis_news(model, before, estimate, reading.rate, reading.known)
        variances = estimator.axis_variances(estimate, news, k["axis_tuning"])
        estimate = estimator.learn_axes(estimate, news, variances, reading.rate)

        reference = reading.reference
        ahead = forecast(model, estimate, reading)
        state = State(estimate, update_plan(model, state.plan, reading, ahead.error, ahead.speeds, DAMPING))
        move = k["kp"] * ahead.error + k["lead"] * (ahead.coming - ahead.latency * reference.acceleration)
        return drive_wheels(model, state, ahead, k["feed"] * ahead.feed, move, reading.valid), state

    def health(self, state: State) -> Array:
        return state.estimate.wheels.terms[..., 0]
