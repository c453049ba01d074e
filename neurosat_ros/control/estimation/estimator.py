"""Learn the satellite in flight, with one extended Kalman filter. In each period

    change of a wheel's speed = response * (gain drive - friction direction) - viscous friction
    change of the rate        = lightness (effect change of speeds + gyroscopic + known torque) + load
    change of the load        = load slope

where `response *` is the passage through delay and lag, and lightness is the file's inertia over the true one. The
filter knows that what a wheel gains the body loses. So the gyro also measures the wheels, often far better than their
tachometers do, and friction is never taken for an outside load.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, clip, dot, solve, times
from neurosat_ros.control.contract import Gains
from neurosat_ros.control.estimation import kalman, response, stiction
from neurosat_ros.control.estimation.response import TAPS
from neurosat_ros.control.estimation.stiction import Stiction
from neurosat_ros.control.model import UNSTATED_FRICTION, Model, Reading, gyroscopic

# Standard deviations of what the file may have wrong, in a model's units.
LOAD_DEVIATION = 0.015
LOAD_SLOPE_DEVIATION = 3e-4
GAIN_DEVIATION = 0.12
FRICTION_DEVIATION = 0.3  # of the stated friction, and beyond that:
UNSTATED_FRICTION_DEVIATION = 0.015
LIGHTNESS_DEVIATION = 0.1 + 0.12 * np.eye(3)
# What can be, with a margin where an estimate at its bound would otherwise be biased.
LOAD, LOAD_SLOPE = (-2.0, 2.0), (-0.05, 0.05)
GAIN, FRICTION, RESPONSE = (0.02, 1.6), (-0.02, 1.2), (-0.05, 1.05)
LIGHTNESS, LARGEST_PRODUCT = (0.4, 3.0), 0.45  # on the diagonal; and off it, over the diagonal's geometric mean
SEIZED = 0.15  # normalised torque of friction beyond the stated: more than wear can explain
NEAR_ZERO = 3.0  # standard deviations of a wheel's speed
UNCLEAR_COUNTS, UNCLEAR_DEVIATIONS = 4.0, 2.0  # of a tachometer's resolution and noise: slower may be stuck
EYE = np.eye(3)


class States(NamedTuple):
    """The filter's state vector, in parts."""

    rate: Array  # (3,) reaches
    speeds: Array  # (wheels,) ticks
    load: Array  # (3,) reaches a period, from outside torques
    load_slope: Array  # (3,) its change a period
    gain: Array  # (wheels,) delivered over commanded torque
    friction: Array  # (wheels,) Coulomb friction, normalised
    response: Array  # (TAPS,)
    inertia: Array  # (9,) lightness less the identity, over `Model.leverage`, by rows


class Estimate(NamedTuple):
    mean: Array  # the States, end to end
    covariance: Array  # packed
    stiction: Stiction
    drives: Array  # (wheels, TAPS + 1) the commands that act on a turning wheel, newest first
    directions: Array  # (wheels, TAPS + 1) in which friction opposes each
    known: Array  # (3,) the known torque of the period that has begun

    @property
    def states(self) -> States:
        return split(self.mean)

    @property
    def variances(self) -> States:
        return split(kalman.variances(self.covariance))


class Expectation(NamedTuple):
    """What the model expected of the last period."""

    speeds: Array  # (wheels,) their change
    drive: Array  # (wheels,) the command that was delivered
    direction: Array  # (wheels,) in which friction opposed it
    near_zero: Array  # (wheels,) 0 to 1: how likely sticking was to matter
    rate: Array  # (3,) its change by the wheels and known torques
    turning: Array  # (3,) its gyroscopic change
    nutation: Array  # (1,) the square of the angle by which the gyroscopic torque turned the rate


@cache
def places(wheels: int) -> States:
    """Where each part lies in the state vector."""
    ends = np.cumsum([3, wheels, 3, 3, wheels, wheels, TAPS, 9])
    return States(*np.split(np.arange(ends[-1]), ends[:-1]))


def split(vector: Array) -> States:
    wheels = (vector.shape[-1] - 18 - TAPS) // 3
    return States(*(vector[..., part[0] : part[-1] + 1] for part in places(wheels)))


def join(states: States) -> Array:
    return np.concatenate(list(states), axis=-1)


def start_estimate(model: Model, reading: Reading, rate_noise: Array, speed_noise: Array) -> Estimate:
    """From the file and the first reading, whose variances are given."""
    axes = 0 * reading.rate
    wheels = 0 * reading.speeds
    one = 0 * reading.rate[..., :1]
    friction = np.where(model.coulomb > 0, model.coulomb, UNSTATED_FRICTION) + wheels
    mean = States(
        reading.rate, reading.speeds, axes, axes, model.gain + wheels, friction, model.response + one, np.zeros(9) + one
    )
    variances = States(
        rate=rate_noise,
        speeds=speed_noise,
        load=axes + LOAD_DEVIATION**2,
        load_slope=axes + LOAD_SLOPE_DEVIATION**2,
        gain=wheels + GAIN_DEVIATION**2,
        friction=wheels + (FRICTION_DEVIATION * model.coulomb) ** 2 + UNSTATED_FRICTION_DEVIATION**2,
        response=np.zeros(TAPS) + one,
        inertia=LIGHTNESS_DEVIATION.ravel() ** 2 + one,
    )
    every = np.eye(join(mean).shape[-1])
    taps = every[places(wheels.shape[-1]).response]
    covariance = every * join(variances)[..., None] + taps.T @ model.response_covariance @ taps
    history = np.stack([wheels] * (TAPS + 1), axis=-1)
    return Estimate(join(mean), kalman.pack(covariance), stiction.start_stiction(wheels), history, history, axes)


def lightness(model: Model, states: States) -> Array:
    """(3, 3): the true change of rate that a torque makes, over the file's."""
    return EYE + states.inertia.reshape(*states.inertia.shape[:-1], 3, 3) * model.leverage


def _over(light: Array, rate: Array) -> Array:
    """The inverse of `light` times `rate`, by one Jacobi step, which cannot divide by zero."""
    diagonal = light[..., np.arange(3), np.arange(3)]
    return rate / diagonal + (rate - times(light, rate / diagonal)) / diagonal


def spin(model: Model, light: Array, rate: Array, speeds: Array) -> Array:
    """`gyroscopic`, with the inertia as learnt."""
    return gyroscopic(model, _over(light, rate), speeds)


def viscous(model: Model, speeds: Array) -> Array:
    return model.viscous / model.top * speeds


def _net(estimate: Estimate) -> Array:
    """(wheels, TAPS + 1): the change of speed that each recent command makes."""
    x = estimate.states
    return x.gain[..., None] * estimate.drives - x.friction[..., None] * estimate.directions


def latency(states: States) -> Array:
    return states.response.sum(-1)[..., None]


def under_way(model: Model, estimate: Estimate) -> Array:
    """(wheels,): the change of speed that the commands already sent will yet make."""
    x = estimate.states
    return response.pending(x.response, _net(estimate)) - latency(x) * viscous(model, x.speeds)


def _pushed(history: Array, newest: Array) -> Array:
    return np.concatenate([newest[..., None], history[..., :-1]], axis=-1)


def remember(k: Gains, model: Model, estimate: Estimate, applied: Array) -> Estimate:
    """Add the last command to the history."""
    x, before = estimate.states, estimate.stiction
    arriving = x.speeds + under_way(model, estimate)
    drive, direction, starts = stiction.slide(model, before, arriving, applied, x.gain, x.friction)
    return estimate._replace(
        stiction=stiction.attempted(k, before, starts, applied, latency(x)),
        drives=_pushed(estimate.drives, drive),
        directions=_pushed(estimate.directions, direction),
    )


class _Wheels(NamedTuple):
    """The wheels' change of speed in a period, and its derivatives."""

    change: Array
    drive: Array
    direction: Array
    near_zero: Array
    by_speed: Array
    by_response: Array  # (wheels, TAPS)

    def linearised(self, rows: States) -> Array:
        """(rows, wheels)."""
        drive, direction, by_speed = (each[..., None, :] for each in (self.drive, self.direction, self.by_speed))
        learnt = drive * rows.gain - direction * rows.friction + rows.response @ self.by_response.swapaxes(-1, -2)
        return learnt + by_speed * rows.speeds


def _predict_wheels(model: Model, estimate: Estimate) -> _Wheels:
    x = estimate.states
    drive, direction = (response.delivered(x.response, each) for each in (estimate.drives, estimate.directions))
    # A wheel that has long been stuck is at zero, if its friction could have brought it there.
    idle = clip(1 - response.delivered(x.response, np.sign(np.abs(estimate.directions))), 0.0, 1.0) ** 4
    grip, deviation = clip(x.friction, 0.0, 1.0), np.sqrt(np.abs(estimate.variances.speeds))
    slowing = idle * estimate.stiction.stuck * grip / (grip + np.abs(x.speeds) + deviation) + model.viscous / model.top
    change = x.gain * drive - x.friction * direction
    change = change - slowing * x.speeds - viscous(model, change / 2)

    blur = (NEAR_ZERO * deviation) ** 2 + clip(change**2, 0.0, stiction.LARGEST_BREAKAWAY**2) + stiction.TINY
    near_zero = (blur / (blur + np.minimum(x.speeds**2, (x.speeds + change) ** 2))) ** 2
    weakly_driven = clip(2 - np.abs(drive) / (model.breakaway + stiction.LARGEST_BREAKAWAY / 2), 0.0, 1.0)
    return _Wheels(change, drive, direction, near_zero * weakly_driven, -slowing, response.changes(_net(estimate)))


def predict(model: Model, estimate: Estimate, known: Array) -> tuple[Estimate, Expectation]:
    """Go on by one period, without process noise. `known` is for the period after it."""
    x, wheels = estimate.states, _predict_wheels(model, estimate)
    light, push = lightness(model, x), times(model.effect, wheels.change) + estimate.known
    straight = times(light, push) + x.load + x.load_slope / 2
    middle = x.rate + straight / 2
    turn = spin(model, light, middle, x.speeds + wheels.change / 2)
    rotation = solve(EYE - light @ turn / 2, light @ turn)  # the trapezoidal rule, which adds no energy
    turning = times(rotation, middle)

    # The gyroscopic torque depends on the inertia twice: as every torque does, and through the body's momentum.
    by_momentum = light @ times(model.coupling.swapaxes(-1, -2), middle[..., None, :])
    by_torque, by_body = (
        each[..., None, :] * model.leverage for each in (push + times(turn, middle), _over(light, middle))
    )
    diagonal = light[..., None, np.arange(3), np.arange(3)]

    def transition(matrix: Array) -> Array:
        rows = split(matrix)
        change, inertia = wheels.linearised(rows), rows.inertia.reshape(*matrix.shape[:-1], 3, 3)
        momentum = (rows.rate - dot(inertia, by_body[..., None, :, :])) / diagonal - _each(model.effect, rows.speeds)
        body = _each(light @ model.effect, change) + _each(rotation, rows.rate) + _each(by_momentum, momentum)
        body = body + dot(inertia, by_torque[..., None, :, :]) + rows.load + rows.load_slope / 2
        return join(rows._replace(rate=rows.rate + body, speeds=rows.speeds + change, load=rows.load + rows.load_slope))

    mean = x._replace(rate=x.rate + straight + turning, speeds=x.speeds + wheels.change, load=x.load + x.load_slope)
    nutation = np.abs((rotation * rotation.swapaxes(-1, -2)).sum(-1).sum(-1))[..., None] / 2
    after = estimate._replace(
        mean=join(mean), covariance=kalman.propagate(estimate.covariance, transition), known=known
    )
    return after, Expectation(wheels.change, wheels.drive, wheels.direction, wheels.near_zero, push, turning, nutation)


def _each(matrix: Array, rows: Array) -> Array:
    """`matrix` times each of the `rows`."""
    return rows @ matrix.swapaxes(-1, -2)


def restart_speeds(estimate: Estimate, which: Array, speeds: Array) -> Estimate:
    x = estimate.states
    return estimate._replace(mean=join(x._replace(speeds=np.where(which, speeds, x.speeds))))


class Noise(NamedTuple):
    """Variances, for one kind of measurement: each wheel's speed, or the rate about each axis."""

    reading: Array  # (channels,) of the measurement
    level: Array  # (channels,) process noise on what it measures
    terms: Array  # (channels, 2 or 3) and on a wheel's gain and friction, or an axis's load, its slope and inertia


# Forgetting stops at these standard deviations.
WIDEST_WHEEL = np.array([0.4, 0.1])
WIDEST_AXIS = np.array([0.1, 0.01, 0.25])


def _short_of(widest: Array, variance: Array, added: Array) -> Array:
    return clip(widest**2 - variance, 0.0, 1e30) * added / (widest**2 + added)


def unlearnable(model: Model, estimate: Estimate, motion: Expectation) -> Array:
    """For each state, 0 to 1. A wheel that its tachometer cannot tell from stuck teaches nothing but its friction.

    If it is stuck, it makes gain and lightness look small and the latency long, and the loop would then oscillate.
    """
    x = estimate.states
    zero = split(0 * estimate.mean)
    blur = (UNCLEAR_COUNTS * model.speed_resolution) ** 2 + (UNCLEAR_DEVIATIONS * model.speed_noise) ** 2
    unclear = blur**2 / (blur**2 + x.speeds**4 + stiction.TINY**2)
    unclear = unclear * clip(2 - np.abs(motion.drive) / (model.breakaway + stiction.LARGEST_BREAKAWAY / 2), 0.0, 1.0)
    busy = motion.speeds**2 + stiction.TINY
    body = (dot(unclear, busy) / busy.sum(-1))[..., None]
    return join(zero._replace(gain=unclear, response=zero.response + body, inertia=zero.inertia + body))


def measure_speeds(model: Model, estimate: Estimate, reading: Reading, noise: Noise, frozen: Array) -> Estimate:
    at = places(reading.speeds.shape[-1])
    now = estimate.variances
    terms = _short_of(WIDEST_WHEEL, np.stack([now.gain, now.friction], axis=-1), noise.terms)
    # What a wheel does unexpectedly, it does to the body too.
    turned = np.concatenate(
        [lightness(model, estimate.states) @ model.effect, np.eye(len(at.speeds)) + 0 * noise.level[..., None]], axis=-2
    )
    block = kalman.pack((turned * noise.level[..., None, :]) @ turned.swapaxes(-1, -2))
    covariance = kalman.add_leading(estimate.covariance, block)
    forgotten = np.concatenate([terms[..., 0], terms[..., 1], 0 * now.speeds], axis=-1)
    covariance = kalman.add_variances(covariance, forgotten, np.concatenate([at.gain, at.friction, at.speeds]))
    unread = 1e12 * (1 - reading.valid)
    mean, covariance = kalman.update(
        estimate.mean, covariance, at.speeds, reading.speeds, noise.reading + unread, frozen
    )
    return estimate._replace(mean=mean, covariance=covariance)


RESPONSE_DRIFT = 1e-7  # variance a period, so that a change of latency is followed


def measure_rate(estimate: Estimate, reading: Reading, noise: Noise, frozen: Array) -> Estimate:
    at = places(reading.speeds.shape[-1])
    now = estimate.variances
    load, slope, inertia = (noise.terms[..., n] for n in range(3))
    added = [
        noise.level,
        _short_of(WIDEST_AXIS[0], now.load, load),
        _short_of(WIDEST_AXIS[1], now.load_slope, slope),
        _short_of(WIDEST_AXIS[2], now.inertia, inertia[..., np.arange(9) // 3]),
        _short_of(WIDEST_AXIS[2], now.response, RESPONSE_DRIFT),
    ]
    states = np.concatenate([at.rate, at.load, at.load_slope, at.inertia, at.response])
    covariance = kalman.add_variances(estimate.covariance, np.concatenate(added, axis=-1), states)
    mean, covariance = kalman.update(estimate.mean, covariance, at.rate, reading.rate, noise.reading, frozen)
    return estimate._replace(mean=mean, covariance=covariance)


def _possible_inertia(model: Model, inertia: Array) -> Array:
    """In units of energy, a true lightness is positive definite. So a reversed wheel cannot be learnt as one."""
    rows = inertia.reshape(*inertia.shape[:-1], 3, 3)
    diagonal = clip(1 + rows[..., np.arange(3), np.arange(3)], *LIGHTNESS)
    ratios = (diagonal / model.energy)[..., :, None] * (diagonal * model.energy)[..., None, :]
    most = LARGEST_PRODUCT * np.sqrt(ratios) / (model.leverage + stiction.TINY)
    return np.where(EYE > 0, diagonal[..., None] - 1, clip(rows, -most, most)).reshape(inertia.shape)


def conclude(k: Gains, model: Model, estimate: Estimate, resolution: Array) -> Estimate:
    """Keep the parameters within what can be, and judge which wheels stick. `resolution` is a variance of speed."""
    x = estimate.states
    deviation = np.sqrt(np.abs(estimate.variances.speeds) + stiction.FINEST_SPEED * resolution)
    # Once a seized wheel has stopped, the friction that braked it says nothing of how it will turn again.
    seized = (np.abs(x.speeds) < x.friction) & (x.friction > model.breakaway + SEIZED)
    x = x._replace(
        load=clip(x.load, *LOAD),
        load_slope=clip(x.load_slope, *LOAD_SLOPE),
        gain=clip(np.where(seized, 0.0, x.gain), *GAIN),
        friction=clip(np.where(seized, model.coulomb + UNSTATED_FRICTION, x.friction), *FRICTION),
        response=clip(x.response, *RESPONSE),
        inertia=_possible_inertia(model, x.inertia),
    )
    estimate = estimate._replace(mean=join(x))
    coming, friction = under_way(model, estimate), clip(x.friction, 0.0, 1e30)
    return estimate._replace(
        stiction=stiction.watch(k, model, estimate.stiction, x.speeds, coming, deviation, x.gain, friction)
    )
