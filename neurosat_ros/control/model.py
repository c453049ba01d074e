"""A satellite as a control law sees it: without kilograms or seconds.

Time is counted in periods, and torque in shares of each wheel's limit. A wheel's speed is counted in ticks: the
change that one period at full torque makes. A rate is taken about the principal axes and counted in reaches: the
change that one period of the wheels' full torque makes about that axis.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats, times, tree_map
from neurosat_ros.errors import UserError
from neurosat_ros.spec.satellite import Satellite

FASTEST_FILL = 2.5  # periods; torque that would fill a wheel sooner cannot be steered, so it is left unused
QUIET = 0.01  # reaches or ticks of noise that are not worth slowing down for
_LEVI_CIVITA = np.cross(np.eye(3)[:, None], np.eye(3))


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
    applied: Array  # (wheels,) shares; the command of the period that has just ended
    reference: Derivatives
    known: Array  # (3,) reaches a period, from a torque that is known in advance, such as the coils'
    valid: Array  # (wheels,) 0 for a wheel that is unread or out of use, whose speed is then the last good one; else 1

    @classmethod
    def plain(cls, goal: Array, rate: Array, speeds: Array, applied: Array) -> "Reading":
        """With a steady reference, no known torque, and every wheel in use."""
        return cls(goal, rate, speeds, applied, Derivatives.none(goal), 0 * rate, 1 + 0 * speeds)


class Model(NamedTuple):
    effect: Array  # (3, wheels) reaches of rate for a tick of speed
    inverse: Array  # (wheels, 3) its pseudo-inverse
    coupling: Array  # (3, 3, 3) see `gyroscopic`
    stretch: Array  # (3,) each axis's reach over the median one
    leverage: Array  # (3, 3) how much an error in a product of inertia carries from axis j to axis i; 1 in a cube
    top: Array  # (wheels,) ticks; the speed limit
    idle_side: Array  # (wheels,) +1 or -1: directions in which spare wheels can leave zero together
    gain: Array  # (wheels,) as stated
    coulomb: Array  # (wheels,) shares, as stated
    latency: Array  # (1,) periods of stated lag and delay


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


@dataclass(frozen=True)
class Scales:
    """The way between SI and a model's units, and the model itself."""

    model: Model
    period: float  # s
    to_axes: Floats  # (3, 3) body rad/s to reaches
    reach: float  # rad/s, of the median axis
    tick: Floats  # (wheels,) rad/s
    torque: Floats  # (wheels,) N m
    gyro_noise: float  # reaches of the weakest axis, as stated
    speed_noise: float  # ticks, as stated

    @classmethod
    def of(cls, satellite: Satellite, period: float) -> "Scales":
        require_three_axes(satellite)
        each, gyro = satellite.per_wheel, satellite.gyro
        torque = np.minimum(each("max_torque"), each("inertia") * each("max_speed") / (FASTEST_FILL * period))
        tick = torque * period / each("inertia")
        moments, frame = np.linalg.eigh(np.array(satellite.inertia))
        frame = frame * np.sign(np.linalg.det(frame))
        effect = -period * (frame.T @ satellite.axes) * torque / moments[:, None]
        shares = np.linalg.pinv(effect)
        reach = 1 / np.abs(shares).max(axis=0)
        heft = moments * reach
        irregular = np.cos(2.4 * np.arange(len(tick)) + 0.3)  # has a part in every null space of a real layout
        model = Model(
            effect=effect / reach[:, None],
            inverse=shares * reach,
            coupling=period * np.einsum("ikj,k,j,i->ijk", _LEVI_CIVITA, heft, reach, 1 / heft),
            stretch=reach / np.median(reach),
            leverage=np.maximum(1, reach / reach[:, None]) ** 0.6,
            top=each("max_speed") / tick,
            idle_side=np.where(irregular - shares @ effect @ irregular < -1e-9, -1.0, 1.0),
            gain=each("gain"),
            coulomb=each("coulomb_friction") / torque,
            latency=np.array([np.max(each("lag") + each("delay")) / period]),
        )
        return cls(
            tree_map(np.ascontiguousarray, model),
            period,
            to_axes=frame.T / reach[:, None],
            reach=float(np.median(reach)),
            tick=tick,
            torque=torque,
            gyro_noise=float(np.hypot(gyro.white_noise(period), gyro.resolution / 12**0.5) / reach.min()),
            speed_noise=float(np.max(np.hypot(each("speed_noise"), each("speed_resolution") / 12**0.5) / tick)),
        )

    @property
    def pace(self) -> int:
        """The periods in which hardware this slow or noisy can be expected to do what good hardware does in one."""
        return int(np.ceil(self.slowdown(latency=2.8, noise=0.08) - 0.05))

    def slowdown(self, latency: float, noise: float, patience: float = 0.6) -> float:
        """How many periods make one in which the stated latency and noise are no larger than these.

        A longer period has a longer reach and averages more samples, so noise falls with its power 1.5. Where
        latency already sets the pace, haste gains little, so up to `patience` as much again is spent on being quiet.
        """
        noisy, quiet = ((max(self.gyro_noise, self.speed_noise) / level) ** (2 / 3) for level in (noise, QUIET))
        late = max(1, (self.model.latency[0] + 0.5) / (latency + 0.5))
        return float(max(noisy, np.clip(quiet, late, late + patience * (late - 1))))
