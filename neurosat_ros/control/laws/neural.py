"""The default controller: the self-tuning regulator, steered by two recurrent networks.

The wheel network is shared by all wheels, and the axis network by the three axes. Each period they amend the Kalman
filter's noise, the gain on each signal of the forecast, and how each wheel is used and started. With all their outputs
at zero, this is `self-tuning`. Their inputs are in `features`.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats, clip, dot
from neurosat_ros.control.contract import SlewGains
from neurosat_ros.control.estimation.estimator import Expectation, Noise
from neurosat_ros.control.estimation.forecast import Forecast
from neurosat_ros.control.estimation.noise import Innovation
from neurosat_ros.control.laws import features
from neurosat_ros.control.laws.features import squash
from neurosat_ros.control.laws.layers import dense, gru, new_dense, new_gru
from neurosat_ros.control.laws.self_tuning import Demand, SelfTuning, State
from neurosat_ros.control.model import Model, Reading

WHEEL_UNITS, AXIS_UNITS, HEAD_UNITS = 16, 20, 16
SHARED_UNITS = 4  # of each network, which the axis network reads: the mean over the axes, and over an axis's wheels
QUIET = 0.02  # the size of new output weights, so that training starts from `self-tuning`

# The networks' authority is bounded. Each noise and gain can move by a factor of e to these powers, either way:
NOISE_RANGE, ANGLE_RANGE, GAIN_RANGE, BREAKAWAY_RANGE = 8.0, 3.0, 2.0, 0.5
# And these are the largest gains that they can add:
FORWARD = np.array([0.06, 1.0, 4.0, 0.4, 6.0])  # on the acceleration, jerk, snap, gyroscopic torque and load's slope
BACKWARD = np.array([0.4, 0.6, 0.4, 0.06])  # on the change under way, the last feedback, a step and the innovation
SLOW = 5.0  # periods in which friction would stop a wheel: below that speed, they can amend its compensation


class Memory(NamedTuple):
    wheels: Array  # (wheels, WHEEL_UNITS)
    axes: Array  # (3, AXIS_UNITS)
    move: Array  # (3,) the last feedback


def _factor(output: Array, widest: float) -> Array:
    return np.exp(widest * squash(output))


def _amended(rule: Noise, outputs: Array) -> Noise:
    factors = _factor(outputs, NOISE_RANGE)
    return Noise(rule.reading * factors[..., 0], rule.level * factors[..., 1], rule.terms * factors[..., 2:])


class Neural(SelfTuning):
    name = "neural"
    version = 3
    slew_gains = SlewGains(gain=0.33, lead=0.75, brake=0.6, push=0.75, approach=0.18, jerk=0.2)

    @classmethod
    def migrate(cls, weights: Mapping[str, Floats], version: int) -> dict[str, Floats]:
        """Version 2 had no inputs on bending, which are the last of the axis network."""
        padded = {"axis.input.weight"} & weights.keys()
        return {
            **weights,
            **{key: np.insert(weights[key], [len(weights[key])] * features.OF_BENDING, 0, 0) for key in padded},
        }

    @classmethod
    def new_weights(cls, rng: np.random.Generator, wheels: int = 3) -> dict[str, Floats]:
        return {
            **cls.start_gains,
            **new_gru(rng, "wheel", features.OF_WHEEL, WHEEL_UNITS),
            **new_dense(rng, "wheel.noise", WHEEL_UNITS, 4, QUIET),
            **new_dense(rng, "wheel.use", WHEEL_UNITS, 2, QUIET),
            **new_dense(rng, "wheel.start", WHEEL_UNITS + features.OF_START, 3, 0.0),
            **new_gru(rng, "axis", features.OF_AXIS + 2 * SHARED_UNITS + features.OF_BENDING, AXIS_UNITS),
            **new_dense(rng, "axis.noise", AXIS_UNITS, 5, QUIET),
            **new_dense(rng, "head", AXIS_UNITS + features.OF_ERROR, HEAD_UNITS),
            **new_dense(rng, "head.gains", HEAD_UNITS, 2 + len(FORWARD) + len(BACKWARD), QUIET),
        }

    def start(self, model: Model, reading: Reading) -> State:
        wheels, axes = reading.speeds[..., None] * np.zeros(WHEEL_UNITS), reading.rate[..., None] * np.zeros(AXIS_UNITS)
        return super().start(model, reading)._replace(memory=Memory(wheels, axes, 0 * reading.rate))

    def amend_speed_noise(
        self, model: Model, state: State, reading: Reading, seen: Innovation, motion: Expectation, rule: Noise
    ) -> tuple[Noise, State]:
        wheels = gru(self.weights, "wheel", features.of_wheel(model, state, reading, seen, motion), state.memory.wheels)
        state = state._replace(memory=state.memory._replace(wheels=wheels))
        return _amended(rule, dense(self.weights, "wheel.noise", wheels)), state

    def amend_rate_noise(
        self, model: Model, state: State, reading: Reading, seen: Innovation, motion: Expectation, rule: Noise
    ) -> tuple[Noise, State]:
        memory, parts = state.memory, model.effect**2 * reading.valid[..., None, :]
        of_wheels = (parts / (parts.sum(-1)[..., None] + 1e-9)) @ memory.wheels[..., :SHARED_UNITS]
        of_axes = memory.axes[..., :SHARED_UNITS].mean(-2)[..., None, :] + 0 * of_wheels
        inputs = [
            features.of_axis(model, state, reading, seen, motion),
            of_wheels,
            of_axes,
            features.of_bending(model, state),
        ]
        axes = gru(self.weights, "axis", np.concatenate(inputs, axis=-1), memory.axes)
        state = state._replace(memory=memory._replace(axes=axes))
        return _amended(rule, dense(self.weights, "axis.noise", axes)), state

    def _more(self, state: State, reading: Reading, ahead: Forecast, behind: Array) -> tuple[Array, Array]:
        """What the axis network adds to the feed-forward, and to the feedback."""
        k = self.weights
        reference = reading.reference
        gyro = state.sensors.rate
        early = ahead.coming - ahead.latency * reference.acceleration
        inputs = np.concatenate([state.memory.axes, features.of_error(state, ahead.error, behind, early)], axis=-1)
        outputs = dense(k, "head.gains", np.tanh(dense(k, "head", inputs)))
        gains, first_backward = squash(outputs), 2 + len(FORWARD)
        forward = [*reference[:3], ahead.turning, state.estimate.states.load_slope]
        backward = [early, state.memory.move, reference.step, np.sqrt(gyro.variance) * gyro.surprise]
        move = k["kp"] * (gains[..., 0] * ahead.error + (_factor(outputs[..., 1], ANGLE_RANGE) - 1) * behind)
        move = move + dot(gains[..., first_backward:], BACKWARD * np.stack(backward, axis=-1))
        return dot(gains[..., 2:first_backward], FORWARD * np.stack(forward, axis=-1)), move

    def amend_demand(
        self, model: Model, state: State, reading: Reading, ahead: Forecast, rule: Demand
    ) -> tuple[Demand, State]:
        k = self.weights
        estimate = state.estimate
        wheels = state.memory.wheels
        behind = k["k_angle"] * state.angle
        hold, move = self._more(state, reading, ahead, behind)
        free = 1 - state.plan.straight  # a long slew keeps its direction only with the same gain on every axis
        hold, move = rule.hold + free * hold, rule.move + free * move

        use = dense(k, "wheel.use", wheels)
        start = dense(
            k, "wheel.start", np.concatenate([wheels, features.of_start(model, state, move, behind)], axis=-1)
        )
        slow = (SLOW * estimate.states.friction) ** 2 + state.sensors.rate.variance.mean(-1)[..., None]
        friction = rule.friction * (1 + squash(use[..., 1]) / (1 + ahead.speeds**2 / slow))
        factors = _factor(np.stack([use[..., 0], start[..., 1], start[..., 2]], axis=-1), GAIN_RANGE)
        breakaway = estimate.stiction.breakaway * _factor(start[..., 0], BREAKAWAY_RANGE)
        estimate = estimate._replace(
            stiction=estimate.stiction._replace(breakaway=breakaway, readiness=factors[..., 2])
        )
        state = state._replace(estimate=estimate, memory=state.memory._replace(move=clip(move, -1.0, 1.0)))
        return Demand(hold, move, factors[..., 0], rule.band * factors[..., 1], friction), state
