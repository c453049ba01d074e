"""A satellite as a control law sees it: without kilograms or seconds.

Time is counted in periods, and torque is normalised by each wheel's limit. A wheel's speed is counted in ticks: the
change that one period at full torque makes. A rate is taken about the principal axes and counted in reaches: the
change that one period of the wheels' full torque makes about that axis.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats, times, tree_map
from neurosat_ros.control.estimation.response import response_prior
from neurosat_ros.control.structure import Structure
from neurosat_ros.errors import UserError
from neurosat_ros.spec.satellite import Satellite

FASTEST_FILL = 2.5  # periods; torque that would fill a wheel sooner cannot be steered, so it is left unused
LARGEST_REACH = 0.5  # rad/s; so is more torque than that: what a law allows for would then dwarf any rate that is asked
FRICTION_MARGIN = 10.0  # times its breakaway friction is left to a wheel all the same
UNSTATED_FRICTION = 0.01  # of its torque is expected where the file states none
QUIET = 0.01  # reaches or ticks of noise that are not worth slowing down for
GOOD_LATENCY, GOOD_NOISE = 2.8, 0.08  # periods, and reaches or ticks: the most that good hardware has
QUIETING = 0.6  # see `Scales.time_scale_for`
FULL_BANDWIDTH = 2.0  # rad a period: the closed loop's half-power point, under the quickest of laws
LEVERAGE_POWER = 0.6  # between errors that are alike in reaches (0) and alike in rad/s (1)
_LEVI_CIVITA = np.cross(np.eye(3)[:, None], np.eye(3)).swapaxes(1, 2)


class Derivatives(NamedTuple):
    """Of the reference rate: backward differences, each (3,), in reaches and periods."""

    acceleration: Array  # the change over the period that has just ended
    jerk: Array  # the change of that
    snap: Array  # and of that
    step: Array  # what the reference rate has just changed by, beyond its acceleration

    @classmethod
    def none(cls, rate: Array) -> "Derivatives":
        return cls(*[0 * rate] * 4)


class Reading(NamedTuple):
    """All that a law is told in one period."""

    goal: Array  # (3,) reaches; the reference rate
    rate: Array  # (3,) reaches
    speeds: Array  # (wheels,) ticks
    applied: Array  # (wheels,) normalised torque; the command of the period that has just ended
    reference: Derivatives
    known: Array  # (3,) reaches a period, from a torque that is known in advance, such as the coils'
    valid: Array  # (wheels,) 0 for a wheel that is unread or out of use, whose speed is then the last good one; else 1
    health: Array  # (wheels,) delivered over commanded torque, from 0 to 1; see `sensing.health`

    @classmethod
    def plain(cls, goal: Array, rate: Array, speeds: Array, applied: Array) -> "Reading":
        """With a steady reference, no known torque, and every wheel in use."""
        return cls(goal, rate, speeds, applied, Derivatives.none(goal), 0 * rate, 1 + 0 * speeds, 1 + 0 * speeds)


class Model(NamedTuple):
    """What the satellite file says. An axis that a bearing holds has no effect, no coupling and no leverage."""

    effect: Array  # (3, wheels) reaches of rate for a tick of speed
    inverse: Array  # (wheels, 3) its pseudo-inverse
    coupling: Array  # (3, 3, 3) see `gyroscopic`
    stretch: Array  # (3,) each axis's reach over the median one
    energy: Array  # (3,) the body's kinetic energy at one reach about each axis, over the largest of the three
    leverage: Array  # (3, 3) how much an error in a product of inertia carries from axis j to axis i; 1 in a cube
    top: Array  # (wheels,) ticks; the speed limit
    spare: Array  # (wheels,) 1 for a wheel that the others can stand in for, and otherwise 0
    idle_side: Array  # (wheels,) +1 or -1: directions in which spare wheels can leave zero together
    idle_speed: Array  # (wheels,) ticks; 0 leaves the choice to the allocation
    gain: Array  # (wheels,) delivered over commanded torque
    coulomb: Array  # (wheels,) normalised torque
    breakaway: Array  # (wheels,) normalised torque; at least the Coulomb friction
    viscous: Array  # (wheels,) normalised torque at the speed limit
    lag: Array  # (wheels,) periods
    latency: Array  # (1,) periods of lag and delay
    response: Array  # (TAPS,) see `response`
    response_covariance: Array  # (TAPS, TAPS)
    gyro_noise: Array  # (3,) reaches
    gyro_range: Array  # (3, 3) takes a rate to the share of its range that each of the gyro's axes reads
    speed_noise: Array  # (wheels,) ticks, without the resolution
    speed_resolution: Array  # (wheels,) ticks
    structure: Structure


def gyroscopic(model: Model, rate: Array, speeds: Array) -> Array:
    """(3, 3): with the present momentum, a period's gyroscopic change of rate is this matrix times the rate."""
    return times(model.coupling, (rate - times(model.effect, speeds))[..., None, :])


def require_three_axes(satellite: Satellite) -> None:
    blind = satellite.blind_axis()
    if not satellite.wheels:
        raise UserError("the satellite has no wheels, so it cannot be turned about the axes x, y or z")
    if blind is not None:
        vector = "[" + ", ".join(f"{part + 0:g}" for part in blind.round(3)) + "]"
        name = f"{'xyz'[blind.argmax()]} {vector}" if blind.max() > 0.9999 else vector
        raise UserError(f"the wheels cannot turn the satellite about the axis {name}; control needs all three")


def whole_periods(time_scale: float) -> int:
    """Rounded up, unless it is only just over."""
    return math.ceil(time_scale - 0.05)


def _principal_axes(satellite: Satellite) -> tuple[Floats, Floats, Floats]:
    """Moments of inertia, their axes as columns, and 1 for each that is free. A table's own axis comes first."""
    inertia, free = np.array(satellite.inertia), satellite.free_axes
    if free.shape[1] == 3:
        moments, frame = np.linalg.eigh(inertia)
        return moments, frame * np.sign(np.linalg.det(frame)), np.ones(3)
    frame = np.hstack([free, np.linalg.svd(free)[0][:, 1:]])
    return np.full(3, (free.T @ inertia @ free).item()), frame, np.array([1.0, 0.0, 0.0])


def _usable_torque(satellite: Satellite, moment: float, period: float) -> Floats:
    each = satellite.per_wheel
    grip = np.maximum(each("breakaway_friction"), each("coulomb_friction"))
    grip = np.where(grip > 0, grip, UNSTATED_FRICTION * each("max_torque"))
    needed = LARGEST_REACH * moment / period + FRICTION_MARGIN * grip + each("viscous_friction") * each("max_speed")
    return np.min([each("max_torque"), each("inertia") * each("max_speed") / (FASTEST_FILL * period), needed], axis=0)


@dataclass(frozen=True)
class Scales:
    """The way between SI and a model's units, and the model itself."""

    model: Model
    period: float  # s
    to_axes: Floats  # (3, 3) body rad/s to reaches; it gives zero about an axis that a bearing holds
    from_axes: Floats  # (3, 3) and back
    reach: float  # rad/s, of the median axis
    tick: Floats  # (wheels,) rad/s
    torque: Floats  # (wheels,) N m
    gyro_noise: float  # reaches of the weakest axis, as stated
    speed_noise: float  # ticks, as stated
    bandwidth: float  # rad a period: the file's ceiling, which may be infinite

    @classmethod
    def of(cls, satellite: Satellite, period: float, decimation: int = 1) -> "Scales":
        """For a law that runs on the mean of every `decimation` samples, which are `period` seconds apart."""
        require_three_axes(satellite)
        each, gyro, span = satellite.per_wheel, satellite.gyro, period * decimation
        rotor, max_speed, enabled = each("inertia"), each("max_speed"), each("enabled")
        moments, frame, free = _principal_axes(satellite)
        torque = _usable_torque(satellite, moments[1], span)
        tick = torque * span / rotor
        effect = -span * (frame.T @ satellite.axes) * torque * (free / moments)[:, None]
        inverse = np.linalg.pinv(effect * enabled, 1e-9) * free
        reach = 1 / np.abs(inverse).max(axis=0)[np.arange(3) * free.astype(int)]
        median = float(np.sort(reach)[1])
        momentum = moments * reach  # of one reach about each axis
        from_axes = frame * reach * free
        irregular = np.cos(2.4 * np.arange(len(tick)) + 0.3)  # has a part in every null space of a real layout
        rate_noise = np.hypot(gyro.white_noise(period), gyro.resolution / 12**0.5) / decimation**0.5
        speed_noise, resolution = each("speed_noise") / decimation**0.5 / tick, each("speed_resolution") / tick
        lag, delay = each("lag") / span, each("delay") / span
        felt = (satellite.driver.command != "velocity") / torque  # a wheel's own speed loop makes up for its friction
        coulomb = each("coulomb_friction") * felt
        response, response_covariance = response_prior(lag.max(), delay.max(), decimation)
        model = Model(
            effect=effect / reach[:, None],
            inverse=inverse * reach,
            coupling=span * free.min() * _LEVI_CIVITA * momentum * reach[:, None] / momentum[:, None, None],
            stretch=reach / median,
            energy=momentum * reach / (momentum * reach).max(),
            leverage=np.maximum(1, reach / reach[:, None]) ** LEVERAGE_POWER * free * free[:, None],
            top=max_speed / tick,
            spare=1.0 * (np.diag(inverse @ effect) < 0.999),
            idle_side=np.where(irregular - inverse @ effect @ irregular < -1e-9, -1.0, 1.0),
            idle_speed=each("idle_speed") / tick,
            gain=each("gain"),
            coulomb=coulomb,
            breakaway=np.maximum(each("breakaway_friction") * felt, coulomb),
            viscous=each("viscous_friction") * max_speed * felt,
            lag=lag,
            latency=np.array([np.max(lag + delay)]),
            response=response,
            response_covariance=response_covariance,
            gyro_noise=rate_noise / reach,
            gyro_range=from_axes / (gyro.range or np.inf),
            speed_noise=speed_noise,
            speed_resolution=resolution,
            structure=Structure.of(satellite, span, frame * free, moments),
        )
        return cls(
            tree_map(np.ascontiguousarray, model),
            span,
            to_axes=frame.T * (free / reach)[:, None],
            from_axes=from_axes,
            reach=median,
            tick=tick,
            torque=torque,
            gyro_noise=float(rate_noise / reach.min()),
            speed_noise=float(np.max(np.hypot(speed_noise, resolution / 12**0.5))),
            bandwidth=2 * np.pi * span * (satellite.control.bandwidth or np.inf),
        )

    @property
    def time_scale(self) -> int:
        """The periods in which hardware this slow or noisy can be expected to do what good hardware does in one."""
        return whole_periods(self.time_scale_for(GOOD_LATENCY, GOOD_NOISE))

    def time_scale_for(
        self, latency: float, noise: float, quieting: float = QUIETING, tachometers: bool = True
    ) -> float:
        """How many periods make one in which the stated latency and noise are no larger than these.

        A longer period has a longer reach and averages more samples, so noise falls with its power 1.5. Where
        latency already sets that, haste gains little, so up to `quieting` as much again is spent on being quiet.
        The noise of the `tachometers` counts only if asked. A ceiling on the bandwidth lengthens the period too.
        """
        stated = max(self.gyro_noise, self.speed_noise * tachometers)
        noisy, quiet = ((stated / level) ** (2 / 3) for level in (noise, QUIET))
        stated_latency = self.model.latency[0] + self.model.structure.gyro_latency[0]
        late = max(1, (stated_latency + 0.5) / (latency + 0.5))
        return float(max(noisy, FULL_BANDWIDTH / self.bandwidth, np.clip(quiet, late, late + quieting * (late - 1))))
