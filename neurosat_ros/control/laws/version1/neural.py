"""Two recurrent networks that steer an estimator and set the gains of a predictive law.

The wheel network is shared by all wheels and the axis network by the three axes, and neither sees a unit, so one set
of weights flies any satellite. Each period they decide how far to believe each reading and what to forget
(`estimator.Variances`), how much to use each wheel, and the gain on each signal of the forecast.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats, clip, dot, sigmoid, times
from neurosat_ros.control.actuation.allocation import DAMPING, start_plan, update_plan
from neurosat_ros.control.contract import Law
from neurosat_ros.control.laws.layers import dense, gru, new_dense, new_gru
from neurosat_ros.control.laws.version1 import estimator, self_tuning
from neurosat_ros.control.laws.version1.estimator import Estimate, News, Variances
from neurosat_ros.control.laws.version1.forecast import Forecast, forecast
from neurosat_ros.control.model import Derivatives, Model, Reading

WHEEL_UNITS = 12
AXIS_UNITS = 32
SHARED_UNITS = 6  # of the axis network, averaged over the axes and fed back
HEAD_UNITS = 24
SLEW_GAIN = 0.4  # the same on every axis, so that a long slew keeps its direction


class State(NamedTuple):
    core: self_tuning.State
    wheel_memory: Array  # (wheels, WHEEL_UNITS)
    axis_memory: Array  # (3, AXIS_UNITS)
    move: Array  # (3,) the last feedback
    load_trend: Array  # (3,) reaches a period, a period


def compress(signals: list[Array]) -> Array:
    """Stack signals as features, with the small values spread out and the large ones drawn in."""
    features = clip(np.stack(signals, axis=-1), -20.0, 20.0)
    return features / np.sqrt(np.abs(features) + 0.02)


def _amend(variances: Variances, outputs: Array) -> Variances:
    """The network may move each of the rule's variances by a factor of up to e^6 either way."""
    factors = np.exp(6 * outputs / (2 + np.abs(outputs)))
    return Variances(
        variances.reading * factors[..., 0], variances.level * factors[..., 1], variances.terms * factors[..., 2:]
    )


class Neural(Law):
    name = "neural"
    latency = 2.8
    noise = 0.08
    tachometers = True

    @classmethod
    def new_weights(cls, rng: np.random.Generator, wheels: int = 3) -> dict[str, Floats]:
        return {
            "wheel_tuning": np.log(self_tuning.WHEEL_TUNING),
            "axis_tuning": np.log(self_tuning.AXIS_TUNING),
            **new_gru(rng, "wheel", 11, WHEEL_UNITS),
            **new_dense(rng, "wheel.output", WHEEL_UNITS, 10, 0.02),
            **new_gru(rng, "axis", 16 + SHARED_UNITS, AXIS_UNITS),
            **new_dense(rng, "axis.output", AXIS_UNITS, 6, 0.02),
            **new_dense(rng, "head", AXIS_UNITS + 6, HEAD_UNITS),
            **new_dense(rng, "head.output", HEAD_UNITS, 11, 0.02),
        }

    def start(self, model: Model, reading: Reading) -> State:
        zero = 0 * reading.rate
        estimate = estimator.start_estimate(model, reading)
        core = self_tuning.State(estimate, start_plan(reading.speeds))
        wheels, axes = np.stack([0 * reading.speeds] * WHEEL_UNITS, axis=-1), np.stack([zero] * AXIS_UNITS, axis=-1)
        return State(core, wheels, axes, zero, zero)

    def _read_wheels(self, model: Model, estimate: Estimate, news: News, memory: Array) -> Array:
        old = estimate.wheels
        signals = [
            news.surprise / 5,
            news.innovation,
            news.regressors[..., 0],
            estimate.commands[..., 0],
            old.terms[..., 0] - 1,
            10 * old.terms[..., 1],
            old.level / (np.abs(old.level) + 0.5),
            old.level / model.top,
            np.log(old.noise) / 4 + 2,
            10 * news.unsure,
            20 * old.covariance[..., 0, 0],
        ]
        return gru(self.weights, "wheel", compress(signals), memory)

    def _read_axes(self, model: Model, state: State, estimate: Estimate, news: News, reading: Reading) -> Array:
        rate, reference = reading.rate, reading.reference
        old = estimate.axes
        zero = 0 * rate
        signals = [
            news.surprise / 5,
            3 * news.innovation,
            reading.goal - rate,
            reference.acceleration,
            5 * reference.jerk,
            reference.step,
            dot(news.regressors[..., 1:], estimator.EYE),
            times(model.effect, estimate.commands[..., 0]),
            state.move,
            5 * old.terms[..., 0],
            100 * state.load_trend,
            dot(old.terms[..., 1:], estimator.EYE),
            np.log(old.noise) / 4 + 2,
            np.log(model.stretch) / 2 + zero,
            (estimate.odds @ estimator.LATENCIES)[..., None] / 2 - 1 + zero,
            10 * times(model.effect**2, estimate.wheels.variance) ** 0.5,
        ]
        shared = state.axis_memory[..., :SHARED_UNITS].mean(-2)[..., None, :] + zero[..., None]
        return gru(self.weights, "axis", np.concatenate([compress(signals), shared], axis=-1), state.axis_memory)

    def _command(self, state: State, ahead: Forecast, innovation: Array, reference: Derivatives) -> tuple[Array, Array]:
        """The change of rate that keeps up with the setpoint, and the one that removes the error."""
        straight = state.core.plan.straight
        early = ahead.coming - ahead.latency * reference.acceleration
        size = np.sqrt(dot(ahead.error, ahead.error) + 1e-6)[..., None] + 0 * early
        seen = compress([ahead.error, np.abs(ahead.error), size, early, ahead.turning, np.abs(ahead.turning)])
        hidden = np.tanh(dense(self.weights, "head", np.concatenate([state.axis_memory, seen], axis=-1)))
        gains = dense(self.weights, "head.output", hidden)
        forward = [
            0.1 * reference.acceleration,
            reference.jerk,
            3 * reference.snap,
            0.3 * ahead.turning,
            5 * state.load_trend,
        ]
        backward = [0.2 * early, 0.3 * state.move, 0.3 * innovation, 0.2 * reference.step]
        hold = ahead.feed + dot(gains[..., 1:6], np.stack(forward, axis=-1))
        move = 1.5 * sigmoid(gains[..., 0] - 1) * ahead.error + dot(gains[..., 6:10], np.stack(backward, axis=-1))
        move = move + 0.1 * gains[..., 10] * np.tanh(ahead.error)
        return hold + straight * (ahead.feed - hold), move + straight * (SLEW_GAIN * ahead.error - move)

    def advance(self, model: Model, state: State, reading: Reading) -> tuple[Array, State]:
        weights = self.weights
        before = estimator.remember(state.core.estimate, reading.applied)
        news, candidates = estimator.wheel_news(model, before, reading.speeds)
        wheel_memory = self._read_wheels(model, before, news, state.wheel_memory)
        wheel = dense(weights, "wheel.output", wheel_memory)
        variances = _amend(estimator.wheel_variances(before, news, np.exp(weights["wheel_tuning"])), wheel[..., :5])
        estimate = estimator.learn_wheels(model, before, news, candidates, variances, reading)

        news = estimator.axis_news(model, before, estimate, reading.rate, reading.known)
        axis_memory = self._read_axes(model, state, estimate, news, reading)
        variances = estimator.axis_variances(estimate, news, np.exp(weights["axis_tuning"]))
        variances = _amend(variances, dense(weights, "axis.output", axis_memory))
        estimate = estimator.learn_axes(estimate, news, variances, reading.rate)
        load_trend = state.load_trend + 0.1 * (
            estimate.axes.terms[..., 0] - before.axes.terms[..., 0] - state.load_trend
        )

        stuck = sigmoid(3 * wheel[..., 9] - 2) / (1 + (estimate.wheels.level / 0.2) ** 2)  # its commands will be lost
        ahead = forecast(model, estimate._replace(commands=estimate.commands * (1 - stuck[..., None])), reading)
        core = self_tuning.State(
            estimate, update_plan(model, state.core.plan, reading, ahead.error, ahead.speeds, DAMPING)
        )
        state = State(core, wheel_memory, axis_memory, state.move, load_trend)
        hold, move = self._command(state, ahead, news.innovation, reading.reference)

        # A wheel near zero may stick: the network adjusts its friction, and may add a kick in the asked direction.
        slow = 1 / (1 + (ahead.speeds / 0.2) ** 2)
        ahead = ahead._replace(friction=ahead.friction * (1 + slow * wheel[..., 5]) + 0.02 * slow * wheel[..., 6])
        shares = self_tuning.drive_wheels(
            model, core, ahead, hold, move, reading.valid, 2 * sigmoid(2 * wheel[..., 7]) + 0.01
        )
        shares = clip(shares + 0.05 * slow * wheel[..., 8] * np.tanh(30 * shares), -1.0, 1.0)
        core = core._replace(estimate=estimator.forget_seizure(model, estimate, reading.speeds))
        return shares, state._replace(core=core, move=clip(move, -1.0, 1.0))

    def health(self, state: State) -> Array:
        return state.core.estimate.wheels.terms[..., 0]
