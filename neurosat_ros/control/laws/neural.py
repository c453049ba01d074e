"""The default controller: the self-tuning regulator, steered by two recurrent networks.

The wheel network is shared by all wheels, and the axis network by the three axes. Each period they amend the Kalman
filter's noise, the gain on each signal of the forecast, and how each wheel is used and started. With all their outputs
at zero, this is `self-tuning`.

No input has a unit or a sign: each is a size over the sensor's noise, or a product of two signed values. So one set of
weights flies any satellite, and a mirrored manoeuvre is flown as the mirror image.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats, dot, namespace, times
from neurosat_ros.control.actuation import friction
from neurosat_ros.control.estimation import noise
from neurosat_ros.control.estimation.estimator import Motion, Noise, latency
from neurosat_ros.control.estimation.forecast import Forecast
from neurosat_ros.control.estimation.noise import Innovation
from neurosat_ros.control.laws.layers import dense, gru, new_dense, new_gru
from neurosat_ros.control.laws.self_tuning import Demand, SelfTuning, State
from neurosat_ros.control.model import Model, Reading

WHEEL_UNITS, AXIS_UNITS, HEAD_UNITS = 16, 20, 16
SHARED_UNITS = 4  # of each network, which the axis network reads: the mean over the axes, and over an axis's wheels
NOISE_RANGE = 8.0  # the networks may move each noise by e to this power, either way
GAIN_RANGE = 2.0  # and each gain


class Memory(NamedTuple):
    wheels: Array  # (wheels, WHEEL_UNITS)
    axes: Array  # (3, AXIS_UNITS)
    move: Array  # (3,) the last feedback


def _signed(value: Array) -> Array:
    """Nearly the sign of a value that is well beyond 2, and half the value of a small one."""
    return value / (2 + namespace(value).abs(value))


def _factor(output: Array, widest: float) -> Array:
    return namespace(output).exp(widest * _signed(output))


def _features(ratios: list[Array], others: list[Array]) -> Array:
    """`ratios` are positive and span decades, so their logarithms are taken."""
    xp, zero = namespace(others[0]), 0 * others[0]
    logarithms = xp.log(xp.abs(xp.stack([each + zero for each in ratios], axis=-1)) + 1e-12) / 5
    return xp.concat([logarithms, xp.stack([each + zero for each in others], axis=-1)], axis=-1)


def _amended(rule: Noise, outputs: Array) -> Noise:
    factors = _factor(outputs, NOISE_RANGE)
    return Noise(rule.reading * factors[..., 0], rule.level * factors[..., 1], rule.terms * factors[..., 2:])


class Neural(SelfTuning):
    name = "neural"

    @classmethod
    def new_weights(cls, rng: np.random.Generator, wheels: int = 3) -> dict[str, Floats]:
        quiet = 0.02  # outputs start near zero
        return {
            **cls.start_gains,
            **new_gru(rng, "wheel", 23, WHEEL_UNITS),
            **new_dense(rng, "wheel.noise", WHEEL_UNITS, 4, quiet),
            **new_dense(rng, "wheel.use", WHEEL_UNITS, 2, quiet),
            **new_dense(rng, "wheel.start", WHEEL_UNITS + 4, 3, 0.0),
            **new_gru(rng, "axis", 20 + 2 * SHARED_UNITS, AXIS_UNITS),
            **new_dense(rng, "axis.noise", AXIS_UNITS, 5, quiet),
            **new_dense(rng, "head", AXIS_UNITS + 5, HEAD_UNITS),
            **new_dense(rng, "head.gains", HEAD_UNITS, 11, quiet),
        }

    def start(self, model: Model, reading: Reading) -> State:
        wheels, axes = (
            0 * reading.speeds[..., None] * np.ones(WHEEL_UNITS),
            0 * reading.rate[..., None] * np.ones(AXIS_UNITS),
        )
        return super().start(model, reading)._replace(memory=Memory(wheels, axes, 0 * reading.rate))

    def amend_speed_noise(
        self, model: Model, state: State, reading: Reading, seen: Innovation, motion: Motion, rule: Noise
    ) -> tuple[Noise, State]:
        xp, sensors, stiction = namespace(reading.rate), state.sensors, state.estimate.stiction
        x, doubt, finest = state.estimate.states, state.estimate.variances, noise.resolution(model, sensors)
        surprise, way = _signed(seen.surprise), _signed(4 * motion.direction)
        by_gyro = times(
            model.effect.swapaxes(-1, -2), sensors.rate.surprise / xp.sqrt(sensors.rate.variance)
        ) * xp.sqrt(finest)
        ratios = [
            1 + seen.surprise**2,
            0.1 + seen.bias**2 / noise.WHITE_BIAS,
            1 + x.speeds**2 / (4 * finest) / (1 + x.speeds**2 / (1e4 * finest)),
            1 + motion.speeds**2 / finest,
            1 + x.friction**2 / finest,
            finest**0.5 / noise.UNSTATED_NOISE,
            sensors.speeds.variance / finest,
            doubt.speeds / finest,
            doubt.friction / finest + 1e-4,
            stiction.breakaway / (xp.abs(x.friction) + 1e-3) + 0.1,
        ]
        others = [
            4 * surprise * _signed(sensors.speeds.surprise),
            2 * surprise * way,
            2 * seen.bias * way,
            2 * surprise * _signed(motion.speeds / xp.sqrt(finest)),
            2 * _signed(reading.speeds / xp.sqrt(sensors.speeds.variance)) * way,
            2 * _signed(by_gyro) * way,
            motion.near_zero,
            stiction.stuck,
            xp.sign(stiction.attempt),
            _signed(2 * xp.abs(motion.drive) / (stiction.breakaway + 1e-4)),
            x.gain - 1,
            xp.abs(motion.drive),
            _signed(2 * model.lag) + xp.sign(model.coulomb) - 1,
        ]
        wheels = gru(self.weights, "wheel", _features(ratios, others), state.memory.wheels)
        return _amended(rule, dense(self.weights, "wheel.noise", wheels)), state._replace(
            memory=state.memory._replace(wheels=wheels)
        )

    def amend_rate_noise(
        self, model: Model, state: State, reading: Reading, seen: Innovation, motion: Motion, rule: Noise
    ) -> tuple[Noise, State]:
        xp, sensors, memory, reference = namespace(reading.rate), state.sensors, state.memory, reading.reference
        x, doubt, variance = state.estimate.states, state.estimate.variances, sensors.rate.variance
        surprise, deviation = _signed(seen.surprise), xp.sqrt(variance)
        sizes = [
            reading.goal - x.rate,
            reference.acceleration,
            reference.step,
            motion.rate,
            motion.turning,
            10 * x.load,
        ]
        ratios = [
            1 + seen.surprise**2,
            0.1 + seen.bias**2 / noise.WHITE_BIAS,
            *(1 + size**2 / variance for size in sizes),
            deviation / noise.UNSTATED_NOISE,
            doubt.rate / variance + 1e-3,
            100 * doubt.load / variance + 1e-3,
            model.stretch**2,
        ]
        others = [
            4 * surprise * _signed(sensors.rate.surprise),
            4 * surprise * _signed(6 * sensors.rate.bias),
            2 * surprise * _signed(motion.rate / deviation),
            2 * _signed(6 * seen.bias) * _signed(x.load_slope / xp.sqrt(xp.abs(doubt.load_slope) + 1e-30)),
            sensors.unrest / 4,
            latency(x) / 2 - 0.5,
            sensors.youth,
            xp.sign(model.gyro_noise) - 0.5,
        ]
        parts = model.effect**2 * reading.valid[..., None, :]
        of_wheels = (parts / (parts.sum(-1)[..., None] + 1e-9)) @ memory.wheels[..., :SHARED_UNITS]
        of_axes = memory.axes[..., :SHARED_UNITS].mean(-2)[..., None, :] + 0 * of_wheels
        axes = gru(
            self.weights, "axis", xp.concat([_features(ratios, others), of_wheels, of_axes], axis=-1), memory.axes
        )
        return _amended(rule, dense(self.weights, "axis.noise", axes)), state._replace(
            memory=memory._replace(axes=axes)
        )

    def amend_demand(
        self, model: Model, state: State, reading: Reading, ahead: Forecast, rule: Demand
    ) -> tuple[Demand, State]:
        xp, k, memory, reference = namespace(reading.rate), self.weights, state.memory, reading.reference
        variance, estimate, angle = state.sensors.rate.variance, state.estimate, k["k_angle"] * state.angle
        early, error = ahead.coming - ahead.latency * reference.acceleration, _signed(ahead.error / xp.sqrt(variance))
        ratios = [
            1 + ahead.error**2 / variance,
            1 + 100 * angle**2 / variance,
            1 + 10 * dot(ahead.error, ahead.error)[..., None],
        ]
        others = [2 * error * _signed(10 * angle / xp.sqrt(variance)), 2 * error * _signed(early / xp.sqrt(variance))]
        hidden = xp.tanh(dense(k, "head", xp.concat([memory.axes, _features(ratios, others)], axis=-1)))
        gains = dense(k, "head.gains", hidden)

        slope = estimate.states.load_slope
        forward = [
            0.03 * reference.acceleration,
            0.5 * reference.jerk,
            2 * reference.snap,
            0.2 * ahead.turning,
            3 * slope,
        ]
        backward = [
            0.2 * early,
            0.3 * memory.move,
            0.2 * reference.step,
            0.03 * xp.sqrt(variance) * state.sensors.rate.surprise,
        ]
        hold = dot(_signed(gains[..., 2:7]), 2 * xp.stack(forward, axis=-1))
        move = _signed(gains[..., 0]) * ahead.error + (_factor(gains[..., 1], GAIN_RANGE) - 1) * angle
        move = k["kp"] * move + dot(_signed(gains[..., 7:]), 2 * xp.stack(backward, axis=-1))
        # A long slew keeps its direction only with the same gain on every axis.
        hold, move = (
            ruled + (1 - state.plan.straight) * more for ruled, more in ((rule.hold, hold), (rule.move, move))
        )

        finest, turn = noise.resolution(model, state.sensors), times(model.inverse, move)
        jump, behind = friction.jump(model, estimate), times(model.inverse, 10 * angle)
        sizes = _features(
            [1 + jump**2 / finest, 1 + turn**2 / finest, 1 + behind**2 / finest], [estimate.stiction.stuck]
        )
        use, start = (
            dense(k, "wheel.use", memory.wheels),
            dense(k, "wheel.start", xp.concat([memory.wheels, sizes], axis=-1)),
        )
        start = _factor(start, GAIN_RANGE)
        stiction = estimate.stiction._replace(
            breakaway=estimate.stiction.breakaway * start[..., 0] ** 0.25, readiness=start[..., 2]
        )
        loss = rule.friction * (
            1
            + _signed(use[..., 1])
            / (1 + ahead.speeds**2 / (estimate.states.friction**2 * 25 + variance.mean(-1)[..., None]))
        )
        demand = Demand(hold, move, _factor(use[..., 0], GAIN_RANGE), rule.band * start[..., 1], loss)
        memory = memory._replace(move=xp.minimum(xp.maximum(move, -1.0), 1.0))
        return demand, state._replace(estimate=estimate._replace(stiction=stiction), memory=memory)
