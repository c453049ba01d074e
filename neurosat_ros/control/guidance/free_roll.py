"""Choose the roll about a pointed axis, where the target leaves it free, so that the star tracker can see.

The target's own roll is kept while it keeps the tracker and every keep-out axis clear of their cones, both now and some
minutes on. Otherwise the best of `ROLLS` is taken: the one with the least shortfall from a comfortable clearance, and
of those the nearest. A new target takes it at once. One that is being followed rolls to it slowly, so that the axis
stays on its mark.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, any_of, clip, cross, dot, when
from neurosat_ros.control.guidance.arcs import Sweep
from neurosat_ros.physics.bright_bodies import Cones, exclusions, place
from neurosat_ros.physics.quaternions import from_rotation_vector, length, product, to_body, to_inertial, turned, unit
from neurosat_ros.spec.satellite import Satellite

ROLLS = np.radians(np.arange(-180, 180, 10))  # from the present one
NEAR = np.radians(5.0)  # clearance below which another roll is looked for
COMFORT = np.radians(15.0)  # clearance that is sought, so that the roll lasts for some minutes
WORTH_A_ROLL = np.radians(2.0)  # of clearance gained
RELUCTANCE = 0.02  # rad of clearance that a roll of 1 rad must gain
KEEP_OUT_WEIGHT = 10.0  # of a keep-out cone against the tracker's: the one may do harm, and the other only blinds
ROLL_RATE = np.radians(0.5)  # rad/s, at most; also at most half of what the tracker and the body allow
ROLL_TIME = 5.0  # s in which that rate is taken up
FORESIGHT = 400.0  # s; a pass over a station lasts about so long
FURTHEST = np.radians(100)  # of the target's turn that is looked ahead: half of such a pass, and a little more
NEW_TARGET = np.radians(3.0)  # a jump beyond what the target's rate explains


class RollParameters(NamedTuple):
    cones: Cones
    weights: Array  # (cones,)
    rate: Array  # (1,) rad/s
    period: Array  # (1,) s

    @classmethod
    def of(cls, satellite: Satellite, period: float) -> "RollParameters | None":
        blinding, harmful = exclusions(satellite.tracker), satellite.keep_out
        if not (blinding or harmful):
            return None
        return cls(
            cones=Cones.of([*blinding, *harmful]),
            weights=np.array([1.0] * len(blinding) + [KEEP_OUT_WEIGHT] * len(harmful)),
            rate=np.array([min(ROLL_RATE, (satellite.tracker.max_rate or np.inf) / 2, satellite.rate_limit / 2)]),
            period=np.array([period]),
        )


class RollState(NamedTuple):
    angle: Array  # (1,) rad, from the target's own roll
    rate: Array  # (1,) rad/s
    left: Array  # (1,) rad, still to roll
    target: Array  # (4,) the last, as it was given; zeros if its roll was not free
    position: Array  # (3,) m, the last


def start_roll(batch: int) -> RollState:
    zero = np.zeros((batch, 1))
    return RollState(zero, zero, zero, np.zeros((batch, 4)), np.zeros((batch, 3)))


class _View(NamedTuple):
    """How the cones lie about the pointed axis at one time, as the roll goes on from the one that is aimed for."""

    half_angles: Array  # (cones,) rad
    sweep: Sweep

    def shortfalls(self, rolls: Array, clearance: float) -> Array:
        """(rolls, cones) rad: by how much each lacks that clearance, to first order."""
        level, even, odd = (part[..., None, :] for part in self.sweep)
        cosines = level + even * np.cos(rolls)[:, None] + odd * np.sin(rolls)[:, None]
        rim = self.half_angles[..., None, :] + clearance
        return np.maximum(cosines - np.cos(rim), 0.0) / np.maximum(np.sin(rim), 0.1)

    def is_near(self) -> Array:
        return any_of(self.shortfalls(np.zeros(1), NEAR)[..., 0, :] > 0)


def _better_roll(views: list[_View], weights: Array) -> Array:
    """(1,) rad. A shortfall counts in its square too, so that no cone is entered for the comfort of another."""
    costs = RELUCTANCE * np.abs(ROLLS) + WORTH_A_ROLL * (ROLLS != 0)
    for view in views:
        lacking = view.shortfalls(ROLLS, COMFORT)
        costs = costs + dot(lacking * (1 + lacking / COMFORT), weights[..., None, :])
    return dot(1.0 * (np.arange(len(ROLLS)) == np.argmin(costs, axis=-1)[..., None]), ROLLS)[..., None]


def _ahead(target: Array, rate: Array, position: Array, last_position: Array, period: Array) -> tuple[Array, Array]:
    """The target and the position some minutes on, if both go on turning as they do."""
    time = np.minimum(FORESIGHT, FURTHEST / length(rate)) * (length(last_position) > 1)
    orbit_rate = cross(unit(last_position), unit(position)) / period
    return turned(target, time * rate), to_inertial(from_rotation_vector(time * orbit_rate), position)


def choose_roll(
    parameters: RollParameters, last: RollState, target: Array, rate: Array, axis: Array, sun: Array, position: Array
) -> tuple[RollState, Array]:
    """The next state, and the roll's acceleration, (1,). `axis` is the pointed one, or zero if the roll is not free."""
    free, period = length(axis) > 0.5, parameters.period
    chord = np.minimum(length(target - last.target), length(target + last.target))  # half the angle between them
    new = ~free | (2 * chord > NEW_TARGET + period * length(rate))
    angle, rolling, left = (np.where(new, 0.0, part) for part in (last.angle, last.rate, last.left))

    def view(attitude: Array, where: Array) -> _View:
        cones = place(parameters.cones, sun, where)
        return _View(cones.half_angles, Sweep.of(cones, turned(attitude, (angle + left) * axis), axis))

    views = [view(target, position), view(*_ahead(target, rate, position, last.position, period))]
    near = free & (views[0].is_near() | views[1].is_near())
    left = when(near, lambda before: before + _better_roll(views, parameters.weights), left)
    angle, left = np.where(new, left, angle), np.where(new, 0.0, left)

    lag = np.maximum(ROLL_TIME, 2 * period)
    acceleration = (clip(left / (4 * lag), -parameters.rate, parameters.rate) - rolling) / lag  # critically damped
    step = period * (rolling + period * acceleration / 2)
    angle = angle + step - 2 * np.pi * np.rint(angle / (2 * np.pi))
    remembered = np.where(free & (length(last.position) > 1), target, 0.0)  # the first sample cannot look ahead
    return RollState(angle, rolling + period * acceleration, left - step, remembered, position), acceleration


def rolled(
    state: RollState, roll_acceleration: Array, axis: Array, target: Array, rate: Array, acceleration: Array
) -> tuple[Array, Array, Array]:
    """The target with that roll, and its rate and acceleration in its new frame."""
    roll = from_rotation_vector(state.angle * axis)
    carried, own = to_body(roll, rate), state.rate * axis
    return (
        product(target, roll),
        carried + own,
        to_body(roll, acceleration) + roll_acceleration * axis + cross(carried, own),
    )
