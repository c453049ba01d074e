"""Choose the roll about a pointed axis, where the target leaves it free, so that the star tracker can see.

The target's own roll is kept while it keeps the tracker and every keep-out axis clear of their cones. Otherwise the
best of `ROLLS` is taken: the one with the least shortfall from a comfortable clearance, and of those the nearest. A new
target takes it at once. One that is being followed rolls to it slowly, so that the axis stays on its mark.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, clip, cross, dot, when
from neurosat_ros.control.guidance.arcs import Sweep
from neurosat_ros.physics.bright_bodies import Cones, PlacedCones, exclusions, place
from neurosat_ros.physics.quaternions import from_rotation_vector, length, product, to_body
from neurosat_ros.spec.satellite import Satellite

ROLLS = np.radians(np.arange(-180, 180, 10))  # from the present one
NEAR = np.radians(5.0)  # clearance below which another roll is looked for
COMFORT = np.radians(15.0)  # clearance that is sought, so that the roll lasts for some minutes
WORTH_A_ROLL = np.radians(2.0)  # of clearance gained
RELUCTANCE = 0.02  # rad of clearance that a roll of 1 rad must gain
KEEP_OUT_WEIGHT = 10.0  # of a keep-out cone against the tracker's: the one may do harm, and the other only blinds
ROLL_RATE = np.radians(0.5)  # rad/s, at most; also at most half of what the tracker and the body allow
ROLL_TIME = 5.0  # s in which that rate is taken up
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


def start_roll(batch: int) -> RollState:
    zero = np.zeros((batch, 1))
    return RollState(zero, zero, zero, np.zeros((batch, 4)))


def _shortfalls(cones: PlacedCones, weights: Array, sweep: Sweep, rolls: Array, clearance: float) -> Array:
    """(rolls,) rad: by how much the cones lack that clearance, to first order."""
    rim = cones.half_angles + clearance
    cosines = sum(
        part[..., None, :] * wave[:, None]
        for part, wave in zip(sweep, (1 + 0 * rolls, np.cos(rolls), np.sin(rolls)), strict=True)
    )
    slopes = weights / np.maximum(np.sin(rim), 0.1)
    return dot(np.maximum(cosines - np.cos(rim)[..., None, :], 0.0), slopes[..., None, :])


def _better_roll(cones: PlacedCones, weights: Array, sweep: Sweep) -> Array:
    """(1,) rad, from the roll at which `sweep` begins."""
    costs = (
        _shortfalls(cones, weights, sweep, ROLLS, COMFORT) + RELUCTANCE * np.abs(ROLLS) + WORTH_A_ROLL * (ROLLS != 0)
    )
    return dot(1.0 * (np.arange(len(ROLLS)) == np.argmin(costs, axis=-1)[..., None]), ROLLS)[..., None]


def choose_roll(
    parameters: RollParameters, last: RollState, target: Array, rate: Array, axis: Array, sun: Array, position: Array
) -> tuple[RollState, Array]:
    """The next state, and the roll's acceleration, (1,). `axis` is the pointed one, or zero if the roll is not free."""
    free, period = length(axis) > 0.5, parameters.period
    chord = np.minimum(length(target - last.target), length(target + last.target))  # half the angle between them
    new = ~free | (2 * chord > NEW_TARGET + period * length(rate))
    angle, rolling, left = (np.where(new, 0.0, part) for part in (last.angle, last.rate, last.left))

    cones = place(parameters.cones, sun, position)
    sweep = Sweep.of(cones, product(target, from_rotation_vector((angle + left) * axis)), axis)
    near = free & (_shortfalls(cones, parameters.weights, sweep, np.zeros(1), NEAR) > 0)
    left = when(near, lambda before: before + _better_roll(cones, parameters.weights, sweep), left)
    angle, left = np.where(new, left, angle), np.where(new, 0.0, left)

    lag = np.maximum(ROLL_TIME, 2 * period)
    acceleration = (clip(left / (4 * lag), -parameters.rate, parameters.rate) - rolling) / lag  # critically damped
    step = period * (rolling + period * acceleration / 2)
    angle = (angle + step + np.pi) % (2 * np.pi) - np.pi
    return RollState(angle, rolling + period * acceleration, left - step, np.where(free, target, 0.0)), acceleration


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
